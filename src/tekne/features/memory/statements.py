"""Comparing sentences as text. What they mean is for a model to say."""

import unicodedata
from collections.abc import Iterable

from tekne.store.terms import terms

_REPORTING = "user prefer like want use name always when 사용자 선호 한다 用户 喜欢"


def plain(text: str) -> str:
    """For comparing texts whatever their letter case, spacing and Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().replace("’", "'").split())


def is_in_own_words(note: str, said: Iterable[str]) -> bool:
    """Whether the note adds no word of substance to what the user said."""
    return set(terms(note)) <= set(terms(" ".join([_REPORTING, *said])))
