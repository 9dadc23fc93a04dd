"""Conversations in a running gateway, on Telegram's mock with a scripted model."""

import re
import sqlite3
import time
from contextlib import closing
from functools import partial

import pytest

from tekne.config import half_saved
from tekne.config.files import replace_file
from tekne.config.home import Home
from tekne.gateway.handler import WATCH_SECONDS
from tests.support.chat_apps.telegram import TOKEN, Telegram
from tests.support.command import eventually, write
from tests.support.gateway import GUEST, OTHER_GUEST, STRANGER, Gateway
from tests.support.scripted import Refuse, Say, call, shell


@pytest.fixture(scope="module")
def app():
    with closing(Telegram()) as app:
        yield app


@pytest.fixture(scope="module", autouse=True)
def gateway(shared, app):
    tekne = shared[0]
    write(tekne.home / "memories" / "USER.md", "The user's dog is called Bori.")
    return Gateway(tekne, app).start()


@pytest.fixture
def tekne(shared):
    return shared[0]


@pytest.fixture
def plan(shared):
    return shared[1]


def wait_for_file(path):
    return shell(f"until [ -e {path.name} ]; do sleep 0.05; done")


def test_stop_goes_round_the_queue_and_what_waited_is_still_done(app, plan, me):
    written = app.write(me, word := plan(Say("Thinking", stall=60)))
    eventually(lambda: plan.requests(word))
    app.write(me, "/tools")
    app.write(me, "/stop")
    assert app.reply(written, "Stopped.").at <= app.reply(written, "read_file").at
    assert app.ask(me, "/stop", "Nothing is running.")


def test_a_message_during_a_run_reaches_the_agent_between_steps_and_holds_up_no_other_chat(app, plan, me, tekne):
    go = tekne.work / "go"
    first, second, elsewhere = plan(wait_for_file(go)), plan("Changed course."), plan()
    written = app.write(me, first)
    app.reply(written, "terminal")
    app.write(me, second)
    app.ask(GUEST, elsewhere, f"re {elsewhere}")
    app.reply(written, f"noted: {second}")
    go.touch()
    app.reply(written, "Changed course.")
    app.ask(me, last := plan(), f"re {last}")

    [request] = plan.requests(second)
    assert [each["role"] for each in request["messages"][-2:]] == ["tool", "user"]
    assert [each.text for each in app.replies(written)][1:] == ["Changed course.", f"re {last}"]


def test_no_progress_follows_a_reply_that_was_slow_to_be_stored(app, plan, me, tekne):
    queues = sqlite3.connect(tekne.home / "gateway" / "queues.db", timeout=30, check_same_thread=False)

    def hold_the_queues(request):
        queues.execute("BEGIN IMMEDIATE")
        return call("skills_list")

    app.ask(me, word := plan(), f"re {word}")
    with closing(queues):
        written = app.write(me, word := plan(hold_the_queues))
        eventually(lambda: plan.requests(word)[1:])
        time.sleep(2 * WATCH_SECONDS)
    reply = app.reply(written, f"re {word}")
    helped = app.ask(me, "/help", "/cron")
    assert app.sent[app.sent.index(reply) + 1] is helped


def test_only_an_owner_approves_and_an_old_button_approves_nothing(app, plan, me, tekne):
    kept, gone = (write(tekne.work / name / "file", "") for name in ("kept", "gone"))
    here = {"group": me, "mention": True}
    tekne.run("pairing", "grant", "telegram", GUEST, "terminal")
    try:
        written = app.write(GUEST, plan(shell("rm -r kept"), shell("rm -r gone"), "Gave up."), **here)
        first = app.reply(written, "rm -r kept</code></pre>")
        app.press(GUEST, first, "Allow once")
        app.reply(written, "Only an owner can use /approve")
        app.ask(OTHER_GUEST, "/deny", "Only the person who asked", **here)
        app.ask(GUEST, "/deny", "Denied.", **here)

        second = app.reply(written, "rm -r gone</code></pre>")
        app.press(me, first, "Allow once")
        app.reply(written, "no longer waiting")
        app.press(me, second, "Allow once")
        app.reply(written, "Gave up.")
        assert kept.exists() and not gone.exists()
    finally:
        tekne.run("pairing", "grant", "telegram", GUEST, "--remove")


def test_a_question_is_answered_by_the_next_message(app, plan, me):
    word = plan(call("clarify", question="어느 것?", choices=["사과", "배"]))
    written = app.write(me, word)
    app.reply(written, "2. 배")
    app.write(me, "2")
    app.reply(written, f"re {word}")
    assert "배" in plan.requests(word)[-1].results[0]


def test_personal_memory_stays_out_of_groups_until_the_owner_claims_one(app, plan, me):
    def is_remembered(user, **where):
        app.ask(user, f"What is my dog called? {(word := plan())}", f"re {word}", **where)
        return "Bori" in plan.requests(word)[0].text

    here = {"group": me, "mention": True}
    assert is_remembered(me) and not is_remembered(GUEST) and not is_remembered(me, **here)
    app.ask(GUEST, "/mine", "Only an owner", **here)
    app.ask(me, "/mine", "I now use", **here)
    assert is_remembered(me, **here) and not is_remembered(GUEST, **here)
    app.ask(me, "/mine off", "stays out", **here)
    assert not is_remembered(me, **here)


