"""The guard on addresses, asked for its verdict alone: nothing here is looked up or connected to."""

import asyncio
import random
import socket

import pytest

from tekne.contracts.errors import TekneError
from tekne.net.policy import BlockedAddressError, NetworkPolicy, web_address
from tekne.net.settings import Blocklist, NetworkSettings

NAMES = {
    "public.test": ["93.184.216.34", "2606:2800:220:1::1"],
    "mixed.test": ["93.184.216.34", "10.0.0.7"],
    "nas.test": ["192.168.0.2"],
    "cloud.test": ["169.254.169.254"],
    "clash.test": ["198.18.0.5"],
}


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setattr("tekne.net.policy.getproxies", dict)


async def look_up(host):
    numeric = socket.AI_NUMERICHOST
    return NAMES.get(host.rstrip(".")) or [each[4][0] for each in socket.getaddrinfo(host, None, flags=numeric)]


def route(address, **settings):
    return asyncio.run(NetworkPolicy(NetworkSettings(**settings), look_up).route_to(web_address(address)))


PRIVATE = """127.0.0.1 127.1 2130706433 0x7f.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1:8080 100.64.0.1 224.0.0.1
198.18.0.5 [::1] [::] [::ffff:127.0.0.1] [::127.0.0.1] [64:ff9b::a00:1] [2002:c0a8:101::] [fc00::1] [fec0::1]
mixed.test NAS.test. public.test@10.0.0.1"""
LINK_LOCAL = "169.254.169.254 [fe80::1] [::ffff:169.254.169.254] [fd00:ec2::254] 100.100.100.200 cloud.test"


@pytest.mark.parametrize("host", [*PRIVATE.split(), *LINK_LOCAL.split()])
def test_private_addresses_are_refused_however_they_are_written(host):
    with pytest.raises(BlockedAddressError):
        route(f"http://{host}/")


@pytest.mark.parametrize("host", LINK_LOCAL.split())
def test_allowing_private_addresses_leaves_out_those_that_hand_out_credentials(host):
    with pytest.raises(BlockedAddressError):
        route(f"http://{host}/", allow_private_urls=True)


def test_what_is_public_or_allowed_gets_exactly_the_addresses_that_were_checked():
    assert route("public.test/page").addresses == NAMES["public.test"]
    assert route("clash.test").addresses == NAMES["clash.test"]
    assert route("nas.test", allow_private_urls=True).addresses == NAMES["nas.test"]
    assert (
        route("http://nas.test:5000", allowed_private_hosts=("http://NAS.test:5000/",)).addresses == NAMES["nas.test"]
    )
    with pytest.raises(BlockedAddressError, match=r"nas\.test:22 to security"):
        route("http://nas.test:22", allowed_private_hosts=("nas.test:5000",))


def test_the_systems_proxy_is_for_public_hosts_alone(monkeypatch):
    monkeypatch.setattr("tekne.net.policy.getproxies", lambda: {"https": "http://proxy.test"})
    assert route("public.test").proxy == route("only-the-proxy-knows.test").proxy == "http://proxy.test"
    assert route("nas.test", allow_private_urls=True).proxy == ""
    for inside in ("nas.test", "intranet", "app.localhost"):
        with pytest.raises(TekneError):
            route(inside)


@pytest.mark.parametrize(
    ("written", "address"),
    [("public.test", "a.b.PUBLIC.test."), ("https://www.public.test/", "public.test"), ("한국.test", "한국.test")],
)
def test_a_blocked_domain_takes_its_subdomains_along(written, address):
    with pytest.raises(BlockedAddressError, match="has blocked"):
        route(address, website_blocklist=Blocklist(domains=(written,)))
    assert route("clash.test", website_blocklist=Blocklist(domains=(written, "lash.test"))).addresses


def test_any_text_is_a_web_address_or_a_clear_error():
    choose = random.Random(3)
    pieces = [
        "http://",
        "file://",
        "javascript:",
        "a",
        ".",
        ":",
        "/",
        "[",
        "]",
        "@",
        "%",
        "\n",
        "한",
        "99999",
        "xn--",
        "\ud800",
    ]
    for _ in range(3000):
        try:
            url = web_address("".join(choose.choices(pieces, k=choose.randint(0, 6))))
        except TekneError as error:
            assert "not a URL" in error.cause
        else:
            assert url.scheme in ("http", "https")
            assert url.raw_host
