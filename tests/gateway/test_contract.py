"""What every platform must do, through its real library against a mock or a real Synapse, with a scripted model."""

import re
import sqlite3
import time
from base64 import b64encode
from contextlib import ExitStack, closing

import pytest

from tests.support.chat_apps.discord import Discord
from tests.support.chat_apps.feishu import Feishu
from tests.support.chat_apps.matrix import Matrix
from tests.support.chat_apps.slack import Slack
from tests.support.chat_apps.telegram import Telegram
from tests.support.chat_apps.whatsapp import WhatsApp
from tests.support.command import PNG, eventually, write
from tests.support.gateway import GUEST, STRANGER, Gateway
from tests.support.scripted import Say, shell

KINDS = {kind.name: kind for kind in (Telegram, Slack, Discord, WhatsApp, Feishu)}
MATRIX = pytest.param("matrix", marks=pytest.mark.external)
in_groups = pytest.mark.parametrize(
    "app", [*(n for n, kind in KINDS.items() if kind.has_groups), MATRIX], indirect=True
)
everywhere = pytest.mark.parametrize("app", [*KINDS, MATRIX], indirect=True)


@pytest.fixture(scope="module")
def apps(request):
    chosen = {
        each.callspec.params["app"]
        for each in request.session.items
        if "app" in each.fixturenames and each.path == request.path
    }
    kinds = KINDS | ({"matrix": Matrix} if "matrix" in chosen else {})
    with ExitStack() as stack:
        yield {name: stack.enter_context(closing(kind())) for name, kind in kinds.items()}


@pytest.fixture(scope="module")
def gateway(shared, apps):
    gateway = Gateway(shared[0], *apps.values()).start()
    yield gateway
    gateway.stop()
    assert not (gateway.tekne.root / "output").read_bytes()


@pytest.fixture
def app(request, apps, gateway):
    assert gateway.platform(request.param)["state"] == "connected", gateway.log
    return apps[request.param]


@pytest.fixture
def plan(shared):
    return shared[1]


def settle(app, plan, user, **where):
    """Wait until all that this person wrote before has been dealt with."""
    word = plan()
    app.ask(user, word, f"re {word}", **where)


def write_to_each(apps, plan, user):
    words = {app: plan() for app in apps}
    return [(app, word, app.write(user, word)) for app, word in words.items()]


@everywhere
def test_a_direct_message_is_answered_once_in_the_platforms_markup(app, plan, me):
    word = plan("**안녕** 1 < 2 & 你好")
    written = app.write(me, f"1 < 2 & 한국어 {word}")
    assert app.reply(written).text.startswith(app.bold.format("안녕"))
    app.repeat(written)
    settle(app, plan, me)
    [request] = plan.requests(word)
    assert request.last.endswith(f"1 < 2 & 한국어 {word}")
    assert len([each for each in app.replies(written) if "안녕" in each.text]) == 1


@in_groups
def test_in_a_group_it_answers_when_mentioned_and_each_thread_is_a_session(app, plan, me):
    chatter, first, second, other = plan(), plan(), plan(), plan()
    app.write(me, chatter, group=me)
    app.ask(me, first, f"re {first}", group=me, thread=11, mention=True)
    # Once the bot is in a thread it needs no mention. Telegram's topics are whole chats, and do.
    app.ask(GUEST, second, f"re {second}", group=me, thread=11, mention=app.name == "telegram")
    app.ask(me, other, f"re {other}", group=me, thread=12, mention=True)
    assert "terminal" in app.ask(me, "/tools", group=me, mention=True).text

    assert not plan.requests(chatter)
    assert f"re {first}" in plan.requests(second)[0].text and first not in plan.requests(other)[0].text
    assert re.search(rf"^\[[^]]+\] {first}$", plan.requests(first)[0].last, re.MULTILINE)


@everywhere
def test_a_stranger_gets_a_code_and_never_reaches_the_model(app, plan, me):
    word = plan()
    written = app.write(STRANGER, word)
    assert re.search(rf"tekne pairing approve {app.name} [A-Z2-9]{{8}}", app.reply(written).text)
    app.write(STRANGER, word)
    settle(app, plan, me)
    assert len(app.replies(written)) == 1 and not plan.requests(word)


@everywhere
def test_images_and_files_go_both_ways(app, plan, me, gateway):
    picture, document = plan(), plan()
    app.ask(me, picture, f"re {picture}", file=("점.png", PNG))
    assert f"data:image/png;base64,{b64encode(PNG).decode()}" in plan.requests(picture)[0].text
    app.ask(me, document, f"re {document}", file=("보고서.txt", b"figures"))
    [saved] = (gateway.tekne.home / "cache/media/received").glob("*보고서.txt")
    assert saved.read_bytes() == b"figures" and saved.name in str(plan.requests(document)[0].last)

    files = {"图 1.png": PNG, "결과.csv": b"a,b"}
    lines = [f"MEDIA:{write(gateway.tekne.work / name, data)}" for name, data in files.items()]
    written = app.write(me, plan("\n".join(["Here.", *lines])))
    eventually(lambda: len([each for each in app.replies(written) if each.file]) == 2)
    assert [each.file[1] for each in app.replies(written) if each.file] == list(files.values())
    assert app.replies(written)[-1].file[0] == "결과.csv" and "MEDIA" not in app.reply(written, "Here.").text


