"""HTTP for the sources: bounded, cached, within their rate limits, and with each failure put into words."""

import asyncio
import hashlib
import random
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar

import httpx2
import msgspec

from tekne.config.files import replace_file
from tekne.contracts.errors import TekneError
from tekne.contracts.text import one_line
from tekne.features.skills.hub.listing import NotFoundError
from tekne.features.skills.hub.package import MAX_BYTES
from tekne.net.http import http_client, read_body

T = TypeVar("T")

HOUR = 3600
MONTH = 30 * 24 * HOUR
SILENCE_SECONDS = 15
DOWNLOAD_SECONDS = 180
LONGEST_WAIT = 10
ATTEMPTS = 3


class StatusError(TekneError):
    def __init__(self, url: httpx2.URL, status: int, body: bytes) -> None:
        words = one_line(body[:2000].decode(errors="replace"), 200)
        said = "" if words.startswith("<") or not words else f": {words}"
        fix = "Try again in a while." if status >= 500 else "Check the URL and that you may read it."
        super().__init__(f"{_shown(url)} answered HTTP {status}{said}.", fix)
        self.status = status
        self.body = body


class RateLimitError(TekneError):
    def __init__(self, url: httpx2.URL, until: float) -> None:
        clock = time.strftime("%H:%M", time.localtime(until + 59))
        super().__init__(f"The rate limit of {url.netloc.decode()} is used up.", f"Try again at {clock}.")


class HubClient:
    def __init__(self, cache: Path, warn: Callable[[str], None]) -> None:
        self._cache = cache
        self._warn = warn
        self._client = http_client(
            timeout=SILENCE_SECONDS,
            follow_redirects=True,
            max_redirects=5,
            event_hooks={"response": [_refuse_downgrade]},
        )

    async def get(self, address: str, headers: Mapping[str, str] = {}) -> bytes:
        try:
            async with asyncio.timeout(DOWNLOAD_SECONDS):
                return await self._get(httpx2.URL(address), headers)
        except (httpx2.InvalidURL, httpx2.UnsupportedProtocol, UnicodeError):
            raise TekneError(f"{address} is not a URL.", "Start it with https://.") from None
        except (httpx2.HTTPError, TimeoutError) as error:
            cause = f"Cannot reach {httpx2.URL(address).netloc.decode()} ({str(error) or 'it timed out'})."
            raise TekneError(cause, "Check the connection; HTTPS_PROXY sets a proxy.") from None

    async def json(self, address: str, kind: type[T], headers: Mapping[str, str] = {}, keep: float = 0) -> T:
        return await self.parsed(address, lambda data: decoded(data, kind, address), headers, keep)

    async def parsed(
        self, address: str, parse: Callable[[bytes], T], headers: Mapping[str, str], keep: float, key: str = ""
    ) -> T:
        """An answer younger than `keep` seconds is used again, and an older one only when the source fails."""
        path = self._path(key or address)
        age = time.time() - path.stat().st_mtime if keep and path.exists() else None
        if age is not None and age < keep:
            return parse(path.read_bytes())
        try:
            data = await self.get(address, headers)
            value = parse(data)
        except TekneError as error:
            if age is None or isinstance(error, NotFoundError):
                raise
            self._warn(f"{error.cause} An older answer is used.")
            return parse(path.read_bytes())
        replace_file(path, data)
        return value

    async def aclose(self) -> None:
        await self._client.aclose()
        for path in self._cache.glob("[!.]*"):
            if time.time() - path.stat().st_mtime > MONTH:
                path.unlink(missing_ok=True)

    async def _get(self, url: httpx2.URL, headers: Mapping[str, str]) -> bytes:
        # Kept on disk, since asking again before the time can get an address banned.
        ban = self._path(f"limit {url.netloc.decode()} {'Authorization' in headers}")
        until = float(ban.read_bytes()) if ban.exists() else 0
        for _ in range(ATTEMPTS):
            if (wait := until - time.time()) > LONGEST_WAIT:
                break
            if wait > 0:
                await asyncio.sleep(wait + random.random() / 2)
            async with self._client.stream("GET", url, headers=headers) as response:
                body = await _read(response)
            if response.is_success:
                return body
            if response.status_code in (404, 410):
                raise NotFoundError(f"There is nothing at {_shown(url)}.", "Check the spelling.")
            if (delay := _delay(response, body)) is None:
                raise StatusError(url, response.status_code, body)
            until = time.time() + min(delay, HOUR)
            replace_file(ban, str(until))
        raise RateLimitError(url, until)

    def _path(self, key: str) -> Path:
        return self._cache / hashlib.sha256(key.encode(errors="replace")).hexdigest()[:32]


def decoded(data: bytes, kind: type[T], address: str) -> T:
    try:
        return msgspec.json.decode(data.decode("utf-8-sig"), type=kind)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        cause = f"{address.partition('?')[0]} did not answer in the form expected ({error})."
        raise TekneError(cause, "Check the URL, or try again later.") from None


async def _read(response: httpx2.Response) -> bytes:
    cause = f"{_shown(response.url)} is over the limit of {MAX_BYTES // 1_000_000} MB."
    return await read_body(response, MAX_BYTES, TekneError(cause, "Nothing was installed."))


def _delay(response: httpx2.Response, body: bytes) -> float | None:
    """How long a rate limit lasts, in the order that GitHub and ClawHub document; None for other failures."""
    seconds = {name: int(value) for name, value in response.headers.items() if value.isdecimal() and len(value) < 12}
    is_spent = seconds.get("x-ratelimit-remaining") == 0
    # GitHub may tell of a secondary limit in words alone.
    is_limit = is_spent or "retry-after" in seconds or b"secondary rate limit" in body
    if response.status_code != 429 and not (response.status_code == 403 and is_limit):
        return None
    reset = seconds["x-ratelimit-reset"] - time.time() if is_spent and "x-ratelimit-reset" in seconds else 60
    return seconds.get("retry-after", seconds.get("ratelimit-reset", reset))


async def _refuse_downgrade(response: httpx2.Response) -> None:
    if response.url.scheme == "https" and response.headers.get("location", "").lower().startswith("http:"):
        raise TekneError(f"{_shown(response.url)} redirects to unencrypted HTTP.", "Tell the site's owner.")


def _shown(url: httpx2.URL) -> str:
    return f"{url.scheme}://{url.netloc.decode()}{url.path}"
