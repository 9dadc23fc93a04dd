"""The embedding server's side of the index: which texts wait, storing their vectors, and keeping them at hand."""

import json
from collections.abc import Sequence
from typing import Literal, NamedTuple

from tekne.search.geometry import Floats, Matrix, packed
from tekne.search.index import SearchIndex
from tekne.search.protocol import Query
from tekne.store.database import Database

MAX_MESSAGE_CHARACTERS = 600
KEPT_MATRICES = 16

_SAID = f"""SELECT messages.id, substr(content, 1, {MAX_MESSAGE_CHARACTERS}) AS text, created_at, person
    FROM messages JOIN sessions ON sessions.id = session_id WHERE role != 'tool' AND state != 'undone'
    AND trim(content) != '' AND json_type(details, '$.tool_calls') IS NULL"""
_NAMED = "SELECT id FROM collections WHERE name IN (SELECT value FROM json_each(?))"


class Waiting(NamedTuple):
    table: Literal["texts", "messages"]
    id: int


class VectorStore:
    def __init__(self, index: SearchIndex, state: Database, identity: str, width: int) -> None:
        self._database = index.database
        self._state = state
        self._identity = identity
        self._width = width
        self._matrices: dict[tuple[tuple[str, ...], ...], tuple[object, Matrix]] = {}
        self._last_message = 0
        self._messages: dict[int, str] = {}
        """Those that wait, each with its person."""

    @property
    def is_current(self) -> bool:
        """False once a server with another model has taken over, or the cache has been deleted."""
        return self._database.path.exists() and self._database.value("SELECT identity FROM model") == self._identity

    def waiting(self, query: Query) -> list[Waiting]:
        """The texts that the query needs, newest first. One that names nothing needs them all."""
        if query.collections:
            sql = f"""SELECT id FROM texts INDEXED BY texts_waiting WHERE vector IS NULL AND EXISTS (
                SELECT 1 FROM parts CROSS JOIN documents ON documents.id = document_id
                WHERE text_id = texts.id AND collection_id IN ({_NAMED}))"""
            rows = self._database.rows(f"{sql} ORDER BY id DESC", json.dumps(query.collections))
            return [Waiting("texts", number) for (number,) in rows]
        self._notice_messages()
        texts = (
            [] if query.people else self._database.rows("SELECT id FROM texts WHERE vector IS NULL ORDER BY id DESC")
        )
        messages = (
            each for each, person in reversed(self._messages.items()) if not query.people or person in query.people
        )
        return [*(Waiting("texts", number) for (number,) in texts), *(Waiting("messages", each) for each in messages)]

    def text_of(self, item: Waiting) -> str:
        """Empty if it is gone, or has its vector."""
        if item.table == "texts":
            return self._database.value("SELECT text FROM texts WHERE id = ? AND vector IS NULL", item.id) or ""
        if item.id in self._messages and (rows := self._state.rows(f"{_SAID} AND messages.id = ?", item.id)):
            return str(rows[0]["text"])
        self._messages.pop(item.id, None)
        return ""

    def store(self, items: Sequence[Waiting], vectors: Floats) -> None:
        with self._database.transaction():
            for item, vector in zip(items, vectors, strict=True) if self.is_current else ():
                if item.table == "texts":
                    self._database.execute("UPDATE texts SET vector = ? WHERE id = ?", packed(vector), item.id)
                    continue
                self._messages.pop(item.id, None)
                # It is looked up again, since it may have been deleted in the meantime.
                for number, _, at, person in self._state.rows(f"{_SAID} AND messages.id = ?", item.id):
                    self._database.execute(
                        "REPLACE INTO message_vectors VALUES (?, ?, ?, ?)", number, at, person, packed(vector)
                    )

    def matrix(self, query: Query, waiting: int) -> Matrix:
        """With a zero vector for each document that still waits, so that its words count."""
        names = json.dumps(query.people or query.collections)
        if query.people:
            source = "message_vectors WHERE person IN (SELECT value FROM json_each(?))"
            versions, parts = (
                "SELECT count(*), max(id) FROM message_vectors WHERE ? != ''",
                f"SELECT id, 1, vector FROM {source}",
            )
        else:
            versions = f"SELECT id, version FROM collections WHERE id IN ({_NAMED})"
            parts = f"""SELECT document_id, weight, vector FROM documents JOIN parts ON document_id = documents.id
                JOIN texts ON texts.id = text_id WHERE collection_id IN ({_NAMED})"""
        key, version = (
            (query.people, query.collections),
            (waiting, list(map(tuple, self._database.rows(versions, names)))),
        )
        if not (kept := self._matrices.pop(key, None)) or kept[0] != version:
            kept = version, Matrix.of(list(map(tuple, self._database.rows(f"{parts} ORDER BY 1", names))), self._width)
        self._matrices = dict(list(self._matrices.items())[1 - KEPT_MATRICES :]) | {key: kept}
        return kept[1]

    def _notice_messages(self) -> None:
        sql = f"SELECT id, person FROM ({_SAID} AND messages.id > ?) ORDER BY id"
        if new := dict(self._state.execute(sql, self._last_message)):
            done = {
                number
                for (number,) in self._database.rows("SELECT id FROM message_vectors WHERE id > ?", self._last_message)
            }
            self._messages |= {number: person for number, person in new.items() if number not in done}
            self._last_message = max(new)
