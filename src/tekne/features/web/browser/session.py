"""One running browser, with a profile of its own that is thrown away."""

import asyncio
import os
import re
import sys
from collections import deque
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from urllib.parse import urlsplit

from playwright.async_api import BrowserContext, Dialog, Error, Locator, Page, Request, async_playwright
from playwright.async_api import TimeoutError as PageTimeoutError

from tekne.contracts.errors import TekneError
from tekne.contracts.text import one_line
from tekne.features.web.browser.program import find_browser
from tekne.features.web.browser.proxy import SocksProxy
from tekne.features.web.settings import BrowserSettings
from tekne.net.policy import NetworkPolicy, web_address

ACTION_SECONDS = 5
SETTLE_SECONDS = 0.3
QUIET_SECONDS = 2
MAX_CONSOLE_LINES = 200

_FLAGS = (
    # These would send UDP past the gate.
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
    # Chromium would tell Google of each start and each form. It never dials port 1, which it counts as unsafe.
    *(f"--{each}=https://localhost:1/" for each in ("autofill-server-url", "gaia-url", "component-updater=url-source")),
)
_BARE_CONTAINER = re.compile(r" *- (generic|rowgroup|list|listitem)( \[\w+\])* \[ref=\w+\]:?")
_NOISE = re.compile(r" \[(cursor=pointer|box=[^\]]*)\]")
_BOX = re.compile(r"\[box=-?[\d.]+,(-?[\d.]+),-?[\d.]+,(-?[\d.]+)\]")


