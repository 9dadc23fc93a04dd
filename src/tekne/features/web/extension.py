"""`web_search` and `web_extract`, and the browser's part in a conversation."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

from tekne.contracts.errors import MissingExtraError, TekneError, errors_from
from tekne.contracts.extension import Extension
from tekne.contracts.text import one_line
from tekne.contracts.tools import Tool, ToolResult, tool
from tekne.features.web.browser.program import find_browser
from tekne.features.web.browser.tools import Browser
from tekne.features.web.providers import choose_service
from tekne.features.web.settings import BrowserSettings, WebSettings
from tekne.net.settings import NetworkSettings
from tekne.runtime.app import App
from tekne.runtime.scope import Scope

MAX_QUERY_CHARACTERS = 400
MAX_RESULTS = 20
MAX_PAGES = 5
MIN_PAGE_BYTES = 200


class WebExtension(Extension):
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._browser = Browser(scope.app.config, scope.limit.max_bytes, scope.look_at)
        self._network = scope.app.config.read(NetworkSettings)

    def tools(self) -> Sequence[Tool]:
        return [
            tool(self.web_search, "web", read_only=True, outward=True),
            tool(self.web_extract, "web", read_only=True, outward=True, bounded=True),
            *self._browser.tools(),
        ]

    async def before_tool(self, tool: Tool, arguments: dict[str, Any]) -> None:
        config = self._scope.app.config
        if tool.toolset == "browser" and config.read(NetworkSettings) != self._network:
            await self._browser.restart(config)  # An open page keeps its connections.
            self._network = config.read(NetworkSettings)

    async def aclose(self) -> None:
        await self._browser.aclose()

    async def web_search(self, query: str, limit: int = 5) -> ToolResult:
        """Search the web."""
        from tekne.features.web.search import search

        if not 0 < len(query := query.strip()) <= MAX_QUERY_CHARACTERS:
            raise TekneError(f"A query has 1 to {MAX_QUERY_CHARACTERS} characters.", "Give a few words.")
        return ToolResult(await search(self._scope.app.config, query, min(max(limit, 1), MAX_RESULTS)), untrusted=True)

    async def web_extract(self, urls: list[str], char_limit: int = 0) -> ToolResult:
        """Read web pages or PDFs."""
        if not 0 < len(urls := list(dict.fromkeys(urls))) <= MAX_PAGES:
            raise TekneError(f"A call reads 1 to {MAX_PAGES} URLs.", "Give that many.")
        characters = char_limit if char_limit > 0 else self._scope.app.config.read(WebSettings).extract_char_limit
        pages = await asyncio.gather(
            *(self._page(url, characters, self._scope.limit.max_bytes // len(urls)) for url in urls)
        )
        return ToolResult(
            "\n\n".join(each.text for each in pages),
            is_error=all(each.is_error for each in pages),
            note=next((each.note for each in pages if each.note), ""),
            untrusted=True,
        )

    async def _page(self, url: str, characters: int, max_bytes: int) -> ToolResult:
        """Each page is cut on its own, so that a long one cannot push the others out."""
        from tekne.features.web.pages import markdown_of
        from tekne.net.fetch import download
        from tekne.net.policy import NetworkPolicy

        try:
            page = await download(url, NetworkPolicy(self._scope.app.config.read(NetworkSettings)))
            text = await asyncio.to_thread(markdown_of, page)
        except TekneError as error:
            text = f"Source: {one_line(url, 200)}\nError: {one_line(str(error), 600)}"
            return ToolResult(text, is_error=True, note=one_line(error.cause, 200))
        room = max(min(max_bytes, len(text[:characters].encode(errors="replace"))), MIN_PAGE_BYTES)
        return ToolResult(
            f"Source: {one_line(page.url, 500)}\n{replace(self._scope.limit, max_bytes=room).apply(text)}"
        )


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
