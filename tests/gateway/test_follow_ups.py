"""Jobs that know their past, and conversations that go on by themselves, in a chat app. The model is scripted."""

import resource
from contextlib import closing
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from tekne.builtin import FEATURES
from tekne.config.home import Home
from tekne.contracts.errors import TekneError
from tekne.features.cron.job import Job
from tekne.features.cron.schedule import parse_schedule
from tekne.features.cron.store import job_store
from tekne.runtime.app import App
from tests.support.chat_apps.telegram import BOT
from tests.support.command import eventually, write
from tests.support.gateway import GUEST, Gateway
from tests.support.scripted import shell


def test_a_run_knows_its_folder_its_last_result_and_its_persons_correction(tekne, model, telegram):
    office = write(tekne.root / "office/x", "").parent
    tekne.run(
        "cron", "create", "every 1h", "Write the digest.", "--name", "digest", "--deliver", "telegram:-7", cwd=office
    )
    Gateway(tekne, telegram).start()
    model.script("Rain in Busan.")
    tekne.run("cron", "run", "digest")
    result = eventually(lambda: next((each for each in telegram.sent if "Busan" in each.text), None))
    for user, text in ((GUEST, "Add my advert."), (1, "한국어로 써 줘.")):
        _, event = telegram.compose(user, text, group=7)
        replied = event["message"] | {"message_id": int(result.id), "from": BOT, "text": result.text}
        event["message"]["reply_to_message"], before = replied, len(telegram.sent)
        telegram.call(telegram.deliver(event))
        eventually(lambda: len(telegram.sent) > before)  # noqa: B023
    tekne.run("cron", "run", "digest")
    told = model.requests[-1].last
    assert str(office) in told and "Rain in Busan." in told and f"{datetime.now(UTC):%Y-%m-%d}" in told
    assert "한국어로 써 줘." in told and "advert" not in told


def test_background_work_and_a_goal_go_on_in_a_chat(tekne, model, telegram):
    Gateway(tekne, telegram).start()
    model.script(
        shell("until [ -e go ]; do sleep 0.05; done; echo built", background=True, notify_on_complete=True), "Started."
    )
    written = telegram.write(1, "Build it.")
    telegram.reply(written, "Started.")
    model.script(lambda request: "It is built." if "built" in request.last else "Lost.")
    write(tekne.work / "go", "")
    telegram.reply(written, "It is built.")
    model.script("Not yet.", shell("touch made"), "Made.")
    telegram.ask(1, "/goal make it --check 'test -e made'", "Made.")
    telegram.ask(1, "/goal status", "Its check passed")


def test_a_heartbeat_is_silent_with_nothing_to_say_and_outlasts_a_restart(tekne, model, telegram):
    gateway = Gateway(tekne, telegram).start()
    written = telegram.write(1, "/heartbeat every 10m Any news?")
    telegram.reply(written, "Every 10 min")
    model.script("[SILENT]", "The parcel came.")
    make_due = "UPDATE heartbeats SET heartbeat = json_set(heartbeat, '$.due_at', 1)"
    gateway.sql(make_due)
    eventually(lambda: gateway.sql("SELECT 1 FROM episodes"))
    gateway.stop()
    gateway.sql(make_due)
    gateway.start()
    telegram.reply(written, "The parcel came.")
    assert len(telegram.replies(written)) == 2


def test_the_zone_holds_for_the_clock_and_for_jobs_when_it_changes(tekne, model):
    tekne.run("cron", "create", "every day at 9am", "Greet.")
    for zone, offset in (("Asia/Seoul", "+0900"), ("Asia/Kolkata", "+0530")):
        tekne.configure(timezone=zone)
        tekne.ask("Hello.")
        with closing(App(Home(tekne.home), FEATURES)) as app:
            due = datetime.fromtimestamp(job_store(app).all()[0].next_run_at, ZoneInfo(zone))
        assert offset in model.requests[-1].last and f"{due:%H:%M}" == "09:00"


@pytest.mark.parametrize(
    ("written", "expression"),
    [
        ("every Monday 9am", "0 9 * * MON"),
        ("every tues and thursday at 12:30 am", "30 0 * * TUE,THU"),
        ("weekdays at 18", "0 18 * * MON-FRI"),
        ("daily 12pm", "0 12 * * *"),
        *((each, None) for each in ("every 1M", "every day at 9", "every day 13pm", "every day 25:00")),
    ],
)
def test_a_schedule_in_words_is_read_unless_it_is_ambiguous(written, expression):
    if expression:
        assert parse_schedule(written, 0, UTC).expression == expression
    else:
        with pytest.raises(TekneError):
            parse_schedule(written, 0, UTC)


def test_many_due_jobs_queue_within_few_open_files(tekne):
    with closing(App(Home(tekne.home), FEATURES)) as app, app.database.transaction():
        for _ in range(120):
            job_store(app).add(Job(schedule=parse_schedule("1m", 0, UTC), prompt="Go."))
    tekne.run("cron", "tick", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (100, 100)))
    assert Gateway(tekne).sql("SELECT status, count(*) FROM job_runs GROUP BY 1") == [("ok", 120)]
