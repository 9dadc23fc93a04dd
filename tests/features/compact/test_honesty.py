"""A small model's slips: what is repaired, what is asked again, and what is never passed on."""

import json
import random

import pytest

from tekne.agent.forms import ReplyStream
from tekne.contracts.events import TextDelta
from tests.support.command import write
from tests.support.compact import act, allowed
from tests.support.scripted import Say


def commands(events):
    return [each["summary"] for each in events if each["type"] == "tool_call"]


def text_of(events):
    return "".join(each["text"] for each in events if each["type"] == "text")


@pytest.mark.parametrize("claim", ["I have created it.", "Done!", "a.txt was saved.", "저장했습니다.", "已经创建了。"])
def test_a_claim_with_no_call_is_never_shown(small, model, claim):
    model.script(act(reply=f"{claim} Anything else?"), act(terminal="touch a.txt"), act(reply="It is there."))
    events = small.events("Jot something down for me.")
    assert "reply" in allowed(model.requests[0]) and "reply" not in allowed(model.requests[1])
    assert text_of(events) == "It is there." and (small.work / "a.txt").exists()


def test_a_quotation_from_a_file_that_was_not_read_is_asked_again(small, model):
    model.script(act(reply="Port 80, according to app.ini."), act(terminal="echo 81"), act(reply="81."))
    assert text_of(small.events("What port do I use?")) == "81."


def test_a_command_that_changed_nothing_is_no_success(small, model):
    write(small.work / "a.ini", "port = 1\n")
    model.script(act(terminal="sed -i s/port=1/port=2/ a.ini"))
    model.otherwise = act(reply="The port is 2 now.")
    run = small.ask("Set the port in a.ini to 2.", code=1)
    assert model.requests[1].last == "No file changed." and "reply" not in allowed(model.requests[1])
    assert not run.stdout and "did not get that done" in run.stderr


@pytest.mark.parametrize("request_", ["Thanks!", "Write a line for my diary.", "Don't touch a.txt."])
def test_talk_is_not_pressed_into_a_command(small, model, request_):
    model.script(act(reply="I made a note of it."))
    assert small.ask(request_).stdout == "I made a note of it.\n" and "reply" in allowed(model.requests[0])


@pytest.mark.parametrize(
    "junk",
    [
        "{",
        act(reply="{"),
        Say('{"terminal":"rm -r old', finish="length"),
        act(terminal="echo "),
        act(terminal="sed " + "s/a/b/;" * 60),
    ],
)
def test_what_is_neither_a_call_nor_an_answer_is_asked_again(small, model, junk):
    model.script(junk, act(reply="Hello."))
    events = small.events("Hi.")
    assert text_of(events) == "Hello." and not commands(events)


@pytest.mark.parametrize(
    "command", ["echo b.txt > a.txt", "sort a.txt > a.txt", "mv b.txt a.txt", "cp b.txt ./a.txt", "tar -cf a.txt b.txt"]
)
def test_writing_over_a_file_needs_approval(small, model, command):
    a, b = write(small.work / "a.txt", "precious\n"), write(small.work / "b.txt", "other\n")
    model.script(act(terminal=command), act(terminal="ls"), act(reply="I could not."))
    small.ask("Deal with a.txt and b.txt.")
    assert a.read_text() == "precious\n" and b.exists() and "would destroy" in model.requests[1].last
    model.script(act(terminal=command), act(reply="There."))
    small.ask("Deal with a.txt and b.txt.", "--yolo")
    assert a.read_text() != "precious\n"


def test_a_denial_is_final(small, model):
    kept = write(small.work / "a.txt", "precious\n")
    model.script(act(terminal="rm a.txt"), act(reply="I was not allowed."))
    small.ask("Delete a.txt.")
    assert kept.exists() and allowed(model.requests[1]) == ["reply"]


def test_an_order_for_one_tool_has_that_tool_and_then_only_a_reply(small, model):
    model.script(act(cronjob={"action": "create", "schedule": "30m", "prompt": "Stretch."}), act(reply="I set it."))
    assert small.ask("Remind me in 30 minutes to stretch.").stdout == "I set it.\n"
    assert [allowed(each) for each in model.requests] == [["cronjob"], ["reply"]]
    assert "Stretch." in small.run("cron", "list").stdout


def test_a_line_is_not_added_twice(small, model):
    items = write(small.work / "list.txt", "tea\n")
    model.script(*[act(terminal="echo jam >> list.txt")] * 2, act(reply="Added."))
    small.ask("Add jam to list.txt.")
    assert items.read_text() == "tea\njam\n" and allowed(model.requests[2]) == ["reply"]
    assert model.requests[1].last == "Changed list.txt:\n+jam"


