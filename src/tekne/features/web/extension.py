"""The web and the browser in a conversation."""

from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any

from tekne.contracts.errors import MissingExtraError, TekneError, errors_from
from tekne.contracts.extension import Extension
from tekne.contracts.tools import Tool, rebuilt_for_each_call
from tekne.features.web.browser.program import find_browser
from tekne.features.web.browser.tools import Browser
from tekne.features.web.providers import choose_service
from tekne.features.web.settings import BrowserSettings
from tekne.features.web.tools import WebTools
from tekne.net.settings import NetworkSettings
from tekne.runtime.app import App
from tekne.runtime.scope import Scope


class WebExtension(Extension):
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._browser = Browser(scope.app.config, scope.limit.max_bytes, scope.look_at)
        self._network = scope.app.config.read(NetworkSettings)

    def tools(self) -> Sequence[Tool]:
        scope = self._scope
        return [*rebuilt_for_each_call(lambda: WebTools(scope.app.config, scope.limit).tools()), *self._browser.tools()]

    async def before_tool(self, tool: Tool, arguments: dict[str, Any]) -> None:
        config = self._scope.app.config
        if tool.toolset == "browser" and config.read(NetworkSettings) != self._network:
            await self._browser.restart(config)  # An open page keeps its connections.
            self._network = config.read(NetworkSettings)

    async def aclose(self) -> None:
        await self._browser.aclose()


def extensions(scope: Scope) -> list[Extension]:
    return [WebExtension(scope)]


def missing(app: App) -> dict[str, TekneError]:
    config = app.config
    errors = errors_from(
        {"web_search": lambda: choose_service(config), "browser": lambda: find_browser(config.read(BrowserSettings))}
    )
    return errors | (
        {}
        if find_spec("trafilatura") and find_spec("w3lib")
        else {"web_extract": MissingExtraError("Reading web pages", "web")}
    )
