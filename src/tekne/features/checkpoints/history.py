"""Looking at checkpoints, and going back to them."""

import asyncio
import difflib
import os
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from tekne.contracts.errors import TekneError
from tekne.execution.disk import BackendDisk
from tekne.features.checkpoints.entries import FileEntry, content_of, same
from tekne.features.checkpoints.recorder import Location, Recorder
from tekne.features.checkpoints.restoring import Outcome, current, restore
from tekne.features.checkpoints.store import Checkpoint, PathChange, digest_of
from tekne.features.checkpoints.tracking import Tracker
from tekne.tools.encodings import compared_lines

MAX_DIFFED_BYTES = 500_000

Changes = dict[bytes, PathChange]


@dataclass(frozen=True)
class CheckpointHistory:
    tracker: Tracker
    site: Location

    async def checkpoints(self) -> dict[Checkpoint, Changes]:
        """Newest first."""

        def read() -> dict[Checkpoint, Changes]:
            with self.tracker.opened() as store:
                return {each: store.changes(each.id) for each in store.checkpoints(self.tracker.workspace)}

        return await asyncio.to_thread(read) if self.tracker.database.exists() else {}

    def name(self, key: bytes) -> str:
        path = Path(os.fsdecode(key).rpartition("\0")[2])
        base = next((each for each in (self.site.folder, self.site.seen_as) if each and each in path.parents), None)
        return (path.relative_to(base) if base else path).as_posix().encode(errors="replace").decode()

    def merged(self, newest_first: Sequence[Changes], only: str = "") -> Changes:
        """All that these did, as one. With `only`, to that file or folder."""
        merged: Changes = {}
        for changes in newest_first:
            for key, change in changes.items():
                merged[key] = PathChange(change.before, merged.get(key, change).after)
        if not only:
            return merged
        base = self.site.folder or self.site.seen_as
        wanted = {Path(os.path.normpath(base / each)) for each in (only, os.path.expanduser(only))}  # noqa: PTH111
        paths = {key: base / self.name(key) for key in merged}
        return {key: merged[key] for key, path in paths.items() if wanted & {path, *path.parents}}

    async def now(self, changes: Changes) -> dict[bytes, FileEntry | None]:
        """Far paths that this backend does not have are left out."""
        local, most = [key for key in changes if b"\0" not in key], self.tracker.max_copy_bytes
        found = await asyncio.to_thread(lambda: {key: current(key, digest_of, most) for key in local})
        return found | {key: (await self.site.read_far(path))[0] for key, path in self._far(changes).items()}

    async def diff(self, changes: Changes, max_bytes: int) -> str:
        """From what the files held to what they hold now. It stops some way past `max_bytes`."""
        now = await self.now(changes)
        far = {key: (await self.site.read_far(path))[1] for key, path in self._far(changes).items()}

        def compare() -> Iterator[str]:
            room = max_bytes
            with self.tracker.opened() as store:
                for key, entry in sorted(now.items()):
                    if same(before := changes[key].before, entry) or is_folder(PathChange(before, entry)):
                        continue
                    text = ""
                    if room > 0 and all(not each or _is_diffable(each) for each in (before, entry)):
                        old = store.content(before) if before and before.kind != "folder" else b""
                        is_local_file = entry and entry.kind != "folder" and key not in far
                        new = content_of(key, entry) if entry and is_local_file else far.get(key, b"")
                        text = _diff(old, new, self.name(key))
                    room -= len(text)
                    yield text or f"{self.name(key)}: {'added' if not before else 'changed' if entry else 'deleted'}"

        return await asyncio.to_thread(lambda: "\n".join(compare()))

    async def restore(self, changes: Changes) -> Outcome:
        """What the files hold now becomes a checkpoint of its own."""
        rollback = Checkpoint(time.time_ns(), label="a rollback")
        recorder, disk, far = Recorder(self.tracker, self.site, rollback), BackendDisk(self.site.backend), {}
        local = {key: change for key, change in changes.items() if b"\0" not in key}
        try:
            outcome = await asyncio.to_thread(restore, self.tracker, rollback, local)
            for key, path in (far := self._far(changes)).items():
                try:
                    if not same(wanted := changes[key].before, (await self.site.read_far(path))[0]):
                        await recorder.keep_far(path)
                        content = await asyncio.to_thread(self._content, wanted) if wanted else b""
                        await (disk.write(path, content, wanted.mode) if wanted else disk.remove(path))
                        outcome.restored.append(key)
                except TekneError as error:
                    outcome.left[key] = error.cause.rstrip(".")
        finally:
            await recorder.finish()
            await asyncio.to_thread(self.tracker.finish, rollback)
        outcome.left |= dict.fromkeys(changes.keys() - local.keys() - far.keys(), "it is under another backend")
        return outcome

    def _far(self, changes: Changes) -> dict[bytes, Path]:
        paths = {key: Path(os.fsdecode(key.partition(b"\0")[2])) for key in changes if b"\0" in key}
        return {key: path for key, path in paths.items() if self.site.far_key(path) == key}

    def _content(self, entry: FileEntry) -> bytes:
        with self.tracker.opened() as store:
            return store.content(entry)


def is_folder(change: PathChange) -> bool:
    return all(each.kind == "folder" for each in (change.before, change.after) if each)


def _is_diffable(entry: FileEntry) -> bool:
    return entry.kind == "folder" or (bool(entry.digest) and entry.size <= MAX_DIFFED_BYTES)


def _diff(old: bytes, new: bytes, name: str) -> str:
    before, after = compared_lines(old, new) or ([], [])
    return "\n".join(difflib.unified_diff(before, after, name, name, lineterm=""))
