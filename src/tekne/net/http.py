"""The one place where HTTP clients are made."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

import httpx2

from tekne.contracts.errors import TekneError
from tekne.contracts.version import __version__

_LOOPBACK = ("localhost", "127.0.0.1", "::1", "0.0.0.0")


def is_loopback(url: str) -> bool:
    try:
        return urlsplit(url).hostname in _LOOPBACK
    except ValueError:
        return False


def http_client(url: str = "", *, headers: Mapping[str, str] = {}, **options: Any) -> httpx2.AsyncClient:
    """For `url`, or with none, for any. A proxy cannot reach loopback, so none is used for that."""
    direct = {} if url else {f"all://{f'[{host}]' if ':' in host else host}": None for host in _LOOPBACK}
    headers = {"User-Agent": f"tekne/{__version__}", **headers}
    return httpx2.AsyncClient(headers=headers, trust_env=not is_loopback(url), mounts=direct, **options)


async def read_body(response: httpx2.Response, max_bytes: int, too_large: TekneError) -> bytes:
    if (declared := response.headers.get("Content-Length", "")).isdecimal() and int(declared) > max_bytes:
        raise too_large
    data = bytearray()
    async for piece in response.aiter_bytes():
        data += piece
        if len(data) > max_bytes:
            raise too_large
    return bytes(data)