@everywhere
def test_a_long_reply_is_split_with_its_code_blocks_whole(app, plan, me):
    lines = [f"값{number:03} = '😀'" for number in range(450)]
    written = app.write(me, plan("\n".join(["Begin.", "```python", *lines, "```", "The end."])))
    app.reply(written, "The end.")
    parts = [each.text for each in app.replies(written) if "값" in each.text]
    assert len(parts) > 1 and re.findall(r"값\d+", "".join(parts)) == [line.split()[0] for line in lines]
    assert all(part.count("```") == 2 or part.count("<pre>") == part.count("</pre>") == 1 for part in parts)


@everywhere
def test_paths_sums_and_names_keep_every_character(app, plan, me):
    literals = [r"D:\Work\.cache", r"\\nas\photos", "pkg/__init__.py", "2*3*4"]
    table = "|a|b|\n|-|-|\n|`x | y`|last|"
    text = app.ask(me, plan(f"See {', '.join(literals)}.\n\n[1]: https://example.com/a\n\n{table}"), "See").text
    assert all(f"`{each}`" in text or f"<code>{each}</code>" in text for each in literals)
    assert "[1]: https://example.com/a" in text and "x | y  last" in text


@everywhere
def test_it_cannot_be_made_to_ping_everyone(app, plan, me):
    text = '@room @everyone @here <!channel> [a](!here) <at user_id="all"></at> <at id=all></at> Done.'
    assert not app.ask(me, plan(text), "Done.").pings_everyone


@everywhere
def test_a_reply_outlasts_an_outage_and_waits_out_a_rate_limit(app, plan, me):
    app.failed_at.clear()
    app.trouble.extend(["outage", "throttle"])
    reply = app.ask(me, word := plan(), f"re {word}")
    assert len(app.failed_at) == 2 and reply.at - app.failed_at[1] >= 1


@everywhere
def test_a_reply_that_is_refused_for_good_holds_up_no_other(app, plan, me, gateway):
    app.trouble.append("refuse")
    written = app.write(me, plan("Never seen."))
    eventually(lambda: gateway.platform(app.name)["delivery_error"] and not app.trouble)
    settle(app, plan, me)
    assert not any("Never seen." in each.text for each in app.replies(written))


@everywhere
def test_a_button_approves_a_command_and_progress_is_shown(app, plan, me, gateway):
    doomed, typing = write(gateway.tekne.work / f"old{me}" / "file", ""), app.typing
    word = plan(shell(f"rm -r old{me}"), Say("Removed.", stall=1))
    written = app.write(me, word)
    question = app.reply(written, "needs your approval")
    assert f"rm -r old{me}" in question.text and doomed.exists()
    app.press(me, question, "Allow once")
    app.reply(written, "Removed.")
    assert not doomed.exists() and app.typing > typing
    assert any(f"terminal rm -r old{me}" in each.text for each in app.replies(written)) == app.can_edit


@everywhere
def test_a_thumb_is_a_verdict_on_that_episode(app, plan, me, gateway):
    words = plan(), plan()
    first, second = (app.ask(me, word, f"re {word}") for word in words)
    settle(app, plan, me)
    app.react(me, first, False)
    app.react(me, second, True)
    app.react(STRANGER, second, False)
    settle(app, plan, me)
    sql = "SELECT outcome FROM episodes WHERE request IN (?, ?) ORDER BY id"
    eventually(lambda: gateway.sql(sql, *words) == [("failure",), ("success",)])


def test_a_dropped_socket_is_opened_again_and_nothing_is_missed(apps, plan, me, gateway):
    sockets = [app for app in apps.values() if hasattr(app, "socket")]
    for app in sockets:
        settle(app, plan, me)
        app.call(app.socket.close(code=1001))
    for app, word, written in write_to_each(sockets, plan, me):
        app.reply(written, f"re {word}")


def test_nothing_is_acknowledged_unstored_and_what_came_while_it_was_off_is_answered(apps, plan, me, gateway):
    for app in apps.values():
        settle(app, plan, me)
    with closing(sqlite3.connect(gateway.tekne.home / "gateway" / "queues.db", timeout=30)) as queues:
        queues.execute("BEGIN IMMEDIATE")
        for app in apps.values():
            app.write(me, f"Before the kill, on {app.name}")
        time.sleep(1)  # For an adapter to acknowledge too soon.
        assert apps["slack"].unacknowledged
        gateway.kill()
    eventually(lambda: not gateway.tekne.processes())
    missed = write_to_each(apps.values(), plan, me)
    gateway.start()

    for app, word, written in missed:
        app.reply(written, f"re {word}")
        assert f"Before the kill, on {app.name}" in plan.requests(word)[0].text
