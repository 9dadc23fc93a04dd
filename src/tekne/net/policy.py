"""Which addresses a model may open. A name is resolved once, and only the addresses that were checked are dialled."""

import asyncio
import re
import socket
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.request import getproxies, proxy_bypass

import httpx2

from tekne.contracts.errors import TekneError
from tekne.contracts.text import one_line
from tekne.net.settings import NetworkSettings

MAX_URL_CHARACTERS = 8000

Address = IPv4Address | IPv6Address

_SCHEME = re.compile(r"(?i)[a-z][a-z0-9+.-]*:(?!\d)")
# Cloud machines hand out their credentials at link-local addresses, and at these.
_METADATA = frozenset(map(ip_address, ("100.100.100.200", "168.63.129.16", "192.0.0.192", "fd00:ec2::254")))
# Proxies such as Clash answer every name with an address from here, and route it themselves.
_PROXIED = ip_network("198.18.0.0/15")
_NAT64 = ip_network("64:ff9b::/96")


class BlockedAddressError(TekneError):
    pass


async def look_up(host: str) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(each[4][0]) for each in found))


@dataclass(frozen=True)
class Route:
    addresses: list[str]
    proxy: str
    """The system's proxy for this host, if it has one. It is given the name, and resolves it again."""


@dataclass(frozen=True)
class NetworkPolicy:
    settings: NetworkSettings
    look_up: Callable[[str], Awaitable[list[str]]] = look_up

    async def route_to(self, url: httpx2.URL) -> Route:
        return await self.route(url.raw_host.decode(), url.port or (443 if url.scheme == "https" else 80))

    async def route(self, host: str, port: int) -> Route:
        """Raises `BlockedAddressError` if the host is blocked or any one of its addresses is not allowed."""
        name = host.lower().rstrip(".")
        self._check_blocklist(name)
        proxies = getproxies()
        proxy = proxies.get("http" if port == 80 else "https") or proxies.get("all", "")
        proxy = "" if proxy and proxy_bypass(name) else proxy
        try:
            found = await self.look_up(host)
        except (OSError, UnicodeError):
            # Behind some proxies no outside name resolves. An inside name that does not is still no one's to open.
            if proxy and "." in name and not name.endswith((".localhost", ".local", ".internal")):
                return Route([], proxy)
            raise TekneError(f"The name {host} was not found.", "Check its spelling and the connection.") from None
        private = [each for each in map(_plain, found) if not _is_public(each, by_name=name[-1:].isalpha())]
        barred = [each for each in private if not self.settings.allow_private_urls or _is_metadata(each)]
        if barred and not self._is_listed(name, port):
            where = host if host == str(barred[0]) else f"{host} ({barred[0]})"
            entry = f"[{name}]:{port}" if ":" in name else f"{name}:{port}"
            fix = f"The user can allow it by adding {entry} to security.allowed_private_hosts."
            raise BlockedAddressError(f"Refused: {where} is a private address.", fix)
        return Route(found, "" if private else proxy)

    def _check_blocklist(self, name: str) -> None:
        blocklist = self.settings.website_blocklist
        for written in blocklist.domains if blocklist.enabled else ():
            domain = written.lower().rpartition("://")[2].partition("/")[0].strip(" .").removeprefix("www.")
            domain = domain if domain.isascii() else ".".join(map(_punycode, domain.split(".")))
            if fnmatchcase(name, domain) or fnmatchcase(name, f"*.{domain}"):
                raise BlockedAddressError(f"Refused: the user has blocked {name}.", "Do not reach it another way.")

    def _is_listed(self, name: str, port: int) -> bool:
        listed = {each.lower().rpartition("://")[2].strip(" /") for each in self.settings.allowed_private_hosts}
        return not listed.isdisjoint((name, f"{name}:{port}", f"[{name}]", f"[{name}]:{port}"))


def web_address(text: str) -> httpx2.URL:
    """A bare `example.com/page` means https."""
    text = text.strip()
    try:
        url = httpx2.URL(text if _SCHEME.match(text) else f"https://{text}")
        if (
            url.scheme in ("http", "https")
            and url.host
            and len(text) <= MAX_URL_CHARACTERS
            and (url.port or 0) < 65_536
        ):
            return url
    except (httpx2.InvalidURL, UnicodeError):
        pass
    fix = f"Give one that starts with https:// or http://, of up to {MAX_URL_CHARACTERS:,} characters."
    raise TekneError(f"`{one_line(text)}` is not a URL.", fix)


def _punycode(label: str) -> str:
    return label if label.isascii() else f"xn--{label.encode('punycode').decode()}"


def _plain(text: str) -> Address:
    """The IPv4 address within an IPv6 one, if it carries one."""
    address = ip_address(text.partition("%")[0])
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address


def _is_metadata(address: Address) -> bool:
    return address.is_link_local or address in _METADATA


def _is_public(address: Address, *, by_name: bool) -> bool:
    if by_name and address in _PROXIED:
        return True
    special = address.is_multicast or address.is_reserved or getattr(address, "is_site_local", False)
    return address.is_global and not special and address not in _METADATA
