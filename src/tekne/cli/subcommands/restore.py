"""`tekne restore`"""

from pathlib import Path

import click

from tekne.config.home import Home
from tekne.console.io import confirm, say, yes_option
from tekne.store.backup import restore


@click.command("restore")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@yes_option
def command(file: Path, yes: bool) -> None:
    """Put the home back as `tekne backup` saved it. What it holds now is set aside, not deleted."""
    home = Home.locate()
    confirm(f"Replace what is in {home.path} with {file}?", yes or not any(home.path.glob("*")))
    aside = restore(home, file)
    say(f"Restored {home.path}." + (f" What it held before is in {aside}." if aside else ""))
