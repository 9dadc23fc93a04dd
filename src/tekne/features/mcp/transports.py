"""The ways to a server: a child's pipes, Streamable HTTP, and the older SSE."""

import asyncio
import logging
import os
import re
import shlex
import shutil
import ssl
import sys
import threading
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import httpx2
from mcp.client.sse import sse_client
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client

from tekne.contracts.errors import TekneError
from tekne.contracts.text import one_line
from tekne.features.mcp.settings import ServerSettings
from tekne.net.http import http_client

MAX_EVENT_BYTES = 50_000_000
MAX_LOGGED_BYTES = 1_000_000
# Beside the SDK's own short list, which has PATH, HOME and what Windows needs.
_INHERITED = re.compile(
    r"(?i)LANG|LC_\w+|TZ|TMP(DIR)?|XDG_\w+|(WAYLAND_)?DISPLAY|XAUTHORITY"
    # Without these, `npx` and `uvx` can fetch nothing on many networks.
    r"|(HTTPS?|ALL|NO)_PROXY|SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS"
)


class LastWords:
    """What a server said outside the protocol: on stderr, or in refusing an HTTP request."""

    def __init__(self, name: str) -> None:
        self.status = 0
        self._lines: deque[str] = deque(maxlen=12)
        self._log = logging.getLogger(f"tekne.mcp.{name}")

    def __str__(self) -> str:
        return "\n".join(self._lines.copy())

    @property
    def deny_the_session(self) -> bool:
        """The specification asks for 404, but the reference server and its many copies answer so after a restart."""
        return self.status == 400 and "session" in str(self).lower()

    def hear_stderr(self, descriptor: int) -> None:
        room = MAX_LOGGED_BYTES
        with os.fdopen(descriptor, "rb") as pipe:
            while data := pipe.readline(20_000):
                if line := data.decode(errors="replace").rstrip():
                    self._lines.append(line)
                    if (room := room - len(data) - 50) > 0:
                        self._log.info("%s", line)

    async def hear_response(self, response: httpx2.Response) -> None:
        # Servers routinely decline the optional stream of notices, and the end of a session.
        if response.is_error and (
            response.request.method == "POST" or "mcp-session-id" not in response.request.headers
        ):
            await response.aread()
            self.status = response.status_code
            self._lines.clear()
            self._lines.append(f"HTTP {response.status_code} {one_line(response.text, 2000)}".strip())
        elif response.is_success and response.request.method == "POST":
            self.status = 0
            self._lines.clear()


@asynccontextmanager
async def child(settings: ServerSettings, words: LastWords) -> AsyncIterator[Any]:
    inherited = {name: value for name, value in os.environ.items() if _INHERITED.fullmatch(name)}
    inherited["PYTHONIOENCODING"] = "utf-8"  # On Windows, a server in Python would write in the ANSI code page.
    command = _command(settings)
    if sys.platform != "win32":
        command = [
            sys.executable,
            "-E",
            "-P",
            str(Path(__file__).with_name("supervisor.py")),
            str(os.getpid()),
            *command,
        ]
    cwd = Path(settings.cwd).expanduser() if settings.cwd else None
    parameters = StdioServerParameters(command=command[0], args=command[1:], env=inherited | settings.env, cwd=cwd)
    # Through a pipe, so that the log's masking of secrets covers it.
    reading, writing = os.pipe()
    listener = threading.Thread(target=words.hear_stderr, args=(reading,), daemon=True)
    listener.start()
    try:
        with os.fdopen(writing, "w", encoding="utf-8") as stderr:
            async with stdio_client(parameters, stderr) as streams:
                yield streams
    finally:
        await asyncio.to_thread(listener.join, 1)


@asynccontextmanager
async def streamable(settings: ServerSettings, words: LastWords, auth: httpx2.Auth | None) -> AsyncIterator[Any]:
    async with (
        _http(settings, words, auth) as http,
        streamable_http_client(settings.url, http_client=http, max_sse_event_size=MAX_EVENT_BYTES) as streams,
    ):
        yield streams


@asynccontextmanager
async def sse(settings: ServerSettings, words: LastWords, auth: httpx2.Auth | None) -> AsyncIterator[Any]:
    def http(*_: Any, **__: Any) -> httpx2.AsyncClient:
        return _http(settings, words, auth)

    async with sse_client(settings.url, httpx_client_factory=http, max_sse_event_size=MAX_EVENT_BYTES) as streams:
        yield streams


def plain_http(settings: ServerSettings) -> httpx2.AsyncClient:
    """A client that trusts what the settings say to trust, and sends nothing of them."""
    verify: bool | ssl.SSLContext = str(settings.ssl_verify).lower() != "false"
    if str(settings.ssl_verify).lower() not in ("true", "false"):
        verify = ssl.create_default_context(cafile=Path(str(settings.ssl_verify)).expanduser())
    return http_client(
        settings.url,
        verify=verify,
        # A stream of notices may be silent for days. Each call has its own limit.
        timeout=httpx2.Timeout(settings.connect_timeout, read=None),
    )


def _http(settings: ServerSettings, words: LastWords, auth: httpx2.Auth | None) -> httpx2.AsyncClient:
    for name, value in settings.headers.items():
        if not (name + value).isascii() or not (name + value).strip().isprintable():
            raise TekneError(f"The header {name} holds a line break or a letter outside ASCII.", "Correct its value.")
    http = plain_http(settings)
    http.headers.update({name: value.strip() for name, value in settings.headers.items()})
    http.event_hooks = {"response": [words.hear_response]}
    if auth:
        http.auth = auth
    return http


def _command(settings: ServerSettings) -> list[str]:
    def find(program: str) -> str | None:
        if Path(program).name != program:
            program = str(Path(settings.cwd, Path(program).expanduser()).expanduser().absolute())
        return shutil.which(program, path=settings.env.get("PATH"))

    program, *arguments = settings.command, *settings.args
    if not find(program):
        # Guides also write the whole command line here.
        with suppress(ValueError):
            program, *arguments = *shlex.split(program, posix=sys.platform != "win32"), *arguments
    if not (found := find(program)):
        source = {"npx": "Node.js", "node": "Node.js", "uvx": "uv"}.get(program, "it")
        raise TekneError(f"The program `{program}` was not found.", f"Install {source}, or give its whole path.")
    # No shell stands between to do this.
    return [
        found,
        *(str(Path.home()) + each[1:] if each == "~" or each.startswith("~/") else each for each in arguments),
    ]
