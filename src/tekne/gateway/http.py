"""Serving HTTP on the gateway's event loop."""

import asyncio
import contextlib
import socket
from collections.abc import AsyncIterator, Iterator

import uvicorn
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp

from tekne.contracts.errors import TekneError


class HttpError(TekneError):
    def __init__(self, status: int, code: str, cause: str, fix: str = "") -> None:
        super().__init__(cause, fix)
        self.status, self.code = status, code


class _Server(uvicorn.Server):
    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # They are the gateway's.


@contextlib.asynccontextmanager
async def listening(site: ASGIApp, host: str, port: int, setting: str) -> AsyncIterator[None]:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise TekneError(f"Cannot listen on {host}:{port}: {error}.", f"Choose another with {setting}.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    options = uvicorn.Config(
        site, lifespan="off", ws="none", log_config=None, access_log=False, timeout_graceful_shutdown=1
    )
    serving = asyncio.create_task((server := _Server(options)).serve([listener]))
    try:
        yield
    finally:
        server.should_exit = True
        await serving


async def body_of(request: Request, most: int) -> bytes:
    too_large = HttpError(413, "request_too_large", f"A request may have {most:,} bytes.")
    if int(request.headers.get("content-length", 0)) > most:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > most:
            raise too_large
    return bytes(body)


async def health(request: Request) -> Response:
    return JSONResponse({"status": "ok"})
