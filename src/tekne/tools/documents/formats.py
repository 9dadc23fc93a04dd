"""Which reader a document gets, within which limits."""

import contextlib
import io
import os
import re
import zipfile
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import BinaryIO

from tekne.contracts.errors import MissingExtraError, TekneError
from tekne.contracts.text import one_line
from tekne.tools.documents.sheets import Sheet, workbook_page

MAX_DOCUMENT_BYTES = 100_000_000
MAX_UNPACKED_BYTES = 200_000_000
MAX_STREAMED_BYTES = 1_000_000_000
MAX_CHARACTERS = 2_000_000

# Each names a module here, which has `lines(file)` or `sheets(file)`.
_TEXTS = {".pdf": "pdf", ".docx": "word", ".pptx": "slides"}
WORKBOOKS = {".xlsx": "xlsx", ".xlsm": "xlsx", ".xls": "xls", ".ods": "ods"}
SUFFIXES = frozenset(_TEXTS | WORKBOOKS)

_LONG_LINE = re.compile(r"(?s).{1,2000}(?:\s|\Z)|.{2000}")


class PageImage(str):
    """A line that stands for a page which has to be looked at."""

    number: int

    def __new__(cls, number: int) -> "PageImage":
        line = super().__new__(cls, f"[Page {number} is to be read from its image.]")
        line.number = number
        return line


def format_of(name: str, first_bytes: bytes) -> str:
    """One of `SUFFIXES`, or empty. Banks and shops give the name .xls to HTML, CSV and newer workbooks too."""
    if (suffix := Path(name).suffix.lower()) == ".xls":
        return {b"\xd0\xcf\x11\xe0": ".xls", b"PK\3\4": ".xlsx"}.get(first_bytes[:4], "")
    return suffix if suffix in SUFFIXES else ""


def text_of(data: bytes, suffix: str) -> str:
    if suffix not in WORKBOOKS:
        return "\n".join(lines_of(io.BytesIO(data), suffix))
    with sheets_of(io.BytesIO(data), suffix) as sheets:
        return workbook_page(sheets, limit=MAX_CHARACTERS, room=MAX_CHARACTERS)


def lines_of(file: BinaryIO, suffix: str, **options: object) -> list[str]:
    """Long paragraphs are broken, so that any can be shown whole."""
    lines: list[str] = []
    room = MAX_CHARACTERS
    with _reading(file, suffix), contextlib.closing(_reader(_TEXTS[suffix]).lines(file, **options)) as passages:
        for passage in passages:
            if (room := room - len(passage)) < 0:
                return [*lines, f"[The rest is past the limit of {MAX_CHARACTERS:,} characters.]"]
            is_short = len(passage) <= 2000 and "\n" not in passage
            lines += [passage] if is_short else (a for b in passage.split("\n") for a in _LONG_LINE.findall(b))
    return lines


@contextlib.contextmanager
def sheets_of(file: BinaryIO, suffix: str) -> Iterator[Iterator[Sheet]]:
    with _reading(file, suffix), contextlib.closing(_reader(WORKBOOKS[suffix]).sheets(file)) as sheets:
        yield sheets


def _reader(name: str) -> ModuleType:
    return import_module(f"{__package__}.{name}")


@contextlib.contextmanager
def _reading(file: BinaryIO, suffix: str) -> Iterator[None]:
    try:
        if file.seek(0, os.SEEK_END) > MAX_DOCUMENT_BYTES:
            raise TekneError(f"The document is over the limit of {MAX_DOCUMENT_BYTES:,} bytes.", "Split it.")
        if suffix not in (".pdf", ".xls"):
            most = MAX_STREAMED_BYTES if suffix in WORKBOOKS else MAX_UNPACKED_BYTES
            with zipfile.ZipFile(file) as archive:
                if sum(entry.file_size for entry in archive.infolist()) > most:
                    raise TekneError(f"The document unpacks to over {most:,} bytes.", "Split it.")
        file.seek(0)
        yield
    except ImportError:
        raise MissingExtraError(f"Reading {suffix} files", "documents") from None
    except TekneError:
        raise
    # Each parser has its own dozen ways of refusing a damaged file.
    except Exception as error:
        raise TekneError(
            f"This cannot be read as a {suffix} file ({one_line(str(error) or type(error).__name__)}).",
            "It may be damaged, locked with a password or of an older format. Open it and save a plain copy.",
        ) from None
