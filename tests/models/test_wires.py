"""The official SDKs are the judges: they read the same streams, and their types check Tekne's requests."""

import asyncio
import json
from collections.abc import Iterator
from contextlib import aclosing

import pytest

from tekne.contracts.messages import Message
from tekne.contracts.models import Prompt
from tekne.models.client import Client
from tekne.models.endpoint import Endpoint
from tekne.models.providers import CUSTOM
from tests.support.command import write
from tests.support.scripted import Say, call, shell
from tests.support.vendor import API_MODES

JUDGED = ["chat_completions", "messages", "responses"]
PICTURE = b"\x89PNG\r\n\x1a\n" + bytes(20)
SAYINGS = [
    Say("안녕하세요 \u2028 世界 🙂\n\ndata: [DONE]\n"),
    Say("Two at once.", [call("read_file", path="가.txt"), shell('echo "a\\b"')], "First, think it through."),
    Say(calls=[call("todo")]),
]


def read_by_tekne(vendor, wire, tmp_path):
    async def complete():
        endpoint = Endpoint(CUSTOM, "m", vendor.url, api_mode=API_MODES[wire])
        async with aclosing(await Client.open(endpoint, tmp_path)) as client:
            return await client.complete(Prompt("Be brief.", [Message("user", "Hi")]), lambda event: None)

    reply = asyncio.run(complete())
    message, usage = reply.message, reply.usage
    calls = [(each.name, json.loads(each.arguments)) for each in message.tool_calls]
    return message.content, message.reasoning, calls, (usage.input_tokens, usage.cached_tokens, usage.output_tokens)


def read_by_sdk(vendor, wire):
    import anthropic
    import openai

    hello = [{"role": "user", "content": "Hi"}]
    if wire == "messages":
        client = anthropic.Anthropic(base_url=vendor.root, api_key="k")
        with client.messages.stream(model="m", max_tokens=9, messages=hello) as stream:
            final = stream.get_final_message()
        text, thought = (
            "".join(getattr(b, kind) for b in final.content if b.type == kind) for kind in ("text", "thinking")
        )
        calls, usage = [(b.name, b.input) for b in final.content if b.type == "tool_use"], final.usage
        fresh = usage.input_tokens + usage.cache_creation_input_tokens
        return text, thought, calls, (fresh, usage.cache_read_input_tokens, usage.output_tokens)
    client = openai.OpenAI(base_url=vendor.url, api_key="k")
    if wire == "responses":
        with client.responses.stream(model="m", input="Hi") as stream:
            final = stream.get_final_response()
        thought = "".join(part.text for item in final.output if item.type == "reasoning" for part in item.summary)
        calls = [(item.name, json.loads(item.arguments)) for item in final.output if item.type == "function_call"]
        cached = final.usage.input_tokens_details.cached_tokens
        return final.output_text, thought, calls, (final.usage.input_tokens - cached, cached, final.usage.output_tokens)
    with client.chat.completions.stream(model="m", messages=hello) as stream:
        final = stream.get_final_completion()
    message, cached = final.choices[0].message, final.usage.prompt_tokens_details.cached_tokens
    calls = [(each.function.name, json.loads(each.function.arguments)) for each in message.tool_calls or ()]
    usage = (final.usage.prompt_tokens - cached, cached, final.usage.completion_tokens)
    return message.content or "", getattr(message, "reasoning_content", ""), calls, usage


@pytest.mark.parametrize("wire", JUDGED)
def test_the_official_sdk_and_tekne_read_a_stream_alike(vendor, wire, tmp_path):
    for say in SAYINGS:
        vendor.script(say, say)
        ours = read_by_tekne(vendor, wire, tmp_path)
        assert ours == read_by_sdk(vendor, wire)
        assert (ours[0], len(ours[2]), ours[3]) == (say.text, len(say.calls), (60, 40, 7))


def validate(wire, body):
    from anthropic.types.message_create_params import MessageCreateParamsStreaming
    from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming
    from openai.types.responses.response_create_params import ResponseCreateParamsStreaming
    from pydantic import ConfigDict, TypeAdapter

    def drain(value):
        """Pydantic checks an `Iterable` only as it is read."""
        for item in value.values() if isinstance(value, dict) else value if isinstance(value, list | Iterator) else ():
            drain(item)

    kind = (CompletionCreateParamsStreaming, MessageCreateParamsStreaming, ResponseCreateParamsStreaming)
    adapter = TypeAdapter(list[kind[JUDGED.index(wire)]], config=ConfigDict(extra="forbid"))
    drain(adapter.validate_python([body]))


