"""What only Matrix has, on a real Synapse. `test_contract.py` has the rest."""

from contextlib import closing

import pytest

from tests.support.chat_apps.base import Written
from tests.support.chat_apps.matrix import BYSTANDER, Matrix
from tests.support.gateway import Gateway

pytestmark = pytest.mark.external


def test_kills_gaps_encryption_and_a_direct_chat_that_becomes_a_group(tekne, plan):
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

        matrix.call(matrix.call(matrix.person(1)).room_invite(matrix.call(matrix.room(1)), matrix.user(BYSTANDER)))
        matrix.ask(1, word := plan(), f"re {word}", mention=True)
        assert private not in plan.requests(word)[0].text
