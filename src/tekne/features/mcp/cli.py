"""`tekne mcp`"""

import asyncio
import re
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

from tekne.config.editing import set_variable, update_config
from tekne.config.loading import Config
from tekne.config.yaml_text import YamlError
from tekne.console.io import has_terminal, json_option, open_app, print_json, print_result, print_table, read_stdin, say
from tekne.contracts.errors import MissingExtraError, TekneError
from tekne.contracts.text import counted, one_line
from tekne.features.mcp.server import Server, ServerStatus
from tekne.features.mcp.service import servers
from tekne.features.mcp.settings import read_servers
from tekne.features.mcp.shaping import MAX_SERVER_NAME, safe_name
from tekne.runtime.app import App

_SHARED = ("skills", "memory", "session_search")
_NO_SERVERS = "There are no MCP servers. Add one with `tekne mcp add`."


class _Add(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Hermes's `--args` takes all that follows it, which is what `--` does."""
        first = next((index for index, each in enumerate(args) if each in ("--", "--args")), None)
        return super().parse_args(ctx, args if first is None else [*args[:first], "--", *args[first + 1 :]])


@click.group("mcp")
def command() -> None:
    """Manage the MCP servers whose tools the model can use, or be one."""


@command.command(cls=_Add)
@click.argument("name")
@click.argument("words", nargs=-1, metavar="[URL | -- COMMAND...]")
@click.option("--url", default="", help="The URL of a running server.")
@click.option("--command", "program", default="", help="The program to start. All after --args goes to it.")
@click.option("--env", multiple=True, metavar="NAME=VALUE", help="A variable for the program. It may be repeated.")
@click.option("--header", multiple=True, metavar="'NAME: VALUE'", help="A header to send. It may be repeated.")
@click.option(
    "--auth", type=click.Choice(["oauth", "header"]), help="Log in, or read a bearer token and keep it in .env."
)
@click.option("--connect-timeout", type=float, metavar="SECONDS", help="How long it may take to start.")
@click.option("-f", "--force", is_flag=True, help="Replace a server of that name.")
def add(
    name: str,
    words: tuple[str, ...],
    url: str,
    program: str,
    env: tuple[str, ...],
    header: tuple[str, ...],
    auth: str | None,
    connect_timeout: float | None,
    force: bool,
) -> int:
    """Add a server to config.yaml, then test it."""
    app = open_app()
    if not re.fullmatch(r"\w[\w-]{0,63}", name):
        raise TekneError(f"`{name}` cannot be a server's name.", "Use up to 64 letters, digits, - and _.")
    if name.lower() in map(str.lower, servers(app).servers) and not force:
        raise TekneError(f"There already is an MCP server {name}.", "Pass --force to replace it.")
    entry = _target(url, [program, *words] if program else list(words))
    if misplaced := ("--env" * bool(env) if "url" in entry else "--auth or --header" * bool(auth or header)):
        raise TekneError(f"{misplaced} does nothing for this kind of server.", "Leave it out.")
    headers = _pairs(header, ":", "--header 'NAME: VALUE'")
    if auth == "header":
        headers["Authorization"] = f"Bearer ${{{_store_token(app, name)}}}"
    given = {"env": _pairs(env, "=", "--env NAME=VALUE"), "headers": headers, "auth": "oauth" * (auth == "oauth")}
    entry |= {key: value for key, value in given.items() if value}
    entry |= {} if connect_timeout is None else {"connect_timeout": connect_timeout}

    def check(changed: Config) -> None:
        for known, read in read_servers(changed).items():
            if known.lower() == name.lower() and isinstance(read, YamlError):
                raise TekneError(f"{read.problem}.", "Nothing was added.")

    update_config(app.home, {f"mcp_servers.{name}": entry}, check)
    say(f"Added {name} to {app.home.config}. A chat that is open takes it up at /reload-mcp.")
    app.reload_config()
    server = servers(app).named(name)
    if auth == "oauth":
        asyncio.run(server.login().log_in())
    return _report(asyncio.run(_tested([server])))


@command.command()
@click.argument("name")
def remove(name: str) -> None:
    """Remove a server, with its login and its cached list of tools."""
    app = open_app()
    server = servers(app).named(name)
    if "." in server.name:
        raise TekneError("A name with a dot cannot be removed from here.", "Delete it with `tekne config edit`.")
    update_config(app.home, {f"mcp_servers.{server.name}": None})
    server.token_file.unlink(missing_ok=True)
    server.record_file.unlink(missing_ok=True)
    say(f"Removed {server.name}.")


@command.command("list")
@json_option
def list_(as_json: bool) -> None:
    """List the servers and how each last fared. It starts none."""
    statuses = [each.status() for each in servers(open_app()).servers.values()]
    rows = [(each.name, each.state, len(each.tools) or "", each.error or each.target) for each in statuses]
    print_json(statuses) if as_json else print_table(("Name", "State", "Tools", "Where"), rows, _NO_SERVERS)


@command.command()
@click.argument("names", nargs=-1)
@json_option
def test(names: tuple[str, ...], as_json: bool) -> int:
    """Start the servers, or all that are enabled, and list their tools."""
    pool = servers(open_app())
    chosen = [*map(pool.named, names)] or [each for each in pool.servers.values() if each.settings.enabled]
    statuses = asyncio.run(_tested(list(dict.fromkeys(chosen))))
    if not as_json:
        return _report(statuses)
    print_json(statuses)
    return int(any(each.error for each in statuses))


@command.command()
@click.argument("name")
def login(name: str) -> int:
    """Log in to a server with OAuth, in your browser."""
    server = servers(open_app()).named(name)
    if not server.lack() and not server.settings.is_remote:
        raise TekneError(f"{server.name} is a program here, so it has no login.", "Give it its key under `env`.")
    asyncio.run(server.login().log_in())
    return _report(asyncio.run(_tested([server])))


@command.command()
@click.option("--with", "also", multiple=True, type=click.Choice(_SHARED[1:]), help="Offer this beside the skills.")
@click.option("--only", multiple=True, type=click.Choice(_SHARED), help="Offer just this. Both may be repeated.")
def serve(also: tuple[str, ...], only: tuple[str, ...]) -> None:
    """Offer your skills to another agent, over stdio, and your notes and history if you say so."""
    if not find_spec("mcp"):
        raise MissingExtraError("Serving", "mcp")
    from tekne.features.mcp.mcp_server import share

    if has_terminal():
        say(
            "Waiting for an MCP client on stdin. Put `tekne mcp serve` in the other agent's settings. Ctrl-D ends this."
        )
    asyncio.run(share(open_app(), [*(only or ["skills"]), *also]))


for _alias, _command in (("ls", list_), ("rm", remove), ("reauth", login)):
    command.add_command(click.Command(_alias, callback=_command.callback, params=_command.params, hidden=True))


def _target(url: str, words: list[str]) -> dict[str, Any]:
    if not url and len(words) == 1 and "://" in words[0]:
        url = words.pop()
    if bool(url) == bool(words):
        fix = "As in `tekne mcp add docs https://example.com/mcp` or `tekne mcp add kordoc -- npx -y kordoc mcp`."
        raise TekneError("Give either a URL or a command.", fix)
    if url:
        return {"url": url}
    # Later runs start in other folders.
    program, *arguments = (str(Path(each).absolute()) if _is_relative_file(each) else each for each in words)
    return {"command": program} | ({"args": arguments} if arguments else {})


def _is_relative_file(word: str) -> bool:
    return bool(re.fullmatch(r"(?=.*[./\\]).{1,200}", word)) and Path(word).is_file()


def _pairs(given: Sequence[str], separator: str, usage: str) -> dict[str, str]:
    parts = [each.partition(separator) for each in given]
    if not all(name.strip() and found for name, found, _ in parts):
        raise TekneError(f"A name or its `{separator}` is missing.", f"Write it as {usage}.")
    return {name.strip(): value.strip() for name, _, value in parts}


def _store_token(app: App, name: str) -> str:
    """Returns the name of its variable."""
    token = (click.prompt("Token", hide_input=True, err=True) if has_terminal() else read_stdin()).strip()
    if not token:
        raise TekneError("No token was given.", "Type it, or pipe it to this command.")
    variable = f"MCP_{safe_name(name, MAX_SERVER_NAME).upper()}_API_KEY"
    set_variable(app.home, variable, token.removeprefix("Bearer "))
    return variable


async def _tested(chosen: Sequence[Server]) -> list[ServerStatus]:
    try:
        await asyncio.gather(*(each.restart() for each in chosen))
    finally:
        await asyncio.gather(*(each.stop() for each in chosen))
    return [each.status() for each in chosen]


def _report(statuses: Sequence[ServerStatus]) -> int:
    if not statuses:
        say(_NO_SERVERS)
    for each in statuses:
        if each.error:
            say(f"Error: {each.error}")
        else:
            tools = one_line(", ".join(each.tools), 2000)
            print_result(f"{each.name} works, with {counted(len(each.tools), 'tool')}: {tools}".removesuffix(": "))
    return int(any(each.error for each in statuses))
