"""A Word file, as mammoth reads it, with nothing left out unmarked."""

import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any, BinaryIO
from zipfile import ZipFile

import mammoth.docx
from lxml import etree
from mammoth import documents as model

from tekne.tools.documents.package import Part, text_in
from tekne.tools.documents.tables import MERGED, table
from tekne.tools.documents.word_markup import Markup
from tekne.tools.documents.word_numbering import Numbering

MAX_COLUMNS = 100


def lines(file: BinaryIO) -> Iterator[str]:
    with ZipFile(file) as archive:
        [main] = Part(archive).related("officeDocument")
        parts, has_changes = _simplified(main)
        document = mammoth.docx.read(_repacked(archive, parts)).value
    if has_changes:
        yield "[Changes are tracked. The text is shown with them accepted, and each is named after its paragraph.]"
    renderer = _Renderer(document)
    yield from renderer.blocks(document.children)
    yield from renderer.notes()
    stored = Counter(text.text or "" for part in parts for text in part.all("t"))
    if unplaced := [text for text in (stored - renderer.shown).elements() if text.strip()]:
        yield f"[Also in the file, in a place that is not known: {' '.join(unplaced)}]"


def _simplified(main: Part) -> tuple[list[Markup], bool]:
    """The body, with the headers and footers at its end, and the notes. Also whether any has tracked changes."""
    numbering = Numbering([each.xml() for each in main.related("styles", "numbering")])
    parts = [Markup(each) for each in (main, *main.related("footnotes", "endnotes", "comments"))]
    margins = [(kind, Markup(each)) for kind in ("header", "footer") for each in main.related(kind)]
    every = [*parts, *(each for _, each in margins)]
    for each in every:
        each.simplify(numbering)
    [body] = parts[0].all("body")
    for (kind, text), margin in {(kind, text_in(each.root)): each for kind, each in margins}.items():
        if text.strip():
            margin.spell_out_links()
            body.extend([margin.paragraph(f"[Page {kind}]"), *margin.root])
    return parts, any(each.has_changes for each in every)


def _repacked(archive: ZipFile, parts: list[Markup]) -> BinaryIO:
    changed, copy = {each.part.name: each.root for each in parts}, io.BytesIO()
    with ZipFile(copy, "w") as packed:
        for name in {name for name in archive.namelist() if name.endswith((".xml", ".rels"))}:
            packed.writestr(name, etree.tostring(changed[name]) if name in changed else archive.read(name))
    return copy


class _Renderer:
    def __init__(self, document: Any) -> None:
        self.shown: Counter[str] = Counter()
        self._document = document
        self._comments = {each.comment_id: each for each in document.comments}
        self._notes: list[tuple[str, Any]] = []

    def blocks(self, elements: Iterable[Any]) -> Iterator[str]:
        for each in elements:
            if isinstance(each, model.Table):
                yield from table(self._rows(each))
            elif (text := self._inline([each]).rstrip()).strip():
                heading = re.fullmatch(r"heading ([1-9])|title", (getattr(each, "style_name", "") or "").lower())
                yield f"{'#' * int(heading[1] or 1)} {text.lstrip()}" if heading else text

    def notes(self) -> Iterator[str]:
        for label, body in [*self._notes, *(self._comment(name) for name in list(self._comments))]:
            yield f"{label}: {' '.join(self.blocks(body)).strip()}"

    def _rows(self, element: Any) -> Iterator[list[str]]:
        covered: set[tuple[int, int]] = set()
        for number, row in enumerate(each for each in element.children if isinstance(each, model.TableRow)):
            cells: list[str] = []
            for cell in [*(each for each in row.children if hasattr(each, "colspan")), None]:
                while (number, len(cells)) in covered:
                    cells.append(MERGED)
                if cell:
                    columns = range(len(cells), len(cells) + min(cell.colspan, MAX_COLUMNS))
                    covered |= {(number + down, column) for down in range(cell.rowspan) for column in columns}
                    cells.append("\n".join(each for each in self.blocks(cell.children) if each[:6] != "| --- "))
            yield cells

    def _inline(self, elements: Iterable[Any]) -> str:
        """Word splits a passage into runs at will, so neighbours of one look are joined."""
        pieces = []
        for (form, link), same in groupby(elements, _look):
            text = "".join(map(self._piece, same))
            pieces.append(text if not text.strip() else f"[{text}]({link})" if link else form.format(text))
        return "".join(pieces)

    def _piece(self, element: Any) -> str:
        if isinstance(element, model.Text):
            self.shown[element.value] += 1
            return str(element.value).replace("\xad", "")
        if isinstance(element, model.NoteReference):
            self._notes.append((f"[^{len(self._notes) + 1}]", self._document.notes.resolve(element).body))
            return self._notes[-1][0]
        if isinstance(element, model.CommentReference) and element.comment_id in self._comments:
            self._notes.append(self._comment(element.comment_id))
            return f"[Comment {element.comment_id}]"
        if isinstance(element, model.Checkbox):
            return "☒" if element.checked else "☐"
        if isinstance(element, model.Tab | model.Break):
            return "\t" if isinstance(element, model.Tab) else "\n"
        return self._inline(getattr(element, "children", ()))

    def _comment(self, name: str) -> tuple[str, Any]:
        comment = self._comments.pop(name)
        return f"[Comment {name}, by {comment.author_name or 'someone'}]", comment.body


def _look(element: Any) -> tuple[str, str]:
    """Only what changes the meaning, and where a link goes."""
    if isinstance(element, model.Hyperlink):
        return "{}", element.href or ""
    if not isinstance(element, model.Run) or not any(isinstance(each, model.Text) for each in element.children):
        return "{}", ""
    form = {"superscript": "^({})", "subscript": "_({})"}.get(element.vertical_alignment, "{}")
    return f"~~{form}~~" if element.is_strikethrough else form, ""
