"""A document's lines, for `search_files`."""

import io
from collections.abc import Iterator

from tekne.contracts.errors import TekneError
from tekne.tools.documents.formats import WORKBOOKS, PageImage, format_of, lines_of, sheets_of
from tekne.tools.documents.sheets import searchable_lines

_UNREAD = "read_file says why"


def searchable(name: str, data: bytes, unsearched: dict[str, str]) -> Iterator[tuple[str, str]] | None:
    """Each with its place, as `read_file` gives it. None if it is no document. What is missed joins `unsearched`."""
    if suffix := format_of(name, data):
        return _lines(name, data, suffix, unsearched)
    if not name.lower().endswith(".xls"):
        unsearched[name] = _UNREAD
    return None


def _lines(name: str, data: bytes, suffix: str, unsearched: dict[str, str]) -> Iterator[tuple[str, str]]:
    try:
        if suffix in WORKBOOKS:
            with sheets_of(io.BytesIO(data), suffix) as sheets:
                yield from searchable_lines(sheets)
            return
        for number, line in enumerate(lines_of(io.BytesIO(data), suffix), 1):
            if isinstance(line, PageImage):
                unsearched[name] = "scanned pages, which read_file shows"
            else:
                yield str(number), line
    except TekneError:
        unsearched[name] = _UNREAD
