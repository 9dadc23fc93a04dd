"""What earlier imports have dealt with. If such a thing is missing here now, the user removed it, and it stays out."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path

from tekne.config.files import read_text, replace_file

FILE_NAME = "hermes-imported.txt"


@dataclass
class ImportLog:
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
