"""The text of PDF, Word, PowerPoint and Excel files, as Markdown."""

import io
import zipfile
from collections.abc import Callable, Iterable, Iterator
from typing import Any, BinaryIO

from tekne.contracts.errors import MissingExtraError, TekneError
from tekne.contracts.text import one_line

MAX_DOCUMENT_BYTES = 50_000_000
MAX_UNPACKED_BYTES = 200_000_000
MAX_CHARACTERS = 2_000_000


def text_of(data: bytes, suffix: str) -> str:
    """`suffix` is one of `SUFFIXES`, in any letter case. This is slow, so call it in a thread."""
    suffix = suffix.lower()
    if len(data) > MAX_DOCUMENT_BYTES:
        raise TekneError(f"The document is over the limit of {MAX_DOCUMENT_BYTES:,} bytes.", "Split it.")
    lines, room = [], MAX_CHARACTERS
    try:
        if suffix != ".pdf":
            _check_unpacked_size(data)
        for line in _READERS[suffix](io.BytesIO(data)):
            lines.append(line[:room])
            if (room := room - len(line) - 1) <= 0:
                lines.append(f"[The rest is past the limit of {MAX_CHARACTERS:,} characters.]")
                break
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
    return "\n".join(lines).strip()


def _check_unpacked_size(data: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise TekneError(f"The document unpacks to over {MAX_UNPACKED_BYTES:,} bytes.", "Split it.")


def _pdf(file: BinaryIO) -> Iterator[str]:
    from pypdf import PdfReader

    for number, page in enumerate(PdfReader(file).pages, 1):
        yield f"## Page {number}"
        yield page.extract_text().strip() or "[No text. If the page is a scan, make an image of it and look at that.]"


def _docx(file: BinaryIO) -> Iterator[str]:
    from docx import Document
    from docx.table import Table

    for block in Document(file).iter_inner_content():
        if isinstance(block, Table):
            yield from _table([cell.text for cell in row.cells] for row in block.rows)
        elif block.text.strip():
            kind, _, level = ((block.style and block.style.name) or "").partition(" ")
            depth = int(level) if kind == "Heading" and level.isdecimal() else int(kind == "Title")
            yield f"{'#' * depth or '-' * (kind == 'List')} {block.text}".lstrip()


def _pptx(file: BinaryIO) -> Iterator[str]:
    from pptx import Presentation

    for number, slide in enumerate(Presentation(file).slides, 1):
        yield f"## Slide {number}"
        yield from _shapes(slide.shapes)
        if slide.has_notes_slide and (notes := slide.notes_slide.notes_text_frame) and notes.text.strip():
            yield f"Notes: {notes.text}"


def _shapes(shapes: Iterable[Any]) -> Iterator[str]:
    for shape in shapes:
        if hasattr(shape, "shapes"):
            yield from _shapes(shape.shapes)
        elif getattr(shape, "has_table", False):
            yield from _table([cell.text for cell in row.cells] for row in shape.table.rows)
        elif shape.has_text_frame and shape.text.strip():
            yield shape.text.replace("\v", "\n")


def _xlsx(file: BinaryIO) -> Iterator[str]:
    from openpyxl import load_workbook

    # A workbook that a script wrote holds formulas whose values nothing has worked out yet.
    values, formulas = (load_workbook(file, read_only=True, data_only=flag) for flag in (True, False))
    for sheets in zip(values.worksheets, formulas.worksheets, strict=True):
        yield f"## Sheet {sheets[0].title}"
        for sheet in sheets:
            sheet.reset_dimensions()  # Many programs record the wrong ones.
        rows = zip(*(sheet.iter_rows(values_only=True) for sheet in sheets), strict=True)
        yield from _table([b if a is None else a for a, b in zip(*pair, strict=True)] for pair in rows)


def _table(rows: Iterable[Iterable[object]]) -> Iterator[str]:
    cells = ([" ".join(str("" if cell is None else cell).split()).replace("|", "\\|") for cell in row] for row in rows)
    for index, row in enumerate(filter(any, cells)):
        yield f"| {' | '.join(row)} |"
        if index == 0:
            yield "|" + " --- |" * len(row)


_READERS: dict[str, Callable[[BinaryIO], Iterator[str]]] = {
    ".pdf": _pdf,
    ".docx": _docx,
    ".pptx": _pptx,
    ".xlsx": _xlsx,
}
SUFFIXES = frozenset(_READERS)
