"""`tekne import`"""

from pathlib import Path

import click

from tekne.app import from_hermes
from tekne.cli import moving_in
from tekne.cli.common import confirm, json_option, print_json, say, yes_option
from tekne.config.home import Home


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
    source, home = (folder or from_hermes.usual_home()).expanduser().absolute(), Home.locate()
    from_hermes.check_folders(source, home.path)
    if not dry_run:
        confirm(f"Copy {source}, keys included, into {home.path}?", yes)
    tallies = moving_in.run(source, home, writes=not dry_run, bring_all=bring_all)
    if as_json:
        print_json(tallies)
    else:
        moving_in.show(tallies, written=not dry_run)
    if failed := [each.what for each in tallies if each.failed]:
        say(f"Error: not all of {' and '.join(failed)} could be read. Mend that and run this again; the rest is done.")
    return int(bool(failed))
