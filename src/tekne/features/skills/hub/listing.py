"""A skill as a source lists it, and the ways in which looking one up can fail."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from tekne.contracts.errors import TekneError

Trust = Literal["official", "trusted", "community"]

SOURCES = ("all", "official", "github", "well-known", "claude-marketplace", "skills-sh", "clawhub")
"""Those that can be searched."""
MAX_CHOICES = 30


class Listing(Struct, frozen=True):
    name: str
    description: str
    source: str
    identifier: str
    """What `install` takes."""
    trust_level: Trust = "community"


class NotFoundError(TekneError):
    pass


class AmbiguousError(TekneError):
    def __init__(self, cause: str, identifiers: Sequence[str]) -> None:
        self.choices = list(identifiers[:MAX_CHOICES])
        more = [f"… and {len(identifiers) - MAX_CHOICES:,} more"] if len(identifiers) > MAX_CHOICES else []
        super().__init__(cause, "\n  ".join(["Give one of these in full:", *self.choices, *more]))
