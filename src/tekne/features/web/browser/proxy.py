"""A SOCKS5 proxy on loopback through which the browser makes every connection.

Playwright's own interception sees neither redirects nor the address that a name resolves to. Here, pages, frames,
scripts and WebSockets all meet the same check as `web_extract`.
"""

import asyncio
import base64
from contextlib import closing, suppress
from ipaddress import ip_address
from urllib.parse import unquote, urlsplit

from tekne.contracts.errors import TekneError
from tekne.net.policy import BlockedAddressError, NetworkPolicy

CONNECT_SECONDS = 10
MAX_REFUSALS = 1000

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]

_NO_AUTHENTICATION = b"\5\0"
_GRANTED, _DENIED = (b"\5%c\0\1\0\0\0\0\0\0" % code for code in (0, 2))
_ADDRESS_BYTES = {1: 4, 4: 16}


class SocksProxy:
    def __init__(self, network: NetworkPolicy) -> None:
        self.refusals: dict[str, TekneError] = {}
        """By host, for the browser's user to read and clear."""
        self._network = network
        self._relays: set[asyncio.Task[None]] = set()

    async def open(self) -> str:
        """Returns its address."""
        self._server = await asyncio.start_server(self._accept, "127.0.0.1", 0)
        return f"socks5://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"

    async def aclose(self) -> None:
        self._server.close()
        for relay in self._relays:
            relay.cancel()
        await asyncio.gather(*self._relays, return_exceptions=True)

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._relays.add(relay := asyncio.create_task(self._relay(reader, writer)))
        relay.add_done_callback(self._relays.discard)

    async def _relay(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(OSError, EOFError, ValueError):
            host, port = await _destination(reader, writer)
            try:
                far_reader, far_writer = await self._dial(host, port)
            except TekneError as error:
                if isinstance(error, BlockedAddressError) and len(self.refusals) < MAX_REFUSALS:
                    self.refusals[host] = error
                writer.write(_DENIED)
                return
            writer.write(_GRANTED)
            await asyncio.gather(_pipe(reader, far_writer), _pipe(far_reader, writer))

    async def _dial(self, host: str, port: int) -> Streams:
        route = await self._network.route(host, port)
        if route.proxy:
            return await asyncio.wait_for(_tunnel(route.proxy, host, port), CONNECT_SECONDS)
        for address in route.addresses:
            with suppress(OSError):
                return await asyncio.wait_for(asyncio.open_connection(address, port), CONNECT_SECONDS)
        raise ConnectionError(host)


async def _destination(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> tuple[str, int]:
    """The opening of RFC 1928."""
    _, methods = await reader.readexactly(2)
    await reader.readexactly(methods)
    writer.write(_NO_AUTHENTICATION)
    *_, kind = await reader.readexactly(4)
    written = await reader.readexactly(_ADDRESS_BYTES.get(kind) or ord(await reader.readexactly(1)))
    host = str(ip_address(written)) if kind in _ADDRESS_BYTES else written.decode("ascii")
    if not host.isprintable():
        raise ValueError(host)
    return host, int.from_bytes(await reader.readexactly(2))


async def _tunnel(proxy: str, host: str, port: int) -> Streams:
    """Through the system's HTTP proxy."""
    parts = urlsplit(proxy if "://" in proxy else f"http://{proxy}")
    secure = parts.scheme == "https"
    reader, writer = await asyncio.open_connection(parts.hostname, parts.port or (443 if secure else 80), ssl=secure)
    target = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    lines = [f"CONNECT {target} HTTP/1.1", f"Host: {target}"]
    if parts.username:
        login = unquote(f"{parts.username}:{parts.password or ''}").encode()
        lines.append(f"Proxy-Authorization: Basic {base64.b64encode(login).decode()}")
    writer.write("\r\n".join([*lines, "", ""]).encode())
    if (await reader.readuntil(b"\r\n\r\n")).split()[1:2] != [b"200"]:
        writer.close()
        raise ConnectionError(proxy)
    return reader, writer


async def _pipe(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with closing(writer), suppress(OSError):
        while data := await reader.read(65_536):
            writer.write(data)
            await writer.drain()
