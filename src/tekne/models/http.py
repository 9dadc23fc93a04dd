"""HTTP to a model server, with each way that it fails put into words."""

import asyncio
import ssl
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import httpx2
import msgspec

from tekne.contracts.errors import TekneError
from tekne.models.endpoint import Endpoint
from tekne.models.failures import KeyRefusedError, ModelError, TransientError, refusal
from tekne.net.http import http_client

CONNECT_SECONDS = 10
# A model on a laptop's CPU can read a long prompt for many minutes before its first word.
SILENCE_SECONDS = {"hosted": 300, "own": 1800}
MAX_REPLY_BYTES = 100_000_000
_NOT_DATA = (b":", b"event:", b"id:", b"retry:")


class ModelConnection:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._has_answered = False
        self._client = http_client(
            endpoint.base_url,
            timeout=httpx2.Timeout(None, connect=CONNECT_SECONDS),
            verify=_trust(endpoint),
        )

    async def fetch(self, url: str, body: Any = None, seconds: float = 15) -> Any:
        """The JSON that answers a GET, or a POST of `body`."""
        async with self._request(url, body, seconds) as (response, _):
            return msgspec.json.decode(await response.aread())

    async def stream(self, url: str, body: Any, read: Callable[[bytes], None]) -> None:
        """Pass each event of the answer to `read`."""
        endpoint = self._endpoint
        silence = endpoint.stale_timeout_seconds or endpoint.request_timeout_seconds
        silence = silence or SILENCE_SECONDS["hosted" if endpoint.provider.is_hosted else "own"]
        async with self._request(url, body, silence) as (response, deadline):
            content_type = response.headers.get("content-type", "")
            if "html" in content_type:
                fix = "Check the URL; it usually ends in /v1."
                raise ModelError(f"{endpoint.base_url} answered with a web page, not as a model server does.", fix)
            if content_type.startswith("application/json") and endpoint.wire != "ollama":
                # Some gateways ignore `stream` and answer in one piece.
                read(await response.aread())
                return
            # Split here, since a standard reader skips a damaged line, and a piece of the reply would go missing.
            unended = b""
            async for chunk in response.aiter_bytes():
                *lines, unended = (unended + chunk).split(b"\n")
                for line in lines:
                    if not line.startswith(_NOT_DATA) and (payload := line.removeprefix(b"data:").strip()):
                        read(payload)
                        deadline.reschedule(asyncio.get_running_loop().time() + silence)
                if response.num_bytes_downloaded > MAX_REPLY_BYTES:
                    raise ModelError(f"The reply passed {MAX_REPLY_BYTES:,} bytes.", "Set model.max_tokens.")
            if payload := unended.removeprefix(b"data:").strip():
                read(payload)

    async def aclose(self) -> None:
        await self._client.aclose()

    @asynccontextmanager
    async def _request(
        self, url: str, body: Any, seconds: float
    ) -> AsyncIterator[tuple[httpx2.Response, asyncio.Timeout]]:
        address = self._endpoint.base_url
        try:
            async with asyncio.timeout(seconds) as deadline:
                response = await self._send(url, body)
                try:
                    yield response, deadline
                finally:
                    await response.aclose()
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError) as error:
            # A server that never answered is most likely not there, and waiting would only delay saying so.
            raise (TransientError if self._has_answered else ModelError)(
                f"Cannot reach the model server at {address} ({str(error) or 'no answer'}).",
                "Check that it is running and that the URL is right; `tekne doctor` shows where it is set.",
            ) from None
        except TimeoutError:
            fix = "Try again, or raise model.stale_timeout_seconds."
            raise TransientError(f"The model server at {address} was silent for {seconds:g} s.", fix) from None
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            fix = "Try again. If it keeps happening, check the URL and model.api_mode."
            raise TransientError(f"The answer from {address} was garbled ({error}).", fix) from None
        except httpx2.HTTPError as error:
            raise TransientError(f"The connection to {address} broke ({type(error).__name__}).", "Try again.") from None

    async def _send(self, url: str, body: Any, refused_key: str = "") -> httpx2.Response:
        endpoint = self._endpoint
        key, extra = await endpoint.login.access(refused_key) if endpoint.login else (endpoint.api_key, {})
        method, content = ("GET", None) if body is None else ("POST", msgspec.json.encode(body))
        headers = _headers(endpoint, key) | extra | endpoint.extra_headers
        request = self._client.build_request(method, url, content=content, headers=headers)
        try:
            response = await self._client.send(request, stream=True)
        except (httpx2.RemoteProtocolError, httpx2.ReadError):
            # llama.cpp closes a connection just after a stream, without saying that it will.
            if not self._has_answered:
                raise
            response = await self._client.send(request, stream=True)
        self._has_answered = True
        if response.is_success:
            return response
        text = (await response.aread()).decode(errors="replace")
        if response.status_code == 401 and endpoint.login and not refused_key:
            return await self._send(url, body, key)
        text = text.replace(key, "[the key]") if len(key) >= 8 else text
        error = refusal(endpoint.base_url, response.status_code, text, response.headers)
        raise KeyRefusedError(error.cause, _about_the_key(endpoint)) if isinstance(error, KeyRefusedError) else error


def _headers(endpoint: Endpoint, key: str) -> dict[str, str]:
    headers = {"Content-Type": "application/json"}
    bearer = {"Authorization": f"Bearer {key}"} if key else {}
    if endpoint.wire != "messages":
        return headers | bearer
    headers["anthropic-version"] = "2023-06-01"
    # Anthropic reads a bearer token as a login. Of the others that speak its format, some want one and some the other.
    return headers | ({"x-api-key": key} if key else {}) | ({} if endpoint.provider.maker == "anthropic" else bearer)


def _about_the_key(endpoint: Endpoint) -> str:
    if endpoint.login:
        return f"Run `tekne auth login {endpoint.provider.id}`."
    origin = endpoint.origins.get("api_key")
    return f"{f'The key came from {origin}. Correct it there or' if origin else 'To give a key,'} run `tekne setup`."


def _trust(endpoint: Endpoint) -> ssl.SSLContext | bool:
    # Plain HTTP has no certificate to check, and redirects are not followed. Loading the store is slow.
    if endpoint.base_url.startswith("http://") or not endpoint.ssl_ca_cert:
        return endpoint.ssl_verify and not endpoint.base_url.startswith("http://")
    try:
        return ssl.create_default_context(cafile=Path(endpoint.ssl_ca_cert).expanduser())
    except OSError as error:
        raise TekneError(f"Cannot use {endpoint.ssl_ca_cert} ({error}).", "Point ssl_ca_cert at a PEM file.") from None
