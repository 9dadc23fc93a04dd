"""`tekne paperclip`. The hidden commands are the adapter's: JSON goes in on stdin and comes out on stdout."""

import asyncio
import contextlib
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import click
import msgspec
from msgspec.structs import replace

from tekne.config.home import Home
from tekne.console.chat_flags import chat_flags, options_from
from tekne.console.io import open_app, print_json, print_result, read_stdin
from tekne.console.signals import STOPPING, interruptible
from tekne.contracts.errors import Check, TekneError
from tekne.contracts.events import Emit, Event, ReasoningDelta, TextDelta, TurnEnded
from tekne.execution.processes import kill_tree
from tekne.features.paperclip import managed_skills
from tekne.features.paperclip.agent_config import AgentConfig
from tekne.features.paperclip.api import Api
from tekne.features.paperclip.service import TYPE, install, options_for, work
from tekne.features.paperclip.wake import Wake
from tekne.features.skills.service import router
from tekne.models.choice import choose_endpoint
from tekne.runtime.app import App
from tekne.runtime.chat import Chat
from tekne.runtime.doctor import connection_check
from tekne.runtime.options import Options

T = TypeVar("T")


@click.group("paperclip")
def command() -> None:
    """Work as an employee in Paperclip."""


@command.command("install")
@click.option(
    "--url", default="http://127.0.0.1:3100", show_default=True, help="The Paperclip server, on this machine."
)
@click.option("--token", default="", envvar="PAPERCLIP_TOKEN", help="An instance admin's, if the server needs a login.")
@click.option(
    "--to", type=click.Path(file_okay=False, path_type=Path), help="Where the adapter is kept, if not in the home."
)
def install_(url: str, token: str, to: Path | None) -> None:
    """Register the adapter with a running Paperclip. After upgrading Tekne, run it again and restart Paperclip."""
    home = open_app().home
    asyncio.run(install(Api(url, token.strip()), home, (to or home.path / "paperclip").absolute()))
    print_result(f"Installed. In Paperclip, hire an agent with the adapter {TYPE}.")


@command.command(hidden=True)
def wake() -> int:
    """Do one run, printing the events of `chat --json`."""
    try:
        woken = _input(Wake)
        # Set only now, so that the token is not in the environment that other processes can read.
        os.environ.update(woken.environment())
        config = AgentConfig.read(woken.config)
        ended, has_check = asyncio.run(_run(_app(config), woken, config))
    except TekneError as error:
        ended, has_check = TurnEnded("", "", "error", error=str(error)), False
    print_json(ended)
    return int(ended.stop_reason != "completed" or (has_check and ended.outcome == "failure"))


@command.command(hidden=True)
@click.argument("run_id")
def end(run_id: str) -> None:
    """End every process that a run started, those that have left their parents included."""
    import psutil

    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            if process.environ().get("PAPERCLIP_RUN_ID") == run_id and process.pid != os.getpid():
                kill_tree(process.pid)
    print_json({})


@command.command(hidden=True)
def model() -> None:
    """Print the model that Tekne is set up with."""
    endpoint = choose_endpoint(open_app().config)
    print_json({"model": endpoint.model, "provider": endpoint.provider.id, "source": endpoint.origins.get("model")})


@command.command(hidden=True)
def skills() -> None:
    """Print an agent's skills."""
    config = AgentConfig.read(_input(dict[str, Any]))
    print_json(managed_skills.snapshot(config, router(_app(config)).offered))


@command.command(hidden=True)
def check() -> None:
    """Print whether an agent's settings can work."""
    config = AgentConfig.read(_input(dict[str, Any]))
    app, options = _app(config), _options(config)
    endpoint = choose_endpoint(app.config, options.model, options.provider)
    found = [Check("model", "ok", f"{endpoint.model}, from {endpoint.provider.id}, with the home {app.home.path}")]
    if config.cwd and not Path(config.cwd).expanduser().is_dir():
        found.append(Check("cwd", "failed", f"There is no folder {config.cwd}.", "Create it, or leave cwd empty."))
    print_json([*found, asyncio.run(connection_check(app, endpoint))])


async def _run(app: App, woken: Wake, config: AgentConfig) -> tuple[TurnEnded, bool]:
    options = options_for(_options(config), config, woken.workspace)
    async with contextlib.aclosing(Chat(app, options, emit=RunLog(print_json))) as chat:
        done = await interruptible(chat, work(chat, woken, config), "SIGINT", *STOPPING)
    return TurnEnded("", "", "interrupted") if done.cancelled() else done.result(), bool(options.check)


def _options(config: AgentConfig) -> Options:
    try:
        return options_from(chat_flags.make_context("chat", config.chat_arguments()).params)
    except click.ClickException as error:
        raise TekneError(f"This agent's settings are not valid: {error.format_message()}", "See extraArgs.") from None


def _app(config: AgentConfig) -> App:
    if profile := config.chosen_profile():
        os.environ["TEKNE_HOME"] = str(Home.locate().profile(profile).path)
    return open_app()


def _input(kind: type[T]) -> T:
    try:
        return msgspec.json.decode(read_stdin(), type=kind)
    except msgspec.DecodeError as error:
        raise TekneError(f"The adapter's input cannot be read: {error}.", "Run `tekne paperclip install`.") from None


@dataclass
class RunLog:
    """Joins a model's tokens into lines, since Paperclip keeps and parses each event on its own."""

    write: Emit
    _open: TextDelta | ReasoningDelta | None = field(default=None, init=False)

    def __call__(self, event: Event) -> None:
        if self._open and type(event) is not type(self._open):
            self._flush()
        if isinstance(event, TextDelta | ReasoningDelta):
            self._open = replace(event, text=(self._open.text if self._open else "") + event.text)
            if "\n" in event.text:
                self._flush()
        # The result is printed last, once all of the run has been counted.
        elif not isinstance(event, TurnEnded):
            self.write(event)

    def _flush(self) -> None:
        if self._open:
            self.write(self._open)
        self._open = None
