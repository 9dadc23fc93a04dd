"""A cell's value as Excel displays it, by its number format's code."""

import operator
import re
from datetime import datetime, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from functools import lru_cache

EPOCH = datetime(1899, 12, 30)

_TOKEN = re.compile(r'(?is)"[^"]*"|\[[^]]+]|[\\_*].|general|am/pm|a/p|e[+-]|y+|m+|d+|h+|s+|a{3,4}|.')
_CLOCK = re.compile(r"(?i)y+|m+|d+|h+|s+|a{3,4}|am/pm|a/p|\[(?:h+|m+|s+)]")
_CONDITION = re.compile(r"\[([<>]=?|<>|=) *(-?\d+\.?\d*)]")
_COMPARE = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "=": operator.eq}
_DIGITS = ("0", "#", "?")
_EXACT = Context(prec=400, rounding=ROUND_HALF_UP)

# These built-in formats follow the reader's own region, so a form that nobody can misread stands for them.
REGIONAL = {
    **dict.fromkeys((14, *range(27, 32), 36, *range(50, 55), 57, 58), "yyyy-mm-dd"),
    **dict.fromkeys((32, 33), "h:mm:ss"),
    **dict.fromkeys((22, 34, 35, 55, 56), "yyyy-mm-dd h:mm"),
}


def displayed(value: float, code: str, epoch: datetime = EPOCH) -> str:
    """With no format, all fifteen digits are given, where Excel would fit them to the column."""
    sections, plain = _sections(code), f"{value:.15g}"
    conditions = [next(filter(None, map(_CONDITION.fullmatch, each)), None) for each in sections]
    if any(conditions):
        holds = (not each or _COMPARE.get(each[1], operator.ne)(value, float(each[2])) for each in conditions)
        chosen = next((at for at, each in enumerate(holds) if each), 0)
    else:
        chosen = 1 if value < 0 and len(sections) > 1 else 2 if value == 0 and len(sections) > 2 else 0
    tokens = sections[chosen]
    try:
        if any(map(_CLOCK.fullmatch, tokens)):
            return _moment(value, tokens, epoch).strip()
        shown = _number(abs(Decimal(plain)), tokens).strip()
    except (ArithmeticError, LookupError, ValueError):
        return plain
    # A section for negative numbers has its own way of marking them.
    is_signed = chosen == 0 or (any(conditions) and not {"-", "(", "\\-", "\\("}.intersection(tokens))
    return f"-{shown}" if value < 0 and is_signed and re.search("[1-9]", shown) else shown or f"{plain} (not displayed)"


@lru_cache(maxsize=1024)
def _sections(code: str) -> list[list[str]]:
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(code or "General"):
        sections.append([]) if token == ";" else sections[-1].append(token)
    return sections[:3]


def _literal(token: str) -> str:
    if token[0] == "[":
        return token[2:-1].partition("-")[0] if token[1:2] == "$" else ""
    return token[1:-1] if token[0] == '"' else token[1:] if token[0] == "\\" else "" if token[0] in "_*" else token


def _number(value: Decimal, tokens: list[str]) -> str:
    if not any(token in _DIGITS for token in tokens):
        plain = f"{float(value):.15g}"
        return "".join(plain if each.lower() in ("general", "@") else _literal(each) for each in tokens)
    value *= 100 ** tokens.count("%")
    if "/" in tokens and (
        fraction := re.search(r"([#0?] +)?[#0?]+/([#0?]+|[1-9]\d*)$", "".join(map(_literal, tokens)))
    ):
        return _fraction(value, fraction[2], has_whole=bool(fraction[1]))
    if (at := next((at for at, each in enumerate(tokens) if each.upper() in ("E+", "E-")), None)) is not None:
        step = sum(each in _DIGITS for each in tokens[: tokens.index(".") if "." in tokens else at]) or 1
        power = value.adjusted() // step * step if value else 0
        sign = "-" if power < 0 else "+" * tokens[at].endswith("+")
        return f"{_fixed(value.scaleb(-power), tokens[:at])}E{sign}{_fixed(Decimal(abs(power)), tokens[at + 1 :])}"
    return _fixed(value, tokens)


def _fixed(value: Decimal, tokens: list[str]) -> str:
    point = tokens.index(".") if "." in tokens else len(tokens)
    places = [at for at, each in enumerate(tokens) if each in _DIGITS]
    whole, decimals = [at for at in places if at < point], [at for at in places if at > point]
    shown = ["" if each == "," else _literal(each) for each in tokens]
    commas = [at for at, each in enumerate(tokens) if each == "," and at > min(places)]
    grouping = [at for at in commas if whole and at < whole[-1]]
    value /= 1000 ** (len(commas) - len(grouping))
    before, _, after = f"{value.quantize(Decimal(10) ** -len(decimals), context=_EXACT):f}".partition(".")
    for place, at in enumerate(decimals):
        shown[at] = after.rstrip("0")[place : place + 1] or "0" * (tokens[at] == "0")
    least = next((len(whole) - place for place, at in enumerate(whole) if tokens[at] == "0"), 0)
    before = before.lstrip("0").zfill(least)
    if grouping:
        before = re.sub(r"(?<=\d)(?=(\d{3})+$)", ",", before)
    # From the right, with the first place taking all that is left.
    for at in reversed(whole[1:]):
        shown[at], before = ("", before) if grouping else (before[-1:], before[:-1])
    shown[whole[0] if whole else point] = before + "." * (not whole)
    return "".join(shown)


def _fraction(value: Decimal, below: str, *, has_whole: bool) -> str:
    if below[0] in _DIGITS:
        above, under = Fraction(value).limit_denominator(10 ** len(below) - 1).as_integer_ratio()
    else:
        above, under = round(value * int(below)), int(below)
    whole, above = divmod(above, under) if has_whole else (0, above)
    return f"{whole or ''} {above}/{under}" if above else str(whole)


def _moment(days: float, tokens: list[str], epoch: datetime) -> str:
    if days < 0:
        raise ValueError
    places = tokens.count("0") if "." in tokens else 0
    seconds = round(days * 86400, places)
    # Excel counts a 29 February 1900, which there was not.
    when = epoch + timedelta(days=epoch == EPOCH and days < 60, seconds=seconds)
    fields = {at: each.lower() for at, each in enumerate(tokens) if _CLOCK.fullmatch(each)}
    units = ["", *(each.lstrip("[")[0] for each in fields.values()), ""]
    hour = (when.hour % 12 or 12) if any("/" in each for each in fields.values()) else when.hour
    digits = iter(f"{when.microsecond:06}")
    shown = [next(digits, "0") if each == "0" and places else _literal(each) for each in tokens]
    for place, (at, field) in enumerate(fields.items()):
        is_minute = units[place] == "h" or units[place + 2] == "s"
        numbers = {"d": when.day, "m": when.minute if is_minute else when.month, "h": hour, "s": when.second}
        if field[0] == "[":
            elapsed = int(seconds // {"h": 3600, "m": 60, "s": 1}[field[1]])
            shown[at] = str(elapsed).zfill(len(field) - 2)
        elif "/" in field:
            shown[at] = tokens[at].split("/")[when.hour >= 12]
        elif field[0] == "y":
            shown[at] = str(when.year)[-2 if len(field) < 3 else 0 :]
        elif len(field) < 3 or field[0] in "hs":
            shown[at] = str(numbers[field[0]]).zfill(min(2, len(field)))
        else:
            shown[at] = when.strftime("%B" if field[0] == "m" else "%A")[: {3: 3, 5: 1}.get(len(field))]
    return "".join(shown)
