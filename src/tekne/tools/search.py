"""The `search_files` tool."""

import asyncio
import contextlib
import time
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct

from tekne.contracts.errors import TekneError
from tekne.contracts.text import cut_end
from tekne.contracts.tools import Tool, about, tool
from tekne.execution.disk import BackendDisk
from tekne.execution.shell import Shell
from tekne.execution.walk import fits, project_paths
from tekne.tools.binary_files import BINARY_SUFFIXES, DOCUMENTS
from tekne.tools.encodings import encoding_of
from tekne.tools.remote_search import RemoteSearch

MAX_SECONDS = 20
MAX_FILE_BYTES = 20_000_000
MAX_LINE_CHARACTERS = 300


class Search(Struct, frozen=True):
    shell: Shell

    def tools(self) -> list[Tool]:
        return [tool(self.search_files, "file", read_only=True)]

    async def search_files(
        self,
        pattern: Annotated[str, about("A regex; for target=files, a glob")],
        target: Literal["content", "files"] = "content",
        path: str = ".",
        file_glob: str = "",
        limit: Annotated[int, Meta(ge=1)] = 50,
        offset: Annotated[int, Meta(ge=0)] = 0,
        output_mode: Literal["content", "files_only", "count"] = "content",
        context: Annotated[int, Meta(ge=0, le=100)] = 0,
    ) -> str:
        """Search inside files and documents, or find files by name. Skips what .gitignore lists."""
        root = self.shell.resolve(path)
        disk = self.shell.disk_holding(root)
        if await disk.kind(root) == "missing":
            raise TekneError(f"There is no {root}.", "Search from a folder that exists.")
        glob = pattern if any(sign in pattern for sign in "*?[") else f"*{pattern}*"
        walk = _Walk(root, self.shell.cwd, file_glob)
        hits: Iterator[str]
        if isinstance(disk, BackendDisk):
            far = RemoteSearch(disk, root, self.shell.cwd, file_glob or "*", offset + limit + 1)
            if target == "files":
                hits = iter(await far.names(glob))
            else:
                found, fetched, missed = await far.lines(pattern, output_mode, context)
                walk.unsearched |= dict.fromkeys(missed, "too large to fetch")
                hits = chain(found, _content_hits(walk, fetched, pattern, output_mode, context) if fetched else ())
        elif target == "files":
            hits = (walk.name(file) for file in walk.files() if fits(file, root, glob))
        else:
            hits = _content_hits(walk, walk.contents(), pattern, output_mode, context)
        try:
            lines = await asyncio.to_thread(_page, hits, offset, limit)
        finally:
            walk.deadline = 0  # A thread cannot be cancelled, but it can be told that its time is up.
        for reason in dict.fromkeys(walk.unsearched.values()):
            names = [name for name, why in walk.unsearched.items() if why == reason]
            lines.append(f"[Not searched ({reason}): {', '.join(names[:5])}{' and more' * (len(names) > 5)}]")
        return "\n".join(lines)


class _Walk:
    def __init__(self, root: Path, cwd: Path, file_glob: str) -> None:
        self._root, self._cwd, self._file_glob = root, cwd, file_glob or "*"
        self.deadline = time.monotonic() + MAX_SECONDS
        self.unsearched: dict[str, str] = {}
        """Why, by file."""

    def seconds_left(self) -> float:
        if (left := self.deadline - time.monotonic()) <= 0:
            raise TimeoutError
        return left

    def name(self, file: Path) -> str:
        return str(file.relative_to(self._cwd) if file.is_relative_to(self._cwd) else file)

    def files(self) -> Iterator[Path]:
        if self._root.is_file():
            yield self._root
        for path in project_paths(self._root):
            self.seconds_left()
            if fits(path, self._root, self._file_glob) and path.is_file():
                yield path

    def contents(self) -> Iterator[tuple[str, bytes]]:
        for file in self._searchable():
            with contextlib.suppress(OSError):
                if file.stat().st_size > MAX_FILE_BYTES:
                    self.unsearched[self.name(file)] = f"over {MAX_FILE_BYTES:,} bytes; use grep or read_file"
                else:
                    yield self.name(file), file.read_bytes()

    def _searchable(self) -> Iterator[Path]:
        """Documents come last, since they are slow to read."""
        documents = []
        for file in self.files():
            if file.suffix.lower() in DOCUMENTS:
                documents.append(file)
            elif file.suffix.lower() not in BINARY_SUFFIXES:
                yield file
        for file in documents:
            self.seconds_left()
            yield file


def _content_hits(
    walk: _Walk, files: Iterable[tuple[str, bytes]], pattern: str, mode: str, context: int
) -> Iterator[str]:
    import regex  # Unlike `re`, it can be timed out, and the model chooses the pattern.

    try:
        wanted = regex.compile(pattern, regex.MULTILINE)
    except regex.error as error:
        raise TekneError(f"Bad regex: {error}.", 'Escape it; or, to find files by name, pass target="files".') from None
    for name, data in files:
        lines: Iterable[tuple[str, str]] | None = None
        if Path(name).suffix.lower() in DOCUMENTS:
            from tekne.tools.documents.searching import searchable

            lines = searchable(name, data, walk.unsearched)
        if lines is None:
            if name in walk.unsearched or not (encoding := encoding_of(data)):
                continue
            text = data.decode(encoding, "replace").removeprefix("\ufeff").replace("\r\n", "\n")
            if "\0" in text or not wanted.search(text, timeout=walk.seconds_left(), concurrent=True):
                continue
            name += "" if encoding == "utf-8" else f" ({encoding})"
            lines = ((str(number), line) for number, line in enumerate(text.removesuffix("\n").split("\n"), 1))
        shown, found = [], []
        for index, (place, line) in enumerate(lines):
            if match := wanted.search(line, timeout=walk.seconds_left()):
                found.append(index)
                if len(line) > MAX_LINE_CHARACTERS <= match.end():  # A document's line is a whole paragraph.
                    line = f"…{line[max(0, match.start() - MAX_LINE_CHARACTERS // 3) :]}"
            shown.append((place, cut_end(line, MAX_LINE_CHARACTERS)))
        if mode == "content":
            for index in found:
                near = range(max(0, index - context), min(len(shown), index + context + 1))
                yield "\n".join(f"{name}:{(':' if at == index else '-').join(shown[at])}" for at in near)
        elif found:
            yield f"{name}: {len(found)}" if mode == "count" else name


def _page(hits: Iterator[str], offset: int, limit: int) -> list[str]:
    page: list[str] = []
    try:
        for hit in islice(hits, offset, None):
            if len(page) == limit:
                return [*page, f"[There is more. Continue with offset={offset + limit}.]"]
            page.append(hit)
    except TimeoutError:
        page.append(f"[Stopped after {MAX_SECONDS} s. Narrow the path, or simplify the pattern.]")
    return page or ["No matches."]
