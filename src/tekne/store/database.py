"""SQLite, shared between processes, with a schema that changes only by numbered migrations."""

import contextlib
import errno
import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock

from tekne.contracts.errors import TekneError

BATCH_SECONDS = 0.01
"""Long work on the event loop gives way to other chats this often."""
BUSY_SECONDS = 60
KEPT_LOG_BYTES = 16_000_000
MIGRATIONS = Path(__file__).with_name("migrations")
RESERVE_BYTES = 2_000_000


def full_disk(error: Exception, folder: Path) -> TekneError | None:
    """The error in plain words, if a lack of room in `folder` caused it. SQLite often says only "I/O error"."""
    name = getattr(error, "sqlite_errorname", "")
    is_full = name == "SQLITE_FULL" or getattr(error, "errno", 0) in (errno.ENOSPC, errno.EDQUOT)
    if is_full or (name.startswith(("SQLITE_IOERR", "SQLITE_CANTOPEN")) and shutil.disk_usage(folder).free < 1_000_000):
        fix = "Free some space and try again: run `tekne sessions prune`, or delete the folder cache in Tekne's home."
        return TekneError("The disk is full. What was saved before is intact.", fix)
    return None


class Database:
    def __init__(self, path: Path, migrations: Path = MIGRATIONS, *, alone_if_full: bool = False) -> None:
        """Open the file and bring it up to date with the `NNNN_name.sql` scripts in `migrations`.

        Sharing it takes a second file, for which a full disk has no room. With `alone_if_full` it is opened all the
        same, and other processes wait until it is closed.
        """
        path.parent.mkdir(parents=True, exist_ok=True)
        self.path = path
        try:
            try:
                self._open(migrations, "NORMAL")
            except sqlite3.DatabaseError as error:
                if not (alone_if_full and full_disk(error, path.parent)):
                    raise
                self.close()
                self._open(migrations, "EXCLUSIVE")
        except sqlite3.DatabaseError as error:
            raise full_disk(error, path.parent) or TekneError(
                f"Cannot open {path}: {error}.",
                "Check the file's permissions. If it is damaged, use `tekne restore`.",
            ) from None

    def execute(self, sql: str, *values: Any) -> sqlite3.Cursor:
        return self.connection.execute(sql, values)

    def rows(self, sql: str, *values: Any) -> list[sqlite3.Row]:
        return self.execute(sql, *values).fetchall()

    def value(self, sql: str, *values: Any) -> Any:
        """The first column of the first row, or None."""
        rows = self.rows(sql, *values)
        return rows[0][0] if rows else None

    def insert(self, table: str, **columns: Any) -> int:
        sql = f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"
        return self.execute(sql, *columns.values()).lastrowid or 0

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Takes the write lock at once, so it waits rather than fails. Never `await` inside one."""
        if self.connection.in_transaction:
            yield
            return
        self.execute("BEGIN IMMEDIATE")
        with self.connection:
            yield

    def use_journal(self, mode: str) -> None:
        """The file keeps its mode, so every process follows."""
        try:
            self.value(f"PRAGMA journal_mode = {'WAL' if mode == 'wal' else 'DELETE'}")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
            raise TekneError("Another Tekne process has the database open.", "Stop it, then try again.") from None

    def scrub(self) -> None:
        """Empty the write-ahead log, where what has been deleted lingers. A long reader can put that off."""
        self.execute("PRAGMA busy_timeout = 2000")
        try:
            self.value("PRAGMA wal_checkpoint(TRUNCATE)")
        finally:
            self.execute(f"PRAGMA busy_timeout = {BUSY_SECONDS * 1000}")

    def shrink(self) -> None:
        """Give the room of what was deleted back to the disk, if there is room to rewrite what remains."""
        try:
            self.execute("VACUUM")
        except sqlite3.OperationalError as error:
            if not full_disk(error, self.path.parent):
                raise
        self.scrub()

    @property
    def size(self) -> int:
        return int(self.value("PRAGMA page_count") * self.value("PRAGMA page_size"))

    def close(self) -> None:
        self.connection.close()

    def _open(self, migrations: Path, locking: str) -> None:
        self.connection = sqlite3.connect(self.path, timeout=BUSY_SECONDS, isolation_level=None)
        self.connection.row_factory = sqlite3.Row
        self.execute(f"PRAGMA locking_mode = {locking}")
        self._migrate(migrations)
        self.connection.executescript(
            f"PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON; PRAGMA journal_size_limit = {KEPT_LOG_BYTES}"
        )
        # Each commit is on the disk before it returns, except in an index that can be rebuilt. Only macOS heeds
        # `fullfsync`: its plain fsync stops at the drive's cache.
        durable = "PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON"
        self.connection.executescript(durable if migrations == MIGRATIONS else "PRAGMA synchronous = NORMAL")

    def _migrate(self, folder: Path) -> None:
        scripts = {int(script.name.partition("_")[0]): script for script in sorted(folder.glob("*.sql"))}
        version = self.value("PRAGMA user_version")
        if version > max(scripts):
            raise TekneError(
                f"{self.path} was written by a newer Tekne (format {version}; this one reads up to {max(scripts)}).",
                "Upgrade Tekne. The file has not been changed.",
            )
        if version == max(scripts):
            return
        # SQLite does not wait for other processes when it changes the journal mode, so they queue here.
        with FileLock(self.path.with_name(f".{self.path.name}.lock")):
            if not self.value("PRAGMA user_version"):
                self.value("PRAGMA journal_mode = WAL")
            for number, script in scripts.items():
                if number > self.value("PRAGMA user_version"):
                    sql = script.read_text(encoding="utf-8")
                    self.connection.executescript(f"BEGIN IMMEDIATE; {sql}; PRAGMA user_version = {number}; COMMIT")


def open_cache(path: Path, migrations: Path) -> Database:
    """One that is damaged, or was written by a newer release, starts afresh."""
    try:
        return Database(path, migrations)
    except TekneError:
        for part in path.parent.glob(f"{path.name}*"):
            part.unlink()
        return Database(path, migrations)


def keep_reserve(path: Path) -> None:
    """Set room aside on the disk, because deleting from the database needs some."""
    with contextlib.suppress(OSError):
        if not path.exists():
            path.parent.mkdir(exist_ok=True)
            if shutil.disk_usage(path.parent).free > 2 * RESERVE_BYTES:
                path.write_bytes(os.urandom(RESERVE_BYTES))  # Zeros take no room on a disk that compresses.


def release_reserve(path: Path) -> None:
    path.unlink(missing_ok=True)
