"""The file that holds each collection's words and vectors. It can always be made again from their sources."""

import hashlib
import json
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import msgspec
from msgspec import Struct

from tekne.config.home import Home
from tekne.search.words import OWN_WORDS, Vector, document_vector, query_vector
from tekne.store.database import BATCH_SECONDS, Database, open_cache

MAX_EMBEDDED_CHARACTERS = 2000


class Document(Struct, frozen=True, array_like=True):
    key: str
    text: str
    examples: tuple[str, ...] = ()
    """Requests that should find it."""


class Collection(Struct, frozen=True):
    name: str
    stamp: str
    """Differs whenever the documents may. While it is the same, they are not asked for."""
    documents: Callable[[], Iterable[Document]]

    @classmethod
    def of(cls, name: str, documents: Sequence[Document]) -> "Collection":
        return cls(name, _digest(documents).hex(), lambda: documents)


def index_path(home: Home) -> Path:
    return home.cache / "search.db"


class SearchIndex:
    def __init__(self, home: Home) -> None:
        self.database = open_cache(index_path(home), Path(__file__).with_name("migrations"))

    def names(self) -> list[str]:
        return [name for (name,) in self.database.rows("SELECT name FROM collections")]

    def catch_up(self, collection: Collection, mask: Callable[[str], str] = str) -> Iterator[None]:
        """Take in what has changed. It yields after each short batch."""
        database, name = self.database, collection.name
        if database.value("SELECT stamp FROM collections WHERE name = ?", name) == collection.stamp:
            return
        wanted = {_digest(each): each for each in collection.documents()}
        yield
        database.execute("INSERT OR IGNORE INTO collections (name) VALUES (?)", name)
        number, version, is_done = database.value("SELECT id FROM collections WHERE name = ?", name), None, False
        while not is_done:
            with database.transaction():
                # Another process may be at the same work.
                if version != (version := database.value("SELECT version FROM collections WHERE id = ?", number)):
                    held = dict(database.execute("SELECT digest, id FROM documents WHERE collection_id = ?", number))
                    new = [digest for digest in reversed(wanted) if digest not in held]
                    gone = [document for digest, document in held.items() if digest not in wanted]
                deadline = time.monotonic() + BATCH_SECONDS
                # What is new comes first, so that a text which it shares with what is gone keeps its vector.
                while (new or gone) and time.monotonic() < deadline:
                    if new:
                        self._add(number, digest := new.pop(), wanted[digest], mask)
                    else:
                        self._remove(gone.pop())
                is_done, version = not (new or gone), version + 1
                sql = "UPDATE collections SET stamp = ?, size = ?, version = ? WHERE id = ?"
                database.execute(sql, collection.stamp * is_done, len(wanted), version, number)
            yield

    def drop(self, name: str) -> None:
        list(self.catch_up(Collection.of(name, ())))
        self.database.execute("DELETE FROM collections WHERE name = ?", name)

    def by_words(self, names: Sequence[str], wanted: Vector) -> tuple[dict[int, float], Counter[int]]:
        """For each document with any of the terms, its score from 0 to 1, and how many of them it has."""
        chosen = "SELECT id, size FROM collections WHERE name IN (SELECT value FROM json_each(?))"
        sizes = dict(self.database.execute(chosen, json.dumps(names)))
        sql = """SELECT term, document_id, weight FROM weights
            WHERE collection_id IN (SELECT value FROM json_each(?)) AND term IN (SELECT value FROM json_each(?))"""
        rows = self.database.rows(sql, json.dumps(list(sizes)), json.dumps(list(wanted)))
        query = query_vector(wanted, Counter(row[0] for row in rows), sum(sizes.values()))
        scores: dict[int, float] = defaultdict(float)
        for term, document, weight in rows:
            scores[document] += weight * query[term]
        return dict(scores), Counter(row[1] for row in rows)

    def keys(self, documents: Iterable[int]) -> dict[int, str]:
        sql = "SELECT id, key FROM documents WHERE id IN (SELECT value FROM json_each(?))"
        return dict(self.database.execute(sql, json.dumps(list(documents))))

    def prune_messages(self, state: Database) -> None:
        """Remove the vectors of messages that have been deleted or undone."""
        held = set(map(tuple, self.database.rows("SELECT id, created_at FROM message_vectors")))
        if held:
            held -= set(map(tuple, state.rows("SELECT id, created_at FROM messages WHERE state != 'undone'")))
            sql = "DELETE FROM message_vectors WHERE id IN (SELECT value FROM json_each(?))"
            self.database.execute(sql, json.dumps([number for number, _ in held]))

    def close(self) -> None:
        self.database.close()

    def _add(self, collection: int, digest: bytes, document: Document, mask: Callable[[str], str]) -> None:
        database = self.database
        number = database.insert("documents", collection_id=collection, key=document.key, digest=digest)
        own, *examples = (mask(text) for text in (document.text, *document.examples))
        rows = ((collection, term, number, weight) for term, weight in document_vector(own, examples).items())
        database.connection.executemany("INSERT INTO weights VALUES (?, ?, ?, ?)", rows)
        for whole, weight in (dict.fromkeys(examples, 1) | {own: OWN_WORDS}).items():
            key = _digest(text := whole[:MAX_EMBEDDED_CHARACTERS])
            database.execute("INSERT OR IGNORE INTO texts (digest, text) VALUES (?, ?)", key, text)
            database.execute(
                "INSERT OR IGNORE INTO parts SELECT ?, id, ? FROM texts WHERE digest = ?", number, weight, key
            )

    def _remove(self, document: int) -> None:
        texts = self.database.rows("SELECT text_id FROM parts WHERE document_id = ?", document)
        self.database.execute("DELETE FROM documents WHERE id = ?", document)
        sql = "DELETE FROM texts WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM parts WHERE text_id = ?1)"
        self.database.connection.executemany(sql, map(tuple, texts))


def _digest(value: object) -> bytes:
    return hashlib.sha256(msgspec.msgpack.encode(value)).digest()[:16]
