"""Kills, restarts and upgrades, on Telegram's mock with a scripted model."""

import json
import time

from dbos import DBOSClient, DBOSPortableJSONSerializer

from tests.support.command import eventually
from tests.support.gateway import Gateway
from tests.support.scripted import Say, shell

QUEUES = "gateway/queues.db"


def test_after_a_kill_each_chat_goes_on_from_where_it_was(tekne, telegram, plan):
    gateway, calls = Gateway(tekne, telegram).start(), tekne.work / "calls"
    in_a_tool = plan(shell("echo before >> calls"), shell("echo during >> calls; sleep 60"))
    stalls = iter([60, 0])
    in_the_model = plan(lambda request: Say("Thought it over.", stall=next(stalls)))
    in_the_outbox = plan("Sent at last.")

    running = telegram.write(1, in_a_tool)
    eventually(lambda: calls.exists() and "during" in calls.read_text())
    telegram.reply(running, "terminal")
    thinking = telegram.write(2, in_the_model)
    telegram.write(2, "/new")
    telegram.write(2, behind := plan())
    eventually(lambda: plan.requests(in_the_model))
    telegram.trouble.extend(["outage"] * 100)
    unsent = telegram.write(3, in_the_outbox)
    eventually(lambda: "telegram:3" in gateway.log)
    gateway.kill()
    telegram.trouble.clear()
    gateway.start()

    telegram.reply(running, f"re {in_a_tool}")
    assert calls.read_text().split() == ["before", "during"]
    assert "may have run" in plan.requests(in_a_tool)[-1].results[-1]
    telegram.reply(thinking, f"re {behind}")
    expected = ["Thought it over.", "Started a new conversation.", f"re {behind}"]
    assert [each.text for each in telegram.replies(thinking)] == expected
    assert telegram.reply(unsent).text == "Sent at last." and len(plan.requests(in_the_outbox)) == 1


def test_a_stop_keeps_unfinished_work_for_any_later_version_and_old_work_is_pruned(tekne, telegram, plan):
    gateway, stalls = Gateway(tekne, telegram).start(), iter([60, 0])
    telegram.ask(1, "Long ago", "re")
    cut_off = telegram.write(1, word := plan(lambda request: Say("Finished.", stall=next(stalls))))
    eventually(lambda: plan.requests(word))
    gateway.stop()

    finished = "SELECT workflow_uuid FROM workflow_status WHERE status = 'SUCCESS'"
    old = set(gateway.sql(finished, database=QUEUES))
    gateway.sql("UPDATE workflow_status SET completed_at = completed_at - 8 * 86400000", database=QUEUES)
    # Spelled out as the first release stores it. Do not bring this up to date.
    address = {"platform": "telegram", "chat": "2"}
    job = {
        "type": "incoming",
        "address": address,
        "id": "5",
        "sender": "telegram:2",
        "sender_name": "",
        "text": "/start",
    }
    where = {"queue_name": "inbox:default", "queue_partition_key": "telegram:2", "workflow_id": "telegram:2/5"}
    client = DBOSClient(system_database_url=f"sqlite:///{tekne.home / QUEUES}", serializer=DBOSPortableJSONSerializer())
    options = where | {"workflow_name": "job", "app_version": "1", "priority": 9}
    client.enqueue(options, "inbox:default", json.dumps(job | {"sent_at": time.time()}))
    client.destroy()
    gateway.start()

    assert telegram.reply(cut_off).text == "Finished."
    eventually(lambda: any(each.where == ("2", "") and "Hello" in each.text for each in telegram.sent))
    eventually(lambda: old.isdisjoint(gateway.sql(finished, database=QUEUES)))
    assert old and "Traceback" not in gateway.log


def test_a_person_who_is_mapped_to_a_profile_is_answered_from_its_home(tekne, telegram, plan):
    tekne.home = tekne.home.rename(tekne.root / "내 집 %41 #1")
    tekne.env["TEKNE_HOME"] = str(tekne.home)
    home = tekne.home / "profiles" / "mina"
    home.mkdir(parents=True)
    (home / "config.yaml").write_bytes((tekne.home / "config.yaml").read_bytes())
    (home / "SOUL.md").write_text("You are Mina's helper.")
    tekne.configure(gateway={"people": {"telegram:500": "Mina"}})
    Gateway(tekne, telegram).start()
    for user, is_mina in ((500, True), (1, False)):
        telegram.ask(user, word := plan(), f"re {word}")
        assert ("Mina's helper" in plan.requests(word)[0].system) == is_mina

    # Her profile has none of the gateway's settings, and still follows them.
    tekne.configure(gateway={"people": {"telegram:500": "Mina", "telegram:501": "Mina"}})
    for user, is_owner in ((500, True), (501, False)):
        telegram.ask(user, word := plan(), f"re {word}")
        assert ("terminal" in plan.requests(word)[0].tool_names) == is_owner
    written = telegram.write(501, word := plan(Say("Thinking", stall=60)))
    eventually(lambda: plan.requests(word))
    tekne.configure(gateway={"people": {"telegram:500": "Mina", "telegram:502": "Mina"}})
    telegram.reply(written, "Stopped.")
