# /// script
# dependencies = ["python-pptx>=1.0"]
# ///
"""Build a deck from a Markdown outline, or print a deck's text."""

import argparse
import re
import sys
from pathlib import Path
from typing import Any

from pptx import Presentation
from pptx.exc import PackageNotFoundError

TITLE_LAYOUT, CONTENT_LAYOUT = 0, 1
MOST_LINES, MOST_CHARACTERS = 8, 420


def build(outline: Path, output: Path, template: str | None) -> None:
    deck: Any = Presentation(template)
    for own in list(deck.slides._sldIdLst):  # A template lends its look, not its slides.
        deck.part.drop_rel(own.rId)
        deck.slides._sldIdLst.remove(own)
    sections = re.findall(r"(?ms)^(##?) +([^\n]*)\n?(.*?)(?=^##? |\Z)", outline.read_text(encoding="utf-8-sig"))
    if not sections:
        sys.exit("The outline has no slides. Start each with `## ` and its title.")
    for marks, title, body in sections:
        slide = deck.slides.add_slide(deck.slide_layouts[TITLE_LAYOUT if marks == "#" else CONTENT_LAYOUT])
        slide.shapes.title.text = title.strip()
        lines = [line.rstrip().replace("**", "") for line in body.splitlines() if line.strip()]
        if notes := [line.lstrip("> ") for line in lines if line.startswith(">")]:
            slide.notes_slide.notes_text_frame.text = "\n".join(notes)
        fill(slide, [line for line in lines if not line.startswith(">")], outline.parent)
    deck.save(str(output))
    print(f"Wrote {output}, with {len(sections)} slides.")


def fill(slide: Any, lines: list[str], folder: Path) -> None:
    title, area = slide.shapes.title.text, list(slide.placeholders)[1]
    left, top, width, height = area.left, area.top, area.width, area.height
    if lines and not any(line.startswith(("|", "![")) for line in lines):
        for number, line in enumerate(lines):
            paragraph = area.text_frame.add_paragraph() if number else area.text_frame.paragraphs[0]
            paragraph.text = re.sub(r"^\s*[-*] +", "", line)
            paragraph.level = min(4, (len(line) - len(line.lstrip())) // 2)
    else:
        area.element.getparent().remove(area.element)
        if len(lines) == 1 and (named := re.fullmatch(r"!\[.*?\]\((.+)\)", lines[0])):
            picture = slide.shapes.add_picture(str(folder / named[1]), left, top)
            scale = min(width / picture.width, height / picture.height)
            picture.width, picture.height = int(picture.width * scale), int(picture.height * scale)
            picture.left = left + (width - picture.width) // 2
        elif not all(line.startswith("|") for line in lines):
            sys.exit(f"“{title}” mixes a table or a picture with something else. Give each a slide.")
        elif rows := [line.strip("|").split("|") for line in lines if not re.fullmatch(r"[|: -]+", line)]:
            size = (width, min(height, height * len(rows) // MOST_LINES))
            table = slide.shapes.add_table(len(rows), max(map(len, rows)), left, top, *size).table
            for row, cells in zip(table.rows, rows, strict=True):
                for cell, text in zip(row.cells, cells, strict=False):
                    cell.text = text.strip()
    if len(lines) > MOST_LINES or len("".join(lines).encode()) > MOST_CHARACTERS:
        print(f"“{title}” is crowded.")


def read(path: Path) -> None:
    deck: Any = Presentation(str(path))
    for number, slide in enumerate(deck.slides, 1):
        print(f"--- Slide {number}")
        for shape in slide.shapes:
            if shape.has_text_frame:
                print(shape.text_frame.text)
            elif getattr(shape, "has_table", False):
                print("\n".join(" | ".join(cell.text for cell in row.cells) for row in shape.table.rows))
            else:
                print(f"[{shape.name}]")
        if slide.has_notes_slide and slide.notes_slide.notes_text_frame:
            print(f"Notes: {slide.notes_slide.notes_text_frame.text}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["build", "read"])
    parser.add_argument("source", type=Path)
    parser.add_argument("output", type=Path, nargs="?")
    parser.add_argument("--template")
    options = parser.parse_args()
    if options.action == "read":
        read(options.source)
    else:
        build(options.source, options.output or options.source.with_suffix(".pptx"), options.template)


if __name__ == "__main__":
    try:
        main()
    except (OSError, UnicodeError, PackageNotFoundError) as error:
        sys.exit(f"It failed: {error}")
