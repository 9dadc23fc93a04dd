"""Making a copy of a folder as it was at an earlier point in a conversation."""

import contextlib
import os
from pathlib import Path

from msgspec import Struct

from tekne.contracts.errors import TekneError
from tekne.features.checkpoints.entries import FileEntry, TooManyFilesError, content_of, listing, look
from tekne.features.checkpoints.store import CheckpointStore, database_of
from tekne.runtime.app import App

MAX_COPIED_FILES = 2000
MAX_COPIED_BYTES = 20_000_000

_CHANGING = "FROM checkpoints WHERE session_id = ? AND EXISTS (SELECT 1 FROM changes WHERE checkpoint = id)"


class FolderCopy(Struct, frozen=True):
    changed: list[str]
    """The files in it that the requests wrote."""
    is_whole: bool
    """False if the folder is too large, so that the copy has only those."""


def requests_with_changes(app: App, session_id: str) -> set[int]:
    if not database_of(app.home).exists():
        return set()
    with CheckpointStore.opened(database_of(app.home)) as store:
        return {number for (number,) in store.execute(f"SELECT request_id {_CHANGING}", (session_id,))}


def copy_as_after(app: App, session_id: str, first: int, last: int, target: Path) -> FolderCopy:
    """As the session's requests from message `first` to `last` left it. Links and `.env` files are left out.

    It is the folder of today with all later checkpoints taken back, so the user's own later edits show in it.
    """
    with CheckpointStore.opened(database_of(app.home)) as store:
        sql = f"SELECT id, request_id, workspace {_CHANGING} AND request_id >= ? ORDER BY id"
        if not (own := store.execute(sql, (session_id, first)).fetchall()):
            raise TekneError("Those turns have no checkpoint.", "Do without.")
        within, root = [number for number, request, _ in own if request <= last], own[0][2]
        earlier: dict[bytes, FileEntry | None] = {}
        for checkpoint in store.checkpoints(root):
            if checkpoint.id > max(within, default=own[0][0] - 1):
                earlier |= {path: change.before for path, change in store.changes(checkpoint.id).items()}
        written = {path for number in within for path in store.changes(number)}
        present = _present(root, app.home.root.path)
        entries = {path: look(path) for path in (*(present or ()), *written) if _is_inside(path, root)}
        entries |= {path: entry for path, entry in earlier.items() if _is_inside(path, root)}
        files = {path: entry for path, entry in entries.items() if entry and entry.kind == "file"}
        if not (is_whole := present is not None and _fit(files)):
            files = {path: entry for path, entry in files.items() if path in written}
            if not _fit(files):
                raise TekneError("Those turns changed too much to copy.", "Do without.")
        for path, entry in entries.items() if is_whole else ():
            if entry and entry.kind == "folder":
                (target / _name(path, root)).mkdir(parents=True, exist_ok=True)
        for path, entry in files.items():
            if path not in earlier or entry.digest:
                with contextlib.suppress(OSError):
                    (copy := target / _name(path, root)).parent.mkdir(parents=True, exist_ok=True)
                    copy.write_bytes(store.content(entry) if path in earlier else content_of(path, entry))
                    copy.chmod(entry.mode | 0o600)
    return FolderCopy(sorted(_name(path, root) for path in written & files.keys()), is_whole)


def _present(root: bytes, home: Path) -> list[bytes] | None:
    try:
        return [path for path, is_own in listing(root, home.resolve()) if is_own]
    except TooManyFilesError:
        return None


def _fit(files: dict[bytes, FileEntry]) -> bool:
    return len(files) <= MAX_COPIED_FILES and sum(entry.size for entry in files.values()) <= MAX_COPIED_BYTES


def _is_inside(path: bytes, root: bytes) -> bool:
    return path.startswith(root + os.sep.encode()) and not Path(os.fsdecode(path)).name.startswith(".env")


def _name(path: bytes, root: bytes) -> str:
    return Path(os.fsdecode(path[len(root) + 1 :])).as_posix()
