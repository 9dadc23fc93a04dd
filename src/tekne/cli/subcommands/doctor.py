"""`tekne doctor`"""

import asyncio

import click

from tekne.console.io import json_option, open_app, print_json
from tekne.contracts.text import printable
from tekne.runtime.doctor import run_checks

_MARKS = {"ok": ("✓", "green"), "warning": ("!", "yellow"), "failed": ("✗", "red")}


@click.command("doctor")
@json_option
def command(as_json: bool) -> int:
    """Check each configured part, and say how to fix what is wrong."""
    checks = asyncio.run(run_checks(open_app()))
    width = max(len(check.name) for check in checks)
    if as_json:
        print_json(checks)
    for check in () if as_json else checks:
        click.echo(f"{click.style(*_MARKS[check.status])} {check.name:{width}}  {printable(check.detail)}")
        if check.fix:
            click.echo(f"  {'':{width}}  → {printable(check.fix)}")
    return int(any(check.status == "failed" for check in checks))
