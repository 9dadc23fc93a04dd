"""Ranking a handful of texts without an index, telling how alike two are, and cutting a long one to what matters."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain

from tekne.search.words import document_vector, query_terms, query_vector
from tekne.store.terms import terms

WORTH_SHOWING = 0.4
"""A text is left out when it scores under this share of the best one's score."""

_vector = lru_cache(4096)(document_vector)


def scores(query: str, texts: Sequence[str], *, min_terms: int = 1) -> list[float]:
    """How well each text fits, from 0 to 1. It is 0 for one that shares fewer than `min_terms` with the query."""
    wanted, vectors = query_terms(query), [_vector(text) for text in texts]
    shared = [sorted(wanted.keys() & each.keys()) for each in vectors]
    weights = query_vector(wanted, Counter(chain(*shared)), len(texts))
    return [
        sum(weights[term] * vector[term] for term in found) * (len(found) >= min_terms)
        for found, vector in zip(shared, vectors, strict=True)
    ]


def ranked(query: str, texts: Sequence[str]) -> list[int]:
    """The positions of the texts that fit `query`, best first, and among equals the last first."""
    found = scores(query, texts)
    least = max(found, default=0) * WORTH_SHOWING
    return sorted((at for at, score in enumerate(found) if score > least), key=lambda at: (-found[at], -at))


def similarity(first: str, second: str, *, min_terms: int = 1) -> float:
    """The cosine of their sets of terms, from 0 to 1."""
    ours, theirs = _terms(first), _terms(second)
    return shared / math.sqrt(len(ours) * len(theirs)) if (shared := len(ours & theirs)) >= min_terms else 0


@lru_cache(4096)
def _terms(text: str) -> frozenset[str]:
    return frozenset(terms(text))


def excerpt(text: str, query: str, most: int) -> str:
    """About `most` characters of `text`, from where the query's words are thickest."""
    if len(text) <= most:
        return text
    pieces = list(re.finditer(rf"(?s).{{1,{most // 3}}}(?:\s|$)|.{{1,{most // 3}}}", text))
    wanted = query_terms(query).keys()
    best = max(pieces, key=lambda piece: len(wanted & document_vector(piece[0]).keys()))
    start = max(0, min(best.start() - most // 3, len(text) - most))
    return "…" * (start > 0) + text[start : start + most].strip() + "…" * (start + most < len(text))


def titled(name: str, description: str) -> str:
    """As one text, in which the name's words count for more."""
    return f"{name} {name} {name} {description}"
