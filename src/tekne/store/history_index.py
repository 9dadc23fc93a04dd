"""Which terms occur in which messages. It holds no text, and catches up from the messages table when asked.

Each message has a numbered *slot*, made of three fields:

    partition one person's sessions from one source
    thread    what was said in a session, or else the tool calls and results in it
    position  its place in the thread

So one person's messages are a range of numbers, and a message's neighbours are the numbers next to its own.
A search can then weigh the conversation around a word without reading any of it.
"""

import sqlite3
import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec

from tekne.contracts.messages import Message
from tekne.store.database import Database
from tekne.store.rows import CHOSEN, stored_message
from tekne.store.terms import index_text, match_any

POSITION_BITS = 22
THREAD_BITS = 24
MAX_SAID_CHARACTERS = 100_000
MAX_WORK_CHARACTERS = 4_000
BATCH = 1000

# What these return is kept elsewhere, and a copy would outlive its forgetting.
_RECALLING_TOOLS = ("memory", "session_search", "skill_view", "skills_list", "tool_search")
_TIMES = """
    yesterday today tonight tomorrow ago last next week weekend month year monday tuesday wednesday thursday friday
    saturday sunday 어제 오늘 내일 지난 다음 작년 주말 요일 昨天 今天 明天 上周 下周 去年 周末 星期
"""
_TIME_TERMS = frozenset(_TIMES.split())
_MESSAGES = "SELECT messages.*, person, source FROM messages JOIN sessions ON sessions.id = session_id"


class Partition(NamedTuple):
    first_slot: int
    last_slot: int
    size: int


class HistoryIndex:
    def __init__(self, database: Database) -> None:
        self._database = database

    def catch_up(self) -> None:
        while self.advance():
            pass

    def advance(self, most: int = BATCH) -> bool:
        """Index the next few messages, and say whether more may be waiting."""
        database, done = self._database, self._progress()
        rows = database.rows(f"{_MESSAGES} WHERE messages.id > ? ORDER BY messages.id LIMIT ?", done, most)
        if not rows:
            return False
        # Tokenizing is the slow part, so other writers are not kept waiting for it.
        documents = [_Document.of(row) for row in rows]
        with database.transaction():
            sql = "SELECT count(*) FROM messages WHERE id > ? AND id <= ? AND state != 'undone'"
            still_there = database.value(sql, done, rows[-1]["id"])
            if self._progress() != done or still_there != sum(row["state"] != "undone" for row in rows):
                return True
            threads: dict[tuple[str, str, str, bool], list[_Document]] = {}
            for row, document in zip(rows, documents, strict=True):
                if document:
                    key = (row["person"], row["source"], row["session_id"], document.is_work)
                    threads.setdefault(key, []).append(document)
            slots = sorted(pair for key, each in threads.items() for pair in self._place(*key, each))
            many = database.connection.executemany
            many("INSERT INTO history_terms (rowid, terms) VALUES (?, ?)", ((at, each.terms) for at, each in slots))
            many("INSERT INTO history_slots VALUES (?, ?, ?, ?, ?, ?)", ((at, *each[1:]) for at, each in slots))
            database.execute("UPDATE history_progress SET last_message_id = ?", rows[-1]["id"])
        return len(rows) == most

    def partitions(self, source: str, person: str | None) -> list[Partition]:
        rows = self._database.rows(f"SELECT id, size FROM history_shelves WHERE {CHOSEN} ORDER BY id", source, person)
        return [Partition(_slot(number, 0), _slot(number + 1, 0) - 1, size) for number, size in rows]

    def slots_with(self, terms: list[str], partitions: Sequence[Partition]) -> list[int]:
        """The slots that hold any of the terms, in order."""
        sql = "SELECT json_group_array(rowid) FROM history_terms WHERE history_terms MATCH ? AND rowid BETWEEN ? AND ?"
        lists = (self._database.value(sql, match_any(terms), each.first_slot, each.last_slot) for each in partitions)
        return [slot for found in lists for slot in msgspec.json.decode(found)]

    def remove(self, session_id: str) -> None:
        """Call this in the transaction that deletes the session: FTS5 needs a row's terms to take them out."""
        self.remove_messages(session_id, 0)
        for partition, _, size in self._threads(session_id):
            self._database.execute("UPDATE history_shelves SET size = size - ? WHERE id = ?", size, partition)

    def remove_messages(self, session_id: str, first: int) -> None:
        """The same for a session's messages from this id on. Their slots stay empty."""
        database, chosen = self._database, "slot BETWEEN ? AND ? AND message_id >= ?"
        for partition, thread, size in self._threads(session_id):
            span = (_slot(partition, thread), _slot(partition, thread) + size, first)
            sql = f"SELECT * FROM history_slots JOIN messages ON id = message_id WHERE {chosen}"
            for row in database.rows(sql, *span):
                if document := _Document.of(row):
                    sql = "INSERT INTO history_terms (history_terms, rowid, terms) VALUES ('delete', ?, ?)"
                    database.execute(sql, row["slot"], document.terms)
            database.execute(f"DELETE FROM history_slots WHERE {chosen}", *span)

    def compact(self) -> None:
        """Until this is done, FTS5 keeps removed terms and only marks them."""
        self._database.execute("INSERT INTO history_terms (history_terms) VALUES ('optimize')")

    def clear(self) -> None:
        with self._database.transaction():
            self._database.execute("INSERT INTO history_terms (history_terms) VALUES ('delete-all')")
            for table in ("history_slots", "history_threads", "history_shelves"):
                self._database.execute(f"DELETE FROM {table}")
            self._database.execute("DELETE FROM sqlite_sequence WHERE name = 'history_threads'")
            self._database.execute("UPDATE history_progress SET last_message_id = 0")

    def _threads(self, session_id: str) -> list[sqlite3.Row]:
        return self._database.rows(
            "SELECT part.id, thread.id, thread.size FROM history_threads thread"
            " JOIN sessions ON sessions.id = session_id JOIN history_shelves part USING (person, source)"
            " WHERE session_id = ?",
            session_id,
        )

    def _progress(self) -> int:
        return int(self._database.value("SELECT last_message_id FROM history_progress"))

    def _place(
        self, person: str, source: str, session_id: str, is_work: bool, documents: list["_Document"]
    ) -> Iterator[tuple[int, "_Document"]]:
        partition, _ = self._grow("history_shelves", len(documents), person=person, source=source)
        thread, size = self._grow("history_threads", len(documents), session_id=session_id, is_work=is_work)
        return enumerate(documents, _slot(partition, thread) + size)

    def _grow(self, table: str, count: int, **key: object) -> tuple[int, int]:
        """The row's id, and its size before."""
        condition = " AND ".join(f"{column} = ?" for column in key)
        for number, size in self._database.rows(f"SELECT id, size FROM {table} WHERE {condition}", *key.values()):
            self._database.execute(f"UPDATE {table} SET size = size + ? WHERE id = ?", count, number)
            return number, size
        return self._database.insert(table, size=count, **key), 0


