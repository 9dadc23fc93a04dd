"""`skills/.hub/lock.json`, in Hermes's format: where each installed skill came from, and its hash."""

from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from tekne.config.files import read_text, replace_file
from tekne.contracts.errors import TekneError

MAX_BYTES = 50_000_000


class LockEntry(Struct, frozen=True):
    source: str = ""
    identifier: str = ""
    trust_level: str = "community"
    scan_verdict: str = ""
    content_hash: str = ""
    install_path: str = ""
    """Of the skill's folder, relative to `skills/`."""
    files: tuple[str, ...] = ()
    metadata: dict[str, Any] = {}
    scan_provenance: dict[str, Any] = {}
    installed_at: str = ""
    updated_at: str = ""


class _Lock(Struct):
    version: int = 1
    installed: dict[str, LockEntry] = {}


def installed(skills_root: Path) -> dict[str, LockEntry]:
    path = _path(skills_root)
    if not path.exists():
        return {}
    try:
        return msgspec.json.decode(read_text(path, MAX_BYTES), type=_Lock).installed
    except msgspec.DecodeError as error:
        fix = "Fix it, or delete it: the skills stay, and count as local until they are installed again."
        raise TekneError(f"{path} cannot be read ({error}).", fix) from None


def save(skills_root: Path, entries: dict[str, LockEntry]) -> None:
    replace_file(_path(skills_root), msgspec.json.format(msgspec.json.encode(_Lock(1, entries))) + b"\n")


def _path(skills_root: Path) -> Path:
    return skills_root / ".hub" / "lock.json"
