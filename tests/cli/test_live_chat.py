"""Talking to the chat while it works, on a real pseudo-terminal. The model is scripted."""

import base64
import random
import re
import sys
import time

import pytest

from tests.support.command import eventually, session_of, write
from tests.support.scripted import Say, shell
from tests.support.site import PICTURE
from tests.support.terminal import Terminal, is_idle

WAIT = "until [ -e go ]; do sleep 0.05; done"


def said(request):
    texts = (each["content"] for each in request["messages"] if each["role"] == "user")
    return [text.rpartition("\n")[2] for text in texts if isinstance(text, str)]


def release(tekne):
    write(tekne.work / "go", "")


def test_a_message_waits_in_view_and_reaches_the_model_before_its_next_step(tekne, model):
    write(tekne.work / "build/a", "")
    model.script([shell(f"echo 빌드 중; {WAIT}"), shell("mv build gone")], "Kept it.", "And that.")
    terminal = Terminal(tekne, columns=40)
    terminal.enter("Clean up")
    terminal.wait_for(lambda text: re.search(r"terminal echo.* · \d s\n  빌드 중", text))
    terminal.child.send("/queue 그 다음\r잠깐, build는 지우지 마\r/status\r반쯤 쓴")
    terminal.wait_for("Queued: 그 다음\nWaiting: 잠깐, build는 지우지 마")
    terminal.wait_for("Conversation:")
    terminal.resize(30, 200)
    release(tekne)
    terminal.wait_for("And that.")
    terminal.wait_for(lambda text: text.endswith("› 반쯤 쓴") and "Waiting" not in text)
    assert (tekne.work / "build/a").exists() and "the user wrote to you first" in model.requests[1].results[1]
    assert [said(each)[-1] for each in model.requests] == ["Clean up", "잠깐, build는 지우지 마", "그 다음"]


def test_what_is_typed_ahead_never_answers_an_approval_and_a_refusal_has_its_reason(tekne, model):
    write(tekne.work / "build/a", "")

    def after_typing(request):
        terminal.child.send("y")
        time.sleep(0.3)
        return shell("rm -rf build")

    model.script(after_typing, "Moved instead.")
    terminal = Terminal(tekne)
    terminal.enter("Clean up")
    terminal.answer("Send or clear this line", "")
    terminal.answer("or [D]eny?", "wait, don't")
    terminal.answer("Waiting: wait, don't", "d 휴지통으로 옮겨")
    terminal.wait_for("Moved instead.")
    assert (tekne.work / "build/a").exists() and "said: 휴지통으로 옮겨" in model.requests[1].results[0]
    assert said(model.requests[1]) == ["Clean up", "y", "wait, don't"]
    assert terminal.text.count("did not approve") == 1


@pytest.mark.parametrize("seed", range(2))
def test_lines_typed_at_random_moments_all_arrive_once_and_in_order(tekne, model, seed):
    typing, acting, asked = random.Random(seed), random.Random(seed), []
    write(tekne.work / "kept/a", "")

    def act(request):
        asked.append(
            step := acting.choice([shell("rm -rf kept"), shell("sleep 0.1"), Say("Done.", stall=0.1), "Done."])
        )
        return step

    model.script(shell("rm -rf kept"))
    model.otherwise = act
    terminal = Terminal(tekne, columns=70, rows=1500)
    terminal.enter("Start")
    terminal.wait_for("needs your approval")
    lines = [f"{typing.choice(['yes', 'o', 'a', '네', 'no,'])} {number}" for number in range(30)]
    for line in lines:
        terminal.child.send(line[:1])
        time.sleep(typing.choice([0, 0.05, 0.2]))
        terminal.child.send(f"{line[1:]}\r" + "/deny not now\r" * (typing.random() < 0.3 and "?" in terminal.text[-3:]))
        terminal.read_for(typing.choice([0, 0, 0.1, 0.7]))
    model.otherwise = "Done."
    while not is_idle(terminal.text) or said(model.requests[-1])[-1] != lines[-1]:
        terminal.child.send("/deny\r" * terminal.text.endswith("[D]eny?"))
        terminal.read_for(0.3)
    assert said(model.requests[-1]) == ["Start", *lines] and (tekne.work / "kept/a").exists() and len(asked) > 3


