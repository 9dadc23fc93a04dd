"""Rewriting as plain text what mammoth would leave out of a Word file."""

from lxml import etree

from tekne.tools.documents.package import Element, Part, attribute, describe_drawing, tag_of, text_in
from tekne.tools.documents.word_numbering import Numbering

_CHANGES = {"ins": "inserted", "del": "deleted", "moveTo": "moved here", "moveFrom": "moved away"}
_MATH = {
    "num": "({})/",
    "den": "({})",
    "sup": "^({})",
    "sub": "_({})",
    "rad": "√({})",
    "deg": "root {} of ",
    "mr": "[{}]",
}


class Markup:
    """One part's XML."""

    def __init__(self, part: Part) -> None:
        self.part, self.root = part, part.xml()
        self.has_changes = False
        self._prefix = f"{{{etree.QName(self.root).namespace}}}"

    def simplify(self, numbering: Numbering) -> None:
        self._choose_alternatives()
        self._accept_changes()
        for paragraph in self.all("p"):
            if paragraph.find("{*}pPr/{*}rPr/{*}del") is None and (label := numbering.label(paragraph)):
                paragraph.insert(0, self._run(label))
        self._write_out_inlines()
        for drawing in reversed(self.all("drawing", "pict", "object")):
            self._write_out(drawing)

    def all(self, *tags: str) -> list[Element]:
        return list(self.root.iter(*(self._prefix + tag for tag in tags)))

    def paragraph(self, text: str) -> Element:
        paragraph = etree.Element(f"{self._prefix}p")
        paragraph.append(self._run(text))
        return paragraph

    def spell_out_links(self) -> None:
        """For a part that is to join another, where its links' ids mean nothing."""
        relations = self.part.relations()
        for link in self.all("hyperlink"):
            if relation := relations.get(attribute(link, "id") or ""):
                link.append(self._run(f" ({relation.target})"))
            link.attrib.clear()

    def _choose_alternatives(self) -> None:
        """A drawing comes twice, for newer and older readers."""
        for both in reversed(list(self.root.iter("{*}AlternateContent"))):
            is_drawing = both.find("{*}Choice/{*}drawing") is not None
            _replace(both, *(both[0 if is_drawing else -1] if len(both) else ()))

    def _accept_changes(self) -> None:
        told: dict[Element, list[str]] = {}
        for change in self.all(*_CHANGES):
            self.has_changes, paragraph = True, next(change.iterancestors("{*}p"), None)
            if (text := text_in(change, "t", "delText")) and paragraph is not None:
                author = attribute(change, "author") or "someone"
                told.setdefault(paragraph, []).append(f"{author} {_CHANGES[tag_of(change)]} “{text}”")
            # A deleted row stays, empty but for the note of what it held.
            if tag_of(change) in ("del", "moveFrom") and (len(change) or list(change.iterancestors("{*}trPr"))):
                _replace(change)
        for paragraph, changes in told.items():
            paragraph.append(self._run(f" [Tracked: {'; '.join(changes)}]"))

    def _write_out_inlines(self) -> None:
        for formula in list(self.root.iter("{*}oMath")):
            _replace(formula, self._run(f"[Formula: {_linear(formula)}]"))
        for ruby in self.all("ruby"):
            base, reading = ("".join(map(text_in, ruby.iterfind(f"{{*}}{tag}"))) for tag in ("rubyBase", "rt"))
            _replace(ruby, self._text(f"{base}({reading})"))
        for menu in self.all("ddList"):
            entries, chosen = menu.findall("{*}listEntry"), int(attribute(menu.find("{*}result")) or 0)
            for field in menu.iterancestors("{*}fldChar"):
                field.addprevious(self._text("".join(attribute(each) or "" for each in entries[chosen : chosen + 1])))
        for run in self.all("r"):
            hidden = run.find("{*}rPr/{*}vanish")
            if hidden is not None and attribute(hidden) not in ("0", "false") and text_in(run).strip():
                run.insert(0, self._text("[Hidden: "))
                run.append(self._text("]"))
        for each in self.all("altChunk"):
            _replace(each, self.paragraph("[Embedded document, not shown]"))
        for each in self.all("ptab", "cr"):
            each.tag = self._prefix + ("br" if tag_of(each) == "cr" else "tab")
        etree.strip_tags(self.root, "{*}fldSimple", "{*}dir", "{*}bdo", "{*}oMathPara")
        etree.strip_elements(self.root, "{*}sdtPr")  # A tick box is then read as the character that shows it.

    def _write_out(self, drawing: Element) -> None:
        boxes, paragraph = drawing.findall(".//{*}txbxContent"), next(drawing.iterancestors("{*}p"), drawing)
        for box in reversed(boxes):
            for block in [self.paragraph("[Text box]"), *box, self.paragraph("[End of text box]")][::-1]:
                paragraph.addnext(block)
        word_art = "".join(attribute(each, "string") or "" for each in drawing.iter("{*}textpath"))
        _replace(drawing, self._text(describe_drawing(drawing, self.part) + word_art + text_in(drawing)))

    def _text(self, text: str) -> Element:
        element = etree.Element(f"{self._prefix}t")
        element.text = text
        return element

    def _run(self, text: str) -> Element:
        run = etree.Element(f"{self._prefix}r")
        run.append(self._text(text))
        return run


def _replace(old: Element, *new: Element) -> None:
    if (parent := old.getparent()) is not None:
        for each in new:
            old.addprevious(each)
        parent.remove(old)


def _linear(element: Element) -> str:
    """A formula on one line."""
    if (tag := tag_of(element)) == "t":
        return element.text or ""
    if tag == "d":
        ends = [attribute(element.find(f"{{*}}dPr/{{*}}{end}")) for end in ("begChr", "endChr")]
        opening, closing = (usual if end is None else end for end, usual in zip(ends, "()", strict=True))
        return opening + ", ".join(map(_linear, element.iterfind("{*}e"))) + closing
    inner = (" " if tag == "mr" else "").join(map(_linear, element))
    if tag == "nary":
        return (attribute(element.find("{*}naryPr/{*}chr")) or "∫") + inner
    return _MATH.get(tag, "{}").format(inner) if inner else ""
