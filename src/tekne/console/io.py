"""Opening the app for a subcommand, and printing results for people or for programs."""

import sys
import time
from collections.abc import Iterable, Sequence
from typing import Any

import click
import msgspec

from tekne.config.home import Home
from tekne.config.logs import start_logging
from tekne.contracts.errors import Check, TekneError
from tekne.contracts.events import Notice
from tekne.contracts.text import printable
from tekne.runtime.app import App

_MARKS = {"ok": ("✓", "green"), "warning": ("!", "yellow"), "failed": ("✗", "red")}


json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
yes_option = click.option("-y", "--yes", is_flag=True, help="Do not ask first.")


def open_app(home: Home | None = None, *, is_brief: bool = False) -> App:
    """The app, which logs to its home and is closed when the command ends."""
    context = click.get_current_context()
    app = App(home or Home.locate(), context.obj, is_brief=is_brief)
    context.call_on_close(app.close)
    start_logging(app.home, app.secrets.mask)
    return app


def has_terminal() -> bool:
    return bool(sys.stdin) and sys.stdin.isatty() and sys.stderr.isatty()


def confirm(question: str, yes: bool) -> None:
    if yes:
        return
    if not has_terminal():
        raise TekneError(f"{question} Nobody is here to answer.", "Pass --yes to go ahead.")
    click.confirm(question, abort=True, err=True)


def read_stdin() -> str:
    try:
        return sys.stdin.buffer.read().decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError:
        raise TekneError("The input is not UTF-8 text.", "Convert it to UTF-8 first.") from None


def print_result(text: str) -> None:
    """Exact for a pipe. A terminal is spared any control characters."""
    print(printable(text) if sys.stdout.isatty() else text, flush=True)


def print_json(value: Any) -> None:
    print(msgspec.json.encode(value).decode(), flush=True)


def say(text: str) -> None:
    """For all that is not the result."""
    click.echo(printable(text), err=True)


def tell(notice: Notice) -> None:
    say(f"Warning: {notice.text}" if notice.level == "warning" else notice.text)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]], empty: str) -> None:
    """The last column gives way when the terminal is narrow. `empty` says what to do when there are no rows."""
    from rich.cells import cell_len, set_cell_size
    from rich.console import Console

    table = [[printable(" ".join(str(cell).split())) for cell in row] for row in (headings, *rows)]
    if len(table) == 1:
        say(empty)
        return
    widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]
    room = Console().width if sys.stdout.isatty() else sys.maxsize
    for index, row in enumerate(table):
        line = "  ".join([*map(set_cell_size, row[:-1], widths), row[-1]]).rstrip()
        click.secho(line if cell_len(line) <= room else set_cell_size(line, room - 1) + "…", bold=index == 0)


def when(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds))


def print_checks(checks: Sequence[Check], as_json: bool) -> int:
    """Returns the exit code."""
    width = max(len(check.name) for check in checks)
    if as_json:
        print_json(checks)
    for check in () if as_json else checks:
        click.echo(f"{click.style(*_MARKS[check.status])} {check.name:{width}}  {printable(check.detail)}")
        if check.fix:
            click.echo(f"  {'':{width}}  → {printable(check.fix)}")
    return int(any(check.status == "failed" for check in checks))
