"""The database that holds a home's checkpoints, and keeps them within a size."""

import hashlib
import os
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import msgspec

from tekne.config.home import Home
from tekne.contracts.errors import TekneError
from tekne.features.checkpoints.entries import FileEntry

VERSION = 1
WAIT_SECONDS = 120
MIN_GROWTH_BYTES = 5_000_000

_SCHEMA = f"""
CREATE TABLE contents (digest TEXT NOT NULL UNIQUE, data BLOB NOT NULL);
CREATE TABLE mirrors (root BLOB PRIMARY KEY, used_ns INTEGER NOT NULL, entries BLOB NOT NULL);
CREATE TABLE too_large (root BLOB PRIMARY KEY, seen_at REAL NOT NULL);
CREATE TABLE checkpoints (
    id INTEGER PRIMARY KEY, workspace BLOB NOT NULL, session_id TEXT NOT NULL, request_id INTEGER NOT NULL,
    label TEXT NOT NULL, open_in_process INTEGER
);
CREATE TABLE watches (
    checkpoint INTEGER NOT NULL REFERENCES checkpoints ON DELETE CASCADE, root BLOB NOT NULL, UNIQUE (root, checkpoint)
);
CREATE TABLE changes (
    checkpoint INTEGER NOT NULL REFERENCES checkpoints ON DELETE CASCADE, path BLOB NOT NULL,
    before BLOB NOT NULL, after BLOB NOT NULL, PRIMARY KEY (checkpoint, path)
);
CREATE TABLE swept (bytes INTEGER NOT NULL);
INSERT INTO swept VALUES (0);
PRAGMA user_version = {VERSION}
"""
_encode = msgspec.msgpack.encode
_decode_entry = msgspec.msgpack.Decoder(FileEntry | None).decode
_decode_mirror = msgspec.msgpack.Decoder(dict[bytes, FileEntry]).decode


@dataclass(frozen=True)
class Checkpoint:
    id: int
    """When it was begun, in nanoseconds."""
    session_id: str = ""
    request_id: int = 0
    """The message that led to it. Its words are not copied here, so that deleting them leaves no trace."""
    label: str = ""
    """For one that no request led to."""


@dataclass(frozen=True)
class PathChange:
    before: FileEntry | None
    after: FileEntry | None


