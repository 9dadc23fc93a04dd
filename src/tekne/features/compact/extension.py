"""A run with a large model imports nothing more of compact mode than this."""

from tekne.contracts.extension import Extension
from tekne.runtime.scope import Scope


def extensions(scope: Scope) -> list[Extension]:
    if not scope.model.info.is_compact:
        return []
    from tekne.features.compact.hooks import CompactExtension

    return [CompactExtension(scope)]
