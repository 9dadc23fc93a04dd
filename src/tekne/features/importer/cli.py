"""`tekne import`"""

from pathlib import Path

import click

from tekne.config.home import Home
from tekne.console.io import confirm, json_option, print_json, print_result, print_table, say, yes_option
from tekne.contracts.text import one_line
from tekne.features.importer.service import check_folders, import_home, usual_home, waiting_home
from tekne.features.importer.step import ImportReport
from tekne.runtime.app import App

MAX_REMARKS = 12


@click.group("import")
def command() -> None:
    """Move in from another agent. For one of Tekne's own backups, use `tekne restore`."""


@command.command()
@click.argument("folder", required=False, type=click.Path(path_type=Path))
@click.option("--dry-run", is_flag=True, help="Say what would come over, and change nothing.")
@click.option("--all", "bring_all", is_flag=True, help="Also what came before and has been removed here.")
@yes_option
@json_option
def hermes(folder: Path | None, dry_run: bool, bring_all: bool, yes: bool, as_json: bool) -> int:
    """Copy a Hermes Agent home, by default $HERMES_HOME or ~/.hermes.

    The source is only read. Run again, it brings only what is new.
    """
    source, home = (folder or usual_home()).expanduser().absolute(), Home.locate()
    check_folders(source, home.path)
    if not dry_run:
        confirm(f"Copy {source}, keys included, into {home.path}?", yes)
    reports = import_home(source, home, click.get_current_context().obj, writes=not dry_run, bring_all=bring_all)
    if as_json:
        print_json(reports)
    else:
        _show(reports, written=not dry_run)
    if failed := [each.what for each in reports if each.failed]:
        say(f"Error: not all of {' and '.join(failed)} could be read. Fix that and run this again; the rest is done.")
    return int(bool(failed))


def offer_import(app: App) -> bool:
    """Whether the user took it up."""
    if not (source := waiting_home(app)):
        return False
    say(f"There is a Hermes Agent home at {source}. Tekne can copy from it, and leaves it as it is.")
    if not click.confirm("Bring over its settings, keys, skills, memories and conversations?", True, err=True):
        say("`tekne import hermes` does it at any time.")
        return False
    _show(import_home(source, app.home, app.features, writes=True), written=True)
    app.reload_config()
    return True


def _show(reports: list[ImportReport], *, written: bool) -> None:
    rows = [(each.what, each.imported, each.already_here, len(each.left_behind)) for each in reports]
    for each in reports:
        remarks = [*(f"Left behind: {reason}" for reason in each.left_behind), *each.notes]
        for remark in remarks[:MAX_REMARKS]:
            print_result(f"{each.what}: {one_line(remark, 500)}")
        if len(remarks) > MAX_REMARKS:
            print_result(f"{each.what}: and {len(remarks) - MAX_REMARKS:,} more, which --json lists.")
    print_result("")
    print_table(("What", "Imported" if written else "Would import", "Already here", "Left behind"), rows, "")
