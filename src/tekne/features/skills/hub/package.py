"""A skill's files, fetched and not yet installed, and the limits on them."""

import hashlib
import re
import sys
import unicodedata
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath, PureWindowsPath

from tekne.contracts.errors import TekneError
from tekne.features.skills.format import FILE_NAME
from tekne.features.skills.hub.listing import Trust

MAX_FILES = 1_000
MAX_BYTES = 20_000_000
MAX_PATH = 240


class PackageRefusedError(TekneError):
    def __init__(self, reason: str) -> None:
        super().__init__(f"The package is refused: {reason}.", "Nothing was installed. Tell its author.")


@dataclass(frozen=True)
class Package:
    source: str
    identifier: str
    """Fetches the same skill again, with no search and no question."""
    folder_name: str
    files: Mapping[str, bytes]
    """By path, with forward slashes."""
    executables: frozenset[str] = frozenset()
    version: str = ""
    """A commit or a release, where the source has them."""
    trust: Trust = "community"
    warning: str = ""
    """What the source itself holds against the skill."""

    @property
    def main_file(self) -> str:
        return next(path for path in self.files if is_main_file(path))


def is_main_file(path: str) -> bool:
    return path.lower() == FILE_NAME.lower()


def is_litter(path: str) -> bool:
    """What tools leave in a folder. It is never installed, and never counts as an edit."""
    return not {".git", "__pycache__", "__macosx", ".ds_store"}.isdisjoint(path.lower().split("/"))


def content_hash(files: Mapping[str, bytes]) -> str:
    """As Hermes computes it, so that the pins in an imported lock file hold."""
    digest = hashlib.sha256()
    for path in sorted(files, key=lambda path: path.split("/")):
        digest.update(path.encode(errors="replace") + b"\0" + files[path])
    return f"sha256:{digest.hexdigest()[:16]}"


def check_size(files: int, size: int) -> None:
    if files > MAX_FILES or size > MAX_BYTES:
        raise PackageRefusedError(f"it is over the limit of {MAX_FILES:,} files or {MAX_BYTES // 1_000_000} MB")


def check_path(path: str) -> None:
    parts = path.split("/")
    if "\\" in path or PureWindowsPath(path).drive or not {"", ".", ".."}.isdisjoint(parts):
        raise PackageRefusedError(f"the path {path!r} leads out of its folder")
    if len(path.encode(errors="replace")) > MAX_PATH or re.search("[\x00-\x1f\ud800-\udfff]", path):
        raise PackageRefusedError(f"the path {path[:MAX_PATH]!r} is unreadable or over {MAX_PATH} bytes")
    if sys.platform == "win32" and not all(map(is_windows_name, parts)):
        raise PackageRefusedError(f"Windows cannot store a file named {path!r}")


def is_windows_name(name: str) -> bool:
    return not re.search(r'(?i)[<>:"|?*]|[. ]$|^(con|prn|aux|nul|com\d|lpt\d) *(\.|$)', name)


def check_distinct(paths: Collection[str]) -> None:
    """On macOS and Windows, names that differ only in case or accents' encoding are one file."""
    spelled = {path: PurePosixPath(unicodedata.normalize("NFC", path).casefold()) for path in paths}
    taken = {parent for path in spelled.values() for parent in path.parents}
    for path, plain in spelled.items():
        if plain in taken:
            raise PackageRefusedError(f"{path!r} clashes with another of its paths")
        taken.add(plain)