class _Document(NamedTuple):
    """The fields after `terms` are the columns of `history_slots`."""

    terms: str
    message_id: int
    term_count: int
    is_question: bool
    tells_when: bool
    is_work: bool

    @classmethod
    def of(cls, row: sqlite3.Row) -> "_Document | None":
        message = stored_message(row).message
        if not (text := searchable_text(message)):
            return None
        terms = index_text(text)
        date = time.localtime(row["created_at"])
        dates = (date_term(date.tm_year, date.tm_mon, date.tm_mday), date_term(date.tm_year, date.tm_mon))
        words, is_question = terms.split(), any(mark in text[-80:] for mark in "?？")
        tells_when = not _TIME_TERMS.isdisjoint(words)
        return cls(" ".join([terms, *dates]), row["id"], len(words) or 1, is_question, tells_when, is_work(message))


def is_work(message: Message) -> bool:
    return message.role == "tool" or bool(message.tool_calls)


def searchable_text(message: Message) -> str:
    if message.tool_name in _RECALLING_TOOLS:
        return ""
    calls = (f"{call.name} {call.arguments}" for call in message.tool_calls if call.name not in _RECALLING_TOOLS)
    text = "\n".join([message.content, *calls]).strip()
    return text[: MAX_WORK_CHARACTERS if is_work(message) else MAX_SAID_CHARACTERS]


def date_term(year: int, month: int, day: int = 0) -> str:
    """A term that no text can hold, since the tokenizer drops its first character."""
    return f"¤{year:04}{month:02}{day:02}"


def thread_of(slot: int) -> int:
    return slot >> POSITION_BITS


def _slot(partition: int, thread: int) -> int:
    return (partition << THREAD_BITS | thread) << POSITION_BITS
