"""Search by meaning through the installed command, with the real embedding model and a scripted chat model."""

import json
import os
import sqlite3
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from huggingface_hub import snapshot_download

from benchmarks.clutter import clutter
from tekne.search.encoder import Encoder
from tekne.search.settings import EmbeddingSettings
from tests.support.command import eventually, session_of, write
from tests.support.scripted import call

pytestmark = pytest.mark.external

# From the model's card, by IBM (Apache-2.0).
FUJI = "富士山は、静岡県と山梨県にまたがる活火山で、標高3776.12 mで日本最高峰の独立峰である。"
RULE = "Hotel bookings must include free cancellation."


def fetched(name):
    return Path(snapshot_download(name, allow_patterns=["*.json", "model.safetensors"]))


@pytest.fixture
def tekne(tekne):
    tekne.configure(embeddings={"model": str(fetched(EmbeddingSettings().model))})
    return tekne


def lived_in(tekne, *notes):
    write(tekne.home / "memories/MEMORY.md", "\n§\n".join([*notes, *clutter(100)]))


def servers(tekne):
    return [each for each in tekne.processes() if "tekne.search" in each.info["cmdline"]]


def count(tekne, table):
    with closing(sqlite3.connect(tekne.home / "cache/search.db")) as index:
        return index.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


@pytest.mark.parametrize(
    ("name", "first", "second", "cosine"),
    [
        (EmbeddingSettings().model, "What is the tallest mountain in Japan?", FUJI, 0.8869),
        ("sentence-transformers/all-MiniLM-L6-v2", "The weather is lovely today.", "It's so sunny outside!", 0.6660),
    ],
)
def test_the_encoder_gives_the_cosines_that_the_publishers_document(name, first, second, cosine):
    vectors = Encoder(fetched(name)).embed([first, second, "A longer text in the same batch pads the others. " * 3])
    assert vectors[0] @ vectors[1] == pytest.approx(cosine, abs=0.002)


def test_index_asks_before_it_downloads_and_doctor_says_what_is_missed_until_then(fresh):
    del fresh.env["HF_ENDPOINT"]
    fresh.env |= {name: value for name, value in os.environ.items() if name.startswith(("HF_", "SSL_"))}
    fresh.run("memory", "add", RULE)
    assert "misses notes" in fresh.run("doctor", code=None).stdout
    assert " MB)" in fresh.run("memory", "index", code=1).stderr
    assert "Everything is indexed" in fresh.run("memory", "index", "--yes").stderr
    assert "0 texts wait" in fresh.run("doctor", code=None).stdout
    assert [each["text"] for each in fresh.json("memory", "search", "숙소 예약")] == [RULE]


def test_a_home_that_fits_the_prompt_loads_nothing(tekne, use):
    tekne.run("memory", "add", RULE)
    tekne.add_skill("tides", "Look up tide times.")
    use(call("read_file", path="hotels.txt"), call("memory", content="Flights are booked with miles."))
    assert servers(tekne) == []


def test_old_notes_come_in_another_language_from_one_shared_server_that_may_die(tekne, model):
    lived_in(tekne, RULE, "답변은 항상 한국어 존댓말로 해 주세요.")
    for run in [tekne.start("chat", "-Q", "-q", "Hello") for _ in range(3)]:
        run.communicate()
    [server] = servers(tekne)
    server.kill()
    tekne.ask("다음 달 부산 숙소 예약해 줘")
    assert f"<note>{RULE}</note>" in model.requests[-1].last and "존댓말" in model.requests[-1].system


