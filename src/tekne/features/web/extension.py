"""Wiring the web, the browser, vision, pictures and speech."""

from collections.abc import Callable, Sequence
from contextlib import aclosing
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

import msgspec

from tekne.config.files import prompt_text
from tekne.contracts.errors import MissingExtraError, TekneError
from tekne.contracts.events import TurnEnded, ignore
from tekne.contracts.extension import Extension, Turn
from tekne.contracts.messages import Image, Message
from tekne.contracts.models import Prompt
from tekne.contracts.tools import Tool, ToolResult
from tekne.runtime.app import App
from tekne.runtime.models import open_model
from tekne.runtime.scope import Scope
from tekne.safety.file_policy import FilePolicy
from tekne.tools.browser.program import find_browser
from tekne.tools.browser.tools import Browser
from tekne.tools.media.meter import MediaMeter
from tekne.tools.media.services import image_service, speech_service
from tekne.tools.media.tools import Media
from tekne.tools.settings import BrowserSettings, NetworkSettings
from tekne.tools.web.services import choose_service
from tekne.tools.web.tools import WebTools


class WebAndMedia(Extension):
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._browser = Browser(scope.app.config, scope.limit.max_bytes, self._look)
        self._network = scope.app.config.read(NetworkSettings)
        self._meter = MediaMeter(scope.app.config, scope.app.ledger, scope.transcript.id, scope.emit)

    def tools(self) -> Sequence[Tool]:
        def made_afresh(first: Tool) -> Tool:
            async def run(arguments: dict[str, Any]) -> ToolResult:
                return await next(each for each in (*self._web(), *self._media()) if each.spec == first.spec).run(
                    arguments
                )

            return replace(first, run=run)

        # So that a site which is blocked in the settings is blocked from the next call on.
        web, media = (map(made_afresh, each) for each in (self._web(), self._media()))
        return [*web, *self._browser.tools(), *media]

    async def before_tool(self, tool: Tool, arguments: dict[str, Any]) -> None:
        config = self._scope.app.config
        if tool.toolset == "browser" and config.read(NetworkSettings) != self._network:
            await self._browser.restart(config)  # An open page keeps its connections.
            self._network = config.read(NetworkSettings)

    async def after_turn(self, turn: Turn) -> TurnEnded:
        return msgspec.structs.replace(turn.result, usage=turn.result.usage + self._meter.take_spent())

    async def aclose(self) -> None:
        await self._browser.aclose()

    def _web(self) -> list[Tool]:
        return WebTools(self._scope.app.config, self._scope.limit).tools()

    def _media(self) -> list[Tool]:
        app, workspace = self._scope.app, self._scope.workspace
        return Media(
            app.config, workspace.shell, FilePolicy(app.home, workspace.approvals), self._meter, self._look
        ).tools()

    async def _look(self, image: Image, question: str) -> str:
        """A call of its own, so that the conversation's model need not see, and its window holds no picture."""
        scope = self._scope
        prompt = Prompt(prompt_text("tekne.tools", "look"), [Message("user", question, images=(image,))])
        try:
            async with aclosing(await open_model(scope.app, scope.options, scope.transcript.id, "vision")) as model:
                return (await model.complete(prompt, ignore)).message.content.strip() or "The model said nothing."
        except TekneError as error:
            raise TekneError(error.cause, f"{error.fix} auxiliary.vision can name a model that sees.") from None


def extensions(scope: Scope) -> list[Extension]:
    return [WebAndMedia(scope)]


def missing(app: App) -> dict[str, TekneError]:
    config = app.config
    probes: dict[str, Callable[[], object]] = {
        "web_search": lambda: choose_service(config),
        "browser": lambda: find_browser(config.read(BrowserSettings)),
        "image_gen": lambda: image_service(config),
        "tts": lambda: speech_service(config),
    }
    lacks: dict[str, TekneError] = {}
    for name, probe in probes.items():
        try:
            probe()
        except TekneError as error:
            lacks[name] = error
    if not find_spec("trafilatura"):
        lacks["web_extract"] = MissingExtraError("Reading web pages", "web")
    return lacks
