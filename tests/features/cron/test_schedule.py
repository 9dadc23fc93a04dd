import random
from datetime import datetime
from itertools import pairwise

import pytest

from tekne.config.clock import zone_named
from tekne.contracts.errors import TekneError
from tekne.features.cron.schedule import parse_schedule

NEW_YORK = zone_named("america/new_york")


def times(text, start, count=3):
    moment = datetime.fromisoformat(start).replace(tzinfo=NEW_YORK).timestamp()
    schedule, found = parse_schedule(text, moment, NEW_YORK), []
    while len(found) < count and (moment := schedule.after(moment, NEW_YORK)):
        found.append(datetime.fromtimestamp(moment, NEW_YORK).strftime("%d %H:%M %Z"))
    return found


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("30m", ["04 08:30 EST"]),
        ("in 2 Hours", ["04 10:00 EST"]),
        ("every 2h", ["04 10:00 EST", "04 12:00 EST", "04 14:00 EST"]),
        ("Every  day", ["05 08:00 EST", "06 08:00 EST", "07 08:00 EST"]),
        ("2030-01-05 09:00", ["05 09:00 EST"]),
        ("2030-01-05T09:00+09:00", ["04 19:00 EST"]),
        ("0 9 * jan mon-FRI", ["04 09:00 EST", "07 09:00 EST", "08 09:00 EST"]),
        ("０ ９ ＊ ＊ ＊", ["04 09:00 EST", "05 09:00 EST", "06 09:00 EST"]),
        ("@Daily", ["05 00:00 EST", "06 00:00 EST", "07 00:00 EST"]),
    ],
)
def test_each_spelling_gives_its_times(text, expected):
    assert times(text, "2030-01-04T08:00") == expected


def test_a_daily_job_runs_once_on_the_days_that_the_clocks_change():
    assert times("30 2 * * *", "2030-03-09T00:00") == ["09 02:30 EST", "10 03:00 EDT", "11 02:30 EDT"]
    assert times("30 1 * * *", "2030-11-02T00:00") == ["02 01:30 EDT", "03 01:30 EDT", "04 01:30 EST"]


@pytest.mark.parametrize(
    "text",
    ["", "30s", "every 0m", "m", "2001-01-01", "2030-13-01", "0 25 * * *", "0 0 30 2 *", "* * * * * *", "9" * 999],
)
def test_what_cannot_be_scheduled_is_named_with_examples(text):
    with pytest.raises(TekneError, match="every 2h"):
        times(text, "2030-01-04T08:00")


def test_the_next_time_is_always_later_whatever_the_clocks_do():
    chance = random.Random(7)
    clocks_go_back = datetime.fromisoformat("2030-11-03T06:00Z").timestamp()
    for _ in range(300):
        text = chance.choice(["*/20 * * * *", f"{chance.randrange(60)} {chance.randrange(4)} * * *", "every 45m"])
        moments = [clocks_go_back + chance.uniform(-7200, 7200)]
        schedule = parse_schedule(text, moments[0], NEW_YORK)
        for _ in range(4):
            moments.append(schedule.after(moments[-1], NEW_YORK))
        assert all(0 < later - earlier <= 25 * 3600 for earlier, later in pairwise(moments)), text
