"""`tekne doctor`"""

import asyncio

import click

from tekne.console.io import json_option, open_app, print_checks
from tekne.runtime.doctor import run_checks


@click.command("doctor")
@json_option
def command(as_json: bool) -> int:
    """Check each configured part, and say how to fix what is wrong."""
    return print_checks(asyncio.run(run_checks(open_app())), as_json)
