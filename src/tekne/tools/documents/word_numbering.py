"""The numbers that Word puts before paragraphs. They are not stored, and a contract refers to its clauses by them."""

import re
from collections import defaultdict

from tekne.tools.documents.package import Element, attribute

_ALPHABETS = {
    "lowerLetter": "abcdefghijklmnopqrstuvwxyz",
    "upperLetter": "ABCDEFGHIJKLMNOPQRSTUVWXYZ",
    "ganada": "가나다라마바사아자차카타파하",
    "chosung": "ㄱㄴㄷㄹㅁㅂㅅㅇㅈㅊㅋㅌㅍㅎ",
    "ideographTraditional": "甲乙丙丁戊己庚辛壬癸",
    **dict.fromkeys(("decimalEnclosedCircle", "decimalEnclosedCircleChinese"), "①②③④⑤⑥⑦⑧⑨⑩⑪⑫⑬⑭⑮⑯⑰⑱⑲⑳"),
}
_NUMERALS = {
    "koreanCounting": "일이삼사오육칠팔구십",
    **dict.fromkeys(
        ("chineseCounting", "chineseCountingThousand", "japaneseCounting", "taiwaneseCountingThousand"),
        "一二三四五六七八九十",
    ),
}
_ROMAN = {"C": 100, "XC": 90, "L": 50, "XL": 40, "X": 10, "IX": 9, "V": 5, "IV": 4, "I": 1}
_LEVELS = 9


class Numbering:
    """Ask for each paragraph's label in the document's order."""

    def __init__(self, definitions: list[Element]) -> None:
        """From the styles and numbering parts."""

        def by(key: str, tag: str) -> dict[str | None, Element]:
            return {attribute(each, key): each for root in definitions for each in root.iterfind(f"{{*}}{tag}")}

        self._styles, self._lists = by("styleId", "style"), by("numId", "num")
        self._abstract = by("abstractNumId", "abstractNum")
        self._counts: defaultdict[Element, dict[int, int]] = defaultdict(dict)
        self._begun: set[tuple[Element, int]] = set()

    def label(self, paragraph: Element) -> str:
        listed = self._lists.get(self._inherited(paragraph, "numId") or "0")
        if listed is None or (abstract := self._abstract_of(listed)) is None:
            return ""
        depth = min(max(0, int(self._inherited(paragraph, "ilvl") or 0)), _LEVELS - 1)

        def setting(level: int, name: str) -> str | None:
            levels = (each for source in (listed, abstract) for each in source.iter("{*}lvl", "{*}lvlOverride"))
            own = (each.find(f".//{{*}}{name}") for each in levels if attribute(each, "ilvl") == str(level))
            return next((attribute(each) for each in own if each is not None), None)

        if setting(depth, "numFmt") == "bullet":
            return f"{'  ' * depth}- "
        # Lists of one definition count on from each other, unless one says where it starts.
        counts, restart = self._counts[abstract], setting(depth, "startOverride")
        if restart and (listed, depth) not in self._begun:
            counts[depth] = int(restart)
        else:
            counts[depth] = counts[depth] + 1 if depth in counts else int(restart or setting(depth, "start") or 0)
        self._begun.add((listed, depth))
        for deeper in range(depth + 1, _LEVELS):
            counts.pop(deeper, None)

        def number(match: re.Match[str]) -> str:
            level = int(match[1]) - 1
            count = counts.setdefault(level, int(setting(level, "start") or 0))
            return _spelled(count, setting(level, "numFmt") or "")

        text = re.sub("%([1-9])", number, setting(depth, "lvlText") or "")
        return text and f"{'  ' * depth}{text} "

    def _inherited(self, paragraph: Element, name: str) -> str | None:
        holder: Element | None = paragraph
        for _ in range(20):  # Styles may be based on each other in a circle.
            if holder is None:
                break
            if (value := attribute(holder.find(f"{{*}}pPr/{{*}}numPr/{{*}}{name}"))) is not None:
                return value
            base = holder.find("{*}pPr/{*}pStyle" if holder is paragraph else "{*}basedOn")
            holder = self._styles.get(attribute(base))
        return None

    def _abstract_of(self, listed: Element) -> Element | None:
        abstract = self._abstract.get(attribute(listed.find("{*}abstractNumId")))
        if abstract is not None and (style := attribute(abstract.find("{*}numStyleLink"))):
            linked = (each for each in self._abstract.values() if attribute(each.find("{*}styleLink")) == style)
            return next(linked, abstract)
        return abstract


def _spelled(number: int, style: str) -> str:
    """In digits, for a style that is not known."""
    if style == "none":
        return ""
    if (letters := _ALPHABETS.get(style)) and 0 < number <= len(letters):
        return letters[number - 1]
    if (numerals := _NUMERALS.get(style)) and 0 < number < 100:
        tens, ones = divmod(number, 10)
        return numerals[tens - 1] * (tens > 1) + numerals[9] * (tens > 0) + numerals[ones - 1] * (ones > 0)
    if style.endswith("Roman") and 0 < number < 400:
        roman = ""
        for sign, worth in _ROMAN.items():
            times, number = divmod(number, worth)
            roman += sign * times
        return roman.lower() if style == "lowerRoman" else roman
    return f"{number:02}" if style == "decimalZero" else str(number)
