"""The settings in config.yaml that limit what web and browser tools may open."""

from typing import Annotated

from msgspec import Struct

from tekne.config.loading import Settings
from tekne.contracts.tools import about


class Blocklist(Struct, frozen=True):
    enabled: Annotated[bool, about("`false` sets the list aside.")] = True
    domains: Annotated[tuple[str, ...], about("Domains, with their subdomains, or globs that are never opened.")] = ()


class NetworkSettings(Settings, frozen=True):
    section = "security"

    allow_private_urls: Annotated[bool, about("Let web and browser tools open this machine and its network.")] = False
    allowed_private_hosts: Annotated[tuple[str, ...], about("Or only these, each as `host` or `host:port`.")] = ()
    website_blocklist: Blocklist = Blocklist()
