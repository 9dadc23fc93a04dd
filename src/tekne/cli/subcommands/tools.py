"""`tekne tools`"""

from collections.abc import Sequence

import click

from tekne.console.io import json_option, open_app, print_json, print_table, say
from tekne.runtime.toolsets import report, switch

_platform = click.option("--platform", default="", help="For cli, cron, telegram or another platform alone.")


@click.group("tools", invoke_without_command=True)
@json_option
@click.pass_context
def command(context: click.Context, as_json: bool) -> None:
    """List the toolsets, and turn them on and off."""
    if not context.invoked_subcommand:
        context.invoke(list_, as_json=as_json)


@command.command("list")
@_platform
@json_option
def list_(platform: str, as_json: bool) -> None:
    """List the toolsets: whether each is on, and what it still needs."""
    toolsets = report(open_app(), platform.lower() or "cli")
    if as_json:
        return print_json(toolsets)
    print_table(("Toolset", "State", "For"), [(each.name, each.state, each.summary) for each in toolsets], "")
    for each in toolsets:
        if each.state == "not set up":
            say(f"\n{each.name}: {each.needs}")
    return None


@command.command()
@click.argument("names", nargs=-1, required=True)
@_platform
def enable(names: tuple[str, ...], platform: str) -> None:
    """Turn toolsets on."""
    _switch(names, platform, on=True)


@command.command()
@click.argument("names", nargs=-1, required=True)
@_platform
def disable(names: tuple[str, ...], platform: str) -> None:
    """Turn toolsets off. Without --platform, not even `-t` brings them back."""
    _switch(names, platform, on=False)


def _switch(names: Sequence[str], platform: str, *, on: bool) -> None:
    for each in switch(open_app(), names, platform.lower(), on=on):
        say(f"{each.name} is {each.state}. {each.needs * on}".strip())
