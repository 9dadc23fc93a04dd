"""The branch and state of a repository, in one line."""

import contextlib
import re
from functools import partial
from pathlib import Path

from tekne.contracts.errors import TekneError
from tekne.contracts.text import counted, one_line
from tekne.execution.git import git

SECONDS = 2
MAX_NAMED = 5

_UNDER_WAY = {
    "MERGE_HEAD": "merge",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "CHERRY_PICK_HEAD": "cherry-pick",
}


def git_state(folder: Path) -> str:
    """As much of it as git can tell in time."""
    parts, ask = [], partial(git, folder, "--no-optional-locks", "-c", "color.status=false", seconds=SECONDS)
    with contextlib.suppress(TekneError):
        own, branch = Path(ask("rev-parse", "--absolute-git-dir")), ask("branch", "--show-current")
        parts.append(f"on branch {branch}" if branch else "detached HEAD")
        parts += (f"a {what} is under way" for name, what in _UNDER_WAY.items() if (own / name).exists())
        # `status` runs a repository's filters, and this one may have come in a download.
        if not re.search(r"(?m)^(?:local|worktree)\tfilter\.", ask("config", "--list", "--show-scope")):
            head, *changes = ask("status", "--short", "--branch", "--no-renames", "--ignore-submodules").split("\n")
            parts += re.findall(r"\[((?:ahead|behind) .*)]$", head)
            named = ", ".join(one_line(each, 80) for each in changes[:MAX_NAMED]) + ", …" * (len(changes) > MAX_NAMED)
            parts.append(f"{counted(len(changes), 'change')} not committed ({named})" if changes else "clean")
    return "; ".join(parts)
