"""Wiring compact mode. A run with a large model imports nothing of it."""

from tekne.app.scope import Scope
from tekne.contracts.extension import Extension


def extensions(scope: Scope) -> list[Extension]:
    if not scope.model.info.is_compact:
        return []
    from tekne.compact.extension import CompactExtension

    return [CompactExtension(scope.workspace.shell, scope.workspace.approvals, lambda: scope.toolbox)]
