"""The process that holds the embedding model and the vectors, answers queries, and indexes between them."""

import asyncio
import contextlib
import hashlib
import logging
import os
import secrets
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from pathlib import Path

import msgspec

from tekne.config.home import Home
from tekne.contracts.errors import TekneError
from tekne.search.embedders import Embed, open_embedder
from tekne.search.geometry import Calibration, Floats, cohort, packed, unpacked
from tekne.search.index import SearchIndex
from tekne.search.protocol import MAX_LINE_BYTES, Neighbours, Query
from tekne.search.settings import EmbeddingSettings
from tekne.search.vectors import VectorStore, Waiting
from tekne.store.daemons import IDLE_SECONDS, Card
from tekne.store.database import Database

BATCH_CHARACTERS = 1500
KEPT_QUERIES = 256
PAUSE_SECONDS = 1
RETRY_SECONDS = 60

log = logging.getLogger(__name__)


class EmbeddingServer:
    def __init__(self, settings: EmbeddingSettings, home: Home) -> None:
        self._embed = open_embedder(settings, home)
        index, state = SearchIndex(home), Database(home.database)
        vectors = _cohort_vectors(index.database, settings.identity, self._embed)
        index.prune_messages(state)
        self._calibration = Calibration(vectors)
        self._store = VectorStore(index, state, settings.identity, vectors.shape[1])
        self._key = secrets.token_urlsafe(24)
        self._queries: dict[bytes, Floats] = {}
        self._asked_at = 0.0

    async def serve(self, card_path: Path) -> None:
        server = await asyncio.start_server(self._answer, "127.0.0.1", 0, limit=MAX_LINE_BYTES)
        Card(f"tcp://127.0.0.1:{server.sockets[0].getsockname()[1]}", self._key, os.getpid()).post(card_path)
        self._asked_at = time.monotonic()
        indexing = asyncio.create_task(self._index_in_background())
        with contextlib.suppress(FileNotFoundError):
            while time.time() - card_path.stat().st_mtime < IDLE_SECONDS and self._store.is_current:
                await asyncio.sleep(0.5)
        indexing.cancel()

    async def _answer(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer), contextlib.suppress(OSError, ValueError, msgspec.DecodeError):
            query = msgspec.json.decode(await reader.readline(), type=Query)
            if secrets.compare_digest(query.key.encode(), self._key.encode()):
                try:
                    answer = await self._search(query)
                except TekneError as error:
                    answer = Neighbours(error=str(error))
                writer.write(msgspec.json.encode(answer) + b"\n")
                await writer.drain()

    async def _search(self, query: Query) -> Neighbours:
        deadline = self._asked_at = time.monotonic() + query.patience
        if waiting := self._store.waiting(query):
            shared = iter(waiting)

            async def work() -> None:
                while time.monotonic() < deadline and await self._index_some(shared):
                    pass

            await asyncio.gather(*(work() for _ in range(min(8, os.cpu_count() or 1))))
            waiting = self._store.waiting(query)
        found = []
        if query.text:
            vector = await self._vector_of(query.text)
            found = self._store.matrix(query, len(waiting)).nearest(vector, query.boosts, query.limit, query.crowding)
        self._asked_at = time.monotonic()
        return Neighbours(found, len(waiting))

    async def _vector_of(self, text: str) -> Floats:
        """One request is looked up among skills, notes and more."""
        key = hashlib.sha256(text.encode()).digest()
        if (vector := self._queries.pop(key, None)) is None:
            vector = self._calibration.apply(await asyncio.to_thread(self._embed, [text]))[0]
        self._queries = dict(list(self._queries.items())[1 - KEPT_QUERIES :]) | {key: vector}
        return vector

    async def _index_in_background(self) -> None:
        executor = ThreadPoolExecutor(1, initializer=_give_way)
        while True:
            await asyncio.sleep(PAUSE_SECONDS)
            try:
                waiting = iter(self._store.waiting(Query("")) if self._is_quiet() else ())
                while self._is_quiet() and await self._index_some(waiting, executor):
                    pass
            except TekneError as error:
                log.warning("%s", error)
                await asyncio.sleep(RETRY_SECONDS)

    def _is_quiet(self) -> bool:
        return time.monotonic() > self._asked_at + PAUSE_SECONDS

    async def _index_some(self, waiting: Iterator[Waiting], executor: Executor | None = None) -> bool:
        batch: dict[Waiting, str] = {}
        while sum(map(len, batch.values())) < BATCH_CHARACTERS and (item := next(waiting, None)):
            if text := self._store.text_of(item):
                batch[item] = text
        if batch:
            vectors = await asyncio.get_running_loop().run_in_executor(executor, self._embed, list(batch.values()))
            self._store.store(list(batch), self._calibration.apply(vectors))
        return bool(batch)


def _cohort_vectors(database: Database, identity: str, embed: Embed) -> Floats:
    """If the index was another model's, its vectors go."""
    texts = [text for translations in cohort() for text in translations]
    if not (stored := database.value("SELECT cohort FROM model WHERE identity = ?", identity)):
        stored = packed(embed(texts))
        with database.transaction():
            for sql in ("UPDATE texts SET vector = NULL", "DELETE FROM message_vectors", "DELETE FROM model"):
                database.execute(sql)
            database.insert("model", identity=identity, cohort=stored)
    return unpacked(stored, len(texts))


def _give_way() -> None:
    """Only Linux can lower the priority of one thread."""
    if sys.platform == "linux":
        os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), max(10, os.getpriority(os.PRIO_PROCESS, 0)))
