"""An .xlsx or .xlsm workbook. openpyxl reads its strings, styles and cells, and the rows are streamed."""

import re
import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any, BinaryIO

from lxml import etree
from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.numbers import BUILTIN_FORMATS, BUILTIN_FORMATS_MAX_SIZE
from openpyxl.styles.stylesheet import apply_stylesheet
from openpyxl.utils.escape import unescape
from openpyxl.worksheet._reader import WorkSheetParser

from tekne.contracts.errors import TekneError
from tekne.contracts.text import one_line
from tekne.tools.documents.number_formats import REGIONAL, displayed
from tekne.tools.documents.package import Element, Part, describe_drawing, paragraphs_in, release, tag_of, text_in
from tekne.tools.documents.sheets import Cell, Row, Sheet, column_number

MAX_STRING_BYTES = 100_000_000

# It warns of what it would lose in saving, and nothing is saved here.
warnings.filterwarnings("ignore", module="openpyxl")


def sheets(file: BinaryIO) -> Iterator[Sheet]:
    reader: Any = ExcelReader(file, read_only=True, keep_links=False)
    [main] = Part(reader.archive).related("officeDocument")
    if "purl.oclc.org" in str(main.xml().tag):
        raise TekneError("The workbook is in the Strict Open XML format.", "Save a copy as an ordinary .xlsx file.")
    if any(reader.archive.getinfo(each.name).file_size > MAX_STRING_BYTES for each in main.related("sharedStrings")):
        raise TekneError(f"The workbook has over {MAX_STRING_BYTES:,} bytes of text.", "Split it.")
    reader.read_manifest()
    reader.read_strings()
    reader.read_workbook()
    apply_stylesheet(reader.archive, reader.wb)
    for entry, relation in reader.parser.find_sheets():
        sheet = Sheet(entry.name, entry.state != "visible")
        sheet.rows = _SheetReader(reader, sheet, Part(reader.archive, relation.target)).rows()
        yield sheet


class _SheetReader:
    def __init__(self, reader: Any, sheet: Sheet, part: Part) -> None:
        self._book, self._sheet, self._part = reader.wb, sheet, part
        self._parser: Any = WorkSheetParser(part.name, reader.shared_strings, data_only=True)

    def rows(self) -> Iterator[Row]:
        sheet, number = self._sheet, 0
        with self._part.archive.open(self._part.name) as source:
            for _, element in etree.iterparse(source, tag=("{*}row", "{*}col", "{*}mergeCell"), resolve_entities=False):
                tag, is_hidden = tag_of(element), element.get("hidden") in ("1", "true")
                if tag == "row":
                    number = int(float(element.get("r") or number + 1))
                    # A shared formula is written out only in its first cell.
                    for first in (each for each in element.iter("{*}f") if each.get("ref")):
                        self._parser.parse_formula(first.getparent())
                    if width := _width(element):
                        yield Row(number, width, is_hidden, partial(self._cells, element, number))
                elif tag == "mergeCell":
                    sheet.notes.append((_row_of(element), f"[Merged: {element.get('ref')}]"))
                elif is_hidden:
                    sheet.hidden_columns.append(range(int(element.get("min", 1)), int(element.get("max", 1)) + 1))
                release(element)
        sheet.notes[:0] = self._notes()

    def _cells(self, row: Element, number: int) -> Iterator[Cell]:
        self._parser.row_counter, self._parser.col_counter = number, 0
        for element in row.iterfind("{*}c"):
            cell, formula = self._parser.parse_cell(element), ""
            if element.find("{*}f") is not None:
                parsed = self._parser.parse_formula(element)
                formula = parsed if isinstance(parsed, str) else getattr(parsed, "text", "=TABLE()")
            if (value := cell["value"]) is not None:
                yield Cell(cell["column"], self._shown(value, cell["style_id"]), formula)
            elif formula:
                yield Cell(cell["column"], "" if element.get("t") == "str" else None, formula)

    def _shown(self, value: object, style: int) -> str:
        if isinstance(value, bool):
            return str(value).upper()
        if not isinstance(value, int | float):
            return unescape(str(value))
        styles, own = self._book._cell_styles, self._book._number_formats
        number = styles[style].numFmtId if style < len(styles) else 0
        if number >= BUILTIN_FORMATS_MAX_SIZE:
            return displayed(value, own[number - BUILTIN_FORMATS_MAX_SIZE], self._book.epoch)
        return displayed(value, REGIONAL.get(number) or BUILTIN_FORMATS.get(number, ""), self._book.epoch)

    def _notes(self) -> Iterator[tuple[int, str]]:
        for comments in (each.xml() for each in self._part.related("comments")):
            authors = {str(at): each.text for at, each in enumerate(comments.iter("{*}author"))}
            for each in comments.iter("{*}comment"):
                author = authors.get(each.get("authorId", "")) or "someone"
                yield _row_of(each), f"[Comment on {each.get('ref')}, by {author}: {' '.join(text_in(each).split())}]"
        for drawings in self._part.related("drawing"):
            for each in drawings.xml():
                boxes = "\n".join(f"[Text box: {text}]" for text in paragraphs_in(each))
                lines = (describe_drawing(each, drawings) or boxes).splitlines()
                yield from ((0, one_line(line, 1000)) for line in lines)


def _width(row: Element) -> int:
    """Up to the last cell that holds more than a style."""
    for cell in reversed(row):
        if len(cell):
            return column_number(cell.get("r", "").rstrip("0123456789")) or row.index(cell) + 1
    return 0


def _row_of(element: Element) -> int:
    return int(found[0]) if (found := re.search(r"\d+", element.get("ref", ""))) else 0
