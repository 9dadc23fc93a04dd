"""Who is let in to one profile, and who owns it. People are written `platform:user`, and chats `platform:chat`."""

from pathlib import Path

import msgspec

from tekne.config.home import Home
from tekne.contracts.errors import TekneError
from tekne.contracts.text import did_you_mean
from tekne.contracts.user import Caller

PREFIXES = {
    "telegram": "TELEGRAM",
    "slack": "SLACK",
    "discord": "DISCORD",
    "whatsapp": "WHATSAPP_CLOUD",
    "feishu": "FEISHU",
    "email": "EMAIL",
    "matrix": "MATRIX",
}
"""Of each platform's variables."""


class Roster(msgspec.Struct, frozen=True, omit_defaults=True):
    """It travels through the queues and is stored: add fields only, with defaults.

    Each entry is `platform:id`, and the id `*` means any.
    """

    owners: frozenset[str] = frozenset()
    users: frozenset[str] = frozenset()
    group_users: frozenset[str] = frozenset()
    groups: frozenset[str] = frozenset()
    roles: frozenset[str] = frozenset()
    """These three let people in to groups only."""
    own_channels: frozenset[str] = frozenset()
    sent_at: float = 0
    """When the gateway sent it to a profile that cannot read the gateway's settings."""

    def admits(self, caller: Caller) -> bool:
        anyone = f"{caller.platform}:*"
        return bool({caller.account, anyone} & (self.owners | self.users)) or bool(
            caller.group
            and (
                {caller.account, anyone} & self.group_users
                or {caller.group, anyone} & self.groups
                or {f"{caller.platform}:{role}" for role in caller.roles} & self.roles
            )
        )


def sent_path(home: Home) -> Path:
    """Where a profile that another home's gateway serves keeps the last roster that it was sent."""
    return home.path / "gateway" / "roster.json"


def canonical(written: str) -> str:
    """A person or a chat from the settings, as the gateway spells it."""
    platform, _, rest = written.partition(":")
    for name, prefix in PREFIXES.items():
        if platform.strip().lower() in (name, prefix.lower()):
            return f"{name}:{_bare(rest)}"
    fix = f"{did_you_mean(platform, PREFIXES)}These exist: {', '.join(PREFIXES)}."
    raise TekneError(f"There is no platform {platform}.", fix)


def items(*lists: str) -> set[str]:
    parts = (part for each in lists for part in each.replace("，", ",").split(","))
    return set(filter(None, map(_bare, parts)))


def is_on(value: str) -> bool:
    return value.strip().lower() in ("true", "1", "yes", "on")


def _bare(identifier: str) -> str:
    """People write a phone number with a plus. WhatsApp does not. An email address has no letter case."""
    name = identifier.strip()
    return name.lower() if "@" in name[1:] else name.removeprefix("+")
