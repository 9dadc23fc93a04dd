# /// script
# dependencies = ["lxml>=5", "markdown-it-py>=3", "python-docx>=1.2"]
# ///
"""Replace text in a Word file and change nothing else, or build one from Markdown."""

import argparse
import io
import json
import re
import sys
import zipfile
from copy import deepcopy
from pathlib import Path
from typing import Any

import docx
from lxml import etree
from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

TEXT_PARTS = r"word/(document|header|footer|footnotes|endnotes|comments)\d*\.xml"
SPACE = "{http://www.w3.org/XML/1998/namespace}space"
ALIKE = str.maketrans("\xa0‘’“”", " ''\"\"")
"""Word puts these in as one types, and nobody tells them apart."""


def own_texts(paragraph: Any) -> list[Any]:
    """Not those of a text box in it, or of a passage that has been moved away."""
    pieces = paragraph.iter("{*}t", "{*}tab", "{*}br")
    return [each for each in pieces if next(each.iterancestors("{*}p", "{*}pPr", "{*}moveFrom")) is paragraph]


def text_of(piece: Any) -> str:
    return {"tab": "\t", "br": "\n"}.get(etree.QName(piece).localname) or piece.text or ""


def splice(paragraph: Any, start: int, end: int, new: str) -> None:
    """The new text goes into the run where the old began."""
    position, pieces = 0, own_texts(paragraph)
    for piece in pieces:
        text = text_of(piece)
        first, last, position = start - position, end - position, position + len(text)
        if first < len(text) and last > 0:
            rewrite(piece, text[: max(0, first)] + new + text[last:])
            new = ""


def rewrite(piece: Any, text: str) -> None:
    prefix = f"{{{etree.QName(piece).namespace}}}"
    for part in filter(None, re.split(r"(\n\n|\n|\t)", text)):
        element = etree.Element(prefix + {"\n\n": "split", "\n": "br", "\t": "tab"}.get(part, "t"))
        if etree.QName(element).localname == "t":
            element.text, element.attrib[SPACE] = part, "preserve"
        piece.addprevious(element)
    piece.getparent().remove(piece)


def split_paragraphs(root: Any) -> None:
    for mark in list(root.iter("{*}split")):
        left, carried = mark, list(mark.itersiblings())
        while etree.QName(left).localname != "p":
            left = left.getparent()
            twin = etree.Element(left.tag)
            twin.extend([*map(deepcopy, left.xpath("*[local-name()='pPr' or local-name()='rPr']")), *carried])
            carried = [twin, *left.itersiblings()]
        etree.strip_elements(left, "{*}sectPr")  # A section ends with its last paragraph.
        left.addnext(twin)
        mark.getparent().remove(mark)


def shared(a: str, b: str) -> int:
    """The length of their common start."""
    return next((at for at, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))


