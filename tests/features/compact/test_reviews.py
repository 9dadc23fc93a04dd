"""Learning with a small model, which only sorts and names."""

import pytest

from tests.support.command import session_of, write
from tests.support.compact import NAMING, act
from tests.support.scripted import HEARING

POLITE = "Thanks, though we keep backups in the vault."


@pytest.fixture
def small(small):
    small.configure(learning={"review": True})
    return small


def correct(small, model, kind):
    write(small.work / "a.txt", "x\n")
    model.when(HEARING, act(kind=kind))
    model.script(act(terminal="cp a.txt a.bak"), act(reply="There."), act(reply="I see."))
    small.ask(POLITE, "-r", session_of(small.ask("Back up a.txt.")))
    model.otherwise = act(reply="No.")


def test_a_polite_correction_is_kept_word_for_word_and_comes_back_only_for_its_chore(small, model):
    correct(small, model, "rule")
    small.ask("I need a backup of b.md.")
    assert model.requests[-1].last.endswith(f"Note: {POLITE}\nFollowing that note, do this: I need a backup of b.md.")
    small.ask("Keep a list of tasks like this in c.txt.")
    assert "vault" not in model.requests[-1].text and not model.reviews


@pytest.mark.parametrize("kind", ["new task", "mistake"])
def test_any_other_message_leaves_no_note(small, model, kind):
    correct(small, model, kind)
    small.run("learn")
    assert len(model.background[HEARING]) == 1 and "vault" not in small.run("memory", "list").stdout


def test_a_fact_about_the_user_is_in_every_later_conversation(small, model):
    model.when(HEARING, act(kind="about me"))
    model.otherwise = act(reply="Fine.")
    small.ask("I'm vegan.")
    small.run("learn")
    small.ask("Suggest a dinner.")
    assert "About the user:\nI'm vegan." in model.requests[-1].last


def test_the_command_that_worked_becomes_a_skill(small, model):
    write(small.work / "stamp.sh", '[ "$1" = --ink ] && echo stamped >> "$2" || { echo use --ink; exit 2; }')
    write(small.work / "permit1.txt", "x\n")
    model.when(NAMING, act(name="stamp permit", description="Stamp a permit with the script: quickly."))
    tries = ("sh stamp.sh permit1.txt", "sh stamp.sh --ink permit1.txt")
    model.script(*(act(terminal=each) for each in tries), act(reply="Stamped."))
    small.ask("Stamp permit1.txt with the script.")
    small.run("learn")
    small.run("skills", "validate", "stamp-permit")
    model.otherwise = act(reply="No.")
    small.ask("Stamp permit2.txt with the script too.")
    assert "Run `sh stamp.sh --ink <file>`" in model.requests[-1].last and "Pitfalls" not in model.requests[-1].last
