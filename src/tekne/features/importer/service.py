"""The steps of an import. The source is only read, and nothing that Tekne has is overwritten."""

import contextlib
import os
import sqlite3
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path

import msgspec

from tekne.config.home import DEFAULT_PROFILE, Home
from tekne.config.loading import Config
from tekne.contracts.errors import TekneError
from tekne.features.importer import configuration, files, jobs, sessions, skills
from tekne.features.importer.step import Import, ImportLog, ImportReport
from tekne.people.directory import Directory
from tekne.runtime.app import App
from tekne.runtime.features import Features
from tekne.store.database import Database

_SIGNS = ("config.yaml", ".env", "state.db", "SOUL.md", "skills", "memories")

# Secrets come first, so that they are known, and masked, in all that follows.
_STEPS: dict[str, Callable[[Import, ImportReport], None]] = {
    ".env": configuration.variables,
    "config": configuration.settings,
    "SOUL.md": files.soul,
    "skills": skills.bring,
    "bundles": files.bundles,
    "memories": files.notes,
    "sessions": sessions.bring,
    "scripts": files.scripts,
    "plug-ins": files.plugins,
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


def import_home(
    source: Path, home: Home, features: Features, *, writes: bool, bring_all: bool = False
) -> list[ImportReport]:
    with ExitStack() as stack:
        opened = home
        if not (writes or home.database.exists()):
            opened = Home(Path(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))))
        app = stack.enter_context(closing(App(opened, features)))
        log = ImportLog.load(home.path, ignoring_earlier=bring_all)
        return _take_steps(Import(source, home, app, writes, _owner_test(source, home, app.database), log), bring_all)


def _take_steps(run: Import, bring_all: bool) -> list[ImportReport]:
    """A part that cannot be read is reported, and the others still come."""
    if not (run.log.path.exists() or bring_all):
        with contextlib.suppress(OSError, sqlite3.DatabaseError):  # The step for sessions reports it.
            run.log.unrecorded_at = sessions.latest_brought(run)
    reports = [ImportReport(name) for name in _STEPS]
    for report, step in zip(reports, _STEPS.values(), strict=True):
        try:
            step(run, report)
        except (TekneError, OSError, sqlite3.DatabaseError, msgspec.DecodeError) as error:
            report.failed = True
            report.leave(str(error))
        if run.writes:
            run.log.save()
        if report.removed_here:
            report.notes.append(
                f"{report.removed_here:,} left out as removed here since an earlier import. --all brings them."
            )
    return reports


def waiting_home(app: App) -> Path | None:
    """A Hermes home that is worth offering, because Tekne's own has not been set up."""
    source, home = usual_home(), app.home
    is_new = not home.config.exists() and home == home.root and not home.path.resolve().is_relative_to(source.resolve())
    return source if is_new and is_home(source) else None


def _owner_test(source: Path, home: Home, database: Database) -> Callable[[str], bool]:
    """The gateway's own rule, so that each imported conversation is found by the person who had it."""
    owners: set[str] = set()
    with tempfile.TemporaryDirectory() as scratch, closing(Database(Path(scratch, "state.db"))) as unrecorded:
        for each, records in ((Home(source), unrecorded), (home, database)):
            with contextlib.suppress(TekneError):  # The step that reads that file reports it.
                owners |= Directory(each, records).own_roster(Config.load(each), DEFAULT_PROFILE).owners
    return owners.__contains__
