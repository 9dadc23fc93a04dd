"""HTTP for tools: bounded in time and size, with each failure put into words."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Any, TypeVar

import httpx2
import msgspec

from tekne.contracts.errors import TekneError
from tekne.contracts.text import one_line
from tekne.contracts.version import __version__
from tekne.net.http import http_client, read_body
from tekne.net.policy import NetworkPolicy, Route, web_address

MAX_BYTES = 25_000_000
MAX_REDIRECTS = 10
FETCH_SECONDS = 60
CONNECT_SECONDS = 10
_AGENT = {"User-Agent": f"Mozilla/5.0 (compatible; tekne/{__version__})"}

T = TypeVar("T")


@dataclass(frozen=True)
class Download:
    url: str
    """Where the redirects ended."""
    media_type: str
    charset: str
    data: bytes


class ServiceError(TekneError):
    def __init__(self, cause: str, fix: str, status: int) -> None:
        super().__init__(cause, fix)
        self.status = status


async def download(address: str, network: NetworkPolicy) -> Download:
    """Fetch a URL that a model or a page chose. Each step of a redirect is checked anew."""
    url = web_address(address)
    cookies = httpx2.Cookies()
    async with _explained(url.host, FETCH_SECONDS):
        for _ in range(MAX_REDIRECTS + 1):
            request = httpx2.Request("GET", url, headers=_AGENT | {"Accept": "*/*"}, cookies=cookies)
            async with _sent(request, await network.route_to(url)) as response:
                if response.has_redirect_location:
                    response.request = request  # Cookies belong to the name, not to the address that was dialled.
                    cookies.extract_cookies(response)
                    url = web_address(str(url.join(response.headers["Location"])))
                    continue
                if not response.is_success:
                    fix = "Try the browser, or another source." if response.status_code != 404 else "Check the URL."
                    raise TekneError(f"{url} answered HTTP {response.status_code}.", fix)
                media_type = response.headers.get("Content-Type", "").partition(";")[0].strip().lower()
                return Download(str(url), media_type, response.charset_encoding or "", await _body(response))
    raise TekneError(f"{address} redirects more than {MAX_REDIRECTS} times.", "Try the browser.")


async def ask_service(name: str, method: str, url: str, seconds: float, **request: Any) -> bytes:
    """Call a service that the user configured, which may well be on their own network."""
    target = web_address(url)
    if not all(value.isascii() and value.isprintable() for value in request.get("headers", {}).values()):
        raise TekneError(f"The key for {name} holds characters that no key has.", "Ask the user to paste it again.")
    async with (
        _explained(name, seconds),
        http_client(
            url,
            headers=_AGENT,
            timeout=httpx2.Timeout(None, connect=CONNECT_SECONDS),
        ) as client,
        client.stream(method, target, **request) as response,
    ):
        body = await _body(response)
    if response.is_success:
        return body
    words = one_line(body[:2000].decode(errors="replace"), 300)
    cause = f"{name} answered HTTP {response.status_code}{'' if words[:1] in '<' else f': {words}'}."
    if response.status_code == 429 or response.is_server_error:
        raise ServiceError(cause, "Try again in a while.", response.status_code)
    fix = "Fix the request, or ask the user to check the service's key and URL."
    raise ServiceError(cause, fix, response.status_code)


def decoded(name: str, body: bytes, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(body, type=kind)
    except (ValueError, RecursionError) as error:
        raise TekneError(f"{name} did not answer as expected ({error}).", "Ask the user to check its URL.") from None


@asynccontextmanager
async def _sent(request: httpx2.Request, route: Route) -> AsyncIterator[httpx2.Response]:
    url, proxy = request.url, route.proxy
    limits = {"timeout": httpx2.Timeout(None, connect=CONNECT_SECONDS).as_dict()}
    # The Host header and the certificate's check keep the name.
    pinned = limits | {"sni_hostname": url.raw_host.decode()}
    *earlier, last = (
        [httpx2.Request("GET", url, headers=request.headers, extensions=limits)]
        if proxy
        else [
            httpx2.Request("GET", url.copy_with(host=each), headers=request.headers, extensions=pinned)
            for each in route.addresses
        ]
    )
    async with httpx2.AsyncClient(transport=httpx2.AsyncHTTPTransport(proxy=_proxy(proxy))) as client:
        response = None
        for attempt in earlier:
            with suppress(httpx2.ConnectError, httpx2.ConnectTimeout):
                response = await client.send(attempt, stream=True)
                break
        response = response or await client.send(last, stream=True)
        try:
            yield response
        finally:
            await response.aclose()


def _proxy(written: str) -> str | None:
    return (written if "://" in written else f"http://{written}") if written else None


async def _body(response: httpx2.Response) -> bytes:
    too_large = TekneError(f"The answer is over the limit of {MAX_BYTES:,} bytes.", "Find a smaller source.")
    return await read_body(response, MAX_BYTES, too_large)


@asynccontextmanager
async def _explained(name: str, seconds: float) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError:
        raise TekneError(f"{name} did not answer in {seconds:g} s.", "Try again later.") from None
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        cause = f"Cannot reach {name} ({one_line(str(error), 200) or 'no answer'})."
        raise TekneError(cause, "Check the URL and the connection.") from None
