"""`tekne import hermes`, and offering it on a first run."""

import tempfile
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import click

from tekne.app import from_hermes
from tekne.app.core import App
from tekne.app.from_hermes.ledger import ImportLog
from tekne.app.from_hermes.move import Import, ImportReport
from tekne.cli.common import print_result, print_table, say
from tekne.config.home import DEFAULT_PROFILE, Home
from tekne.config.loading import Config
from tekne.contracts.errors import TekneError
from tekne.contracts.text import one_line
from tekne.store.database import Database

MAX_REMARKS = 12


def run(source: Path, home: Home, *, writes: bool, bring_all: bool = False) -> list[ImportReport]:
    with ExitStack() as stack:
        is_real = writes or home.database.exists()
        opened = (
            home
            if is_real
            else Home(Path(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))))
        )
        app = stack.enter_context(closing(App(opened)))
        ledger = ImportLog.load(home.path, ignoring_earlier=bring_all)
        move = Import(source, home, app, writes, _owner_test(source, home, app.database), ledger)
        return from_hermes.move_in(move, bring_all=bring_all)


def show(tallies: list[ImportReport], *, written: bool) -> None:
    rows = [(each.what, each.imported, each.already_here, len(each.left_behind)) for each in tallies]
    for each in tallies:
        remarks = [*(f"Left behind: {reason}" for reason in each.left_behind), *each.notes]
        for remark in remarks[:MAX_REMARKS]:
            print_result(f"{each.what}: {one_line(remark, 500)}")
        if len(remarks) > MAX_REMARKS:
            print_result(f"{each.what}: and {len(remarks) - MAX_REMARKS:,} more, which --json lists.")
    print_result("")
    print_table(("What", "Imported" if written else "Would import", "Already here", "Left behind"), rows, "")


def waiting_home(app: App) -> Path | None:
    """A Hermes home that is worth offering, because Tekne's own has not been set up."""
    source, home = from_hermes.usual_home(), app.home
    is_new = not home.config.exists() and home == home.root and not home.path.resolve().is_relative_to(source.resolve())
    return source if is_new and from_hermes.is_home(source) else None


def offer(app: App) -> bool:
    """Whether the user took it up."""
    if not (source := waiting_home(app)):
        return False
    say(f"There is a Hermes Agent home at {source}. Tekne can copy from it, and leaves it as it is.")
    if not click.confirm("Bring over its settings, keys, skills, memories and conversations?", True, err=True):
        say("`tekne import hermes` does it at any time.")
        return False
    show(run(source, app.home, writes=True), written=True)
    app.reload_config()
    return True


def _owner_test(source: Path, home: Home, database: Database) -> Callable[[str], bool]:
    """The gateway's own rule, so that each imported conversation is found by the person who had it."""
    from tekne.people.directory import Directory

    owners: set[str] = set()
    with tempfile.TemporaryDirectory() as scratch, closing(Database(Path(scratch, "state.db"))) as unrecorded:
        for each, records in ((Home(source), unrecorded), (home, database)):
            with suppress(TekneError):  # The step that reads that file reports it.
                owners |= Directory(each, records).own_roster(Config.load(each), DEFAULT_PROFILE).owners
    return owners.__contains__
