"""`MEMORY.md` and `USER.md`: notes, oldest first, with a line holding only § between them."""

import hashlib
import re
import unicodedata
from pathlib import Path
from typing import Literal
from urllib.parse import quote

from tekne.config.files import read_text, replace_file

Target = Literal["memory", "user"]
TARGETS: tuple[Target, ...] = ("memory", "user")
MAX_FILE_BYTES = 200_000_000


def folder_of(memories: Path, person: str) -> Path:
    # Dots are escaped too, so that no name can mean another folder.
    return memories / "people" / quote(person, safe="").replace(".", "%2E") if person else memories


def path_of(folder: Path, target: Target) -> Path:
    """The file in whatever letter case it was saved."""
    usual = folder / f"{target.upper()}.md"
    return usual if usual.exists() else next((p for p in folder.glob("*") if p.name.lower() == f"{target}.md"), usual)


def parse(text: str) -> list[str]:
    lines = unicodedata.normalize("NFC", text).replace("\r\n", "\n").replace("\r", "\n")
    entries = map(str.strip, re.split(r"\n[^\S\n]*§[^\S\n]*(?=\n)", f"\n{lines}\n"))
    return list(dict.fromkeys(filter(None, entries)))


def read(folder: Path, target: Target) -> list[str]:
    path = path_of(folder, target)
    return parse(read_text(path, MAX_FILE_BYTES)) if path.exists() else []


def write(folder: Path, target: Target, notes: list[str]) -> None:
    path = path_of(folder, target)
    replace_file(path, "\n§\n".join(notes), private=not path.exists())


def note_id(target: Target, text: str) -> str:
    return hashlib.sha256(f"{target} {text}".encode()).hexdigest()[:8]
