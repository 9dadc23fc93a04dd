"""`skills/.hub/taps.json`, in Hermes's format: the GitHub repositories that the user added to searches."""

from pathlib import Path

import msgspec
from msgspec import Struct

from tekne.config.files import read_text, replace_file
from tekne.contracts.errors import TekneError
from tekne.contracts.text import did_you_mean


class Tap(Struct, frozen=True):
    repo: str
    path: str = ""

    def __str__(self) -> str:
        return f"{self.repo}/{self.path}".rstrip("/")


class _File(Struct):
    taps: list[Tap] = []


class Taps:
    def __init__(self, skills_root: Path) -> None:
        self._path = skills_root / ".hub" / "taps.json"

    def all(self) -> list[Tap]:
        try:
            return msgspec.json.decode(read_text(self._path), type=_File).taps if self._path.exists() else []
        except msgspec.DecodeError as error:
            raise TekneError(f"{self._path} cannot be read ({error}).", "Fix it or delete it.") from None

    def add(self, tap: Tap) -> None:
        self._save([*(each for each in self.all() if str(each).lower() != str(tap).lower()), tap])

    def remove(self, name: str) -> None:
        taps = self.all()
        kept = [tap for tap in taps if name.lower().rstrip("/") not in (tap.repo.lower(), str(tap).lower())]
        if kept == taps:
            fix = "`tekne skills tap list` shows yours; the built-in ones are the setting `skills.hub.default_taps`."
            raise TekneError(f"You have added no tap {name}.", did_you_mean(name, map(str, taps)) + fix)
        self._save(kept)

    def _save(self, taps: list[Tap]) -> None:
        replace_file(self._path, msgspec.json.format(msgspec.json.encode(_File(taps))) + b"\n")
