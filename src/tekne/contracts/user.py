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
    memory: str = ""
    """An owner's work that is kept apart under this name, as an API client may ask."""

    @property
    def platform(self) -> str:
        return self.account.partition(":")[0]

    @property
    def person(self) -> str:
        """Whose notes, history and learned skills the work has: empty for the home's owner."""
        return self.memory if self.is_owner else self.account


AT_THE_TERMINAL = Caller()


class Refusal(Struct, frozen=True):
    """A "deny" with words for the model."""

    reason: str


class Question(Struct, frozen=True):
    id: str
    kind: Literal["approval", "question", "secret"]
    text: str
    choices: Sequence[str] = ()
    """For an approval, the reasons that it is needed."""

    def meaning_of(self, answer: str) -> str:
        """A choice may be given by its number."""
        return {str(number): each for number, each in enumerate(self.choices, 1)}.get(
            answer.strip(" ."), answer.strip()
        )


class User(Protocol):
    async def approve(self, action: str, reasons: Sequence[str]) -> Decision | Refusal:
        """Anything short of a clear yes is "deny"."""

    async def ask(self, question: str, choices: Sequence[str]) -> str:
        """The answer, or "" if there was none."""

    async def secret(self, question: str) -> str:
        """A value typed unseen, or "" where there is no safe way to type one, as in a chat app."""
