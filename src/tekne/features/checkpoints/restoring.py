"""Putting this machine's files back. Nothing is replaced or deleted unless a copy of it has been kept."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from tekne.execution.overwrite import overwrite
from tekne.features.checkpoints.entries import ENTERED, FileEntry, copied, is_direct, look, same
from tekne.features.checkpoints.store import Checkpoint, CheckpointStore, PathChange
from tekne.features.checkpoints.tracking import Tracker


@dataclass
class Outcome:
    restored: list[bytes] = field(default_factory=list)
    left: dict[bytes, str] = field(default_factory=dict)
    """Each with the reason."""
    set_aside: list[bytes] = field(default_factory=list)
    """The new names of what was in the way and had no copy."""


def current(path: bytes, save: Callable[[bytes], str], max_bytes: int) -> FileEntry | None:
    """What is there now. Behind a link, nothing is."""
    if not is_direct(path) or not (entry := look(path)):
        return None
    return copied(path, entry, save) if entry.size <= max_bytes else entry


def restore(tracker: Tracker, rollback: Checkpoint, changes: dict[bytes, PathChange]) -> Outcome:
    """Give each path its `before`. What they hold now is recorded in `rollback`, which is left open."""
    with tracker.opened() as store:
        store.add(tracker.workspace, rollback)
        restoring = _Restoring(changes)
        restoring.plan(store, tracker.max_copy_bytes)
        for path, entry in restoring.now.items():
            is_entered = entry and entry.kind == "folder" and path not in restoring.moves.values()
            kept = FileEntry("folder", entry.mode, ENTERED) if entry and is_entered else entry
            store.record(rollback.id, path, kept, changes[path].before)
    # The copies are committed before the first file is touched.
    with CheckpointStore.opened(tracker.database) as store:
        return restoring.carry_out(store)


class _Restoring:
    def __init__(self, changes: dict[bytes, PathChange]) -> None:
        self._changes = changes
        self._wanted = {path: change.before for path, change in changes.items()}
        self._outcome = Outcome()
        self.now: dict[bytes, FileEntry | None] = {}
        """The paths to change, outermost first."""
        self.moves: dict[bytes, bytes] = {}
        """For what has no copy and was only moved: where it is now, by where it was."""

    def plan(self, store: CheckpointStore, max_bytes: int) -> None:
        seen = {path: current(path, store.save, -1) for path in sorted(self._wanted)}
        # Where letter case does not count, a file that was renamed from `a` to `A` answers to both.
        renamed = {(path.lower(), entry.identity) for path, entry in seen.items() if entry and not self._wanted[path]}
        for path, entry in seen.items():
            if entry and self._wanted[path] and (path.lower(), entry.identity) in renamed:
                seen[path] = None
        places = {entry.identity: path for path, entry in seen.items() if entry and not self._wanted[path]}
        for path, wanted in self._wanted.items():
            if wanted and not wanted.digest and not seen[path] and wanted.identity in places:
                self.moves[path] = places.pop(wanted.identity)
        moving = {*self.moves, *self.moves.values()}
        for path, entry in seen.items():
            wanted, after = self._wanted[path], self._changes[path].after
            if path in moving:
                self.now[path] = entry
            elif same(wanted, entry):
                continue
            elif (wanted and not wanted.digest) or (not wanted and after and not after.digest):
                self._outcome.left[path] = "no copy is kept"
            elif not same(wanted, entry := entry and current(path, store.save, max_bytes)):
                self.now[path] = entry

    def carry_out(self, store: CheckpointStore) -> Outcome:
        def put(path: bytes) -> None:
            if (wanted := self._wanted[path]) and wanted.kind != "folder" and wanted.digest:
                self._put(path, wanted, store.content(wanted))

        paths = list(self.now)
        steps = (self._unlink, self._make_folder, self._move_back, self._remove_folder, put, self._set_folder_mode)
        for step in steps:
            for path in reversed(paths) if step in (self._remove_folder, self._set_folder_mode) else paths:
                try:
                    if path not in self._outcome.left:
                        step(path)
                except OSError as error:
                    self._outcome.left[path] = (error.strerror or str(error)).lower()
        self._outcome.restored = [path for path in paths if path not in self._outcome.left]
        return self._outcome

    def _unlink(self, path: bytes) -> None:
        now, wanted = self.now[path], self._wanted[path]
        if now and now.kind == "folder":
            if not os.access(path, os.W_OK | os.X_OK):
                _path(path).chmod(now.mode | 0o700)
        elif now and now.digest:
            if not wanted or {now.kind, wanted.kind} != {"file"}:
                if os.name == "nt" and now.kind == "file":
                    _path(path).chmod(0o600)  # Windows does not delete a read-only file.
                _path(path).unlink()
        elif now and wanted:
            self._set_aside(path)
        elif now and path not in self.moves.values():
            self._outcome.left[path] = "no copy is kept"

    def _make_folder(self, path: bytes) -> None:
        if (wanted := self._wanted[path]) and wanted.digest == ENTERED:
            _with_parents(path).mkdir(mode=wanted.mode | 0o700, exist_ok=True)

    def _move_back(self, path: bytes) -> None:
        if path in self.moves:
            _path(self.moves[path]).rename(_with_parents(path))

    def _remove_folder(self, path: bytes) -> None:
        now, wanted = self.now[path], self._wanted[path]
        if not now or now.kind != "folder" or (wanted and wanted.kind == "folder") or not look(path):
            return
        if not any(_path(path).iterdir()):
            _path(path).rmdir()
        elif wanted:
            self._set_aside(path)
        else:
            self._outcome.left[path] = "it holds other files"

    def _put(self, path: bytes, wanted: FileEntry, content: bytes) -> None:
        if wanted.kind == "link":
            _with_parents(path).symlink_to(os.fsdecode(content))
        else:
            overwrite(_with_parents(path), content, wanted.mode)

    def _set_folder_mode(self, path: bytes) -> None:
        if (wanted := self._wanted[path]) and wanted.digest == ENTERED:
            _path(path).chmod(wanted.mode)

    def _set_aside(self, path: bytes) -> None:
        free = next(name for number in count(1) if not look(name := b"%s.kept-%d" % (path, number)))
        _path(path).rename(_path(free))
        self._outcome.set_aside.append(free)


def _path(path: bytes) -> Path:
    return Path(os.fsdecode(path))


def _with_parents(path: bytes) -> Path:
    if not is_direct(path):
        raise OSError("its folder has become a link")
    _path(path).parent.mkdir(parents=True, exist_ok=True)
    return _path(path)
