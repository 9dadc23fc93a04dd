"""Showing a workbook of any format: cells by address, and only those that are asked for."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from tekne.contracts.errors import TekneError
from tekne.contracts.text import one_line
from tekne.tools.documents.tables import table_row

MAX_ROW, MAX_COLUMN = 1_048_576, 16_384
SAMPLE_ROWS = 20
MAX_NOTES = 100

_CELLS = re.compile(r"\$?([A-Za-z]{0,3})\$?(\d{0,7})(:\$?([A-Za-z]{0,3})\$?(\d{0,7}))?")


class Cell(NamedTuple):
    column: int
    shown: str | None
    """None for a formula that no program has worked out."""
    formula: str = ""


class Row(NamedTuple):
    number: int
    width: int
    is_hidden: bool
    cells: Callable[[], Iterable[Cell]]
    """Most of the work, so it is done only for rows that are shown. Call it before the next row is taken."""


@dataclass
class Sheet:
    name: str
    is_hidden: bool
    rows: Iterable[Row] = ()
    """Those with content. The rest of the fields are whole once these have been gone through."""
    hidden_columns: list[range] = field(default_factory=list)
    notes: list[tuple[int, str]] = field(default_factory=list)
    """Comments, merged cells and drawings, each with its row, or 0."""


class Area(NamedTuple):
    sheet: str = ""
    rows: range = range(1, MAX_ROW + 1)
    columns: range = range(1, MAX_COLUMN + 1)


def workbook_page(
    sheets: Iterable[Sheet], wanted: str = "", offset: int = 1, *, limit: int, room: int, formulas: bool = False
) -> str:
    """With nothing `wanted` that is every sheet, or the top of each if they do not all fit."""
    area, names = _area(wanted), []
    views: list[_View] = []
    for sheet in sheets:
        names.append(sheet.name)
        # `Q1` and `2024` are ranges, and also what people call their sheets.
        if is_named := sheet.name.casefold() == wanted.casefold():
            views.clear()
        is_in_area = sheet.name.casefold() == area.sheet.casefold() if area.sheet else len(names) == 1
        if is_named or is_in_area or not wanted:
            own = Area() if is_named else area
            views.append(_View(sheet, own._replace(rows=range(max(offset, own.rows.start), own.rows.stop)), formulas))
            views[-1].read(limit, room)
    if not views:
        fix = f"Give a range such as Sheet!A1:F50. The sheets are: {', '.join(names)}."
        raise TekneError(f"There is no sheet or range `{one_line(wanted)}`.", fix)
    whole = [line for each in views for line in each.lines(limit, room)]
    fits = all(each.is_whole for each in views) and sum(len(each.kept) for each in views) <= limit
    if wanted or offset > 1 or (fits and _size(whole) <= room):
        return "\n".join(whole)
    return "\n".join(line for each in views for line in each.lines(min(limit, SAMPLE_ROWS), room // len(views)))


def searchable_lines(sheets: Iterable[Sheet]) -> Iterator[tuple[str, str]]:
    """Each row and note, with its place."""
    for sheet in sheets:
        for row in sheet.rows:
            cells = (each.formula if each.shown is None else each.shown for each in row.cells())
            yield f"{sheet.name}!{row.number}", table_row(cells)
        yield from ((f"{sheet.name}!{number or ''}", text) for number, text in sheet.notes)


def column_name(number: int) -> str:
    return column_name((number - 1) // 26) + chr(ord("A") + (number - 1) % 26) if number else ""


def column_number(name: str) -> int:
    return sum((ord(letter) - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(name.upper())))


class _View:
    def __init__(self, sheet: Sheet, area: Area, formulas: bool) -> None:
        self.kept: list[tuple[int, bool, dict[int, str]]] = []
        self._sheet, self._area, self._formulas = sheet, area, formulas
        self._height = self._width = self._last_wanted = self._last_read = 0
        self._has_formulas = self._has_uncomputed = False

    @property
    def is_whole(self) -> bool:
        return self._last_read == self._last_wanted

    def read(self, limit: int, room: int) -> None:
        for row in self._sheet.rows:
            self._height, self._width = row.number, max(self._width, row.width)
            if row.number in self._area.rows:
                self._last_wanted = row.number
                if len(self.kept) < limit and room > 0:
                    cells = {each.column: self._text(each) for each in row.cells() if each.column in self._area.columns}
                    self.kept += [(row.number, row.is_hidden, cells)] * bool(cells)
                    self._last_read, room = row.number, room - _size(cells.values())

    def lines(self, limit: int, room: int) -> list[str]:
        sheet, last = self._sheet, self._last_read
        extent = f"A1:{column_name(self._width)}{self._height}" if self._height else "empty"
        columns = sorted({column for _, _, cells in self.kept[:limit] for column in cells})
        names = (column_name(at) + " (hidden)" * any(at in span for span in sheet.hidden_columns) for at in columns)
        shown = [f"## Sheet {sheet.name} ({extent}{', hidden' * sheet.is_hidden})"]
        shown += [table_row(["Row", *names])] * bool(columns)
        room -= _size(shown) + 200
        for index, (number, is_hidden, cells) in enumerate(self.kept):
            line = table_row([f"{number}{' (hidden)' * is_hidden}", *(cells.get(each, "") for each in columns)])
            if (room := room - _size([line])) < 0 and not index:
                line = f"{line[: max(0, len(line) + room)]}… [Cut. Ask for fewer columns.]"
            elif index == limit or room < 0:
                last = number - 1
                break
            shown.append(line)
        return [*shown, *self._remarks(last if last < self._last_wanted else self._area.rows.stop - 1)]

    def _remarks(self, last: int) -> Iterator[str]:
        notes = [text for row, text in self._sheet.notes if not row or self._area.rows.start <= row <= last]
        yield from notes[:MAX_NOTES]
        if len(notes) > MAX_NOTES:
            yield f"[{len(notes) - MAX_NOTES:,} more comments and merges. Ask for fewer rows.]"
        if self._has_uncomputed:
            yield "[A formula with no value has not been worked out since a program wrote it.]"
        elif self._has_formulas and not self._formulas:
            yield "[Some values come from formulas, which formulas=true shows.]"
        if last < self._last_wanted:
            columns, name = self._area.columns, self._sheet.name
            quoted = name if name.isalnum() else "'" + name.replace("'", "''") + "'"
            first, final = column_name(columns.start), column_name(max(columns.start, min(columns[-1], self._width)))
            yield f'[There is more. Continue with range="{quoted}!{first}{last + 1}:{final}{self._last_wanted}".]'

    def _text(self, cell: Cell) -> str:
        self._has_formulas |= bool(cell.formula)
        if cell.shown is None:
            self._has_uncomputed = True
            return cell.formula
        return f"{cell.shown} {{{cell.formula}}}" if cell.formula and self._formulas else cell.shown


def _area(text: str) -> Area:
    sheet, _, cells = text.strip().rpartition("!")
    if not (found := _CELLS.fullmatch(cells)):
        return Area(_unquoted(text.strip()))
    left, top, has_end, right, bottom = found.groups("")
    right, bottom = (right, bottom) if has_end else (left, top)
    rows = sorted((int(top or 1), int(bottom or MAX_ROW)))
    columns = sorted((column_number(left) or 1, column_number(right) or MAX_COLUMN))
    return Area(_unquoted(sheet), range(rows[0], rows[1] + 1), range(columns[0], columns[1] + 1))


def _unquoted(name: str) -> str:
    return name[1:-1].replace("''", "'") if re.fullmatch("'.*'", name) else name


def _size(lines: Iterable[str]) -> int:
    return sum(len(line.encode(errors="replace")) + 1 for line in lines)