def test_the_terminals_commands_and_skills_work(app, plan, me, tekne):
    tekne.add_skill("주간-보고", "Write the weekly report.", "Begin with the figures.")
    assert "/approve" in app.ask(me, "/help@tekne_bot").text and {"stop", "new"} <= set(app.menu)
    assert "/tools" in app.ask(me, "/tols").text
    assert "no MCP servers" in app.ask(me, "/reload-mcp", group=me, mention=True).text
    assert "skill" in app.ask(me, "/reload_skills@tekne_bot", group=me).text
    assert "Only an owner" in app.ask(GUEST, "/rollback diff").text
    app.ask(me, f"/주간-보고 {(first := plan())}", f"re {first}")
    assert "Begin with the figures." in plan.requests(first)[0].text

    app.ask(me, "/model other", "other")
    app.ask(me, "/new", "new conversation")
    app.ask(me, second := plan(), f"re {second}")
    [request] = plan.requests(second)
    assert request["model"] == "other" and len(request["messages"]) == 2


def test_a_chats_model_and_effort_outlast_a_change_of_writer(app, plan, me):
    here = {"group": me, "mention": True}
    app.ask(me, "/model other", "other", **here)
    app.ask(me, "/reasoning high", "high", **here)
    app.ask(GUEST, word := plan(), f"re {word}", **here)
    assert plan.requests(word)[0]["model"] == "other" and "high" in app.ask(me, "/reasoning", **here).text


def test_secrets_and_private_files_do_not_leave(app, plan, me, tekne, gateway):
    copy = write(tekne.work / "copy.txt", TOKEN)
    written = app.write(me, plan(f"It is {TOKEN}\nMEDIA:{tekne.home / 'state.db'}\nMEDIA:{copy}\nMEDIA:{copy}x"))
    text = app.reply(written, "It is").text
    assert text.count("was not sent") == 3 and TOKEN not in text + gateway.log


def test_a_guest_is_not_sent_the_owners_files_by_a_reply_or_a_job(app, plan, tekne, gateway):
    private = write(tekne.work / "diary.txt", "Dear diary"), write(tekne.home / "cache" / "media" / "me.png", "x")
    lines = "\n".join(f"MEDIA:{path}" for path in private)
    job = plan(lines)
    written = app.write(OTHER_GUEST, plan(call("cronjob", action="create", schedule="@daily", prompt=job), lines))
    app.reply(written, "it is private")
    run_now(gateway, job)
    eventually(lambda: sum(each.text.count("it is private") for each in app.replies(written)) == 4)
    assert "read_file" not in plan.requests(job)[0].tool_names


def test_an_approval_that_nobody_answers_is_denied(app, plan, me, tekne):
    kept = write(tekne.work / "unanswered" / "file", "")
    tekne.configure(gateway={"answer_timeout": 1})
    try:
        assert app.ask(me, plan(shell("rm -r unanswered")), "Nobody answered in time") and kept.exists()
    finally:
        tekne.configure(gateway={"answer_timeout": 600})


def test_a_failure_of_the_model_or_an_oversized_file_is_told(app, plan, me):
    assert app.ask(me, plan(Refuse(400, "the quota is gone")), "the quota is gone")
    _, event = app.compose(me, word := plan(), file=("film.mp4", b"."))
    event["message"]["document"]["file_size"] = 20_000_001
    app.call(app.deliver(event))
    eventually(lambda: "20 MB" in app.sent[-1].text)
    assert not plan.requests(word)


def test_an_old_message_is_marked_so_and_half_an_emoji_blocks_nothing(app, plan, me):
    _, event = app.compose(me, f"\ud83d {(word := plan())}")
    event["message"]["date"] -= 5 * 3600
    app.call(app.deliver(event))
    assert "Sent 5 hours ago" in eventually(lambda: plan.requests(word))[0].last


def test_pairing_lets_one_person_in_until_revoked_and_codes_expire(app, plan, tekne, gateway):
    code, stale = (re.search(r"telegram (\w+)", app.ask(number, "Hello").text)[1] for number in (401, 402))
    gateway.sql("UPDATE pairing_requests SET created_at = created_at - 3601 WHERE user = '402'")
    assert "lasts an hour" in tekne.run("pairing", "approve", "telegram", stale, code=1).stderr
    tekne.run("pairing", "approve", "Telegram", code.lower())
    assert [(each["user"], each["state"]) for each in tekne.json("pairing", "list")] == [("401", "approved")]
    app.ask(401, word := plan(), f"re {word}")
    tekne.run("pairing", "revoke", "telegram", "401")
    app.ask(401, word := plan(), "pairing approve")

    crowd = [app.write(number, word) for number in range(410, 430)]
    app.ask(GUEST, last := plan(), f"re {last}")
    eventually(lambda: sum(bool(app.replies(each)) for each in crowd) == 9)
    assert gateway.sql("SELECT count(*) FROM pairing_requests") == [(10,)] and not plan.requests(word)


