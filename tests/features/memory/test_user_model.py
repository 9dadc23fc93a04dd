import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.command import eventually, write
from tests.support.scripted import call

GUESS = "Wants the command first, the explanation after"
PREFERENCE = "I prefer the command on top"


def reviewed(tekne, model, said, *calls):
    """One short conversation, and what its review's calls returned."""
    tekne.configure(learning={"review": True})
    model.review(list(calls), "Saved.")
    before = len(model.reviews)
    tekne.ask(said)
    tekne.run("learn")
    assert len(model.reviews) > before
    return model.reviews[-1].results


def weigh(action, evidence, **arguments):
    return call("memory", target="hypothesis", action=action, evidence=evidence, **arguments)


def test_a_stated_preference_is_saved_from_a_conversation_of_one_line(tekne, model):
    tekne.ask("What is two and two?")
    tekne.run("learn")
    assert model.reviews == []
    reviewed(tekne, model, "앞으로 존댓말로 답해 줘", call("memory", target="user", content="존댓말로 답한다."))
    assert (tekne.home / "memories/USER.md").read_text(encoding="utf-8") == "존댓말로 답한다."


def test_a_hypothesis_reaches_the_prompt_only_while_the_evidence_bears_it_out(tekne, model):
    def state():
        return [each["state"] for each in tekne.json("memory", "list")]

    support = weigh("support", "command on top", old_text="h1")
    invented = weigh("add", "words never said", content="Is a pilot")
    reviewed(tekne, model, PREFERENCE, weigh("add", "command on top", content=GUESS), support, support, invented)
    assert state() == ["tentative"]
    reviewed(tekne, model, PREFERENCE, support)
    assert state() == ["confident"] and GUESS not in model.requests[-1].system

    reviewed(tekne, model, "From now on explain first", weigh("contradict", "explain first", old_text="h1"))
    assert state() == ["tentative"] and GUESS in model.requests[-1].system
    reviewed(
        tekne,
        model,
        "I prefer reasons first",
        weigh("replace", "reasons first", old_text="h1", content="Wants reasons"),
    )
    assert state() == ["tentative", "retired"] and GUESS not in model.requests[-1].system


class Honcho(BaseHTTPRequestHandler):
    """A mock for the routes that the SDK calls, answering in the shapes of its own response types."""

    def do_POST(self):
        self.server.is_up.wait(60)
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        common = {"workspace_id": "w", "created_at": "2026-01-01T00:00:00Z"}
        if self.path.endswith("/messages"):
            self.server.said += [(each["peer_id"], each["content"]) for each in body["messages"]]
            return self.reply(
                [
                    common | each | {"id": "m", "session_id": "s", "token_count": 1, "metadata": {}}
                    for each in body["messages"]
                ]
            )
        return self.reply(common | {"id": body["id"], "is_active": True})

    def do_GET(self):
        self.reply({"peer_id": "owner", "target_id": "owner", "representation": "Enjoys long walks."})

    def reply(self, value):
        data = json.dumps(value).encode()
        self.send_response(200 if self.headers["Authorization"] == "Bearer honcho-key-value" else 401)
        self.send_header("Content-Length", len(data))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def honcho(tekne):
    with ThreadingHTTPServer(("127.0.0.1", 0), Honcho) as server:
        server.said, server.is_up = [], threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        write(
            tekne.home / ".env",
            f"HONCHO_API_KEY=honcho-key-value\nHONCHO_BASE_URL=http://127.0.0.1:{server.server_port}\n",
        )
        tekne.configure(memory={"provider": "honcho"})
        yield server
        server.is_up.set()
        server.shutdown()


def test_a_hung_honcho_holds_up_no_turn_and_gets_the_messages_when_it_is_back(tekne, model, honcho):
    assert tekne.ask("My key is honcho-key-value").stdout == "Done.\n"
    assert honcho.said == []

    honcho.is_up.set()
    eventually(lambda: honcho.said and not tekne.processes())
    assert honcho.said == [("owner", "My key is [secret:HONCHO_API_KEY]"), ("tekne", "Done.")]
    tekne.ask("Hello again")
    assert "Enjoys long walks." in model.requests[-1].system