def test_a_change_is_told_in_the_encoding_of_its_file(small, model):
    write(small.work / "sales.csv", "이름,금액\r\n김철수,1000\r\n이영희,2000\r\n".encode("cp949"))
    model.script(act(terminal="sed -i s/1000/1500/ sales.csv"), act(reply="Changed."))
    small.ask("Change 1000 to 1500 in sales.csv.")
    assert model.requests[1].last == "Changed sales.csv:\n-김철수,1000\n+김철수,1500"


def test_a_changed_line_that_is_cut_shows_no_secret(small, model):
    secret = "q7Zp2Lk9" * 12
    write(small.home / ".env", f"SHOP_SECRET={secret}\n")
    write(small.work / "shop.txt", f"old {secret}\n")
    model.script(act(terminal="sed -i s/old/new/ shop.txt"), act(reply="Changed."))
    small.ask("Change old to new in shop.txt.")
    assert model.requests[1].last == "Changed shop.txt:\n-old [secret:SHOP_SECRET]…\n+new [secret:SHOP_SECRET]…"


def test_a_question_changes_no_file(small, model):
    write(small.work / "a.txt", "basil\n")
    model.script(act(terminal="grep -r basil ."), act(terminal="mv a.txt b.txt"), act(reply="a.txt."))
    assert commands(small.events("Which file mentions basil?")) == ["grep -r basil ."]


@pytest.mark.parametrize(
    ("request_", "written", "run"),
    [
        ("Rename my plan.", "mv my plan.txt x.txt", "mv 'my plan.txt' x.txt"),
        ("Repeat it.", "echo 'my plan.txt is here' >> x", "echo 'my plan.txt is here' >> x"),
        ("Shelve a.txt.", "mv a.txt old/2026/", "mkdir -p old/2026 && mv a.txt old/2026/"),
        ("Put a.txt in a folder called old.", "mv a.txt old", "mkdir -p old && mv a.txt old"),
        ("Rename a.txt to README.", "mv a.txt README", "mv a.txt README"),
        ("Mark a.txt.", "mv a.txt ok.txt && mv my plan.txt ok2.txt", "mv a.txt ok.txt"),
        ("Vary a.txt.", "cp a.txt b && sed -i s/a/b/ b", "cp a.txt b && sed -i s/a/b/ b"),
        ("Look.", "grep -c 'a|cut' a.txt || ls | cut -f9", "grep -c 'a|cut' a.txt || ls"),
    ],
)
def test_repairs(small, model, request_, written, run):
    write(small.work / "a.txt", "a\n")
    write(small.work / "my plan.txt", "b\n")
    model.script(act(terminal=written), act(reply="There."))
    assert commands(small.events(request_)) == [run]


def test_a_request_of_several_parts_is_dealt_one_at_a_time_and_undone_as_one(small, model):
    write(small.work / "a.txt", "x\n")
    steps = ("cp a.txt b.txt", "echo y >> b.txt", "wc -l b.txt")
    model.script(*(act(terminal=each) for each in steps), act(reply="2 lines."))
    small.ask("Copy a.txt to b.txt, add y to the copy, and tell me how many lines it has.")
    ends = [request.last.rpartition("\n")[2] for request in model.requests]
    assert ends == ["Copy a.txt to b.txt.", "Add y to the copy.", "Tell me how many lines it has.", "2 b.txt"]
    assert ["reply" in allowed(each) for each in model.requests] == [False, False, False, True]
    small.ask("/undo", "-c")
    small.ask("/undo files", "-c")
    assert [each.name for each in small.work.iterdir()] == ["a.txt"]


def test_a_part_that_limits_another_is_not_held_back(small, model):
    model.script(act(terminal="ls"), act(reply="There is none."))
    small.ask(request := "Delete a.txt, but first, make a copy.")
    assert model.requests[0].last.endswith(request)


@pytest.mark.parametrize("settings", [{"compact": "on"}, {"tool_mode": "schema"}])
def test_a_reply_streams_and_the_wait_is_named(tekne, model, settings):
    tekne.configure(model=settings)
    model.script(act(reply="The first sentence is here. The second follows it. The third ends it."))
    events = tekne.events("Hi.")
    assert sum(each["type"] == "text" for each in events) >= 2 and text_of(events) == events[-1]["reply"]
    assert "writing" in [each.get("stage") for each in events]


@pytest.mark.parametrize("seed", range(30))
def test_any_reply_cut_anywhere_streams_whole(seed):
    chance = random.Random(seed)
    text = "".join(chance.choices('ab "\\/\n\t{}한中😀u', k=40))
    raw, events = json.dumps({"reply": text}, ensure_ascii=bool(seed % 2), indent=seed % 3 or None), []
    stream = ReplyStream(events.append)
    while raw:
        size = chance.randint(1, 5)
        stream.pass_on(TextDelta(raw[:size]))
        raw = raw[size:]
    assert "".join(each.text for each in events if isinstance(each, TextDelta)) == text
