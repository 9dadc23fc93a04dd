"""The interactive chat, on a real pseudo-terminal."""

import random

from tekne.cli.terminal.screen import split_finished
from tests.features.learning.test_loop_closes import CREATE
from tests.support.command import session_of, write
from tests.support.scripted import Say, call, shell
from tests.support.terminal import Terminal, is_idle


def test_markdown_tool_lines_and_diffs_are_drawn(tekne, model):
    write(tekne.work / "a.txt", "old\n")
    model.script(
        call("patch", path="a.txt", old_string="old", new_string="새것"), shell("exit 3"), "**Done**:\n\n- 하나"
    )
    terminal = Terminal(tekne)
    terminal.enter("바꿔줘")
    terminal.enter("/quit")

    assert terminal.exit_code() == 0
    for line in ("✓ patch a.txt", "  -old\n  +새것", "✗ terminal exit 3 · exit 3", "\nDone:", "• 하나", "tekne -r"):
        assert line in terminal.text
    assert "Working…" not in terminal.text


def test_a_long_cjk_tool_line_keeps_to_one_row(tekne, model):
    model.script(shell("echo " + "漢字" * 60), "Finished.")
    terminal = Terminal(tekne, columns=50)
    terminal.enter("Go")
    terminal.wait_for("Finished.")
    assert [line[-1] for line in terminal.text.split("\n") if "漢" in line] == ["…"]


def test_ctrl_c_stops_the_turn_and_keeps_the_conversation(tekne, model):
    model.script(Say("Half an answer", stall=60), "Still here.")
    terminal = Terminal(tekne)
    terminal.enter("First")
    terminal.wait_for("Half an answer")
    terminal.child.sendintr()
    terminal.wait_for("The conversation is kept")
    terminal.enter("Second")
    terminal.wait_for("Still here.")
    assert model.requests[-1]["messages"][2] == {"role": "assistant", "content": "Half an answer"}


def test_a_paste_of_several_lines_is_one_message_and_history_recalls_it(tekne, model):
    model.script("Got it.", "Got it again.")
    terminal = Terminal(tekne)
    terminal.answer("›", "\x1b[200~one\rtwo\x1b[201~")
    terminal.wait_for("Got it.")
    terminal.answer(is_idle, "\x1b[A")
    terminal.wait_for("Got it again.")
    assert [request.last.endswith("\none\ntwo") for request in model.requests] == [True, True]


def test_commands_and_skills_are_completed(tekne):
    tekne.add_skill("retouch", "Retouch a photo.")
    terminal = Terminal(tekne)
    terminal.wait_for(is_idle)
    terminal.child.send("/ret")
    terminal.wait_for("/retry")
    terminal.wait_for("/retouch")


def test_a_question_is_answered_by_number(tekne, model):
    model.script(call("clarify", question="Which city?", choices=["서울", "北京"]), "Finished.")
    terminal = Terminal(tekne)
    terminal.enter("Go")
    terminal.answer("Your answer:", "2")
    terminal.wait_for("Finished.")
    assert model.requests[-1].last == "The user answered: 北京"


def test_the_review_runs_in_the_background_and_tells_in_one_line(tekne, model):
    tekne.configure(learning={"review": True, "idle_seconds": 0})
    model.script(*(shell(f"echo {n}") for n in range(5)), "Merged.")
    model.review(CREATE, "Saved.")
    terminal = Terminal(tekne)
    terminal.enter("Merge the sales files")
    terminal.wait_for("Learned a new skill merge-sales-csv")


def test_control_characters_from_the_model_do_not_drive_the_terminal(tekne, model):
    model.script("before\x1b[2J\x1b]0;owned\x07after")
    terminal = Terminal(tekne)
    terminal.enter("Go")
    terminal.wait_for("after")
    assert "› Go" in terminal.text and terminal.screen.title == ""


def lines(tekne, *requests, code=0):
    return tekne.run("chat", "-Q", input="\n".join(requests), code=code)


def said(request):
    return [m["content"].rpartition("\n")[2] for m in request["messages"] if m["role"] == "user"]


def test_undo_retry_new_and_resume_change_what_the_model_sees(tekne, model):
    earlier = session_of(tekne.ask("earlier"))
    lines(tekne, "a", "b", "/undo", "c", "/retry", "/new", "d", f"/resume {earlier}", "e")
    histories = [["a"], ["a", "b"], ["a", "c"], ["a", "c"], ["d"], ["earlier", "e"]]
    assert [said(request) for request in model.requests[1:]] == histories


def test_commands_that_show_things(tekne, model):
    tekne.add_skill("retouch", "Retouch a photo.")
    shown = lines(tekne, "Hello", "/help", "/tools", "/usage", "/skills", "/sessions", "/model other", "Again").stdout
    for text in ("/retry", "read_file", "40 cached", "/retouch", "Hello", "`other`"):
        assert text in shown
    assert [request["model"] for request in model.requests] == ["scripted", "other"]


def test_a_title_names_the_conversation_for_resuming(tekne, model):
    shown = tekne.run("chat", "-Q", input="Plan the trip\n/title 제주 여행\n/status\n").stdout
    assert "“제주 여행”" in shown and "2 messages" in shown and "128,000 tokens" in shown
    tekne.ask("Something else")
    tekne.ask("Continue", "-c", "제주 여행")
    assert "Plan the trip" in model.requests[-1].text


def test_learn_reviews_a_task_of_any_size(tekne, model):
    model.review(CREATE, "Saved.")
    assert "merge-sales-csv" in lines(tekne, "Hello", "/learn the header trick").stdout
    assert "the header trick" in model.reviews[0].last


def test_a_mistyped_command_is_named_and_a_path_is_a_request(tekne, model):
    assert "Did you mean /retry" in lines(tekne, "/retyr", code=1).stderr
    lines(tekne, "/etc/hosts is what?")
    assert said(model.requests[0]) == ["/etc/hosts is what?"]


def test_streamed_markdown_is_never_split_inside_a_fence():
    chance = random.Random(4)
    blocks = ["text", "- a\n\n  b", "```py\na\n\nb\n```", "````\n```\n\nx\n````", "~~~\n\n# no\n~~~"]
    for _ in range(200):
        chosen = [f"{block}\n\n" for block in chance.choices(blocks, k=5)]
        text = "".join(chosen)[: chance.randrange(100)]
        finished, rest = split_finished(text)
        assert finished + rest == text
        assert finished in ["".join(chosen[:count]) for count in range(6)]
