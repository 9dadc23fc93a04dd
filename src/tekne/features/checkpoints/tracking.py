"""Finding out what a request changed on this machine."""

import os
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tekne.features.checkpoints.entries import (
    FileEntry,
    TooManyFilesError,
    is_unlisted,
    listing,
    look,
    parents,
    same,
    scan,
)
from tekne.features.checkpoints.settings import CheckpointSettings
from tekne.features.checkpoints.store import Checkpoint, CheckpointStore

MAX_COPY_BYTES = 900 * 2**20
"""SQLite holds no more than 1 GB in one value."""
RECOUNT_SECONDS = 24 * 3600
"""How long a folder that held too many files is taken to hold them still."""


@dataclass(frozen=True)
class Tracker:
    """The checkpoints of one working folder. Every method blocks, so call them in a thread."""

    database: Path
    workspace: bytes
    """What they are listed under."""
    settings: CheckpointSettings
    never_saved: Path
    """Tekne's home, which a folder may hold."""

    @property
    def max_copy_bytes(self) -> int:
        """The most that is copied of one folder, or of one file that is named outright."""
        return min(self.settings.max_total_bytes // 4, MAX_COPY_BYTES)

    @contextmanager
    def opened(self) -> Iterator[CheckpointStore]:
        with CheckpointStore.opened(self.database) as store:
            sql = "SELECT id, open_in_process FROM checkpoints WHERE open_in_process != ?"
            for number, process in store.execute(sql, (os.getpid(),)).fetchall():
                import psutil

                if not psutil.pid_exists(process):
                    self.close(store, number)
            yield store

    def watch(self, checkpoint: Checkpoint, paths: Iterable[Path]) -> list[Path]:
        """Copy what is at these paths, before it changes. Returns the folders newly found too large for that."""
        too_large = []
        with self.opened() as store:
            store.add(self.workspace, checkpoint)
            watched = set(self._roots(store, checkpoint.id))
            for path in paths:
                root = os.fsencode(path)
                above = [parent for parent in parents(root) if parent in watched]
                if root in watched or any((seen := store.mirror(each).get(root)) and seen.digest for each in above):
                    continue
                if entry := look(root):
                    seen_at = store.execute("SELECT seen_at FROM too_large WHERE root = ?", (root,)).fetchone()
                    if entry.kind == "folder" and seen_at and seen_at[0] > time.time() - RECOUNT_SECONDS:
                        continue
                    # What has happened there so far must be on record before a second mirror shows it as the start.
                    below = [each for each in watched if root in parents(each)] if entry.kind == "folder" else []
                    for each in (*above, *below):
                        self._refresh(store, each)
                try:
                    self._refresh(store, root, self._listing(path))
                except TooManyFilesError:
                    too_large += [] if seen_at else [path]
                    store.execute("REPLACE INTO too_large VALUES (?, ?)", (root, time.time()))
                else:
                    store.execute("INSERT INTO watches VALUES (?, ?)", (checkpoint.id, root))
                    watched.add(root)
        return too_large

    def has_copy(self, checkpoint: Checkpoint, path: Path) -> bool:
        """Of a file that is being watched. One that the request itself made needs none."""
        name = os.fsencode(path)
        with CheckpointStore.opened(self.database) as store:
            roots = {name, *parents(name)}.intersection(self._roots(store, checkpoint.id))
            mirrors = map(store.mirror, roots)
            return any(each[name].digest if name in each else not is_unlisted(name, each) for each in mirrors)

    def finish(self, checkpoint: Checkpoint) -> None:
        with self.opened() as store:
            self.close(store, checkpoint.id)

    def close(self, store: CheckpointStore, number: int) -> None:
        roots = self._roots(store, number)
        for root in roots:
            self._refresh(store, root)
        store.execute("DELETE FROM watches WHERE checkpoint = ?", (number,))
        for root in roots:
            # A folder's mirror stays, to make the next checkpoint quick.
            if len(store.mirror(root)) <= 1:
                store.execute("DELETE FROM mirrors WHERE root = ? AND root NOT IN (SELECT root FROM watches)", (root,))

        changes = store.changes(number)
        moved = {each.before.identity for each in changes.values() if each.before and not each.before.digest}
        for path, change in changes.items():
            new = None if change.before else change.after
            is_cache = new and new.kind == "folder" and not new.digest and new.identity not in moved
            if is_cache or same(change.before, change.after):
                store.execute("DELETE FROM changes WHERE checkpoint = ? AND path = ?", (number, path))
        store.execute("UPDATE checkpoints SET open_in_process = NULL WHERE id = ?", (number,))
        store.execute("DELETE FROM checkpoints WHERE id = ? AND id NOT IN (SELECT checkpoint FROM changes)", (number,))
        for excess in store.checkpoints(self.workspace)[self.settings.max_snapshots :]:
            store.execute("DELETE FROM checkpoints WHERE id = ? AND open_in_process IS NULL", (excess.id,))
        store.sweep(self.settings.max_total_bytes)

    def _roots(self, store: CheckpointStore, number: int) -> list[bytes]:
        sql = "SELECT root FROM watches WHERE checkpoint = ? ORDER BY rowid"
        return [root for (root,) in store.execute(sql, (number,))]

    def _listing(self, path: Path) -> Iterable[tuple[bytes, bool]]:
        # Other programs write in these all the time, and on macOS merely walking them asks for permissions.
        if any(place.resolve().is_relative_to(path) for place in (Path.home(), Path(tempfile.gettempdir()))):
            raise TooManyFilesError
        return listing(os.fsencode(path), self.never_saved)

    def _refresh(self, store: CheckpointStore, root: bytes, paths: Iterable[tuple[bytes, bool]] | None = None) -> None:
        """Bring a mirror up to date. What differs is recorded in every checkpoint that watches it."""
        old = store.mirror(root)
        try:
            paths = paths or listing(root, self.never_saved)
        except TooManyFilesError:
            paths = [(path, bool(entry.digest)) for path, entry in old.items()]
        is_folder = (top := look(root)) and top.kind == "folder"
        max_file_bytes = self.settings.max_file_size_mb * 2**20 if is_folder else self.max_copy_bytes
        new = scan(paths, old, store.save, max_file_bytes, self.max_copy_bytes)
        store.set_mirror(root, new)
        for (number,) in store.execute("SELECT checkpoint FROM watches WHERE root = ?", (root,)).fetchall():
            for path, before, after in _differences(old, new):
                store.record(number, path, before, after)


def _differences(
    old: dict[bytes, FileEntry], new: dict[bytes, FileEntry]
) -> Iterator[tuple[bytes, FileEntry | None, FileEntry | None]]:
    """A change of .gitignore makes paths come and go from a listing, which is no change to them."""
    for path, before in old.items():
        after = new.get(path) or (look(path) if is_unlisted(path, new) else None)
        if after is not before and not same(before, after):
            yield path, before, after
    for path in new.keys() - old.keys():
        if not is_unlisted(path, old):
            yield path, None, new[path]
