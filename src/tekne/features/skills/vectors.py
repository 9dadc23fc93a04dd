"""Skills and requests as vectors of words and topics, whose cosine says how well they match.

The weighting is SMART's lnc.ltc. Rarity counts on the request's side alone, so a skill's vector does not depend on the
rest of the library, and editing one skill changes one vector. A line of topics.txt groups words of one subject, in
several languages, which lets "lodging" or 호텔 find a skill about hotels.
"""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache
from importlib import resources

from tekne.store.terms import terms

Vector = dict[str, float]

MAX_REQUEST_CHARACTERS = 8_000
OWN_WORDS = 2
"""How many past requests a word of the skill's own name or description is worth."""
TOPIC_WEIGHT = 0.8
REPEAT_WEIGHT = 0.3
OPENING_CHARACTERS = 300
DETAIL_WEIGHT = 0.6
"""A long request says what it wants at the start, and goes on to details."""
IMAGINED_SKILLS = 200
"""Rarity is reckoned as if the library held this many more, so that one threshold serves three skills or thousands."""


def is_topic(feature: str) -> bool:
    return feature[0] == "#"


def features(text: str) -> Counter[str]:
    by_term, by_substring = _topics()
    found = Counter(terms(text))
    for term, count in list(found.items()):
        for topic in by_term.get(term, ()):
            found[topic] += count
    if not text.isascii():
        found.update(topic for word, topic in by_substring if word in text)
    return found


def skill_vector(own_text: str, requests: Iterable[str]) -> Vector:
    counts = Counter({feature: OWN_WORDS * count for feature, count in features(own_text).items()})
    for request in requests:
        counts.update(features(request).keys())
    return _unit({feature: (1 + math.log(count)) * _kind_weight(feature) for feature, count in counts.items()})


def request_features(request: str) -> Vector:
    opening = features(request[:OPENING_CHARACTERS])
    return {
        feature: (1 + REPEAT_WEIGHT * math.log(count))
        * _kind_weight(feature)
        * (1 if feature in opening else DETAIL_WEIGHT)
        for feature, count in features(request[:MAX_REQUEST_CHARACTERS]).items()
    }


def request_vector(wanted: Vector, holders: Mapping[str, int], skills: int) -> Vector:
    """`holders` tells how many of the library's `skills` have each feature."""

    def rarity(feature: str) -> float:
        # Chinese and Japanese are searched by pairs of characters, and half of those straddle two words.
        is_chance = feature not in holders and "\u3040" <= feature[0] <= "\u9fff"
        return math.log((skills + IMAGINED_SKILLS) / (holders.get(feature, 0) + 0.5)) / (2 if is_chance else 1)

    return _unit({feature: weight * rarity(feature) for feature, weight in wanted.items()})


def _kind_weight(feature: str) -> float:
    return TOPIC_WEIGHT if is_topic(feature) else 1


def _unit(vector: Vector) -> Vector:
    length = math.hypot(*vector.values())
    return {feature: weight / length for feature, weight in vector.items()}


@cache
def _topics() -> tuple[dict[str, list[str]], list[tuple[str, str]]]:
    by_term: dict[str, list[str]] = {}
    by_substring: list[tuple[str, str]] = []
    for line in (
        resources.files("tekne.features.skills").joinpath("topics.txt").read_text(encoding="utf-8").splitlines()
    ):
        words = line.split()
        topic = f"#{words[0]}"
        for term in set(terms(" ".join(filter(str.isascii, words)))):
            by_term.setdefault(term, []).append(topic)
        by_substring += ((word, topic) for word in words if not word.isascii())
    return by_term, by_substring
