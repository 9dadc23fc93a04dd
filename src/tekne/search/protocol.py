"""What passes between Tekne's processes and the embedding server: one line of JSON each way."""

from msgspec import Struct

MAX_LINE_BYTES = 20_000_000


class Query(Struct, frozen=True):
    text: str
    """Empty to ask only how far indexing has come."""
    collections: tuple[str, ...] = ()
    people: tuple[str, ...] = ()
    """Search these people's messages, and not collections."""
    boosts: dict[int, float] = {}
    """What words add to each document's or message's score."""
    limit: int = 50
    crowding: float = 0
    """How much it counts against a document that it is one of many that say much the same."""
    patience: float = 5
    """The seconds that it may wait for texts that have no vector yet."""
    key: str = ""


class Neighbour(Struct, frozen=True, array_like=True):
    id: int
    meaning: float
    """About 0 for unrelated texts and 1 for the same."""
    penalty: float = 0
    """What crowding counted against it."""


class Neighbours(Struct, frozen=True):
    found: list[Neighbour] = []
    """Best first."""
    waiting: int = 0
    """Texts that have no vector yet."""
    error: str = ""
