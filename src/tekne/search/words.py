"""Texts as vectors of words, whose cosine says how well they match.

The weighting is SMART's lnc.ltc. Rarity counts on the query's side alone, so a document's vector does not depend on the
rest of its collection, and editing one document changes one vector.
"""

import math
from collections import Counter
from collections.abc import Iterable, Mapping

from tekne.store.terms import index_text, terms

Vector = dict[str, float]

MAX_QUERY_CHARACTERS = 8_000
OWN_WORDS = 2
"""How many examples a word of the document's own text is worth."""
REPEAT_WEIGHT = 0.3
OPENING_CHARACTERS = 300
DETAIL_WEIGHT = 0.6
"""A long request says what it wants at the start, and goes on to details."""
IMAGINED_DOCUMENTS = 200
"""Rarity is reckoned as if there were this many more, so that one threshold serves three documents or thousands."""


def document_vector(text: str, examples: Iterable[str] = ()) -> Vector:
    counts = Counter({term: OWN_WORDS * count for term, count in Counter(index_text(text).split()).items()})
    for example in examples:
        counts.update(set(terms(example)))
    vector = _unit({term: 1 + math.log(count) for term, count in counts.items()})
    # A query of one Chinese character is looked for at the start of each pair.
    return {term[0]: weight for term, weight in vector.items() if "\u3400" <= term[0] <= "\u9fff"} | vector


def query_terms(query: str) -> Vector:
    opening = set(terms(query[:OPENING_CHARACTERS]))
    return {
        term: (1 + REPEAT_WEIGHT * math.log(count)) * (1 if term in opening else DETAIL_WEIGHT)
        for term, count in Counter(terms(query[:MAX_QUERY_CHARACTERS])).items()
    }


def query_vector(wanted: Vector, holders: Mapping[str, int], documents: int) -> Vector:
    """`holders` tells how many of the `documents` have each term."""

    def rarity(term: str) -> float:
        # Chinese and Japanese are searched by pairs of characters, and half of those straddle two words.
        is_chance = term not in holders and "\u3040" <= term[0] <= "\u9fff"
        return math.log((documents + IMAGINED_DOCUMENTS) / (holders.get(term, 0) + 0.5)) / (2 if is_chance else 1)

    return _unit({term: weight * rarity(term) for term, weight in wanted.items()})


def _unit(vector: Vector) -> Vector:
    length = math.hypot(*vector.values())
    return {term: weight / length for term, weight in vector.items()}
