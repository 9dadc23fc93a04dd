"""One request's checkpoint while it runs, under any backend."""

import asyncio
import contextlib
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from tekne.contracts.errors import TekneError
from tekne.execution.backends import Backend, Local
from tekne.execution.disk import BackendDisk
from tekne.execution.walk import NEVER_ENTERED
from tekne.features.checkpoints.entries import FileEntry
from tekne.features.checkpoints.store import Checkpoint, digest_of
from tekne.features.checkpoints.tracking import Tracker

MAX_NAMED_FAR_PATHS = 20
_NO_FILES = (("dev",), ("proc",), ("sys",))


@dataclass(frozen=True)
class Location:
    """Which of the paths that tools see are this machine's own. The others are *far*, and only the backend has them."""

    backend: Backend
    folder: Path | None
    """The folder of this machine that the work is in."""
    seen_as: Path
    """The tools' name for it."""

    def local(self, path: Path) -> Path | None:
        """With the links among its folders followed."""
        if not self.backend.shares_paths:
            if not self.folder or not path.is_relative_to(self.seen_as):
                return None
            path = self.folder / path.relative_to(self.seen_as)
        path = Path(os.path.normpath(Path(os.path.realpath(path.parent), path.name)))
        return path if self.is_local(path) else None

    def is_local(self, resolved: Path) -> bool:
        return isinstance(self.backend, Local) or bool(self.folder and resolved.is_relative_to(self.folder))

    def far_key(self, path: Path) -> bytes:
        return os.fsencode(f"{self.backend.place}\0{path.as_posix()}")

    async def read_far(self, path: Path) -> tuple[FileEntry | None, bytes]:
        disk = BackendDisk(self.backend)
        if await disk.kind(path) != "file":
            return None, b""
        async with disk.fetched(path) as copy:
            content = copy.read_bytes()
        return FileEntry("file", await disk.mode(path), digest_of(content), len(content)), content


@dataclass
class Recorder:
    """Sub-agents share their parent's."""

    tracker: Tracker
    site: Location
    checkpoint: Checkpoint
    _has_begun: bool = False
    _watched: set[Path] = field(default_factory=set)
    _far: dict[Path, FileEntry | None] = field(default_factory=dict)

    async def before_write(self, path: Path) -> None:
        """For the file tools. A file that cannot be copied is not changed."""
        if not (roots := self._roots(path)):
            return await self.keep_far(path)
        target = roots[-1]
        try:
            await self._watch(roots)
            if target.is_file() and not await asyncio.to_thread(self.tracker.has_copy, self.checkpoint, target):
                raise TekneError(f"It is unreadable or over {self.tracker.max_copy_bytes:,} bytes.")
        except TekneError as error:
            if target.exists():
                raise TekneError(f"No copy of {path} could be kept, so it was not changed.", str(error)) from None

    async def before_command(self, folders: Iterable[Path], named: Iterable[Path]) -> list[Path]:
        """Returns the folders that were newly found too large to copy."""
        if not self.site.folder:
            for path in islice(named, MAX_NAMED_FAR_PATHS):
                with contextlib.suppress(TekneError):
                    await self.keep_far(path)
            return []
        local = await asyncio.to_thread(lambda: [each for path in (*folders, *named) for each in self._roots(path)])
        wanted = (path for path in local if path.name not in NEVER_ENTERED and path.parts[1:2] not in _NO_FILES)
        return await self._watch([self.site.folder, *wanted], own=False)

    async def keep_far(self, path: Path) -> None:
        if path not in self._far:
            entry, content = await self.site.read_far(path)
            # Until it is read again, all that is known is that it may differ.
            await asyncio.to_thread(self._record_far, path, entry, FileEntry("other", 0, "?"), content)
            self._far[path] = entry

    async def finish(self) -> None:
        for path, before in self._far.items():
            with contextlib.suppress(TekneError):
                await asyncio.to_thread(self._record_far, path, before, (await self.site.read_far(path))[0])
        if self._has_begun or self._far:
            await asyncio.to_thread(self.tracker.finish, self.checkpoint)

    async def _watch(self, paths: Iterable[Path], *, own: bool = True) -> list[Path]:
        """Without `own`, Tekne's files are left out: a database in use must never be put back."""
        home = self.tracker.never_saved
        new = [
            path
            for path in dict.fromkeys(paths)
            if path not in self._watched and (own or not path.is_relative_to(home) or "sandboxes" in path.parts)
        ]
        if not new:
            return []
        self._has_begun = True  # If this is interrupted, the thread goes on, and its work must be finished.
        too_large = await asyncio.to_thread(self.tracker.watch, self.checkpoint, new)
        self._watched.update(new)
        return too_large

    def _roots(self, path: Path) -> list[Path]:
        """What to watch on this machine for a change at `path`, with the file that a write would reach last."""
        if not (local := self.site.local(path)) or not self.site.is_local(target := Path(os.path.realpath(local))):
            return []
        outermost_missing = [parent for parent in target.parents if not os.path.lexists(parent)][-1:]
        return [*outermost_missing, local, target]  # A move or a delete takes a link itself.

    def _record_far(
        self, path: Path, before: FileEntry | None, after: FileEntry | None, content: bytes | None = None
    ) -> None:
        with self.tracker.opened() as store:
            store.add(self.tracker.workspace, self.checkpoint)
            if content is not None:
                store.save(content)
            store.record(self.checkpoint.id, self.site.far_key(path), before, after)
