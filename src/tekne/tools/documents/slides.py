"""A PowerPoint file, slide by slide."""

from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO
from zipfile import ZipFile

from pptx import Presentation

from tekne.tools.documents.package import Part, describe_drawing, paragraphs_in, text_in
from tekne.tools.documents.tables import MERGED, table


def lines(file: BinaryIO) -> Iterator[str]:
    deck: Any = Presentation(file)
    # Listing the slides renames their parts, so the names in the file are taken first.
    names = {each: str(each.partname)[1:] for each in deck.part.package.iter_parts()}
    with ZipFile(file) as archive:
        for number, slide in enumerate(deck.slides, 1):
            part = Part(archive, names[slide.part])
            yield f"## Slide {number}{' (hidden)' if slide.element.get('show') in ('0', 'false') else ''}"
            yield from (shown := list(_shapes(slide.shapes, part)))
            # Formulas, and shapes that hold one, are in markup that the library passes over.
            whole = "".join("".join(shown).replace("<br>", "").replace("\\|", "|").split())
            yield from dict.fromkeys(each for each in paragraphs_in(part.xml()) if "".join(each.split()) not in whole)
            if slide.has_notes_slide and (notes := slide.notes_slide.notes_text_frame) and notes.text.strip():
                yield f"Notes: {notes.text}"
            for comments in part.related("comments"):
                yield from (f"[Comment: {text_in(each, 't', 'text')}]" for each in comments.xml().iter("{*}cm"))


def _shapes(shapes: Iterable[Any], part: Part) -> Iterator[str]:
    for shape in shapes:
        if hasattr(shape, "shapes"):
            yield from _shapes(shape.shapes, part)
        elif getattr(shape, "has_table", False):
            rows = shape.table.rows
            yield from table([MERGED if cell.is_spanned else cell.text for cell in row.cells] for row in rows)
        elif shape.has_text_frame and shape.text.strip():
            paragraphs = (each for each in shape.text_frame.paragraphs if each.text)
            yield from ("  " * each.level + each.text.replace("\v", "\n") for each in paragraphs)
        elif description := describe_drawing(shape.element, part):
            yield description
