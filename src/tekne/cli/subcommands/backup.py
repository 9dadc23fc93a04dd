"""`tekne backup`"""

import time
from pathlib import Path

import click

from tekne.config.home import Home
from tekne.console.io import print_result, say
from tekne.contracts.errors import TekneError
from tekne.contracts.text import counted
from tekne.store.backup import is_backup, write_backup


@click.command("backup")
@click.argument("file", required=False, type=click.Path(path_type=Path))
@click.option("-o", "--output", type=click.Path(path_type=Path), help="The same as FILE.")
def command(file: Path | None, output: Path | None) -> None:
    """Save settings, keys, skills, notes and conversations in a zip file. Tekne may be running.

    FILE may be a folder. The default is a dated file in your home folder. Its path is printed.
    """
    home, target = Home.locate(), (file or output or Path.home()).expanduser().absolute()
    if not home.path.is_dir():
        raise TekneError(f"There is nothing to back up at {home.path}.", "Check TEKNE_HOME.")
    if target.is_dir():
        target /= f"tekne-{home.profile_name}-{time.strftime('%Y%m%d-%H%M%S')}.zip"
    if target.resolve().is_relative_to(home.path.resolve()):
        raise TekneError("A backup inside the home would be lost with it.", "Give a path elsewhere.")
    if target.exists() and not is_backup(target):
        raise TekneError(f"{target} exists, and is no backup.", "Give another name.")
    target.parent.mkdir(parents=True, exist_ok=True)
    count = write_backup(home, target)
    say(f"Saved {counted(count, 'file')}. Your keys are among them, so keep the backup private.")
    print_result(str(target))
