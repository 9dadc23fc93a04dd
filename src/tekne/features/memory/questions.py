"""What a question is looking for: its words with their other forms, the time that it names, and who would know."""

import calendar
import re
from datetime import date, timedelta
from functools import cache, lru_cache

from msgspec import Struct

from tekne.store.history_index import date_term
from tekne.store.terms import terms

MAX_CHARACTERS = 2000
MAX_WORDS = 32

# A question has the bare verb ("when did I buy it?") and its answer the past, which a stemmer cannot join.
_IRREGULAR = """
    become/became begin/began/begun break/broke/broken bring/brought build/built buy/bought catch/caught child/children
    choose/chose/chosen come/came draw/drew/drawn drink/drank drive/drove/driven eat/ate/eaten fall/fell/fallen feed/fed
    feel/felt fight/fought find/found fly/flew/flown forget/forgot/forgotten freeze/froze/frozen get/got/gotten
    give/gave/given go/went/gone grow/grew/grown hear/heard hide/hid/hidden hold/held keep/kept know/knew/known lead/led
    learn/learnt leave/left lend/lent lose/lost make/made mean/meant meet/met pay/paid person/people ride/rode/ridden
    run/ran see/saw/seen sell/sold send/sent shoot/shot sing/sang/sung sit/sat sleep/slept speak/spoke/spoken
    spend/spent stand/stood steal/stole/stolen swim/swam take/took/taken teach/taught think/thought throw/threw/thrown
    understand/understood wake/woke/woken wear/wore/worn win/won write/wrote/written
"""
# These ask about a conversation, and were no part of it.
_ASKING = (
    r"\b(?:(?:kinds?|types?|sorts?) of|how (?:many|much|long|often)|(?:do you )?remember|remind me|likely|ever"
    r"|mention(?:ed)?|discuss(?:ed)?|talk(?:ed)? about|say|said|tell|told|earlier|previously)\b"
    r"|기억나|지난번에?|저번에|말했\w*|얘기했\w*|뭐였\w*|뭐라고|还记得|记得|上次|之前|说过|提到过?"
)
# Chinese and Japanese have no spaces, so there only its length tells a word from a sentence.
_ONE_WORD = r"[^\s\u3040-\u9fff]+|\S{1,4}"
_ASKS_WHEN = r"\bwhen\b|\bhow long\b|\b(?:what|which) (?:year|month|week|day|date)\b|언제|什么时候|哪天|いつ"
_ASKS_USER = r"\b(?:i|my)\b|내가|제가|(?<!\S)[내제] |我(?!们)"
_ASKS_ASSISTANT = r"\b(?:did you|you (?:said|told|gave|wrote|suggested|recommended))\b|네가|너가|你(?:说|给|推荐|建议)"
YEARS_BACK = 10

_MONTHS = "january february march april may june july august september october november december"

_MONTH = "|".join(_MONTHS.split())

_DAY = r"(?P<day>[0-3]?\d)(?:st|nd|rd|th)?"

_YEAR = r"(?P<year>(?:19|20)\d\d)"

_CALENDAR_DATES = (
    rf"{_YEAR}[-/.](?P<month>[01]?\d)(?:[-/.]{_DAY})?(?!\d)",
    rf"(?:{_YEAR} ?[년年] ?)?(?P<month>[01]?\d) ?[월月](?: ?{_DAY} ?[일日号])?",
    rf"\b{_DAY} (?:of )?(?P<month>{_MONTH})\b(?:,? {_YEAR})?",
    # "may" and "march" are also verbs.
    rf"(?:\b(?:in|of|last|on|since|early|late) |(?=\w+,? \d))\b(?P<month>{_MONTH})\b(?: {_DAY}\b)?(?:,? {_YEAR})?",
    rf"\bin {_YEAR}\b|(?P<cjk_year>(?:19|20)\d\d) ?[년年]",
)

_DAYS_AGO = {
    "today|오늘|今天|今日": (0, 0),
    "day before yesterday|그저께|그제|前天": (2, 2),
    "yesterday|last night|어제|昨天|昨日|昨晚": (1, 1),
    "this week|이번 ?주|这周|本周|今週": (0, 6),
    "last week|지난 ?주|저번 ?주|上周|上个?星期|先週": (2, 13),
    "last month|지난 ?달|저번 ?달|上个?月|先月": (14, 61),
}


class Question(Struct, frozen=True):
    words: list[list[str]]
    """Each is a list of terms, any of which will do."""
    is_look_up: bool
    """It is one word, though that may be several terms, and only messages that hold it will do."""
    asks_when: bool
    speakers: frozenset[str]
    """The roles, and the terms of any name, that it may be asking about."""

    @classmethod
    def parse(cls, text: str, today: date) -> "Question":
        text = text[:MAX_CHARACTERS].casefold()
        wanted = list(dict.fromkeys(terms(re.sub(_ASKING, " ", text)) or terms(text)))[:MAX_WORDS]
        forms = _forms()
        words = [*(forms.get(term, [term]) for term in wanted), date_terms(text, today)]
        role = "assistant" if re.search(_ASKS_ASSISTANT, text) else "user" if re.search(_ASKS_USER, text) else ""
        is_look_up, asks_when = bool(re.fullmatch(_ONE_WORD, text.strip())), bool(re.search(_ASKS_WHEN, text))
        return cls(list(filter(None, words)), is_look_up, asks_when, frozenset([*wanted, f"<{role}>"]))

    def is_about(self, role: str, opening: str) -> bool:
        """Whether it asks about the author of a message. In a shared chat or a transcript that opens `Name:`."""
        name, colon, _ = opening.partition(":")
        return f"<{role}>" in self.speakers or bool(colon and len(name.split()) < 3 and self.speakers & _named(name))


@cache
def _forms() -> dict[str, list[str]]:
    return {form: family for family in map(terms, _IRREGULAR.split()) for form in family}


@lru_cache(256)
def _named(name: str) -> frozenset[str]:
    return frozenset(terms(name))


def date_terms(question: str, today: date) -> list[str]:
    """The index's terms for the first time that is named: a message from then has one of them."""
    question = question.casefold()
    for pattern in _CALENDAR_DATES:
        if match := re.search(pattern, question):
            return _calendar_terms(match.groupdict(), today)
    for pattern, (nearest, furthest) in _DAYS_AGO.items():
        if re.search(pattern, question):
            days = (today - timedelta(ago) for ago in range(nearest, furthest + 1))
            return [date_term(day.year, day.month, day.day) for day in days]
    return []


def _calendar_terms(named: dict[str, str | None], today: date) -> list[str]:
    year, month, day = named["year"] or named.get("cjk_year"), named.get("month"), named.get("day")
    years = [int(year)] if year else range(today.year - YEARS_BACK, today.year + 1)
    if not month:
        return [date_term(years[0], each) for each in range(1, 13)]
    number = int(month) if month.isdecimal() else _MONTHS.split().index(month) + 1
    if not day or not 1 <= number <= 12 or not 1 <= int(day) <= calendar.monthrange(2000, number)[1]:
        return [date_term(each, number) for each in years]
    # People often tell of a day on one of the next few.
    days = (date(each, number, 1) + timedelta(int(day) - 1 + later) for each in years for later in range(3))
    return [date_term(each.year, each.month, each.day) for each in days]
