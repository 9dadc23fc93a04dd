"""The days and months that a question names, in English, Korean, Chinese or Japanese."""

import calendar
import re
from datetime import date, timedelta

from tekne.store.history_index import date_term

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
