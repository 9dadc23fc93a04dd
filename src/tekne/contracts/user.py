"""The person at the other end, as each front end presents them."""

from collections.abc import Sequence
from typing import Literal, Protocol

from msgspec import Struct

Decision = Literal["once", "conversation", "always", "deny"]


class Caller(Struct, frozen=True, omit_defaults=True):
    """Who asked for a piece of work, and where, as things stood then. By default, the owner at the terminal."""

    account: str = ""
    """As `platform:user`."""
    is_owner: bool = True
    group: str = ""
    """As `platform:chat`. Empty in a direct chat."""
    in_own_channel: bool = False
    roles: tuple[str, ...] = ()

    @property
    def platform(self) -> str:
        return self.account.partition(":")[0]

    @property
    def person(self) -> str:
        """Whose notes, history and learned skills the work has: empty for the home's owner."""
        return "" if self.is_owner else self.account


AT_THE_TERMINAL = Caller()


class User(Protocol):
    async def approve(self, action: str, reasons: Sequence[str]) -> Decision:
        """Anything short of a clear yes is "deny"."""

    async def ask(self, question: str, choices: Sequence[str]) -> str:
        """The answer, or "" if there was none."""

    async def secret(self, question: str) -> str:
        """A value typed unseen, or "" where there is no safe way to type one, as in a chat app."""
