"""Wiring the guard."""

import contextlib

from tekne.agent.prompt import project_files
from tekne.config.files import read_text
from tekne.contracts.errors import TekneError
from tekne.contracts.extension import Extension
from tekne.runtime.scope import Scope
from tekne.safety.guard import GuardExtension


def extensions(scope: Scope) -> list[Extension]:
    workspace = scope.workspace
    unscanned = project_files(scope.project)

    def take_project_files() -> dict[str, str]:
        texts = {}
        while unscanned:
            with contextlib.suppress(TekneError):  # The prompt leaves such a file out, and says so.
                file = unscanned.pop()
                texts[file.name] = read_text(file)
        return texts

    shown_bytes, mentions = scope.limit.max_bytes, scope.transcript.mentions
    return [
        GuardExtension(scope.app.secrets, workspace.approvals, scope.emit, shown_bytes, take_project_files, mentions)
    ]