class CheckpointStore:
    """One transaction, which other processes wait for."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.execute = connection.execute
        self._mirrors: dict[bytes, dict[bytes, FileEntry]] = {}

    @classmethod
    @contextmanager
    def opened(cls, path: Path) -> Iterator["CheckpointStore"]:
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists():
            path.touch(mode=0o600)
        try:
            with closing(sqlite3.connect(path, timeout=WAIT_SECONDS, isolation_level=None)) as connection, connection:
                connection.execute("PRAGMA foreign_keys = ON")
                if not path.stat().st_size:
                    connection.execute("PRAGMA auto_vacuum = FULL")
                connection.execute("BEGIN IMMEDIATE")
                (version,) = connection.execute("PRAGMA user_version").fetchone()
                if version > VERSION:
                    raise TekneError(f"{path} was written by a newer Tekne.", "Update Tekne.")
                for statement in () if version else _SCHEMA.split(";"):
                    connection.execute(statement)
                yield cls(connection)
        except sqlite3.DatabaseError as error:
            fix = "See that the disk has room. `/rollback clear` erases the checkpoints and starts afresh."
            raise TekneError(f"{path} cannot be used: {error}.", fix) from None

    def save(self, content: bytes) -> str:
        digest = digest_of(content)
        self.execute("INSERT OR IGNORE INTO contents VALUES (?, ?)", (digest, content))
        return digest

    def content(self, entry: FileEntry) -> bytes:
        (data,) = self.execute("SELECT data FROM contents WHERE digest = ?", (entry.digest,)).fetchone()
        return bytes(data)

    def mirror(self, root: bytes) -> dict[bytes, FileEntry]:
        if root not in self._mirrors:
            row = self.execute("SELECT entries FROM mirrors WHERE root = ?", (root,)).fetchone()
            self._mirrors[root] = _decode_mirror(row[0]) if row else {}
        return self._mirrors[root]

    def set_mirror(self, root: bytes, entries: dict[bytes, FileEntry]) -> None:
        if entries != self.mirror(root):
            self.execute("REPLACE INTO mirrors VALUES (?, ?, ?)", (root, time.time_ns(), _encode(entries)))
            self._mirrors[root] = entries

    def add(self, workspace: bytes, checkpoint: Checkpoint) -> None:
        """It is open, in this process, until `open_in_process` is cleared."""
        row = (checkpoint.id, workspace, checkpoint.session_id, checkpoint.request_id, checkpoint.label, os.getpid())
        self.execute("INSERT OR IGNORE INTO checkpoints VALUES (?, ?, ?, ?, ?, ?)", row)

    def checkpoints(self, workspace: bytes) -> list[Checkpoint]:
        """Those that hold a change, newest first."""
        sql = """SELECT id, session_id, request_id, label FROM checkpoints
            WHERE workspace = ? AND EXISTS (SELECT 1 FROM changes WHERE checkpoint = id) ORDER BY id DESC"""
        return [Checkpoint(*row) for row in self.execute(sql, (workspace,))]

    def changes(self, checkpoint_id: int) -> dict[bytes, PathChange]:
        rows = self.execute("SELECT path, before, after FROM changes WHERE checkpoint = ?", (checkpoint_id,))
        return {path: PathChange(_decode_entry(before), _decode_entry(after)) for path, before, after in rows}

    def record(self, checkpoint_id: int, path: bytes, before: FileEntry | None, after: FileEntry | None) -> None:
        """The first `before` of a path stands, unless it has no copy and this one has."""
        key = (checkpoint_id, path)
        if row := self.execute("SELECT before FROM changes WHERE checkpoint = ? AND path = ?", key).fetchone():
            first = _decode_entry(row[0])
            before = before if first and not first.digest and before and before.digest else first
        self.execute("REPLACE INTO changes VALUES (?, ?, ?, ?)", (*key, _encode(before), _encode(after)))

    def sweep(self, max_bytes: int) -> None:
        """Drop copies that nothing needs, then the oldest checkpoints and mirrors until the rest fit."""
        (swept,) = self.execute("SELECT bytes FROM swept").fetchone()
        if self._size() < min(max_bytes, swept * 1.2 + MIN_GROWTH_BYTES):
            return
        sizes = dict(self.execute("SELECT digest, length(data) FROM contents"))
        # What is in use comes first and always stays, and so does the latest checkpoint.
        holders = self.execute(
            """SELECT root IN (SELECT root FROM watches), used_ns, root FROM mirrors UNION ALL
            SELECT open_in_process NOTNULL OR id = (SELECT max(id) FROM checkpoints), id, NULL FROM checkpoints
            ORDER BY 1 DESC, 2 DESC"""
        ).fetchall()
        needed: set[str] = set()
        room = max_bytes * 0.9  # The rest is for the database's own use.
        for must_stay, number, root in holders:
            entries: Iterable[FileEntry | None] = (
                self.mirror(root).values() if root else [each.before for each in self.changes(number).values()]
            )
            more = {each.digest for each in entries if each and each.digest in sizes} - needed
            room -= sum(sizes[digest] for digest in more)
            if must_stay or room >= 0:
                needed |= more
            elif root:
                self.execute("DELETE FROM mirrors WHERE root = ?", (root,))
            else:
                self.execute("DELETE FROM checkpoints WHERE id = ?", (number,))
        for digest in sizes.keys() - needed:
            self.execute("DELETE FROM contents WHERE digest = ?", (digest,))
        self.execute("UPDATE swept SET bytes = ?", (self._size(),))
        self._mirrors.clear()

    def _size(self) -> int:
        sql = "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count"
        return int(self.execute(f"{sql}, pragma_page_size").fetchone()[0])


def database_of(home: Home) -> Path:
    return home.path / "checkpoints" / "checkpoints.db"


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]
