"""One plug-in's process, as Tekne sees it. `host.py` is the other end."""

import asyncio
import contextlib
import itertools
import json
import logging
import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

import msgspec
from msgspec import Struct

from tekne.config.files import replace_file
from tekne.config.home import Home
from tekne.contracts.errors import TekneError
from tekne.contracts.text import one_line
from tekne.execution.processes import kill_tree, own_group
from tekne.features.plugins.discovery import Plugin
from tekne.features.plugins.settings import EVENTS, PluginSettings
from tekne.runtime.app import App, is_tekne_key
from tekne.runtime.backends import backend_name

EXIT_SECONDS = 10
MAX_ANSWER_BYTES = 20_000_000

log = logging.getLogger(__name__)


class PluginTool(Struct, frozen=True):
    name: str
    toolset: str
    description: str
    parameters: dict[str, Any]
    is_ready: bool


class PluginCommand(Struct, frozen=True):
    name: str
    description: str
    usage: str


class PluginSkill(Struct, frozen=True):
    name: str
    path: str


class Registered(Struct, frozen=True):
    """What `register` did."""

    tools: tuple[PluginTool, ...] = ()
    hooks: tuple[str, ...] = ()
    commands: tuple[PluginCommand, ...] = ()
    skills: tuple[PluginSkill, ...] = ()
    ignored: tuple[str, ...] = ()

    @property
    def unsupported(self) -> list[str]:
        return sorted({*self.ignored, *self.hooks}.difference(EVENTS))


class PluginError(TekneError):
    pass


class _Answer(Struct):
    id: int
    value: Any = None
    error: str = ""


class PluginProcess:
    def __init__(self, app: App, plugin: Plugin) -> None:
        self.plugin = plugin
        self.name = plugin.name
        self.registered = last_registered(app.home, plugin.name)
        """As of its last start, which may have been in another process."""
        self._app = app
        self._process: asyncio.subprocess.Process | None = None
        self._readers: list[asyncio.Task[None]] = []
        self._waiting: dict[int, asyncio.Future[_Answer]] = {}
        self._numbers = itertools.count()
        self._starting = asyncio.Lock()

    @property
    def is_running(self) -> bool:
        return bool(self._process) and not self._readers[0].done()

    async def start(self) -> None:
        async with self._starting:
            if not self.is_running:
                await self.stop(0)
                try:
                    await self._load()
                except BaseException:
                    await self.stop(0)
                    raise

    async def ask(self, method: str, seconds: float, **parameters: object) -> Any:
        """One that has crashed or was stopped is started again."""
        await self.start()
        return await self._ask(method, seconds, parameters)

    async def stop(self, seconds: float = EXIT_SECONDS) -> None:
        if process := self._process:
            self._process, readers = None, self._readers
            assert process.stdin
            process.stdin.close()
            try:
                await asyncio.wait(readers[:1], timeout=seconds)
            finally:
                kill_tree(process.pid)
            await asyncio.wait(readers, timeout=1)
            for reader in readers:
                reader.cancel()

    async def _load(self) -> None:
        app, plugin = self._app, self.plugin
        if plugin.problem:
            raise PluginError(f"The plug-in {self.name} cannot load.", plugin.problem)
        if missing := [name for name in plugin.requires_env if not app.config.variable(name)]:
            raise PluginError(f"The plug-in {self.name} needs {', '.join(missing)}.", f"Set that in {app.home.dotenv}.")
        self._process = process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-B", "-m", f"{__package__}.host", str(EXIT_SECONDS)),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=self._environment(),
            limit=MAX_ANSWER_BYTES,
            **own_group(),
        )
        assert process.stdout and process.stderr
        self._waiting = {}
        self._readers = [
            asyncio.create_task(each) for each in (_read(process.stdout, self._waiting), self._log(process.stderr))
        ]
        seconds = app.config.read(PluginSettings).hook_timeout
        loaded = await self._ask("load", seconds, {"target": plugin.target, "profile_name": app.home.profile_name})
        try:
            registered = msgspec.convert(loaded, Registered)
        except msgspec.ValidationError as error:
            raise PluginError(f"The plug-in {self.name} registers something in the wrong form: {error}.") from None
        if registered != self.registered:
            self.registered = registered
            replace_file(_record(app.home, self.name), msgspec.json.encode(registered))

    async def _ask(self, method: str, seconds: float, parameters: Mapping[str, object]) -> Any:
        assert self._process and self._process.stdin
        number, waiting, what = (
            next(self._numbers),
            self._waiting,
            parameters.get("event") or parameters.get("name") or method,
        )
        waiting[number] = asyncio.get_running_loop().create_future()
        self._process.stdin.write(
            json.dumps({"id": number, "method": method, "parameters": parameters}).encode() + b"\n"
        )
        try:
            answer = await asyncio.wait_for(waiting[number], seconds)
        except TimeoutError:
            await self.stop(0)  # A thread cannot be stopped alone.
            raise PluginError(f"The plug-in {self.name} took over {seconds:g} s in {what}, and was stopped.") from None
        finally:
            del waiting[number]
        if answer.error:
            said = one_line(self._app.secrets.mask(answer.error), 500).rstrip(".")
            raise PluginError(f"The plug-in {self.name} failed in {what}. {said}.")
        return answer.value

    def _environment(self) -> dict[str, str]:
        """As in Hermes, `.env` is in it. The keys that Tekne signs in with are there only if it asks for them."""
        app, asked = self._app, self.plugin.requires_env
        given = {
            name: value
            for name, value in (os.environ | app.config.dotenv).items()
            if name in asked or not is_tekne_key(name)
        }
        own = {"HERMES_HOME": str(app.home.path), "TERMINAL_ENV": backend_name(app), "PYTHONUTF8": "1"}
        return given | app.home.variables | own

    async def _log(self, errors: asyncio.StreamReader) -> None:
        with contextlib.suppress(ValueError):
            async for line in errors:
                log.info("%s: %s", self.name, self._app.secrets.mask(line.decode(errors="replace").rstrip()))


async def _read(answers: asyncio.StreamReader, waiting: Mapping[int, asyncio.Future[_Answer]]) -> None:
    cause = "Its process ended"
    try:
        async for line in answers:
            answer = msgspec.convert(json.loads(line), _Answer)
            if (future := waiting.get(answer.id)) and not future.done():
                future.set_result(answer)
    except ValueError:
        cause = f"Its answer is over {MAX_ANSWER_BYTES:,} bytes"
    finally:
        for number, future in waiting.items():
            if not future.done():
                future.set_result(_Answer(number, error=cause))


def last_registered(home: Home, name: str) -> Registered:
    try:
        return msgspec.json.decode(_record(home, name).read_bytes(), type=Registered)
    except (FileNotFoundError, msgspec.DecodeError):
        return Registered()


def _record(home: Home, name: str) -> Path:
    return home.plugins / ".registered" / f"{quote(name, safe='')}.json"
