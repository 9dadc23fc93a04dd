"""The queue keeps no copy of a conversation that was deleted."""

from tests.support.command import eventually
from tests.support.gateway import OWNERS, Gateway

UNFINISHED = "SELECT 1 FROM workflow_status WHERE status IN ('ENQUEUED', 'PENDING')"


def test_undo_and_delete_reach_the_queue_of_a_running_gateway(tekne, telegram, model):
    def is_kept(word):
        return any(word in path.read_bytes() for path in tekne.home.rglob("*") if path.is_file())

    def ask(text, answer):
        telegram.ask(OWNERS[0], text, answer)
        eventually(lambda: not gateway.sql(UNFINISHED, database="gateway/queues.db"))

    gateway = Gateway(tekne, telegram).start()
    model.script("A striped quagga.", "A shy okapi.", "Still here.")
    ask("About the quagga", "striped")
    ask("And the other?", "shy")
    assert is_kept(b"okapi")
    ask("/undo", "Went back")
    assert is_kept(b"quagga") and not is_kept(b"okapi")

    ask("/new", "new conversation")
    [session] = tekne.json("sessions", "list")
    tekne.run("sessions", "delete", session["id"], "--yes")
    assert not is_kept(b"quagga")
    ask("Are you there?", "Still here.")
