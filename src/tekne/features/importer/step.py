"""What each step of an import is given, what earlier imports have dealt with, and what a step reports."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct

from tekne.config.files import read_text, replace_file
from tekne.config.home import Home
from tekne.contracts.errors import TekneError
from tekne.runtime.app import App

FILE_NAME = "hermes-imported.txt"
MAX_JSON_BYTES = 50_000_000

T = TypeVar("T")


@dataclass
class ImportLog:
    """If such a thing is missing here now, the user removed it, and it stays out."""

    path: Path
    earlier: frozenset[str] = frozenset()
    """Digests, so that a forgotten note leaves no text behind."""
    unrecorded_at: float = 0
    """For an import that kept no ledger: the latest time that it is known to have covered."""
    _met: set[str] = field(default_factory=set)

    @classmethod
    def load(cls, home: Path, *, ignoring_earlier: bool = False) -> "ImportLog":
        path = home / FILE_NAME
        is_read = path.exists() and not ignoring_earlier
        return cls(path, frozenset(read_text(path, 100_000_000).split() if is_read else ()))

    def came_before(self, kind: str, name: str, *, made_at: float = 0) -> bool:
        """Without a ledger, only what is known to have been made since that import is new."""
        return _digest(kind, name) in self.earlier or made_at < self.unrecorded_at

    def record(self, kind: str, name: str) -> None:
        self._met.add(_digest(kind, name))

    def save(self) -> None:
        known = ImportLog.load(self.path.parent).earlier | self._met
        replace_file(self.path, "".join(f"{each}\n" for each in sorted(known)))


def _digest(kind: str, name: str) -> str:
    return hashlib.sha256(f"{kind}\0{name}".encode(errors="replace")).hexdigest()[:20]


@dataclass(frozen=True)
class Import:
    source: Path
    home: Home
    app: App
    """Of `home`, except in a dry run on a home with no database, which must not be given one."""
    writes: bool
    is_owner: Callable[[str], bool]
    """Given `platform:user`."""
    log: ImportLog

    def is_wanted(self, report: "ImportReport", name: str, *, is_here: bool, made_at: float = 0) -> bool:
        """Whether it is missing here for no other reason than being new. Call `done` once it has been copied."""
        is_removed = not is_here and self.log.came_before(report.what, name, made_at=made_at)
        report.removed_here += is_removed
        if is_here or is_removed:
            self.done(report, name)
        return not (is_here or is_removed)

    def done(self, report: "ImportReport", *names: str) -> None:
        for name in names:
            self.log.record(report.what, name)


class ImportReport(Struct):
    what: str
    imported: int = 0
    already_here: int = 0
    removed_here: int = 0
    left_behind: list[str] = []
    notes: list[str] = []
    failed: bool = False

    def count(self, is_new: bool) -> None:
        self.imported += is_new
        self.already_here += not is_new

    def leave(self, reason: str) -> None:
        self.left_behind.append(reason)


def read_json(path: Path, kind: type[T]) -> T:
    """A missing or empty file reads as `{}`."""
    text = read_text(path, MAX_JSON_BYTES).strip() if path.exists() else ""
    try:
        return msgspec.json.decode(text or "{}", type=kind, strict=False)
    except msgspec.DecodeError as error:
        raise TekneError(f"{path} cannot be read ({error}).", "Fix it, and import again.") from None
