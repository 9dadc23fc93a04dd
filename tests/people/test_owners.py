"""Who the owner is, as lists are edited and Tekne restarts."""

import random
from contextlib import closing

import pytest

from tekne.config.home import Home
from tekne.config.loading import Config
from tekne.people.directory import Directory
from tekne.store.database import Database
from tekne.store.notifications import Notifications


@pytest.fixture
def database(tmp_path):
    with closing(Database(tmp_path / "state.db")) as database:
        yield database


def owners(database, listed="", settings="", profile="default"):
    home = Home(database.path.parent)
    config = Config.parse(home, f"gateway: {{{settings}}}", f"TELEGRAM_ALLOWED_USERS={listed}")
    roster = Directory(home, database).own_roster(config, profile)
    return "".join(sorted(each.removeprefix("telegram:") for each in roster.owners))


@pytest.mark.parametrize(
    ("lists", "expected"),
    [
        (["7", "7,9", "9，7", "*,7"], ["7", "7", "7", "7"]),
        (["7", "7,9", "9", "", "7"], ["7", "7", "", "", "7"]),
        (["7,9", "9"], ["", ""]),
        (["", "+7"], ["", "7"]),
        (["*", "9"], ["", ""]),
    ],
)
def test_editing_the_allow_list_neither_demotes_nor_promotes(database, lists, expected):
    assert [owners(database, each) for each in lists] == expected


def test_no_sequence_of_edits_makes_a_second_owner(tmp_path):
    chance = random.Random(15)
    for number in range(20):
        lists = [chance.sample("789", chance.randint(0, 3)) for _ in range(8)]
        first = next(filter(None, lists))
        with closing(Database(tmp_path / f"{number}.db")) as database:
            for each in lists:
                assert owners(database, ",".join(each)) == (first[0] if len(first) == 1 and first[0] in each else "")


def test_named_owners_overrule_the_list_and_each_change_is_told(database):
    assert [owners(database, "7", named) for named in ("", "owners: ['telegram:9']", "")] == ["7", "9", ""]
    became, ceased = (each.text for each in Notifications(database).take())
    assert "telegram:7 is an owner" in became and "telegram:7 is no longer an owner" in ceased


def test_removing_the_named_owner_promotes_nobody(database):
    assert [owners(database, "9", named) for named in ("owners: ['telegram:7']", "")] == ["7", ""]


def test_mapping_a_second_person_to_a_profile_leaves_it_with_the_first(database):
    mapped = ["'telegram:5': mina", "'telegram:5': mina, 'telegram:6': mina", "'telegram:6': mina"]
    assert [owners(database, "7", f"people: {{{each}}}", "mina") for each in mapped] == ["5", "5", "7"]
