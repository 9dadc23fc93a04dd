"""The parts of an Office file, and the drawings that all three kinds share. Tags match in the strict format too."""

import posixpath
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote
from zipfile import ZipFile

from lxml import etree

from tekne.contracts.errors import TekneError
from tekne.contracts.text import one_line

Element = etree._Element

MAX_PART_BYTES = 30_000_000

_UNSHOWN = {"Embedded file": ("{*}OLEObject", "{*}oleObj"), "Image": ("{*}blip", "{*}imagedata", "{*}contentPart")}


class Relation(NamedTuple):
    kind: str
    target: str
    """A part's name, or a URL."""


class Part(NamedTuple):
    archive: ZipFile
    name: str = ""
    """Empty for the package itself."""

    def xml(self) -> Element:
        if self.archive.getinfo(self.name).file_size > MAX_PART_BYTES:
            raise TekneError(f"The document's {self.name} is over {MAX_PART_BYTES:,} bytes.", "Split the document.")
        parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
        return etree.fromstring(self.archive.read(self.name), parser)

    def relations(self) -> dict[str, Relation]:
        folder, name = posixpath.split(self.name)
        listing = Part(self.archive, posixpath.join(folder, "_rels", f"{name}.rels"))
        found = {}
        for each in listing.xml() if listing.name in self.archive.NameToInfo else ():
            target = each.get("Target", "")
            if each.get("TargetMode") != "External":
                target = posixpath.normpath(posixpath.join(folder, unquote(target))).lstrip("/")
            found[each.get("Id", "")] = Relation(each.get("Type", "").rpartition("/")[2], target)
        return found

    def related(self, *kinds: str) -> list["Part"]:
        names = (each.target for each in self.relations().values() if each.kind in kinds)
        return [Part(self.archive, name) for name in names if name in self.archive.NameToInfo]


def release(element: Element) -> None:
    """Free what has been read of a stream, up to here."""
    element.clear()
    while element.getprevious() is not None and (parent := element.getparent()) is not None:
        del parent[0]


def tag_of(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def attribute(element: Element | None, name: str = "val") -> str | None:
    """Whatever its namespace."""
    items = () if element is None else element.items()
    return next((value for key, value in items if key.rpartition("}")[2] == name), None)


def text_in(element: Element, *tags: str) -> str:
    return "".join(each.text or "" for each in element.iter(*(f"{{*}}{tag}" for tag in tags or ("t",))))


def paragraphs_in(element: Element) -> list[str]:
    return [text for each in element.iter("{*}p") if (text := text_in(each)).strip()]


def describe_drawing(drawing: Element, part: Part) -> str:
    """A chart's data, a diagram's words, or a mark for what cannot be shown. Empty for a plain shape."""
    named = next(drawing.iter("{*}docPr", "{*}cNvPr", "{*}shape"), None)
    caption = one_line(next(filter(None, (attribute(named, key) for key in ("descr", "alt", "title"))), ""), 500)
    found = []
    for each in drawing.iter("{*}chart", "{*}relIds"):
        if relation := part.relations().get(attribute(each, "id") or attribute(each, "dm") or ""):
            source = Part(part.archive, relation.target).xml()
            is_chart = tag_of(each) == "chart"
            found.append("\n".join(_chart(source)) if is_chart else f"[Diagram: {'; '.join(paragraphs_in(source))}]")
    for kind, tags in _UNSHOWN.items():
        if not found and list(drawing.iter(*tags)):
            found.append(f"[{kind}, not shown{f': {caption}' if caption else ''}]")
    return "\n".join(found)


def _chart(chart: Element) -> Iterator[str]:
    """The numbers that it was last drawn from."""

    def points(series: Element, *tags: str) -> dict[str | None, str]:
        found: dict[str | None, str] = {}
        for point in (point for tag in tags for point in series.iterfind(f"{{*}}{tag}//{{*}}pt")):
            index = point.get("idx")
            found[index] = f"{text_in(point, 'v')} {found.get(index, '')}".strip()
        return found

    yield f"[Chart: {'; '.join(paragraphs_in(chart)) or 'no title'}]"
    every = list(chart.iter("{*}ser"))
    for series in every:
        name = "".join(text_in(each, "v") for each in series.iterfind("{*}tx"))
        labels, values = points(series, "cat", "xVal"), points(series, "val", "yVal")
        pairs = "; ".join(f"{labels[at]} = {value}" if at in labels else value for at, value in values.items())
        source = ", ".join(each.text or "" for each in series.iter("{*}f"))
        yield f"[Series{f' {name}' if name else ''}: {pairs or f'drawn from {source}'}]"
    if not every:
        yield "[Its data cannot be shown.]"