def replace(source: Path, edits: list[dict[str, Any]], output: Path) -> None:
    with zipfile.ZipFile(source) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    parser = etree.XMLParser(resolve_entities=False)
    roots = {name: etree.fromstring(data, parser) for name, data in parts.items() if re.fullmatch(TEXT_PARTS, name)}
    for edit in edits:
        old, new = edit["old"].translate(ALIKE), str(edit["new"])
        places = [
            (name, paragraph, found.start())
            for name, root in roots.items()
            for paragraph in root.iter("{*}p")
            for found in re.finditer(re.escape(old), "".join(map(text_of, own_texts(paragraph))).translate(ALIKE))
        ]
        # A text box is stored twice, for newer and older readers.
        count = sum(not list(paragraph.iterancestors("{*}Fallback")) for _, paragraph, _ in places)
        if not old or not count or (count > 1 and not edit.get("all")):
            sys.exit(f"Nothing was written: “{old}” occurs {count} times. Copy more of one paragraph, or add `all`.")
        # What both begin and end with keeps its own runs.
        head = min(shared(old, new), len(old) - 1)
        tail = shared(old[head + 1 :][::-1], new[head:][::-1])
        for name, paragraph, start in reversed(places):
            splice(paragraph, start + head, start + len(old) - tail, new[head : len(new) - tail])
            split_paragraphs(roots[name])
        for name in {name for name, _, _ in places}:
            parts[name] = etree.tostring(roots[name], encoding="UTF-8", xml_declaration=True, standalone=True)
        print(f"Replaced “{old}” in {count} places.")
    with zipfile.ZipFile(result := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in parts.items():
            archive.writestr(name, data)
    output.write_bytes(result.getvalue())


def build(source: Path, output: Path, template: str | None) -> None:
    document: Any = docx.Document(template)
    document.element.body.clear_content()
    tree = SyntaxTreeNode(
        MarkdownIt("commonmark", {"html": False}).enable("table").parse(source.read_text("utf-8-sig"))
    )
    for node in tree.children:
        add_block(document, node, source.parent)
    document.save(output)
    print(f"Wrote {len(document.paragraphs)} paragraphs and {len(document.tables)} tables to {output}.")


def add_block(document: Any, node: Any, folder: Path, style: str = "", depth: int = 0) -> None:
    def known(name: str) -> str | None:
        return name if name in document.styles else None

    if node.type == "table":
        rows = [row for section in node.children for row in section.children]
        table = document.add_table(len(rows), len(rows[0].children), known("Table Grid"))
        for row, target in zip(rows, table.rows, strict=True):
            for cell, into in zip(row.children, target.cells, strict=False):
                add_inline(into.paragraphs[0], cell, folder, bold=cell.type == "th")
        document.add_paragraph()
    elif node.type in ("heading", "paragraph"):
        name = f"Heading {node.tag[1]}" if node.type == "heading" else style
        add_inline(document.add_paragraph(style=known(name)), node, folder)
    elif node.type in ("bullet_list", "ordered_list"):
        # Numbers are written out, since all of a style's lists would otherwise count on from each other.
        style = ("List Bullet" if node.type == "bullet_list" else "List") + f" {min(3, depth + 1)}" * bool(depth)
        for number, item in enumerate(node.children, int(node.attrs.get("start", 1))):
            first = len(document.paragraphs)
            for child in item.children:
                add_block(document, child, folder, style, depth + 1)
            mark = f"{number}. " if node.type == "ordered_list" else "• " * (not known(style))
            for run in (run for each in document.paragraphs[first:][:1] for run in each.runs[:1]):
                run.text = mark + run.text
    elif node.type in ("fence", "code_block"):
        document.add_paragraph().add_run(node.content.rstrip()).font.name = "Consolas"
    else:
        for child in node.children:
            add_block(document, child, folder, "Quote")


def add_inline(paragraph: Any, node: Any, folder: Path, *, bold: bool = False, italic: bool = False) -> None:
    for each in node.children:
        if each.type == "image":
            paragraph.add_run().add_picture(str(folder / each.attrs["src"]), width=docx.shared.Cm(14))
        elif each.children:
            add_inline(paragraph, each, folder, bold=bold or each.type == "strong", italic=italic or each.type == "em")
            paragraph.add_run(f" ({each.attrs['href']})") if each.type == "link" else None
        elif text := {"softbreak": " ", "hardbreak": "\n"}.get(each.type) or (each.token and each.content):
            run = paragraph.add_run(text)
            run.bold, run.italic = bold or None, italic or None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    replacing, building = commands.add_parser("replace"), commands.add_parser("build")
    for command, names in ((replacing, ("source", "edits", "output")), (building, ("source", "output"))):
        for name in names:
            command.add_argument(name, type=Path)
    building.add_argument("--template")
    given = parser.parse_args()
    try:
        if given.command == "replace":
            replace(given.source, json.loads(given.edits.read_bytes()), given.output)
        else:
            build(given.source, given.output, given.template)
    except (OSError, ValueError, LookupError, TypeError, zipfile.BadZipFile) as error:
        sys.exit(f"Nothing was written: {error!r}. Check the paths and the edits, and that the file is a .docx.")


if __name__ == "__main__":
    main()