def test_skills_tools_and_conversations_are_found_by_meaning_and_other_peoples_never(tekne, model, use):
    tekne.add_skill("hotel-booking", "Find and reserve lodging for a trip.")
    tekne.add_skill("csv-merge", "Merge spreadsheets of sales figures.")
    tekne.ask("이번 분기 부가세 신고는 25일까지 해야 해")
    theirs = {
        "id": "g",
        "started_at": 1,
        "person": "slack:1",
        "messages": [{"role": "user", "content": "부가세 환급 비밀"}],
    }
    tekne.run("sessions", "import", write(tekne.work / "in.jsonl", json.dumps(theirs)))
    skills, no_skill, tools, said, unsaid = use(
        call("skills_list", query="호텔 예약"),
        call("skills_list", query="tune a violin"),
        call("tool_search", query="매일 아침 반복 작업 예약"),
        call("session_search", query="VAT"),
        call("session_search", query="sourdough recipe"),
    )
    assert "hotel-booking" in skills and "csv-merge" not in skills and no_skill.startswith("No match")
    assert "cronjob" in tools
    assert "부가세 신고" in said and "비밀" not in said and unsaid.startswith("No match")


def test_an_answer_is_found_by_what_its_question_meant(tekne):
    asked = {"cabin": "산장 와이파이는 어떻게 연결해?", "tax": "세금 신고 사이트에 어떻게 들어가?"}
    for name, question in asked.items():
        messages = [{"role": "user", "content": question}, {"role": "assistant", "content": "See page nine."}]
        line = json.dumps({"id": name, "started_at": 1, "messages": messages})
        tekne.run("sessions", "import", write(tekne.work / "in.jsonl", line))
    for query, name in (
        ("the page on connecting to the cabin's wifi", "cabin"),
        ("the page on logging in to file taxes", "tax"),
    ):
        answers = [hit for hit in tekne.json("sessions", "search", query) if hit["role"] == "assistant"]
        assert answers[0]["session_id"] == name


def test_forgetting_and_deleting_remove_vectors_and_a_lost_index_is_made_again(tekne, model):
    lived_in(tekne, "The safe's code is quokka.")
    session = session_of(tekne.ask("Where is the safe?"))
    eventually(lambda: count(tekne, "message_vectors") == 2)
    texts = count(tekne, "texts")
    tekne.run("memory", "forget", "quokka")
    tekne.run("sessions", "delete", session, "--yes")
    assert (count(tekne, "texts"), count(tekne, "message_vectors")) == (texts - 1, 0)
    assert not any(b"quokka" in path.read_bytes() for path in tekne.home.rglob("*") if path.is_file())

    tekne.run("sessions", "repair", "--journal", "delete")
    tekne.run("memory", "index")
    for path in tekne.home.glob("cache/search.db*"):
        path.unlink()
    eventually(lambda: not servers(tekne))
    tekne.run("memory", "index")
    assert count(tekne, "texts WHERE vector IS NOT NULL") == texts - 1


def test_a_service_may_embed_instead_and_no_vector_of_the_earlier_model_is_used(tekne, model):
    lived_in(tekne, RULE)
    tekne.run("memory", "index")
    encoder, keys = Encoder(fetched("sentence-transformers/all-MiniLM-L6-v2")), set()

    class Service(BaseHTTPRequestHandler):
        def do_POST(self):
            texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
            keys.add((self.path, self.headers["Authorization"]))
            data = [{"index": at, "embedding": each[:300]} for at, each in enumerate(encoder.embed(texts).tolist())]
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"data": data[::-1]}).encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Service) as service:
        threading.Thread(target=service.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{service.server_port}/v1"
        tekne.configure(embeddings={"model": "mini", "base_url": url, "api_key": "key-for-embeddings"})
        tekne.run("memory", "index")
        assert tekne.json("memory", "search", "reserve a room at an inn")[0]["text"] == RULE
        service.shutdown()
    assert keys == {("/v1/embeddings", "Bearer key-for-embeddings")}
    eventually(lambda: len(servers(tekne)) == 1)
    assert "gave no embeddings" in tekne.run("doctor", code=None).stdout


@pytest.mark.parametrize(("name", "said"), [("broken", "no whole embedding model"), ("nomic-embed-text", "base_url")])
def test_a_model_that_cannot_run_is_reported_and_words_still_work(tekne, model, name, said):
    write(tekne.home / "broken/model.safetensors", "half")
    tekne.configure(embeddings={"model": name})
    lived_in(tekne, RULE)
    assert said in tekne.ask("Make a hotel booking").stderr
    assert RULE in model.requests[-1].last
