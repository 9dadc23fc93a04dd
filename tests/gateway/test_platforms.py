"""What is particular to Telegram, Slack or Discord: real libraries against mocks, with a scripted model."""

from contextlib import closing

import pytest

from tests.support.chat_apps.base import Written
from tests.support.chat_apps.discord import Discord
from tests.support.chat_apps.slack import Slack
from tests.support.chat_apps.telegram import BOT, Telegram
from tests.support.command import eventually, write
from tests.support.gateway import Gateway

FORWARDED = "[Forwarded: someone else wrote this]"


@pytest.fixture(scope="module")
def telegram():
    with closing(Telegram()) as app:
        yield app


@pytest.fixture(scope="module")
def slack():
    with closing(Slack()) as app:
        yield app


@pytest.fixture(scope="module")
def discord():
    with closing(Discord()) as app:
        yield app


@pytest.fixture(scope="module", autouse=True)
def gateway(shared, telegram, slack, discord):
    gateway = Gateway(shared[0], telegram, slack, discord).start()
    yield gateway
    gateway.stop()


@pytest.fixture
def plan(shared):
    return shared[1]


def send(app, user, text, **fields):
    """A direct message, with fields that the mock does not write by itself."""
    after = len(app.sent)
    where, event = app.compose(user, text, 0, 0, False, None)
    (event.get("message") or event.get("d") or event["payload"]["event"]).update(fields)
    app.call(app.deliver(event))
    return Written(where, event, after)


def request_for(app, plan, word, written):
    app.reply(written, f"re {word}")
    return plan.requests(word)[0].last


def received(gateway, name):
    [path] = (gateway.tekne.home / "cache/media/received").glob(f"*{name}")
    return path.read_bytes()


def test_telegram_links_keep_their_urls(telegram, plan, me):
    word = plan()
    links = [
        {"type": "text_link", "offset": 3, "length": 2, "url": "https://a.example/"},
        {"type": "bold", "offset": 3, "length": 2},
        {"type": "text_link", "offset": 7, "length": 2, "url": "https://b.example/"},
    ]
    written = send(telegram, me, f"😀 기사와 표지 {word}", entities=links)
    expected = f"😀 기사 (https://a.example/)와 표지 (https://b.example/) {word}"
    assert request_for(telegram, plan, word, written).endswith(expected)


def test_telegram_replies_quote_a_caption_or_the_selected_words(telegram, plan, me):
    replied = {"message_id": 1, "date": 1, "chat": {"id": me, "type": "private"}, "from": BOT, "caption": "One. Two."}
    for quote, expected in (({}, "One. Two."), ({"quote": {"text": "Two.", "position": 5}}, "Two.")):
        written = send(telegram, me, word := plan(), reply_to_message=replied, **quote)
        assert request_for(telegram, plan, word, written).endswith(f"[In reply to: {expected}]")


def test_telegram_contacts_and_places_reach_the_model(telegram, plan, me):
    person, place, point = plan(), plan(), {"latitude": 37.5, "longitude": 127.1}
    written = send(telegram, me, None, contact={"first_name": person, "phone_number": "+15550100"})
    assert request_for(telegram, plan, person, written).endswith(f"Contact: {person} +15550100")
    written = send(telegram, me, None, location=point, venue={"location": point, "title": place, "address": "Seoul"})
    assert request_for(telegram, plan, place, written).endswith(f"Place: {place}, Seoul (37.5, 127.1)")


def test_telegram_replies_follow_a_group_that_became_a_supergroup(telegram, plan, me, gateway):
    telegram.migrated[str(-me)] = -1001234
    telegram.write(me, plan(f"Moved.\nMEDIA:{write(gateway.tekne.work / 'a.csv', b'a,b')}"), group=me, mention=True)
    expected = [("Moved.", ()), ("", ("a.csv", b"a,b"))]
    eventually(lambda: [(each.text, each.file) for each in telegram.sent if each.where[0] == "-1001234"] == expected)


def test_slack_replies_outlast_each_kind_of_rate_limit(slack, plan, me):
    slack.trouble.extend(["throttle", "long throttle", "too many posts"])
    slack.ask(me, word := plan(), f"re {word}")
    assert len(slack.failed_at) == 3
    assert slack.failed_at[2] - slack.failed_at[1] >= 3


def test_slack_events_that_tekne_does_not_use_are_acknowledged(slack, plan, me):
    send(slack, me, unused := plan(), type="app_mention")
    slack.ask(me, word := plan(), f"re {word}")
    eventually(lambda: not slack.unacknowledged)
    assert not plan.requests(unused)


def test_slack_connect_files_are_looked_up_and_never_dropped_silently(slack, plan, me, gateway):
    slack.files["F1"] = ("shared.txt", b"figures")
    slack.file_info["F1"] = {"name": "shared.txt", "size": 7, "url_private_download": f"{slack.url}/files/F1"}
    found, lost = plan(), plan()
    written = send(slack, me, found, files=[{"id": "F1", "file_access": "check_file_info"}])
    assert "shared.txt" in request_for(slack, plan, found, written)
    assert received(gateway, "shared.txt") == b"figures"
    slack.reply(send(slack, me, lost, files=[{"id": "F2", "file_access": "check_file_info"}]), "could not download")
    assert not plan.requests(lost)


def test_slack_forwards_arrive_marked_and_link_previews_do_not(slack, plan, me):
    attachments = [{"is_share": True, "is_msg_unfurl": True, "text": "Lunch &amp; tea"}, {"text": "A preview"}]
    written = send(slack, me, word := plan(), attachments=attachments)
    assert request_for(slack, plan, word, written).endswith(f"{word}\nLunch & tea\n{FORWARDED}")


def test_discord_forwards_bring_their_files(discord, plan, me, gateway):
    discord.files["7"], url, word = b"minutes", f"{discord.url}/files/7", plan()
    file = {"id": "7", "filename": "forwarded.txt", "size": 7, "url": url, "proxy_url": url}
    original = {"type": 0, "content": word, "attachments": [file], "embeds": [], "edited_timestamp": None}
    original["timestamp"] = "2026-01-01T00:00:00+00:00"
    reference = {"type": 1, "channel_id": "5", "message_id": "6"}
    written = send(discord, me, "", message_snapshots=[{"message": original}], message_reference=reference)
    assert request_for(discord, plan, word, written).endswith(FORWARDED)
    assert received(gateway, "forwarded.txt") == b"minutes"


def test_discord_connections_stop_short_of_the_limit_that_resets_the_token(discord, gateway):
    discord.sessions_left = 20
    discord.call(discord.socket.close(code=4014))
    eventually(lambda: "connects again in 10 minutes" in gateway.platform("discord")["error"])
    assert discord.sessions_left == 20
    discord.sessions_left = 1000
    eventually(lambda: gateway.platform("discord")["state"] == "connected")