def test_a_strangers_words_do_not_get_in_by_being_replied_to(app, plan, me):
    for author in (me, STRANGER):
        _, event = app.compose(me, word := plan(), group=me, mention=True)
        event["message"]["reply_to_message"] = app.compose(author, f"Said by {author}", group=me)[1]["message"]
        app.call(app.deliver(event))
        [request] = eventually(partial(plan.requests, word))
        assert (f"Said by {author}" in request.last) == (author == me)


def test_variables_choose_the_groups_and_who_may_speak_there(app, plan, me, tekne):
    lists = {"ALLOWED_CHATS": "-801, -802，-803", "FREE_RESPONSE_CHATS": "-802", "GROUP_ALLOWED_CHATS": "-803"}
    before = (tekne.home / ".env").read_text()
    write(tekne.home / ".env", "\ufeff" + before + "".join(f'TELEGRAM_{k}="{v}"\r\n' for k, v in lists.items()))
    try:
        ignored = plan()
        for user, group, mention in ((me, 800, True), (me, 801, False), (STRANGER, 801, True)):
            app.write(user, ignored, group=group, mention=mention)
        for user, group, mention in ((me, 801, True), (me, 802, False), (STRANGER, 803, True)):
            app.ask(user, word := plan(), f"re {word}", group=group, mention=mention)
        assert not plan.requests(ignored) and not any(each.where[0] == "-800" for each in app.sent)
    finally:
        # A file that only got shorter would be taken as half saved, and the lists would bind the next test.
        half_saved.save(Home(tekne.home), tekne.home / ".env", before, private=True)


def test_a_mistake_in_the_settings_is_reported_and_the_last_good_ones_stay(app, plan, me, tekne, gateway):
    good = (tekne.home / "config.yaml").read_bytes()
    # In one step, or the gateway could take the file, empty for a moment, for the last good settings.
    replace_file(tekne.home / "config.yaml", "gateway: [")
    eventually(lambda: "config.yaml" in "".join(gateway.report["warnings"]))
    app.ask(me, word := plan(), f"re {word}")
    replace_file(tekne.home / "config.yaml", good)
    eventually(lambda: not gateway.report["warnings"])


def run_now(gateway, prompt):
    sql = "UPDATE jobs SET job = json_set(job, '$.next_run_at', 1) WHERE json_extract(job, '$.prompt') = ?"
    gateway.sql(sql, prompt)


def outcomes(gateway, prompt):
    sql = """SELECT job_runs.status, job_deliveries.status FROM jobs JOIN job_runs ON job_id = jobs.id
        JOIN job_deliveries ON run_id = job_runs.id WHERE json_extract(job, '$.prompt') = ?
        ORDER BY job_deliveries.id"""
    return gateway.sql(sql, prompt)


def test_a_job_asked_for_in_a_chat_runs_with_memory_and_delivers_there(app, plan, me, gateway):
    job = plan("오늘의 요약")
    word = plan(call("cronjob", action="create", schedule="0 9 * * *", prompt=job, name="digest"))
    written = app.write(me, word, thread=5)
    app.reply(written, f"re {word}")
    [made] = plan.requests(word)[-1].results
    assert "next runs on" in made and "No gateway" not in made

    run_now(gateway, job)
    assert app.reply(written, "오늘의 요약").text == "<b>digest</b>\n\n오늘의 요약"
    eventually(lambda: outcomes(gateway, job) == [("ok", "delivered")])
    assert "Bori" in plan.requests(job)[0].text and gateway.sql("SELECT 1 FROM episodes WHERE request = ?", job)


def test_a_failed_run_and_a_failed_delivery_each_reach_the_owner(app, plan, me, tekne, gateway):
    broken, unsendable = plan(Refuse(400, "the model broke")), plan()
    tekne.run("cron", "create", "@daily", broken, "--deliver", "local")
    tekne.run("cron", "create", "@daily", unsendable, "--deliver", "telegram:999")
    written = app.write(me, word := plan())
    app.reply(written, f"re {word}")

    run_now(gateway, broken)
    assert "failed" in app.reply(written, "the model broke").text
    app.trouble.append("refuse")
    run_now(gateway, unsendable)
    assert "blocked" in app.reply(written, "could not be delivered to telegram:999").text
    eventually(lambda: outcomes(gateway, broken) == [("failed", "delivered")])
    eventually(lambda: outcomes(gateway, unsendable) == [("ok", "failed"), ("ok", "delivered")])


def test_sethome_chooses_where_a_platforms_jobs_go(app, plan, me, tekne):
    written = app.write(me, "/sethome", group=me)
    app.reply(written, "now come here")
    job = tekne.json("cron", "create", "@daily", word := plan(), "--deliver", "telegram")["id"]
    tekne.run("cron", "run", job)
    app.reply(written, f"re {word}")
    assert tekne.json("gateway", "status")["next_job"]["at"] > time.time()
