"""A skill's folder as one value: reading it, comparing two, and making the disk match."""

import difflib
import hashlib
import os
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path

from tekne.config.files import replace_file
from tekne.features.skills.format import FILE_NAME, Document, parse
from tekne.features.skills.skill import SKIPPED_FOLDERS

Files = Mapping[str, bytes]
"""Contents by path within the folder. Empty when there is no skill."""

MAX_FILES = 300
MAX_FILE_BYTES = 1 << 20


def read_folder(folder: Path) -> dict[str, bytes]:
    return {name: Path(entry).read_bytes() for name, entry in islice(_entries(str(folder)), MAX_FILES)}


def stamp_of(folder: Path) -> str:
    """Changes whenever `read_folder` would, and reads no file."""
    stats = ((name, entry.stat()) for name, entry in islice(_entries(str(folder)), MAX_FILES))
    times = [(name, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for name, stat in stats]
    return hashlib.sha256(ascii(times).encode()).hexdigest()[:16]


def write_folder(folder: Path, before: Files, after: Files) -> None:
    """SKILL.md goes last, so that it never names a file that is not there yet."""
    on_disk = {name: Path(entry) for name, entry in _entries(str(folder))}
    for name in sorted(after, key=lambda name: name == FILE_NAME):
        if after[name] != before.get(name):
            path = on_disk.get(name, folder / name)
            replace_file(path, after[name])
            if after[name].startswith(b"#!"):
                path.chmod(path.stat().st_mode | 0o100)
    for name in before.keys() - after.keys():
        (folder / name).unlink(missing_ok=True)


def text_of(files: Files, name: str = FILE_NAME) -> str:
    return files.get(name, b"").decode("utf-8-sig", errors="replace").replace("\r\n", "\n")


def document_of(files: Files) -> Document:
    return parse(text_of(files))


def changed_names(before: Files, after: Files) -> list[str]:
    """Saving a file with a BOM or other line ends does not change it."""

    def plain(files: Files, name: str) -> bytes | None:
        return files[name].removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n") if name in files else None

    return [name for name in sorted({*before, *after}) if plain(before, name) != plain(after, name)]


def diff(before: Files, after: Files) -> str:
    lines: list[str] = []
    for name in changed_names(before, after):
        old, new = text_of(before, name), text_of(after, name)
        if "\0" in old + new:
            lines.append(f"Binary file {name} differs")
            continue
        labels = (f"a/{name}" if name in before else "/dev/null", f"b/{name}" if name in after else "/dev/null")
        lines += difflib.unified_diff(old.splitlines(), new.splitlines(), *labels, lineterm="")
    return "\n".join(lines)


def added_lines(before: Files, after: Files) -> list[str]:
    """The lines that `after` has and `before` lacks. With the two swapped, the lines that were removed."""
    added: list[str] = []
    for name in changed_names(before, after):
        old = {line.strip() for line in text_of(before, name).splitlines()}
        added += (line for line in text_of(after, name).splitlines() if line.strip() and line.strip() not in old)
    return added


def _entries(folder: str, prefix: str = "") -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Left out, and so never touched: hidden, generated and large files, and links."""
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: (entry.is_dir(), entry.name))
    except OSError:
        return
    for entry in entries:
        if not prefix and entry.name.lower() == FILE_NAME.lower() and entry.is_file():
            yield FILE_NAME, entry
        elif entry.name.startswith(".") or entry.name in SKIPPED_FOLDERS or entry.is_symlink():
            continue
        elif entry.is_dir():
            yield from _entries(entry.path, f"{prefix}{entry.name}/")
        elif entry.is_file() and entry.stat().st_size <= MAX_FILE_BYTES and os.access(entry, os.R_OK):
            yield prefix + entry.name, entry
