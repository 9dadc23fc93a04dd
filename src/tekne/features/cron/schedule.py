"""Reading a schedule, and finding when it is next due."""

import re
import unicodedata
from datetime import datetime, tzinfo
from functools import lru_cache
from typing import Literal

from cronsim import CronSim, CronSimError
from msgspec import Struct

from tekne.contracts.errors import TekneError
from tekne.contracts.text import one_line

MAX_CHARACTERS = 200
_EXAMPLES = "Give `30m` (once), `every 2h`, `every monday 9am`, `2030-01-31T09:00`, `0 9 * * MON-FRI` or `@daily`."
_DURATION = r"(every )?(\d{1,6})? ?(m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?)"
_MINUTES = {"m": 1, "h": 60, "d": 1440, "w": 10_080}
_MAX_MINUTES = 100 * 365 * 1440
_DAY = r"(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:days?)?"
_DAYS = {"day": "*", "daily": "*", "weekday": "MON-FRI", "weekend": "SAT,SUN"}
_NAMED = {
    "@hourly": "0 * * * *",
    **dict.fromkeys(("@daily", "@midnight"), "0 0 * * *"),
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    **dict.fromkeys(("@yearly", "@annually"), "0 0 1 1 *"),
}


class Schedule(Struct, frozen=True):
    kind: Literal["once", "interval", "cron"]
    display: str
    at: float = 0
    """When a `once` is due, or the moment that an `interval` counts from."""
    minutes: int = 0
    expression: str = ""

    def after(self, moment: float, zone: tzinfo) -> float | None:
        """Its first time later than `moment`, if it has one."""
        if self.kind == "once":
            return self.at if self.at > moment else None
        if self.kind == "interval":
            step = self.minutes * 60
            return self.at + ((moment - self.at) // step + 1) * step
        # In the hour that the clocks repeat, a time that is later by the wall may have passed already.
        times = (each.timestamp() for each in CronSim(self.expression, datetime.fromtimestamp(moment, zone)))
        return next((each for each in times if each > moment), None)


def parse_schedule(written: str, now: float, zone: tzinfo) -> Schedule:
    text = " ".join(unicodedata.normalize("NFKC", written).split())
    try:
        if len(text) > MAX_CHARACTERS:
            raise ValueError(f"it is over {MAX_CHARACTERS} characters")
        schedule = _parse(text, now, zone)
        if schedule.after(now, zone) is None:
            raise ValueError("that time has passed" if schedule.kind == "once" else "it never comes")
    except (ValueError, OverflowError, CronSimError) as error:
        raise TekneError(f"`{one_line(text, 60)}` cannot be scheduled: {error}.", _EXAMPLES) from None
    return schedule


def _parse(text: str, now: float, zone: tzinfo) -> Schedule:
    if (duration := re.fullmatch(_DURATION, text.lower().removeprefix("in "))) and (duration[1] or duration[2]):
        if re.search(r"\d ?M$", text):
            raise ValueError("`M` may be minutes or months, so write `min`, or a cron expression")
        minutes = int(duration[2] or 1) * _MINUTES[duration[3][0]]
        if not 1 <= minutes <= _MAX_MINUTES:
            raise ValueError("it must be between a minute and a hundred years")
        if duration[1]:
            return Schedule("interval", text, int(now), minutes)
        return Schedule("once", f"once, after {text.removeprefix('in ')}", now + minutes * 60)
    if re.match(r"\d{4}-\d\d-\d\d", text):
        moment = datetime.fromisoformat(text.upper())
        return Schedule(
            "once", f"once, at {text}", (moment if moment.tzinfo else moment.replace(tzinfo=zone)).timestamp()
        )
    expression = _NAMED.get(text.lower()) or _in_words(text.lower()) or text
    # Programs disagree on whether a sixth field is the seconds or the year.
    if len(expression.split()) != 5:
        raise ValueError("it is no duration or time, and a cron expression has five fields")
    return Schedule("cron", text, expression=expression)


def _in_words(text: str) -> str:
    """`every monday 9am` and the like, as a cron expression; else empty."""
    days, clock = rf"({'|'.join(_DAYS)})s?|({_DAY}(?:(?:, ?| and ){_DAY})*)", r"(\d\d?)(?::(\d\d))? ?([ap]m)?"
    if not (said := re.fullmatch(rf"(?:every (?:{days})|daily|(weekday|weekend)s) (?:at )?{clock}", text)):
        return ""
    group, named, plural, hour, minute, half = said.groups("")
    if half and not 1 <= int(hour) <= 12:
        raise ValueError(f"there is no {hour} {half}")
    if not (half or minute) and 1 <= int(hour) <= 12:
        raise ValueError(f"it does not say whether {hour} is am or pm")
    hours = int(hour) % 12 + 12 * (half == "pm") if half else int(hour)
    weekdays = ",".join(each[:3].upper() for each in re.findall(_DAY, named)) or _DAYS[group or plural or "day"]
    return f"{int(minute or 0)} {hours} * * {weekdays}"


@lru_cache(maxsize=2048)
def falls_on(schedule: Schedule, moment: float, zone: tzinfo) -> bool:
    return schedule.after(moment - 1, zone) == moment
