"""Running a rule's check. It is a model's code, so it only ever runs in the sandbox, read-only and offline."""

import contextlib
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

from tekne.execution.output import OutputLimit, Spool
from tekne.execution.walk import project_entries
from tekne.runtime.app import App
from tekne.runtime.backends import open_read_only_shell

CHANGED_FILES = "CHANGED_FILES"
SECONDS = 30
MAX_WALKED = 50_000
MAX_CHANGED = 500
COULD_NOT_RUN = (None, 126, 127)


async def run_check(app: App, command: str, folder: Path, changed: Iterable[str]) -> tuple[int | None, str]:
    """The exit code, or None after a time-out, and the output."""
    shell, spool = open_read_only_shell(app, folder), Spool(OutputLimit(2000, app.home.cache / "output"))
    async with contextlib.aclosing(shell.backend):
        shell.environment[CHANGED_FILES] = "\n".join(sorted(changed)[:MAX_CHANGED])
        return await shell.run(command, spool, SECONDS), spool.finish()


def changed_since(folder: Path, moment: float) -> list[str]:
    """The files that have been written or moved, by their paths in the folder."""
    found = []
    for entry, _ in islice(project_entries(folder), MAX_WALKED):
        with contextlib.suppress(OSError):
            if entry.is_file(follow_symlinks=False) and entry.stat().st_ctime >= moment:
                found.append(Path(entry.path).relative_to(folder).as_posix())
    return found
