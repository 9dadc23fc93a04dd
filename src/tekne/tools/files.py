"""The `read_file`, `write_file` and `patch` tools."""

import asyncio
import hashlib
import os
import stat
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct, field
from msgspec.structs import replace

from tekne.config.media import AUDIO_SUFFIXES
from tekne.contracts.edits import passage_edits
from tekne.contracts.errors import TekneError
from tekne.contracts.messages import Image
from tekne.contracts.text import counted, did_you_mean
from tekne.contracts.tools import Tool, ToolResult, about, tool
from tekne.execution.output import OutputLimit
from tekne.execution.shell import Shell
from tekne.safety.policies import FilePolicy
from tekne.tools.binary_files import BINARY_SUFFIXES, DOCUMENTS
from tekne.tools.pages import page_of
from tekne.tools.readings import Readings
from tekne.tools.text_file import MAX_EDITED_BYTES, TextFile


class Files(Struct, frozen=True):
    shell: Shell
    policy: FilePolicy
    limit: OutputLimit
    describe: Callable[[Image], Awaitable[str]] | None = None
    """Set where another model sees for this one."""
    transcribe: Callable[[Path], Awaitable[str]] | None = None
    _readings: Readings = field(default_factory=Readings)

    def tools(self) -> list[Tool]:
        return [
            tool(self.read_file, "file", read_only=True, bounded=True),
            tool(self.write_file, "file"),
            tool(self.patch, "file"),
        ]

    async def read_file(
        self,
        path: str,
        offset: Annotated[int, about("First line")] = 1,
        limit: Annotated[int, Meta(ge=1)] = 500,
        encoding: str = "",
        range: Annotated[str, about("Sheet!A1:F50, or PDF pages to see: 2-3")] = "",
        formulas: bool = False,
    ) -> ToolResult:
        """Read a text, image, audio, PDF or Office file. The `N|` before each line is not part of it."""
        file = self.shell.resolve(path)
        disk = self.shell.disk_holding(file)
        kind = await disk.kind(file)
        if kind == "folder":
            raise TekneError(f"{path} is a folder.", 'List it with search_files(pattern="*", target="files").')
        if kind != "file":
            close = did_you_mean(file.name, await disk.names(file.parent))
            raise TekneError(f"There is no file {file}.", f"{close}search_files can find it.")
        async with disk.fetched(file) as copy:
            if file.suffix.lower() in AUDIO_SUFFIXES and self.transcribe:
                return ToolResult(self.limit.apply(f"[Transcript]\n{await self.transcribe(copy)}"))
            if file.suffix.lower() in BINARY_SUFFIXES:
                from tekne.tools.documents.reading import Selection, read

                wanted = Selection(max(offset, 1), limit, self.limit.max_bytes, range, formulas)
                if excerpt := await asyncio.to_thread(read, copy, wanted):
                    return await self._shown(excerpt.text, excerpt.images)
            digest = await asyncio.to_thread(_digest, copy)
            encoding = encoding or self._readings.encoding_of(file, digest)
            page = await asyncio.to_thread(page_of, copy, max(offset, 1), limit, self.limit.max_bytes, encoding)
        self._readings.note_page(file, digest, page)
        return ToolResult(page.text)

    async def write_file(self, path: str, content: str) -> ToolResult:
        """Create a file and its folders, or replace one that you have read."""
        target = self.shell.resolve(path)
        _refuse_binary_name(target)
        if (kind := await self.shell.disk.kind(target)) in ("folder", "other"):
            raise TekneError(f"{path} is not a regular file.", "Give a file's path.")
        await self._require([target])
        file = await self._open(target) if kind == "file" else TextFile(target)
        self._readings.require_known(file, path)
        new = await self._save(file, await asyncio.to_thread(lambda: file.edited(file.edits_to(content))))
        lines = counted(len(content.splitlines()), "line")
        return await _reported(f"Wrote {lines} to {path}.{new.remark}", {path: (file, new)})

    async def patch(
        self,
        path: str = "",
        old_string: str = "",
        new_string: str | None = None,
        replace_all: bool = False,
        mode: Literal["replace", "patch"] = "replace",
        patch: Annotated[str, about("V4A text, for mode=patch")] = "",
    ) -> ToolResult:
        """Edit a file: replace old_string, which must occur once, with new_string."""
        if patch and (mode == "patch" or not old_string):
            return await self._apply_v4a(patch)
        if not path or new_string is None:
            raise TekneError("Arguments are missing.", "Give path, old_string and new_string; or mode=patch and patch.")
        target = self.shell.resolve(path)
        await self._require([target])
        file = await self._open(target)
        edits = await asyncio.to_thread(passage_edits, file.text, old_string, new_string, everywhere=replace_all)
        new = await self._save(file, await asyncio.to_thread(file.edited, edits))
        return await _reported(f"Changed {path}.{new.remark}", {path: (file, new)})

    async def _apply_v4a(self, patch: str) -> ToolResult:
        from tekne.tools.v4a import hunk_edits, parse_patch

        changes, resolve, disk = parse_patch(patch), self.shell.resolve, self.shell.disk
        named = [Path(os.path.normpath(resolve(name))) for c in changes for name in (c.path, c.moved_to) if name]
        if len(set(named)) < len(named):
            raise TekneError("The patch names a file twice.", "Put all of a file's hunks under one header.")
        await self._require(named, deleting=[resolve(c.path) for c in changes if c.action == "delete"])

        # Every hunk is tried before any file is touched.
        planned = []
        for change in changes:
            if new_name := change.path if change.action == "add" else change.moved_to:
                _refuse_binary_name(resolve(new_name))
                if await disk.kind(resolve(new_name)) != "missing":
                    raise TekneError(f"{new_name} exists already, so nothing was changed.", "Update it instead.")
            file = TextFile(resolve(change.path)) if change.action == "add" else await self._open(resolve(change.path))
            new = TextFile(file.path)
            if change.action != "delete":
                new = await asyncio.to_thread(file.edited, await asyncio.to_thread(hunk_edits, file.text, change))
            planned.append((change, file, new))
        for change, file, new in planned:
            await (disk.remove(file.path) if change.action == "delete" else self._save(file, new))
            if change.moved_to:
                await disk.move(file.path, resolve(change.moved_to))
        edited = {change.path: (file, new) for change, file, new in planned}
        return await _reported(f"Changed {', '.join(edited)}.", edited)

    async def _shown(self, text: str, images: tuple[Image, ...]) -> ToolResult:
        if not self.describe:
            return ToolResult(text, images=images)
        for number, image in enumerate(images, 1):
            text += f"\n[Image {number}, as another model reads it]\n{await self.describe(image)}"
        return ToolResult(self.limit.apply(text) if images else text)

    async def _require(self, writing: Sequence[Path], deleting: Sequence[Path] = ()) -> None:
        disk = self.shell.disk
        locked = [p for p in writing if await disk.kind(p) == "file" and not await disk.mode(p) & stat.S_IWUSR]
        await self.policy.require(writing, deleting, locked)

    async def _open(self, path: Path) -> TextFile:
        file = await TextFile.read(self.shell.disk, path)
        return replace(file, encoding=self._readings.encoding_of(path, file.digest) or file.encoding)

    async def _save(self, old: TextFile, new: TextFile) -> TextFile:
        await self.shell.disk.write(new.path, new.data)
        self._readings.note_change(old, new)
        return new


async def _reported(text: str, edited: dict[str, tuple[TextFile, TextFile]]) -> ToolResult:
    from tekne.tools.edit_report import edit_report

    diffs = []
    for name, (old, new) in edited.items():
        diffs.append(await old.diff(new, name))
        if new.data and (report := await asyncio.to_thread(edit_report, old, new, diffs[-1])):
            text += f"\n{name}:{report}" if len(edited) > 1 else report
    return ToolResult(text, diff="\n".join(diffs))


def _refuse_binary_name(path: Path) -> None:
    if (suffix := path.suffix.lower()) in BINARY_SUFFIXES:
        cause = f"{suffix} is a binary format, and text under that name would not open."
        usual = "Make it with a program or library for that format, or use a name such as .csv or .md."
        raise TekneError(cause, DOCUMENTS.get(suffix, usual))


def _digest(path: Path) -> bytes:
    if path.stat().st_size > MAX_EDITED_BYTES:
        return b""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