@pytest.mark.parametrize("wire", JUDGED)
def test_requests_validate_against_the_sdk_types(speaking, vendor, wire):
    tekne = speaking(wire, max_tokens=4000)
    # `reasoning_content` is other vendors' addition to Chat Completions, and OpenAI's types lack it.
    vendor.script(Say("Looking.", [shell("echo hi"), call("nope")], "" if wire == "chat_completions" else "Hm."), "Ok.")
    tekne.ask("What is this?", "--image", write(tekne.work / "a.png", PICTURE), "--reasoning-effort", "high")
    tekne.configure(model={"tool_mode": "schema"})
    tekne.ask("And now?", "-c")
    assert len(vendor.calls) == 3
    for received in vendor.calls:
        validate(wire, received.body)
        assert "iVBORw0KGg" in json.dumps(received.body)
    with pytest.raises(ValueError, match="surplus"):
        validate(
            wire, json.loads(json.dumps(vendor.calls[1].body).replace('"role": "user"', '"role": "user", "surplus": 1'))
        )


def test_a_conversation_crosses_all_four_formats_and_signatures_go_only_to_their_maker(speaking, vendor):
    tekne = speaking("chat_completions")
    tekne.configure(providers={wire: {"base_url": vendor.url, "api_mode": mode} for wire, mode in API_MODES.items()})
    lines = []
    for wire in API_MODES:
        vendor.script(Say("", [shell(f"echo from-{wire}")], f"Thinking in {wire}."), f"Said in {wire}.")
        lines += [f"/model custom:{wire}:m", f"Ask in {wire}."]
    assert "Said in ollama." in tekne.run("chat", "-Q", input="\n".join(lines)).stdout
    bodies = {received.path.rpartition("/")[2]: json.dumps(received.body) for received in vendor.calls}
    for count, body in enumerate(bodies.values(), 1):
        assert all(f"from-{wire}\\n" in body or f"from-{wire}" in body for wire in list(API_MODES)[:count])
    assert [name for name, body in bodies.items() if '"signed"' in body] == ["messages"]
    assert [name for name, body in bodies.items() if '"sealed"' in body] == ["responses"]
    assert [name for name, body in bodies.items() if "reasoning_content" in body] == ["completions"]
    assert "functions.terminal:" in bodies["completions"] and "functions.terminal:" not in bodies["messages"]


def test_messages_marks_the_cache_where_the_last_request_ended(speaking, vendor):
    vendor.script(shell("echo 1"), shell("echo 2"))
    speaking("messages").ask("Go.")
    body = vendor.calls[-1].body
    assert "cache_control" in body["system"][0]
    assert [index for index, each in enumerate(body["messages"]) if "cache_control" in each["content"][-1]] == [2, 4]


@pytest.mark.parametrize("wire", API_MODES)
def test_reasoning_is_apart_and_each_bad_ending_is_named(speaking, vendor, wire):
    tekne = speaking(wire)
    vendor.script(Say("Half a", reasoning="Hm, so.", finish="length"))
    events = tekne.events("Go.")
    assert "".join(event["text"] for event in events if event["type"] == "reasoning") == "Hm, so."
    assert events[-1]["reply"] == "Half a" and "token limit" in events[-2]["text"]
    vendor.script(Say(calls=[shell("touch ran")], finish="length"), "", "", "")
    assert "empty reply" in tekne.ask("Go.", code=1).stderr
    assert not (tekne.work / "ran").exists()
    if wire != "ollama":
        vendor.script(Say("No.", finish="refusal"))
        assert "refused this request" in tekne.ask("Go.", code=1).stderr


def test_openrouter_gets_its_reasoning_blocks_back_whole_and_its_own_cost_is_booked(fresh, vendor):
    def chunk(delta, **rest):
        return {"choices": [{"index": 0, "delta": delta}], **rest}

    block = {"type": "reasoning.text", "index": 0}
    calling = {"tool_calls": [{"index": 0, "id": "a", "function": {"name": "todo", "arguments": "{}"}}]}
    pieces = [{"text": "One, "}, {"text": "two."}, {"signature": "sig"}]
    usage = {"prompt_tokens": 9, "completion_tokens": 2, "cost": 0.25}
    vendor.script((*(chunk({"reasoning_details": [block | p]}) for p in pieces), chunk(calling, usage=usage)))
    vendor.script((chunk({"content": "Done."}, usage=usage),))
    fresh.env |= {"OPENROUTER_API_KEY": "sk-or-0123456789", "OPENROUTER_BASE_URL": vendor.url}
    assert fresh.events("Go.", "-m", "anthropic/claude-sonnet-4")[-1]["usage"]["cost_usd"] == 0.5
    system, _, called, result = vendor.calls[1].body["messages"]
    assert called["reasoning_details"] == [block | {"text": "One, two.", "signature": "sig"}]
    assert "cache_control" in system["content"][0] and "cache_control" in result["content"][0]
