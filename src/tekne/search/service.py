"""The one search: by words in this process, and by meaning through the embedding server."""

import asyncio
import contextlib
import heapq
import logging
import time
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

import msgspec
from msgspec.structs import replace

from tekne.config.home import Home
from tekne.config.loading import Config
from tekne.contracts.errors import TekneError
from tekne.search.index import MAX_EMBEDDED_CHARACTERS, Collection, SearchIndex, index_path
from tekne.search.protocol import MAX_LINE_BYTES, Neighbour, Neighbours, Query
from tekne.search.settings import EmbeddingSettings
from tekne.search.weights import find_model
from tekne.search.words import query_terms
from tekne.store.daemons import SEARCH_CARD, Launch, running_server
from tekne.store.database import Database

RELATED = 0.3
"""Two texts that are closer in meaning than this are on one subject, more often than not."""
TIMEOUT_SECONDS = 30
RETRY_SECONDS = 60

log = logging.getLogger(__name__)


class Match(msgspec.Struct, frozen=True):
    key: str
    score: float
    words: float
    """From 0 to 1."""
    shared_words: int
    meaning: float | None
    """None when the search went by words alone."""
    is_related: bool
    """It has more in common with the query than chance gives."""


class Search(msgspec.Struct, dict=True):
    home: Home
    config: Callable[[], Config]
    launch: Launch
    mask: Callable[[str], str]
    cleanup: contextlib.ExitStack
    problem: str = ""
    """Why the latest search had to do without meaning, though a model is set up."""
    knows_meaning: bool = False
    """The latest search that asked for meaning had it."""
    _retry_at: float = 0

    @cached_property
    def index(self) -> SearchIndex:
        return self.cleanup.enter_context(contextlib.closing(SearchIndex(self.home)))

    @property
    def settings(self) -> EmbeddingSettings:
        return self.config().read(EmbeddingSettings)

    def has_model(self) -> bool:
        """Raises if the settings name one that cannot be."""
        settings = self.settings
        return settings.enabled and bool(settings.base_url or find_model(settings.model, self.home))

    async def rank(
        self,
        collections: Sequence[Collection],
        text: str,
        limit: int = 50,
        *,
        by_meaning: bool = True,
        crowding: float = 0,
        ignoring: str = "",
    ) -> list[Match]:
        """Best first. The words of `ignoring` do not count as shared."""
        await self.catch_up(collections)
        names, ignored = tuple(each.name for each in collections), query_terms(ignoring)
        wanted = {term: weight for term, weight in query_terms(text).items() if term not in ignored}
        words, shared = self.index.by_words(names, wanted)
        # The model reads only the start of a long request, so there its words count for more.
        weight = min(2, max(0.5, len(text) / 500))
        best = heapq.nlargest(max(limit, 500), words, key=lambda each: (round(words[each], 9), each))
        query = Query(text, names, (), {each: weight * words[each] for each in best}, limit, crowding)
        meanings = await self.nearest(query) if by_meaning and names else None
        order = best[:limit] if meanings is None else list(meanings)
        keys = self.index.keys(order)

        def match(number: int) -> Match:
            own, count, meaning = words.get(number, 0), shared[number], meanings[number].meaning if meanings else None
            is_related = (meaning or 0) >= RELATED or 2 * count >= max(1, len(wanted)) or (count > 1 and own >= 0.1)
            return Match(
                keys[number], own if meaning is None else meaning + weight * own, own, count, meaning, is_related
            )

        return [match(number) for number in order if number in keys]

    async def catch_up(self, collections: Iterable[Collection]) -> None:
        for collection in collections:
            for _ in self.index.catch_up(collection, self.mask):
                await asyncio.sleep(0.001)

    async def nearest(self, query: Query) -> dict[int, Neighbour] | None:
        """By id, best first. None where words must do."""
        self.knows_meaning = False
        if time.monotonic() < self._retry_at:
            return None
        try:
            if not self.has_model():
                return None
            found, self.problem = (await self.ask(query)).found, ""
        except TekneError as error:
            log.warning("Searching by words alone. %s", error)
            self.problem, self._retry_at = str(error), time.monotonic() + RETRY_SECONDS
            return None
        self.knows_meaning = True
        return {each.id: each for each in found}

    async def ask(self, query: Query) -> Neighbours:
        """Starts the server if need be."""
        card_path, log_path = (
            self.home.locks / SEARCH_CARD.format(self.settings.identity),
            self.home.logs / "search.log",
        )
        text = self.mask(query.text)[:MAX_EMBEDDED_CHARACTERS].encode(errors="replace").decode().strip()
        try:
            async with asyncio.timeout(query.patience + TIMEOUT_SECONDS):
                card = await running_server(card_path, lambda: self.launch(["tekne.search", str(card_path)], log_path))
                if not card:
                    raise TekneError(log_path.read_text(errors="replace").strip().rpartition("\n")[2] or "It stopped.")
                port = int(card.url.rpartition(":")[2])
                reader, writer = await asyncio.open_connection("127.0.0.1", port, limit=MAX_LINE_BYTES)
                with contextlib.closing(writer):
                    writer.write(msgspec.json.encode(replace(query, text=text, key=card.key)) + b"\n")
                    answer = msgspec.json.decode(await reader.readline(), type=Neighbours)
        except (OSError, msgspec.DecodeError):
            raise TekneError("The embedding server did not answer.", f"See {log_path}.") from None
        if answer.error:
            raise TekneError(answer.error)
        return answer

    def drop(self, prefix: str) -> None:
        """Remove the collections whose names start so."""
        for name in self.index.names():
            if name.startswith(prefix):
                self.index.drop(name)

    def erase_stale(self, collections: Callable[[], Iterable[Collection]], state: Database) -> None:
        """Leave no word or vector of what is no longer in its source."""
        if index_path(self.home).exists():
            held, current = self.index.names(), {each.name: each for each in collections()}
            for name in current.keys() & held:
                list(self.index.catch_up(current[name], self.mask))
            self.index.prune_messages(state)
            self.index.database.scrub()
