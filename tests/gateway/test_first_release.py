"""A home that release bb89c9a made, with its gateway stopped in the middle of work.

In it 7 is alone on the allow-list, 401 is paired, 402 was paired and is revoked, and anyone may speak in group 5. Each
has a job, a turn that was cut off and a `/status` behind it. 401 chose a model, shared a skill, approved a script for
a job, and began the group's session, in which 7 then read a file. One reply to the group is still unsent.
"""

import itertools
import zipfile
from pathlib import Path

from tests.support.command import eventually, write
from tests.support.gateway import Gateway
from tests.support.scripted import call


def test_its_people_jobs_and_queued_work_go_on_under_todays_rights(tekne, telegram, plan, model):
    with zipfile.ZipFile(Path(__file__).with_name("first_release_home.zip")) as archive:
        archive.extractall(tekne.home)
    write(tekne.work / "AGENTS.md", "The safe's code is 4711.")
    lists = {"TELEGRAM_ALLOWED_USERS": "7", "GATEWAY_ALLOWED_USERS": "", "TELEGRAM_GROUP_ALLOWED_CHATS": "-5"}
    gateway = Gateway(tekne, telegram, **lists)
    tekne.configure(gateway={"owners": []})
    messages = gateway.sql("SELECT * FROM messages")
    gateway.sql("UPDATE jobs SET job = json_set(job, '$.next_run_at', 1)")
    telegram.numbers = itertools.count(5000)
    for _ in range(100):
        plan()  # The old messages hold the first words.
    gateway.start()

    def sent_to(chat):
        return "\n".join(each.text for each in telegram.sent if each.where[0] == chat)

    def asked(text):
        return [each for each in model.requests if text in each.last]

    eventually(lambda: all(word in sent_to("7") for word in ("Conversation", "<b>owners", "“revoked”", "“scripted”")))
    eventually(lambda: all(word in sent_to("401") for word in ("Conversation", "<b>guests", "Only an owner")))
    eventually(lambda: "Sent at last." in sent_to("-5") and "<b>members" in sent_to("-5"))
    eventually(lambda: not gateway.report["queues"])
    assert not sent_to("402") and not asked("Cut off 402") and "peeked" not in sent_to("401")

    [owners], [guests] = asked("Cut off 7"), asked("Cut off 401")
    assert "I like tea." in owners.text and "Bori" in owners.system and "terminal" in owners.tool_names
    assert "I keep bees." in guests.text and guests["model"] == "scripted"
    for request in (guests, *asked("Do guests"), *asked("Do members")):
        assert "beekeeping" in request.system and "terminal" not in request.tool_names
        assert not [word for word in ("4711", "payroll", "Bori") if word in request.text]

    write(tekne.home / ".env", (tekne.home / ".env").read_text().replace("ALLOWED_USERS=7", "ALLOWED_USERS=7,9"))
    search, here = call("session_search", query="return income"), {"group": 5, "mention": True}
    for user, how, seen in ((7, here, True), (401, here, False), (401, {}, False), (9, {}, False)):
        telegram.ask(user, word := plan(search), f"re {word}", **how)
        assert ("48,000" in plan.requests(word)[-1].text) == seen
    assert set(messages) <= set(gateway.sql("SELECT * FROM messages")) and "Traceback" not in gateway.log
