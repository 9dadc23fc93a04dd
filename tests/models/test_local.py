"""The embedded model: real llama.cpp with the real SmolLM2, which proves protocol and not quality."""

import asyncio
import hashlib
import json
import re
import threading
from contextlib import aclosing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tekne.agent.call_repair import ToolCallRepairModel
from tekne.contracts.events import ignore
from tekne.contracts.messages import Message
from tekne.contracts.models import Prompt
from tekne.contracts.tools import ToolSpec
from tekne.models.client import Client
from tekne.models.endpoint import Endpoint
from tekne.models.providers import CUSTOM
from tests.support.command import eventually, write
from tests.support.tiny_model import gguf_file

pytestmark = [pytest.mark.external, pytest.mark.timeout(600)]
PARIS = "Paris is the capital of France."
# Left to itself it may write anything, such as the start of a tool call, which is held back and not streamed.
SAYING_PARIS = {"extra_body": {"grammar": f'root ::= "{PARIS}"'}}
LAMP = ToolSpec(
    "lamp", "Switch the lamp.", {"type": "object", "properties": {"on": {"type": "boolean"}}, "required": ["on"]}
)


def test_two_processes_get_streamed_answers_with_usage_from_one_loaded_copy(fresh):
    fresh.run("setup", "--provider", "local", "--model", gguf_file(), "--context-length", "4096")
    fresh.configure(model={"tool_mode": "native", "compact": "off"}, providers={"local": SAYING_PARIS})
    fresh.configure(agent={"disabled_toolsets": ["all"]})
    runs = [fresh.start("chat", "--json", "-q", "Tell me about Paris.") for _ in range(2)]
    for run in runs:
        events = [json.loads(line) for line in run.communicate()[0].splitlines()]
        pieces, result = [event["text"] for event in events if event["type"] == "text"], events[-1]
        assert len(pieces) > 1, events
        assert "".join(pieces) == result["reply"] == PARIS
        assert result["usage"]["output_tokens"] > 1
        assert result["usage"]["input_tokens"] + result["usage"]["cached_tokens"] > 50
    assert sum("tekne.models.local.server" in process.info["cmdline"] for process in fresh.processes()) == 1


def test_real_llama_cpp_answers_in_three_formats_and_completes_a_tool_round_trip_by_schema(fresh):
    fresh.run("setup", "--provider", "local", "--model", gguf_file(), "--context-length", "4096")
    fresh.configure(model={"max_tokens": 16, "compact": "off"}, agent={"max_turns": 1}, toolsets=["todo"])
    assert "go through a JSON schema" in fresh.ask("Hello", code=None).stderr
    card = json.loads(next((fresh.home / "locks").glob("model-*.json")).read_bytes())
    served = {
        "base_url": f"{card['url']}/v1",
        "api_key": card["key"],
        "max_tokens": 16,
        "extra_body": {"temperature": 0},
    }
    modes = ("chat_completions", "anthropic_messages", "codex_responses")
    fresh.configure(
        model={"context_length": 0, "tool_mode": "native"},
        providers={mode: served | {"api_mode": mode, "tool_mode": "native"} for mode in modes},
    )
    for mode in modes:
        result = fresh.events("Tell me about Paris.", "-m", f"custom:{mode}:smol")[-1]
        assert result["reply"] and result["usage"]["output_tokens"] > 1, mode
    assert "4,096 tokens" in fresh.ask("/model", "-m", "custom:chat_completions:smol").stdout

    async def round_trip():
        endpoint = Endpoint(CUSTOM, "smol", served["base_url"], card["key"], max_tokens=200)
        # It reads no instructions, so it is asked until it happens to call the tool.
        async with aclosing(ToolCallRepairModel(await Client.open(endpoint, fresh.home))) as model:
            assert model.info.tool_mode == "schema"
            history = [Message("user", "Call the tool lamp to switch the lamp on.")]
            for _ in range(30):
                asked = (await model.complete(Prompt("Use tools.", history, [LAMP]), ignore)).message
                if asked.tool_calls:
                    break
            (made,) = asked.tool_calls
            history += [asked, Message("tool", "The lamp is on.", tool_call_id=made.id, tool_name=made.name)]
            return made, await model.complete(Prompt("Use tools.", history, [LAMP]), ignore)

    made, after = asyncio.run(round_trip())
    assert made.name == "lamp" and json.loads(made.arguments) in ({"on": True}, {"on": False})
    assert after.message.content or after.message.tool_calls


def test_a_small_file_is_run_compactly_and_its_fixed_prompt_outlasts_an_unload(fresh):
    fresh.run("setup", "--provider", "local", "--model", gguf_file(), "--context-length", "4096")
    fresh.configure(model={"max_tokens": 24}, agent={"max_turns": 1}, learning={"review": False})
    log = fresh.home / "logs" / "local-model.log"

    def longest_reading():
        log.unlink(missing_ok=True)
        stages = [event.get("stage") for event in fresh.events("Hello, zebra.", code=None)]
        assert stages.index("loading") < stages.index("writing")
        next((fresh.home / "locks").glob("model-*.json")).unlink()
        eventually(lambda: not fresh.processes())
        return max(map(int, re.findall(rb"prompt eval time .*? / +(\d+) tokens", log.read_bytes())))

    assert longest_reading() > 400 and longest_reading() < 100
    assert len(list((fresh.home / "cache" / "prompts").iterdir())) == 1


def test_a_file_that_is_no_model_is_one_clear_message(fresh):
    fresh.run("setup", "--provider", "local", "--model", write(fresh.root / "broken.gguf", "not a model"))
    assert "could not load" in fresh.ask("Hello", code=1).stderr


class Hub(BaseHTTPRequestHandler):
    """A mock for the two routes of Hugging Face that a download uses."""

    weights = b"GGUF" * 500_000

    def do_HEAD(self, body=weights):
        self.send_response(200)
        self.send_header("Content-Length", len(body))
        self.send_header("X-Repo-Commit", "a" * 40)
        self.send_header("ETag", f'"{hashlib.sha256(body).hexdigest()}"')
        self.end_headers()

    def do_GET(self):
        files = [{"type": "file", "path": f"m-{kind}.gguf", "size": 1, "oid": "b" * 40} for kind in ("Q8_0", "Q4_K_M")]
        body = json.dumps(files).encode() if "/tree/" in self.path else self.weights
        self.do_HEAD(body)
        self.wfile.write(body)


def test_a_download_states_its_size_and_waits_for_a_yes(fresh):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        fresh.env["HF_ENDPOINT"] = f"http://127.0.0.1:{hub.server_port}"
        assert "a download of 2 MB" in fresh.run("setup", "--provider", "local", code=1).stderr
        assert not list(fresh.home.rglob("*.gguf"))
        fresh.run("setup", "--provider", "local", "--model", "owner/m-GGUF", "--yes")
        hub.shutdown()
    assert (fresh.home / "models/owner/m-GGUF/m-Q4_K_M.gguf").read_bytes() == Hub.weights
