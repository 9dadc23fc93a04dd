"""Wiring the `paperclip` toolset, which is there whenever Paperclip started this run, through any adapter."""

import os

from tekne.contracts.extension import Extension
from tekne.runtime.scope import Scope


def extensions(scope: Scope) -> list[Extension]:
    if scope.options.is_subtask or not (os.environ.get("PAPERCLIP_API_URL") and os.environ.get("PAPERCLIP_AGENT_ID")):
        return []
    from tekne.features.paperclip.api import Api
    from tekne.features.paperclip.toolset import PaperclipExtension

    return [PaperclipExtension(Api.from_environment(os.environ))]
