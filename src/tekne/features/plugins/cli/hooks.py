"""`tekne hooks`"""

import asyncio
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
import msgspec

from tekne.config.files import read_text
from tekne.console.io import (
    confirm,
    json_option,
    open_app,
    print_checks,
    print_json,
    print_result,
    print_table,
    say,
    yes_option,
)
from tekne.contracts.errors import Check, TekneError
from tekne.contracts.text import counted, printable
from tekne.features.plugins.service import hook_checks, require_the_user
from tekne.features.plugins.settings import EVENTS, HookSettings, ShellHook
from tekne.features.plugins.shell_hooks import Consents, accepts_all, matching, run_hook
from tekne.runtime.app import App


@click.group("hooks")
def command() -> None:
    """See, accept and try the shell hooks in config.yaml."""


@command.command("list")
@json_option
def list_(as_json: bool) -> None:
    """List the hooks, and whether each has been accepted."""
    rows = [
        {"event": event, "state": state, "matcher": hook.matcher, "timeout": hook.timeout, "command": hook.command}
        for event, hook, state in _hooks(open_app())
    ]
    headings, empty = ("Event", "State", "Tools", "Seconds", "Command"), "config.yaml has no hooks."
    print_json(rows) if as_json else print_table(headings, [list(row.values()) for row in rows], empty)


@command.command()
@yes_option
def accept(yes: bool) -> None:
    """Let the hooks run, each with its script as it is now."""
    require_the_user("accept a hook")
    app = open_app()
    waiting = [(event, hook) for event, hook, state in _hooks(app) if state != "accepted"]
    for event, hook in waiting:
        confirm(printable(f"Run `{hook.command}` at each {event}, as you and outside any sandbox?"), yes)
        Consents(app.home, Path.cwd()).give(event, hook)
    print_result(f"Accepted {counted(len(waiting), 'hook')}." if waiting else "No hook is waiting.")


@command.command()
@click.argument("hook_command", metavar="COMMAND")
def revoke(hook_command: str) -> None:
    """Take back your consent to a command, for every event."""
    require_the_user("revoke a hook")
    app = open_app()
    if not (count := Consents(app.home, Path.cwd()).revoke(hook_command)):
        raise TekneError(f"`{hook_command}` has not been accepted.", "Give it exactly as `tekne hooks list` does.")
    print_result(f"Revoked {counted(count, 'hook')}.")
    if accepts_all(app):
        say("Warning: it still runs, since hooks_auto_accept or HERMES_ACCEPT_HOOKS is set.")


@command.command()
@click.argument("event", type=click.Choice(EVENTS), metavar="EVENT")
@click.option("--for-tool", default="terminal", show_default=True, metavar="NAME", help="The tool, for a tool's event.")
@click.option(
    "--payload-file", type=click.Path(exists=True, dir_okay=False, path_type=Path), help="JSON with more keywords."
)
def test(event: str, for_tool: str, payload_file: Path | None) -> int:
    """Run an event's hooks on a made-up event, and print what they answer. Exits 1 if one fails."""
    require_the_user("run a hook")
    app, failures = open_app(), 0
    keywords: dict[str, Any] = {"session_id": "test"}
    if "tool" in event:
        keywords |= {"tool_name": for_tool, "args": {"command": "echo hello"}}
    try:
        keywords |= msgspec.json.decode(read_text(payload_file), type=dict[str, Any]) if payload_file else {}
    except msgspec.DecodeError as error:
        raise TekneError(f"{payload_file} is not a JSON object: {error}.") from None
    if not (hooks := matching(app, event, keywords.get("tool_name", ""))):
        say(f"No hook of {event} matches.")
    for hook in hooks:
        try:
            answer = asyncio.run(run_hook(app, event, hook, keywords, Path.cwd()))
            print_result(f"{hook.command}: {'no answer' if answer is None else json.dumps(answer, ensure_ascii=False)}")
        except TekneError as error:
            say(f"Error: {error}")
            failures += 1
    return int(failures > 0)


@command.command()
@json_option
def doctor(as_json: bool) -> int:
    """Check that each hook can start and has been accepted."""
    return print_checks(hook_checks(open_app()) or [Check("hooks", "ok", "there are none")], as_json)


def _hooks(app: App) -> Iterator[tuple[str, ShellHook, str]]:
    for event, hooks in app.config.read(HookSettings).hooks.items():
        for hook in hooks:
            yield event, hook, "accepted" if accepts_all(app) else Consents(app.home, Path.cwd()).state(event, hook)
