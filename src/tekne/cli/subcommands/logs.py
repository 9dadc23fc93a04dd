"""`tekne logs`"""

import time
from collections import deque

import click

from tekne.config.home import Home
from tekne.console.io import json_option, print_json, print_result, say
from tekne.contracts.errors import TekneError


@click.command("logs")
@click.argument("name", default="tekne")
@click.option("-n", "--lines", type=click.IntRange(1), default=50, show_default=True, help="How many lines.")
@click.option("-f", "--follow", is_flag=True, help="Keep printing new lines.")
@json_option
def command(name: str, lines: int, follow: bool, as_json: bool) -> None:
    """Show the end of the log, or of another in the logs folder."""
    logs = {path.stem: path for path in Home.locate().logs.glob("*.log")}
    if name not in logs and name != "tekne":
        raise TekneError(f"There is no log `{name}`.", f"Choose from: {', '.join(sorted({*logs, 'tekne'}))}.")
    if name not in logs:
        print_json([]) if as_json else say("Nothing has been logged yet.")
        return
    with logs[name].open(encoding="utf-8", errors="replace") as file:
        last = [line.rstrip("\n") for line in deque(file, lines)]
        print_json(last) if as_json else print_result("\n".join(last))
        while follow and not as_json:
            if text := file.read():
                print_result(text.rstrip("\n"))
            time.sleep(0.3)
