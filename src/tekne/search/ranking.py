"""Ranking a handful of texts without an index, telling how alike two are, and cutting a long one to what matters."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain

from tekne.store.terms import index_text, terms

MAX_QUERY_CHARACTERS = 4000
NAME_WEIGHT = 3

_WORTH_SHOWING = 0.4
"""A text is left out when it scores under this share of the best one's score."""
_STRICTLY_WORTH_SHOWING = 0.8
_EVERYDAY_WORDS = """add call copy create csv file folder get go jpg keep like line list make md move name need new pdf
    png put say task thank txt use want 파일 폴더 文件"""


def scores(
    query: str, texts: Sequence[str], names: Sequence[str] = (), *, ignoring: str = "", min_terms: int = 1
) -> list[float]:
    """How well each text fits, by the terms that it shares with the query. Rare ones and its name's count most."""
    wanted = set(terms(query[:MAX_QUERY_CHARACTERS])).difference(terms(ignoring))
    in_name = [wanted & _terms_in(name) for name in names] or [set()] * len(texts)
    shared = [named | wanted & _terms_in(text) for text, named in zip(texts, in_name, strict=True)]
    weight = {term: math.log(1 + len(texts) / count) for term, count in Counter(chain(*shared)).items()}
    return [
        sum(weight[term] * (NAME_WEIGHT if term in named else 1) for term in sorted(found)) * (len(found) >= min_terms)
        for found, named in zip(shared, in_name, strict=True)
    ]


def ranked(query: str, texts: Sequence[str], *, strictly: bool = False) -> list[int]:
    """The positions of the texts that fit `query`, best first, and among equals the last first.

    `strictly` is for a small model, which acts on whatever it is shown: words that any errand has do not count.
    """
    found = scores(query, texts, ignoring=_EVERYDAY_WORDS * strictly)
    least = max(found, default=0) * (_STRICTLY_WORTH_SHOWING if strictly else _WORTH_SHOWING)
    return sorted((at for at, score in enumerate(found) if score > least), key=lambda at: (-found[at], -at))


def similarity(first: str, second: str, *, min_terms: int = 1) -> float:
    """The cosine of their sets of terms, from 0 to 1."""
    ours, theirs = set(terms(first)), set(terms(second))
    return shared / math.sqrt(len(ours) * len(theirs)) if (shared := len(ours & theirs)) >= min_terms else 0


def excerpt(text: str, query: str, most: int) -> str:
    """About `most` characters of `text`, from where the query's words are thickest."""
    if len(text) <= most:
        return text
    pieces = list(re.finditer(rf"(?s).{{1,{most // 3}}}(?:\s|$)|.{{1,{most // 3}}}", text))
    wanted = set(terms(query[:MAX_QUERY_CHARACTERS]))
    best = max(pieces, key=lambda piece: len(wanted & _terms_in(piece[0])))
    start = max(0, min(best.start() - most // 3, len(text) - most))
    return "…" * (start > 0) + text[start : start + most].strip() + "…" * (start + most < len(text))


def _terms_in(text: str) -> set[str]:
    found = set(index_text(text).split())
    # A query of one Chinese character is looked for at the start of each pair.
    return found if text.isascii() else found | {term[0] for term in found if "\u3400" <= term[0] <= "\u9fff"}
