"""What only Matrix has, on a real Synapse. `test_contract.py` has the rest."""

from contextlib import closing

import pytest

from tests.support.chat_apps.base import Written
from tests.support.chat_apps.matrix import BYSTANDER, Matrix
from tests.support.command import eventually, write
from tests.support.gateway import Gateway
from tests.support.scripted import call, shell

pytestmark = pytest.mark.external


def test_kills_gaps_and_encryption(tekne, plan):
    with closing(Matrix()) as matrix:
        gateway = Gateway(tekne, matrix).start()
        matrix.ask(1, private := plan(), f"re {private}")

        room = matrix.call(
            matrix.room(
                2, initial_state=[{"type": "m.room.encryption", "content": {"algorithm": "m.megolm.v1.aes-sha2"}}]
            )
        )
        where, event = matrix.compose(2, "")
        sealed = {"algorithm": "m.megolm.v1.aes-sha2", "ciphertext": "AwgA", "session_id": "s"}
        matrix.call(matrix.deliver(event | {"sent": (room, "m.room.encrypted", sealed)}))
        assert matrix.reply(Written(where, event, 0), "cannot read encrypted")

        matrix.ask(3, word := plan(), f"re {word}", group=3, mention=True)
        gateway.kill()
        buried = matrix.write(3, word := plan(), group=3, mention=True)
        talk = matrix.compose(BYSTANDER, "Chatter.", group=3)[1]
        for _ in range(110):
            matrix.call(matrix.deliver(talk | {"sent": talk["sent"][:3]}))
        invited = matrix.write(4, other := plan())
        gateway.start()
        assert matrix.reply(buried, f"re {word}") and matrix.reply(invited, f"re {other}")
        assert len(plan.requests(private)) == 1


def test_what_was_for_a_direct_chat_stays_private_once_others_are_invited(tekne, plan):
    with closing(Matrix()) as matrix:

        def rooms_told(text):
            return [each.where[0] for each in matrix.sent if text in each.text]

        def run_job(times):
            tekne.run("cron", "run", "diary")
            return eventually(lambda: rooms_told(f"re {job}")[times - 1 :])[0]

        Gateway(tekne, matrix).start()
        job, room = plan(), matrix.call(matrix.room(1))
        matrix.ask(
            1,
            private := plan(call("cronjob", action="create", schedule="@daily", prompt=job, name="diary")),
            f"re {private}",
        )
        assert run_job(1) == room

        matrix.write(1, running := plan(shell("touch began; until [ -e go ]; do sleep 0.05; done")))
        began = eventually(lambda: next(tekne.root.rglob("began"), None))
        matrix.call(matrix.call(matrix.person(1)).room_invite(room, matrix.user(BYSTANDER)))
        assert (moved := run_job(2)) != room
        write(began.with_name("go"), "")
        assert eventually(lambda: rooms_told(f"re {running}")) == [moved] == rooms_told("Others have joined")

        matrix.ask(1, word := plan(), f"re {word}", mention=True)
        assert private not in plan.requests(word)[0].text and run_job(3) == moved
        matrix.ask(1, "/sethome", "now come here", mention=True)
        assert run_job(4) == room
