"""Who is let in to one profile, and who owns it."""

from pathlib import Path

import msgspec

from tekne.config.home import Home
from tekne.contracts.user import Caller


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
