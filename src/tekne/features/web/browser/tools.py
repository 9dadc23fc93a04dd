"""The `browser_*` tools. Each step answers with the page as it then is, which saves a model call."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import msgspec

from tekne.config.loading import Config
from tekne.config.media import save_media
from tekne.contracts.errors import TekneError
from tekne.contracts.messages import Image
from tekne.contracts.text import one_line
from tekne.contracts.tools import Tool, ToolResult, about, tool
from tekne.features.web.settings import BrowserSettings
from tekne.net.settings import NetworkSettings

if TYPE_CHECKING:
    from tekne.features.web.browser.session import BrowserSession

MAX_SNAPSHOT_BYTES = 12_000

Ref = Annotated[str, about("As in the snapshot: e5")]


class Browser(msgspec.Struct, dict=True):
    config: Config
    max_bytes: int
    look: Callable[[Image, str], Awaitable[str]]
    """Puts a question about an image to a model that can see."""

    def tools(self) -> list[Tool]:
        acting = (
            self.browser_navigate,
            self.browser_click,
            self.browser_type,
            self.browser_press,
            self.browser_console,
        )
        looking = (self.browser_snapshot, self.browser_scroll, self.browser_back, self.browser_screenshot)
        others = (self.browser_vision, self.browser_get_images, self.browser_dialog)
        one_at_a_time = asyncio.Lock()
        return [
            _guarded(tool(each, "browser", listed=False, outward=each in acting), one_at_a_time)
            for each in (*acting, *looking, *others)
        ]

    async def browser_navigate(self, url: str) -> str:
        """Open a web page in a real browser, to click, log in or fill in forms. Gives a snapshot with element refs."""
        await self._session.open(url)
        return await self.browser_snapshot()

    async def browser_snapshot(self, full: bool = False) -> str:
        """The open page's text and elements, with refs."""
        return await self._session.snapshot(None if full else min(self.max_bytes, MAX_SNAPSHOT_BYTES))

    async def browser_click(self, ref: Ref) -> str:
        """Click an element of the page."""
        async with self._session.page() as page:
            await (await self._session.element(page, ref)).click()
        return await self.browser_snapshot()

    async def browser_type(self, ref: Ref, text: str) -> str:
        """Replace the text in a form field, or choose the option with this label."""
        async with self._session.page() as page:
            field = await self._session.element(page, ref)
            is_menu = await field.evaluate("element => element.tagName") == "SELECT"
            await (field.select_option(text) if is_menu else field.fill(text))
        return await self.browser_snapshot()

    async def browser_press(self, key: Annotated[str, about("Enter, Tab, Escape, ArrowDown, Control+a")]) -> str:
        """Press a key in the page."""
        async with self._session.page() as page:
            await page.keyboard.press(key)
        return await self.browser_snapshot()

    async def browser_scroll(self, direction: Literal["up", "down"]) -> str:
        """Scroll the page by one screen."""
        async with self._session.page() as page:
            width, height = await page.evaluate("[innerWidth, innerHeight]")
            # The wheel also moves pages that scroll within a panel.
            await page.mouse.move(width / 2, height / 2)
            await page.mouse.wheel(0, height * (0.9 if direction == "down" else -0.9))
        return await self.browser_snapshot()

    async def browser_back(self) -> str:
        """Go back a page. On a new tab's first page, close the tab."""
        async with self._session.page() as page:
            before = page.url
            await page.go_back(wait_until="commit")
            if page.url in (before, "about:blank") and len(page.context.pages) > 1:
                await page.close()
        return await self.browser_snapshot()

    async def browser_screenshot(self, full_page: bool = False) -> str:
        """Save an image of the page."""
        return f"MEDIA:{(await self._capture(full_page))[1]}"

    async def browser_vision(self, question: str, annotate: bool = False) -> str:
        """Look at a screenshot of the page, to answer a question about it."""
        image, path = await self._capture(False)
        return f"{await self.look(image, question)}\nThe screenshot is {path}"

    async def browser_get_images(self) -> str:
        """List the URLs of the page's images."""
        async with self._session.page() as page:
            found = await page.evaluate("[...document.images].map(each => [each.currentSrc, each.alt])")
        return "\n".join(f"{url} {alt}".strip() for url, alt in found if url.startswith("http")) or "There are none."

    async def browser_console(self, clear: bool = False, expression: Annotated[str, about("JavaScript")] = "") -> str:
        """Read the page's console messages and errors, or evaluate an expression in it."""
        async with self._session.page() as page:
            if expression:
                text = msgspec.json.encode(await page.evaluate(expression), enc_hook=str).decode()
            else:
                text = "\n".join(self._session.console) or "The console is empty."
        if clear:
            self._session.console.clear()
        return text

    async def browser_dialog(self, action: Literal["accept", "dismiss"], prompt_text: str = "") -> str:
        """Say how to answer the page's next confirm or prompt dialog."""
        self._session.next_answer = prompt_text if action == "accept" else None
        return "Now take the step that opens it."

    async def restart(self, config: Config) -> None:
        """The next step opens a new browser, under these settings."""
        await self.aclose()
        self.config = config
        vars(self).pop("_session", None)

    async def aclose(self) -> None:
        if "_session" in vars(self):
            await self._session.aclose()

    @cached_property
    def _session(self) -> "BrowserSession":
        from tekne.features.web.browser.session import BrowserSession
        from tekne.net.policy import NetworkPolicy

        return BrowserSession(self.config.read(BrowserSettings), NetworkPolicy(self.config.read(NetworkSettings)))

    async def _capture(self, full_page: bool) -> tuple[Image, Path]:
        async with self._session.page() as page:
            image = Image("image/png", await page.screenshot(full_page=full_page, timeout=15_000))
        return image, save_media(self.config.home.cache / "media", image.data, image.media_type)


def _guarded(step: Tool, lock: asyncio.Lock) -> Tool:
    """A page can put its words in an error too, so that is untrusted as well."""

    async def run(arguments: dict[str, Any]) -> ToolResult:
        try:
            async with lock:
                result = await step.run(arguments)
        except TekneError as error:
            result = ToolResult(f"Error: {error}", is_error=True, note=one_line(error.cause, 200))
        return replace(result, untrusted=True)

    return replace(step, run=run)
