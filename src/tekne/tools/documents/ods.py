"""An OpenDocument spreadsheet, which stores each cell as displayed. The libraries for it load a whole file at once."""

from collections.abc import Iterator
from functools import partial
from typing import BinaryIO
from zipfile import ZipFile

from lxml import etree

from tekne.tools.documents.package import Element, attribute, release, tag_of
from tekne.tools.documents.sheets import MAX_COLUMN, MAX_ROW, Cell, Row, Sheet, column_name

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def sheets(file: BinaryIO) -> Iterator[Sheet]:
    tags = ("{*}style", *(_TABLE + tag for tag in ("table", "table-column", "table-row", "shapes")))
    hidden_styles = set()
    with ZipFile(file) as archive, archive.open("content.xml") as source:
        events = etree.iterparse(source, ("start", "end"), tag=tags, resolve_entities=False)
        for event, element in events:
            if event == "end" and attribute(element.find("{*}table-properties"), "display") == "false":
                hidden_styles.add(attribute(element, "name"))
            elif event == "start" and tag_of(element) == "table":
                sheet = Sheet(attribute(element, "name") or "", attribute(element, "style-name") in hidden_styles)
                sheet.rows = _rows(sheet, (element for event, element in events if event == "end"))
                yield sheet
                for _ in sheet.rows:  # If it was passed over.
                    pass


def _rows(sheet: Sheet, elements: Iterator[Element]) -> Iterator[Row]:
    row = column = 1
    for element in elements:
        tag, is_hidden = tag_of(element), element.get(f"{_TABLE}visibility") in ("collapse", "filter")
        if tag == "table":
            return
        if tag == "table-column":
            span = range(column, column := column + _count(element, "columns-repeated"))
            sheet.hidden_columns += [span] * is_hidden
        elif tag == "table-row":
            cells, rows = list(_filled(element)), range(row, row := row + _count(element, "rows-repeated"))
            sheet.notes += ((rows.start, note) for at, cell in cells for note in _notes(cell, at, rows.start))
            for number in range(rows.start, min(rows.stop, MAX_ROW + 1)) if cells else ():
                yield Row(number, cells[-1][0], is_hidden, partial(_cells, cells))
        elif tag == "shapes":
            sheet.notes += ((0, _drawing(each)) for each in element)
        release(element)


def _filled(row: Element) -> Iterator[tuple[int, Element]]:
    column = 1
    for cell in row:
        span = range(column, column := min(column + _count(cell, "columns-repeated"), MAX_COLUMN + 1))
        if len(cell) or cell.get(f"{_TABLE}formula"):
            yield from ((each, cell) for each in span)


def _cells(cells: list[tuple[int, Element]]) -> Iterator[Cell]:
    for column, cell in cells:
        paragraphs, formula = cell.findall("{*}p"), cell.get(f"{_TABLE}formula", "").removeprefix("of:")
        if paragraphs or formula:
            yield Cell(column, "\n".join(map(_text, paragraphs)) if paragraphs else None, formula)


def _notes(cell: Element, column: int, row: int) -> Iterator[str]:
    across, down = _count(cell, "columns-spanned"), _count(cell, "rows-spanned")
    if across * down > 1:
        yield f"[Merged: {column_name(column)}{row}:{column_name(column + across - 1)}{row + down - 1}]"
    for each in cell:
        if (tag := tag_of(each)) == "annotation":
            yield f"[Comment on {column_name(column)}{row}: {' '.join(map(_text, each.iterfind('{*}p')))}]"
        elif tag != "p":
            yield _drawing(each)


def _drawing(element: Element) -> str:
    text = " ".join(filter(None, map(_text, element.iter("{*}p"))))
    return f"[Text box: {text}]" if text else "[Image or chart, not shown]"


def _text(element: Element) -> str:
    own = {"s": " ", "tab": " ", "line-break": "\n"}.get(tag_of(element), element.text or "")
    return own + "".join(_text(each) + (each.tail or "") for each in element)


def _count(element: Element, what: str) -> int:
    return int(element.get(f"{_TABLE}number-{what}", 1))
