"""What each step of an import is given, and what it reports."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct

from tekne.config.files import read_text
from tekne.config.home import Home
from tekne.contracts.errors import TekneError
from tekne.features.importer.import_log import ImportLog
from tekne.runtime.app import App

MAX_JSON_BYTES = 50_000_000

T = TypeVar("T")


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
        raise TekneError(f"{path} cannot be read ({error}).", "Mend it, and import again.") from None
