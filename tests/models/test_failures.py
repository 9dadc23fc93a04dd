import json
import random
import time

import pytest

from tests.support.command import free_port
from tests.support.scripted import Refuse, Say, call, shell
from tests.support.vendor import API_MODES, Fault


@pytest.mark.parametrize("wire", API_MODES)
def test_streams_cut_stalled_and_garbled_end_in_the_right_reply_or_a_clear_error(speaking, vendor, wire):
    """Each turn is asked once in a new process, so a damaged reply that counted would leave a wrong file or text."""
    tekne, chance = speaking(wire, stale_timeout_seconds=1), random.Random(wire)
    tekne.configure(agent={"api_max_retries": 20})
    endings = []
    for turn in range(3):
        content, answer = f"줄 {turn} " * 9, f"I wrote 파일 number {turn}, whole."
        writing = Say("Writing.", [call("write_file", path=f"{turn}.txt", content=content)], "So.")
        gives_up = turn == 1
        for say in (writing, Say(answer)):
            kinds = ["cut"] * 21 if gives_up else [*chance.choices(["cut", "garble"], k=9), *["stall"] * (turn == 0)]
            vendor.script(*(Fault(say, kind, chance.random() * 0.45) for kind in kinds), *[say] * (not gives_up))
        events = tekne.events("Write it.", *["-c"] * bool(turn), code=int(gives_up))
        vendor.steps.clear()
        endings.append(events[-1]["stop_reason"])
        assert sum(event["type"] == "tool_call" for event in events) == (not gives_up)
        if gives_up:
            assert "Try again" in events[-1]["error"] and not (tekne.work / f"{turn}.txt").exists()
            continue
        assert (tekne.work / f"{turn}.txt").read_text(encoding="utf-8") == content
        start = max(index for index, event in enumerate(events) if event["type"] in ("retract", "tool_result"))
        assert "".join(e["text"] for e in events[start:] if e["type"] == "text") == events[-1]["reply"] == answer
    assert endings == ["completed", "error", "completed"]


@pytest.mark.parametrize("wire", API_MODES)
def test_damage_anywhere_in_a_stream_never_gives_a_wrong_reply(vendor, wire, tmp_path):
    import asyncio

    from tekne.contracts.messages import Message
    from tekne.contracts.models import Prompt
    from tekne.models.client import Client
    from tekne.models.endpoint import Endpoint
    from tekne.models.failures import TransientError
    from tekne.models.providers import CUSTOM

    say, chance = Say("세 번째 reply, whole.", [call("todo", todos=["하나", "two"])], "Hm."), random.Random(wire)

    async def outcomes():
        client = await Client.open(Endpoint(CUSTOM, "m", vendor.url, api_mode=API_MODES[wire]), tmp_path)
        seen = set()
        for at in [1, *(chance.random() for _ in range(150))]:
            vendor.script(Fault(say, "cut" if at == 1 else chance.choice(["cut", "garble"]), at))
            try:
                message = (await client.complete(Prompt("S", [Message("user", "Hi")]), lambda event: None)).message
                seen.add((message.content, *(str(json.loads(each.arguments)) for each in message.tool_calls)))
            except TransientError:
                seen.add("failed")
        await client.aclose()
        return seen

    assert asyncio.run(outcomes()) == {"failed", (say.text, str({"todos": ["하나", "two"]}))}


def test_retries_honour_retry_after_and_then_the_fallback_takes_over(speaking, vendor, model):
    tekne = speaking("messages", api_key="main-secret-key")
    unusable, unreachable = {"provider": "nope", "model": "x"}, f"http://127.0.0.1:{free_port()}/v1"
    fallbacks = [unusable, {"model": "x", "base_url": unreachable}, {"model": "spare", "base_url": model.url}]
    tekne.configure(fallback_providers=fallbacks)
    vendor.script(Refuse(429, headers={"Retry-After": "1"}), Refuse(529, "Overloaded"), Refuse(500), Refuse(503))
    model.script(call("todo"), "From the spare.")
    began = time.monotonic()
    run = tekne.ask("Go.")
    assert time.monotonic() - began >= 1
    assert run.stdout == "From the spare.\n" and "Continuing with spare" in run.stderr
    assert (len(vendor.calls), len(model.requests)) == (4, 2)
    assert model.requests[0].headers["Authorization"] is None


@pytest.mark.parametrize(
    ("refusal", "words"),
    [
        (Refuse(429, "slow down", {"Retry-After": "3600"}), "wait of 3,600 s"),
        (Refuse(429, "insufficient_quota"), "credit"),
        (Refuse(404, "no such model"), "no such model"),
    ],
)
def test_what_waiting_cannot_mend_is_not_retried(speaking, vendor, refusal, words):
    vendor.script(refusal)
    assert words in speaking("responses").ask("Go.", code=1).stderr
    assert len(vendor.calls) == 1


@pytest.mark.parametrize(
    ("body", "window"),
    [
        ("prompt is too long: 210000 tokens > 200000 maximum", 200_000),
        ("This model's maximum context length is 8192 tokens. However, you requested 9000", 8192),
        ('{"error":{"type":"exceed_context_size_error","n_prompt_tokens":5000,"n_ctx":4096}}', 4096),
        ("the input length exceeds the context length", 0),
    ],
)
def test_a_refusal_for_length_is_known_in_each_vendors_words(body, window):
    from tekne.models.failures import refusal

    assert refusal("there", 400, body, {}).window == window


def test_a_kept_connection_that_the_server_has_closed_is_opened_again_without_a_word(tekne, model):
    def hang_up(request):
        raise ConnectionResetError

    model.script(shell("true"), hang_up, "Still here.")
    run = tekne.ask("Go.")
    assert run.stdout == "Still here.\n" and "warning" not in run.stderr
