"""Moving in from a Hermes Agent home. The source is only read, and nothing that Tekne has is overwritten."""

import contextlib
import os
import sqlite3
import sys
from collections.abc import Callable
from pathlib import Path

import msgspec

from tekne.app.from_hermes import files, jobs, preferences, sessions, skills
from tekne.app.from_hermes.move import Import, ImportReport
from tekne.contracts.errors import TekneError

_SIGNS = ("config.yaml", ".env", "state.db", "SOUL.md", "skills", "memories")

# Secrets come first, so that they are known, and masked, in all that follows.
_STEPS: dict[str, Callable[[Import, ImportReport], None]] = {
    ".env": preferences.variables,
    "config": preferences.settings,
    "SOUL.md": files.soul,
    "skills": skills.bring,
    "bundles": files.bundles,
    "memories": files.notes,
    "sessions": sessions.bring,
    "scripts": files.scripts,
    "cron jobs": jobs.bring,
    "paired users": files.paired_users,
    "other": files.left_behind,
}


def usual_home() -> Path:
    if chosen := os.environ.get("HERMES_HOME"):
        return Path(chosen).expanduser()
    return Path(os.environ["LOCALAPPDATA"], "hermes") if sys.platform == "win32" else Path.home() / ".hermes"


def is_home(folder: Path) -> bool:
    return any((folder / name).exists() for name in _SIGNS)


def check_folders(source: Path, target: Path) -> None:
    if not is_home(source):
        fix = "Give the folder that holds its config.yaml: tekne import hermes FOLDER"
        raise TekneError(f"There is no Hermes home at {source}.", fix)
    if target.resolve().is_relative_to(source.resolve()):
        raise TekneError(f"Tekne's own home is in {source}, which it must only read.", "Set TEKNE_HOME to another.")


def move_in(move: Import, *, bring_all: bool = False) -> list[ImportReport]:
    """A part that cannot be read is reported, and the others still come."""
    if not (move.ledger.path.exists() or bring_all):
        with contextlib.suppress(OSError, sqlite3.DatabaseError):  # The step for sessions reports it.
            move.ledger.unrecorded_at = sessions.latest_brought(move)
    tallies = [ImportReport(name) for name in _STEPS]
    for tally, step in zip(tallies, _STEPS.values(), strict=True):
        try:
            step(move, tally)
        except (TekneError, OSError, sqlite3.DatabaseError, msgspec.DecodeError) as error:
            tally.failed = True
            tally.leave(str(error))
        if move.writes:
            move.ledger.save()
        if tally.removed_here:
            tally.notes.append(
                f"{tally.removed_here:,} left out as removed here since an earlier import. --all brings them."
            )
    return tallies