class BrowserSession:
    def __init__(self, settings: BrowserSettings, network: NetworkPolicy) -> None:
        self.console: deque[str] = deque(maxlen=MAX_CONSOLE_LINES)
        self.next_answer: str | None = None
        """Given to the next dialog that asks something. Without one, it is dismissed."""
        self._settings = settings
        self._network = network
        self._proxy = SocksProxy(network)
        self._events: deque[str] = deque(maxlen=10)
        self._refusal: TekneError | None = None
        self._running = AsyncExitStack()
        self._context: BrowserContext | None = None

    @asynccontextmanager
    async def page(self, *, start: bool = False) -> AsyncIterator[Page]:
        """The newest tab. Whatever fails while it is in use becomes a `TekneError`."""
        try:
            if self._context and not (self._context.browser and self._context.browser.is_connected()):
                await self.aclose()
            if not start and not (self._context and self._context.pages):
                raise TekneError("No page is open.", "Open one with browser_navigate.")
            context = self._context or await self._start()
            # Playwright sets no limit on a script, and a page that is stuck in one answers nothing else.
            async with asyncio.timeout(self._settings.command_timeout + 2 * ACTION_SECONDS):
                yield context.pages[-1] if context.pages else await context.new_page()
        except TimeoutError:
            await self.aclose()
            raise TekneError("The page stopped responding, so it was closed.", "Open it again if need be.") from None
        except Error as error:
            if "crash" in error.message.partition("\n")[0].lower():
                await self.aclose()
            raise self._explained(error) from None

    async def open(self, address: str) -> None:
        url = web_address(address)
        await self._network.route_to(url)  # Only for the clearer refusal. The gate checks it again.
        async with self.page(start=True) as page:
            self._proxy.refusals.clear()
            self._events.clear()
            self._refusal = None
            try:
                response = await page.goto(str(url), wait_until="domcontentloaded")
            except Error:
                # The browser's own error page is still on its way, and would cut off the next step.
                with suppress(Error):
                    await page.wait_for_event("load", timeout=1000)
                raise
            if response and not response.ok:
                self._events.append(f"The server answered HTTP {response.status}.")

    async def element(self, page: Page, ref: str) -> Locator:
        if written := re.fullmatch(r"\[?(?:@|ref=)?((?:f\d+)?e\d+)\]?", ref.strip()):
            with suppress(Error):
                if await (found := page.locator(f"aria-ref={written[1]}")).count():
                    return found
        raise TekneError(f"The page has no element {one_line(ref, 40)}.", "Use a ref from a new browser_snapshot.")

    async def snapshot(self, max_bytes: int | None) -> str:
        """An outline of the page. If it is over `max_bytes`, the part that begins where the page is scrolled to."""
        await asyncio.sleep(SETTLE_SECONDS)  # A click's navigation or new tab has to begin before it can be awaited.
        async with self.page() as page:
            with suppress(PageTimeoutError):
                await page.wait_for_load_state("networkidle", timeout=QUIET_SECONDS * 1000)
            outline = await page.aria_snapshot(mode="ai", boxes=True, timeout=self._settings.command_timeout * 1000)
            head = [f"{one_line(await page.title(), 200)} ({one_line(page.url, 500)})", *self._news()]
        lines = [line for line in outline.splitlines() if not _BARE_CONTAINER.fullmatch(_NOISE.sub("", line))]
        return "\n".join([*head, *_window(lines, max_bytes and max_bytes - len("\n".join(head).encode()))])

    async def aclose(self) -> None:
        self._context = None
        with suppress(Error):
            await self._running.aclose()

    async def _start(self) -> BrowserContext:
        settings = self._settings
        async with AsyncExitStack() as started:
            proxy = await self._proxy.open()
            started.push_async_callback(self._proxy.aclose)
            playwright = await started.enter_async_context(async_playwright())
            try:
                browser = await playwright.chromium.launch(
                    executable_path=find_browser(settings),
                    headless=not settings.headed,
                    # Chromium will not start its sandbox as root.
                    chromium_sandbox=settings.sandbox and (sys.platform == "win32" or os.geteuid() != 0),
                    proxy={"server": proxy, "bypass": "<-loopback>"},
                    args=_FLAGS,
                    handle_sigint=False,
                )
            except Error as error:
                fix = "In a container, the user may have to set browser.sandbox to false."
                raise TekneError(f"The browser did not start: {one_line(error.message, 600)}", fix) from None
            started.push_async_callback(browser.close)
            context = await browser.new_context(accept_downloads=False)
            context.set_default_timeout(ACTION_SECONDS * 1000)
            context.set_default_navigation_timeout(settings.command_timeout * 1000)
            context.on("console", lambda said: self.console.append(f"[{said.type}] {one_line(said.text, 1000)}"))
            context.on(
                "weberror", lambda raised: self.console.append(f"[uncaught] {one_line(raised.error.message, 1000)}")
            )
            context.on("dialog", self._answer)
            context.on("requestfailed", self._note_failure)
            self._context, self._running = context, started.pop_all()
        return context

    async def _answer(self, dialog: Dialog) -> None:
        words, answer = f"A dialog said: {one_line(dialog.message, 300)}", None
        if dialog.type in ("alert", "beforeunload"):
            answer = ""
        else:
            answer, self.next_answer = self.next_answer, None
            words += " (dismissed; to accept it, call browser_dialog and repeat the step)" if answer is None else ""
        self._events.append(words)
        with suppress(Error):
            await (dialog.dismiss() if answer is None else dialog.accept(answer))

    def _note_failure(self, request: Request) -> None:
        """Only a page's own requests are told of, not those that the browser makes for itself."""
        if refusal := self._proxy.refusals.get(urlsplit(request.url).hostname or ""):
            self._refusal = refusal
            if str(refusal) not in self._events:
                self._events.append(str(refusal))

    def _news(self) -> list[str]:
        news = list(self._events)
        self._events.clear()
        return news

    def _explained(self, error: Error) -> TekneError:
        first, *log = error.message.splitlines() or [""]
        if "ERR_SOCKS" in first:
            return self._refusal or TekneError("The site cannot be reached.", "Check the URL and the connection.")
        if "Download is starting" in first:
            return TekneError("That is a file, not a page.", "Read it with web_extract.")
        # For an action that timed out, the reason is in the log.
        why = next((line.strip(" -") for line in reversed(log) if re.search("intercepts|is not|outside", line)), "")
        return TekneError(one_line(f"{first} {why}", 500), "browser_snapshot shows the page as it is now.")


def _window(lines: list[str], max_bytes: int | None) -> list[str]:
    shown = [" " * ((len(line) - len(line.lstrip())) // 2) + _NOISE.sub("", line).lstrip() for line in lines]
    if max_bytes is None or len("\n".join(shown).encode()) <= max_bytes:
        return shown
    boxes = ((index, _BOX.search(line)) for index, line in enumerate(lines))
    tops = [(index, float(box[1])) for index, box in boxes if box and float(box[2]) > 0]
    # After the last that is scrolled past, since a fixed header is in view wherever the page is.
    start = max((index for index, top in tops if top < 0), default=0)
    end, room = start, max_bytes - 150
    while end < len(shown) and (end == start or (room := room - len(shown[end].encode()) - 1) > 0):
        end += 1
    rest = f"[{start:,} lines are above and {len(shown) - end:,} below. Use browser_scroll, or full=true.]"
    return [*shown[start:end], rest]