@pytest.mark.parametrize("keys", ["\x1b", "/stop\r"])
def test_stopping_ends_the_command_and_what_waited_is_sent(tekne, model, keys):
    model.script(shell("sleep 60"), shell("echo 첫째; echo 마지막 줄; exit 2"), "It failed.")
    terminal = Terminal(tekne)
    terminal.enter("Go")
    eventually(tekne.sleepers)
    terminal.child.send("Do it otherwise\r")
    terminal.wait_for("Waiting:")
    terminal.child.send(keys)
    terminal.wait_for("exit 2\n  첫째\n  마지막 줄")
    terminal.wait_for(lambda text: is_idle(text) and "── scripted · context 0%" in text)
    assert not tekne.sleepers() and said(model.requests[1]) == ["Go", "Do it otherwise"]


def test_the_user_answers_a_commands_prompts_unseen(tekne, model):
    write(tekne.work / "in.py", "from getpass import getpass\nprint(input('Name? '), len(getpass()))")
    model.script(*(shell(f"{sys.executable} in.py", pty=pty) for pty in (False, True)), "In.")
    terminal = Terminal(tekne)
    terminal.enter("Log in")
    terminal.answer(lambda text: "asks: Name?" in text and text.endswith("unseen:"), "minsu-kim")
    terminal.answer(lambda text: "asks: Password:" in text and text.endswith("unseen:"), "비밀-hunter2")
    terminal.wait_for("In.")
    refused, answered = model.requests[-1].results
    assert "pty=true" in refused and "[typed by the user] 10" in answered
    for place in (model.requests[-1].text, terminal.text, (tekne.home / ".history").read_text()):
        assert "hunter2" not in place and "minsu" not in place


