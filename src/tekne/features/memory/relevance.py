"""Ranking a handful of texts, such as notes, without an index; and cutting a long text to what matters."""

import math
import re
from collections import Counter
from collections.abc import Sequence

from tekne.store.terms import index_text, terms

_WORTH_SHOWING = 0.4
"""A text is left out when it scores under this share of the best one's score."""
_STRICTLY_WORTH_SHOWING = 0.8
_EVERYDAY_WORDS = """add call copy create csv file folder get go jpg keep like line list make md move name need new pdf
    png put say task thank txt use want 파일 폴더 文件"""


def ranked(query: str, texts: Sequence[str], *, strictly: bool = False) -> list[int]:
    """The positions of the texts that fit `query`, best first, and among equals the last first.

    `strictly` is for a small model, which acts on whatever it is shown: words that any errand has do not count.
    """
    wanted = set(terms(query[:4000])).difference(terms(_EVERYDAY_WORDS) if strictly else ())
    shared = [wanted & _terms_in(text) for text in texts] if wanted else []
    frequency = Counter(term for found in shared for term in found)
    scores = [sum(math.log(1 + len(texts) / frequency[term]) for term in sorted(found)) for found in shared]
    least = max(scores, default=0) * (_STRICTLY_WORTH_SHOWING if strictly else _WORTH_SHOWING)
    return sorted((at for at, score in enumerate(scores) if score > least), key=lambda at: (-scores[at], -at))


def excerpt(text: str, query: str, most: int) -> str:
    """About `most` characters of `text`, from where the query's words are thickest."""
    if len(text) <= most:
        return text
    pieces = list(re.finditer(rf"(?s).{{1,{most // 3}}}(?:\s|$)|.{{1,{most // 3}}}", text))
    wanted = set(terms(query[:4000]))
    best = max(pieces, key=lambda piece: len(wanted & _terms_in(piece[0])))
    start = max(0, min(best.start() - most // 3, len(text) - most))
    return "…" * (start > 0) + text[start : start + most].strip() + "…" * (start + most < len(text))


def _terms_in(text: str) -> set[str]:
    found = set(index_text(text).split())
    # A query of one Chinese character is looked for at the start of each pair.
    return found if text.isascii() else found | {term[0] for term in found if "\u3400" <= term[0] <= "\u9fff"}
