"""A workbook of Excel 97 to 2003, through xlrd."""

import io
from collections.abc import Iterator
from datetime import datetime
from functools import partial
from typing import Any, BinaryIO

import xlrd

from tekne.tools.documents.number_formats import EPOCH, REGIONAL, displayed
from tekne.tools.documents.sheets import Cell, Row, Sheet, column_name

_BLANK = (xlrd.XL_CELL_EMPTY, xlrd.XL_CELL_BLANK)


def sheets(file: BinaryIO) -> Iterator[Sheet]:
    options = {"formatting_info": True, "on_demand": True, "ragged_rows": True, "logfile": io.StringIO()}
    with xlrd.open_workbook(file_contents=file.read(), **options) as book:
        for index in range(book.nsheets):
            source = book.sheet_by_index(index)
            hidden = [range(at + 1, at + 2) for at, column in source.colinfo_map.items() if column.hidden]
            yield Sheet(source.name, bool(source.visibility), _rows(source), hidden, list(_notes(source)))
            book.unload_sheet(index)


def _rows(source: Any) -> Iterator[Row]:
    for at in range(source.nrows):
        if filled := [column for column, kind in enumerate(source.row_types(at)) if kind not in _BLANK]:
            is_hidden = at in source.rowinfo_map and bool(source.rowinfo_map[at].hidden)
            yield Row(at + 1, filled[-1] + 1, is_hidden, partial(_cells, source, at, filled))


def _cells(source: Any, row: int, columns: list[int]) -> Iterator[Cell]:
    book = source.book
    for column in columns:
        cell = source.cell(row, column)
        if cell.ctype in (xlrd.XL_CELL_NUMBER, xlrd.XL_CELL_DATE):
            key = book.xf_list[cell.xf_index].format_key
            code = REGIONAL.get(key) or book.format_map[key].format_str or ""
            shown = displayed(cell.value, code, datetime(1904, 1, 1) if book.datemode else EPOCH)
        elif cell.ctype == xlrd.XL_CELL_ERROR:
            shown = xlrd.error_text_from_code[cell.value]
        else:
            shown = cell.value if cell.ctype == xlrd.XL_CELL_TEXT else str(bool(cell.value)).upper()
        yield Cell(column + 1, shown)


def _notes(source: Any) -> Iterator[tuple[int, str]]:
    yield 0, "[Formulas and drawings cannot be shown from .xls. `soffice --headless --convert-to xlsx` keeps them.]"
    for (row, column), note in source.cell_note_map.items():
        yield row + 1, f"[Comment on {column_name(column + 1)}{row + 1}: {' '.join(note.text.split())}]"
    for top, bottom, left, right in source.merged_cells:
        yield top + 1, f"[Merged: {column_name(left + 1)}{top + 1}:{column_name(right)}{bottom}]"