def test_files_folders_and_images_are_attached_under_the_guards_of_read_file(tekne, model):
    write(tekne.home / ".env", "SERVICE_TOKEN=s3cr3t-value-0123456789\n")
    write(tekne.work / "문서/my notes.txt", "one\ntwo s3cr3t-value-0123456789\nthree\n")
    write(tekne.work / "a.txt", "first\nsecond\nthird")
    image = write(tekne.root / "a shot.png", PICTURE)
    terminal = Terminal(tekne)
    terminal.wait_for(is_idle)
    terminal.child.send("@문서/m")
    terminal.wait_for("my notes.txt")
    terminal.child.send("\t @문서 @file:a.txt:2-2를 봐 @gone.txt me@a.txt\r")
    terminal.wait_for("There is no gone.txt")
    sent = eventually(lambda: model.requests)[0].last
    assert "3|three" in sent and "s3cr3t" not in sent and "2|second" in sent and "first" not in sent
    assert "[Attached by the user: 문서]\n문서/my notes.txt" in sent

    terminal.answer(is_idle, f"\x1b[200~{str(image).replace(' ', chr(92) + ' ')}\x1b[201~What is it?")
    eventually(lambda: model.requests[1:])
    terminal.child.send(f"/image {image}\rAnd this?\r")
    eventually(lambda: model.requests[2:])
    assert [each.text.count("image_url") // 2 for each in model.requests] == [0, 1, 2]


def test_paste_takes_the_clipboards_image(tekne, model):
    write(tekne.root / "shot.png", PICTURE)
    write(tekne.root / "bin/wl-paste", f"#!/bin/sh\ncat {tekne.root}/shot.png").chmod(0o755)
    tekne.env |= {"PATH": f"{tekne.root}/bin:{tekne.env['PATH']}", "WAYLAND_DISPLAY": "mock"}
    terminal = Terminal(tekne, columns=200)
    terminal.answer(is_idle, "/paste\rWhat is it?")
    assert "image_url" in eventually(lambda: model.requests)[0].text


def test_a_long_paste_is_folded_sent_whole_and_attaches_nothing(tekne, model):
    write(tekne.work / "a.txt", "private")
    pasted = "\r".join(f"줄 {number} @a.txt" for number in range(40))
    terminal = Terminal(tekne)
    terminal.answer(is_idle, f"Read \x1b[200~{pasted}\x1b[201~")
    terminal.wait_for("Done.")
    assert "› Read [Paste 1: 40 lines]" in terminal.text and "줄 7" not in terminal.text
    assert (
        model.requests[0].last.endswith("Read " + pasted.replace("\r", "\n"))
        and "private" not in model.requests[0].text
    )


def test_the_users_own_command_runs_unasked_and_the_model_sees_it(tekne, model):
    write(tekne.work / "old/a", "")
    model.script(shell("echo $PWD $MINE"), "Seen.")
    terminal = Terminal(tekne)
    terminal.enter("!rm -r old; mkdir new; cd new; export MINE=내것; echo 결과$((1+1))")
    terminal.wait_for("결과2")
    terminal.enter("What happened?")
    terminal.wait_for("Seen.")
    assert "결과2\n[exit code 0]" in model.requests[0].last and "/new 내것" in model.requests[1].results[0]
    assert not (tekne.work / "old").exists()


def test_copy_history_verbose_branch_and_the_editor(tekne, model):
    write(editor := tekne.root / "editor", '#!/bin/sh\necho ", edited" >> "$1"').chmod(0o755)
    tekne.env["EDITOR"] = str(editor)
    model.script("첫 답", shell("echo in-$((1+1))"), "Second.", "Back.")
    terminal = Terminal(tekne)
    terminal.child.logfile_read = raw = (tekne.root / "raw").open("w")
    terminal.enter("One")
    [original] = eventually(lambda: tekne.json("sessions", "list"))
    for line, shown in (
        ("/copy", "Copied"),
        ("/history", "Tekne: 첫 답"),
        ("/verbose", "shown"),
        ("/branch 가지", "“가지”"),
    ):
        terminal.enter(line)
        terminal.wait_for(shown)
    terminal.wait_for(is_idle)
    terminal.child.send("Two\x07")
    terminal.answer("Two, edited", "")
    terminal.wait_for("in-2")
    terminal.enter(f"/resume {original['id']}")
    terminal.enter("Three")
    terminal.wait_for("Back.")
    raw.close()
    assert f"]52;c;{base64.b64encode('첫 답'.encode()).decode()}" in (tekne.root / "raw").read_text()
    assert [said(model.requests[at]) for at in (1, 3)] == [["One", "Two, edited"], ["One", "Three"]]
    assert model.requests[1]["messages"][:2] == model.requests[0]["messages"]


def test_resume_has_a_picker_that_searches_and_shows_the_last_exchanges(tekne, model):
    model.script("Noted.", "Seats booked.", "Sunny.")
    tekne.ask("제주 항공권도", "-r", session_of(tekne.ask("Plan a trip")))
    tekne.ask("The weather")
    terminal = Terminal(tekne)
    terminal.enter("/resume")
    terminal.wait_for(lambda text: "The weather" in text and "Plan a trip" in text)
    terminal.child.send("항공")
    terminal.answer(lambda text: "항공" in text and "The weather" not in text, "")
    terminal.wait_for("You: 제주 항공권도\n\nTekne: Seats booked.")


def test_continue_prefers_this_folder_and_says_when_it_takes_another(tekne, model):
    for name in ("other", "work2"):
        (tekne.root / name).mkdir()
    tekne.ask("Here")
    tekne.ask("There", cwd=tekne.root / "work2")
    assert "no conversation" not in tekne.ask("More", "-c").stderr and said(model.requests[-1]) == ["Here", "More"]
    assert f"“Here”, from {tekne.work}" in tekne.ask("Again", "-c", cwd=tekne.root / "other").stderr
