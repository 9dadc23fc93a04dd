"""Behind a system proxy, where no outside name resolves. The proxy is a mock on loopback."""

import asyncio
from urllib.parse import urlsplit

from tekne.features.web.browser.proxy import SocksProxy
from tekne.net.fetch import download
from tekne.net.policy import NetworkPolicy
from tekne.net.settings import NetworkSettings


async def nothing_resolves(host):
    raise OSError(host)


REACH = NetworkPolicy(NetworkSettings(), nothing_resolves)


def test_a_page_is_fetched_through_the_proxy(private, monkeypatch):
    monkeypatch.setattr("tekne.net.policy.getproxies", lambda: {"http": private.host})
    private.pages["/news"] = "Hello"
    assert asyncio.run(download("http://outside.test/news", REACH)).data == b"Hello"
    assert private.requests[0].path == "http://outside.test/news"


def test_the_browsers_connections_are_tunnelled_through_it(monkeypatch):
    heard = []

    async def proxy(reader, writer):
        heard.append(await reader.readuntil(b"\r\n\r\n"))
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        writer.write((await reader.readexactly(4)).upper())
        writer.close()

    async def browse():
        async with await asyncio.start_server(proxy, "127.0.0.1", 0) as server:
            address = f"http://me:p%40ss@127.0.0.1:{server.sockets[0].getsockname()[1]}"
            monkeypatch.setattr("tekne.net.policy.getproxies", lambda: {"https": address})
            gate = SocksProxy(REACH)
            reader, writer = await asyncio.open_connection("127.0.0.1", urlsplit(await gate.open()).port)
            writer.write(b"\5\1\0" + b"\5\1\0\3\x0coutside.test\x01\xbb" + b"ping")
            answer = await reader.read()
            writer.close()
            await gate.aclose()
            return answer

    assert asyncio.run(browse()) == b"\5\0" + b"\5\0\0\1\0\0\0\0\0\0" + b"PING"
    assert heard[0].startswith(b"CONNECT outside.test:443 HTTP/1.1\r\n")
    assert b"Proxy-Authorization: Basic bWU6cEBzcw==" in heard[0]
