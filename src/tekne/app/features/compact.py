"""Wiring compact mode. A run with a large model imports nothing of it."""

from tekne.app.scope import Scope
from tekne.contracts.faculty import Faculty


def faculties(scope: Scope) -> list[Faculty]:
    if not scope.model.info.is_compact:
        return []
    from tekne.compact.faculty import Compact

    return [Compact(scope.workspace.shell, scope.workspace.approvals, lambda: scope.toolbox)]
