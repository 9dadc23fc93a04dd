"""Where servers differ from the format that they claim, and what their lists say of a model. All against a mock."""

import asyncio
import json
from contextlib import aclosing
from dataclasses import replace

import pytest

from tekne.contracts.messages import Message, Usage
from tekne.contracts.models import Prompt
from tekne.models.client import Client
from tekne.models.endpoint import Endpoint
from tekne.models.providers import provider_named
from tests.support.scripted import Refuse, Say, shell
from tests.support.vendor import API_MODES, Fault

YES, NO = {"supported": True}, {"supported": False}


def chunk(**delta):
    return {"choices": [{"index": 0, "delta": delta}]}


@pytest.fixture
def ask(vendor, tmp_path):
    """One request to the mock, as if it were this provider. Gives the reply and what is then known of the model."""

    def ask(provider="custom", model="m", **settings):
        async def complete():
            endpoint = replace(Endpoint(provider_named(provider), model, vendor.url), **settings)
            async with aclosing(await Client.open(endpoint, tmp_path)) as client:
                return await client.complete(Prompt("Be brief.", [Message("user", "Hi")]), print), client.info

        return asyncio.run(complete())

    return ask


def test_mistrals_list_of_blocks_is_thinking_and_text(vendor, ask):
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "Sum them."}]}
    vendor.script((chunk(content=[thinking]), chunk(content=[{"type": "text", "text": "Fo"}]), chunk(content="ur.")))
    message = ask()[0].message
    assert (message.reasoning, message.content) == ("Sum them.", "Four.")


A, B = '{"command": "a"}', '{"command": "b"}'


@pytest.mark.parametrize("marks", [{}, {"index": 0}, {"index": 0, "id": "x"}, {"id": "x"}])
@pytest.mark.parametrize(
    ("pieces", "calls"),
    [
        ([("terminal", A), ("terminal", B)], [("terminal", A), ("terminal", B)]),
        ([("terminal", A), ("todo", "{}")], [("terminal", A), ("todo", "{}")]),
        ([("terminal", "{}"), (None, A), ("terminal", "{}"), (None, B)], [("terminal", A), ("terminal", B)]),
        ([("terminal", A[:5]), ("terminal", A[5:])], [("terminal", A)]),
        ([("terminal", A[:5]), (None, A[5:]), ("terminal", A)], [("terminal", A)]),
    ],
)
def test_calls_are_told_apart_without_an_index_or_id_of_their_own(vendor, ask, marks, pieces, calls):
    vendor.script(tuple(chunk(tool_calls=[marks | {"function": {"name": n, "arguments": a}}]) for n, a in pieces))
    found = ask()[0].message.tool_calls
    assert [(each.name, each.arguments) for each in found] == calls
    assert len({each.id for each in found}) == len(calls)


def test_geminis_thinking_is_counted_from_the_total(vendor, ask):
    vendor.script(
        (chunk(content="Hi") | {"usage": {"prompt_tokens": 10, "completion_tokens": 2, "total_tokens": 512}},)
    )
    assert ask()[0].usage == Usage(10, 0, 502)


@pytest.mark.parametrize("wire", API_MODES)
def test_a_reply_that_broke_off_is_counted_and_reaches_the_daily_cap(speaking, vendor, wire):
    tekne = speaking(wire, price={"input": 0, "output": 1000})
    tekne.configure(usage={"daily_cost_cap_usd": 0.05})
    vendor.script(Fault(Say("word " * 40), "cut", 0.6), "Short.", Fault(Say("word " * 200), "cut", 0.6))
    usage = tekne.events("Go.")[-1]["usage"]
    assert 7 + 20 <= usage["output_tokens"] <= 7 + 50 and usage["cost_usd"] == usage["output_tokens"] / 1000
    assert "daily cap" in tekne.ask("Go.", code=1).stderr and len(vendor.calls) == 3


@pytest.mark.parametrize(
    "words",
    [
        "上下文过长，请压缩后重试",
        "Range of input length should be [1, 30720]",
        "maximum prompt length is 131072",
        "tokens in request more than max tokens allowed",
    ],
)
def test_a_large_request_refused_in_unknown_words_gets_a_smaller_try(speaking, vendor, words):
    tekne = speaking("chat_completions", context_length=200_000)
    steps = [shell(f"seq {n} 2000") for n in range(3)]

    def answer(body):
        if "tools" not in body:
            return "They counted."
        return Refuse(400, words) if len(json.dumps(body["messages"])) > 30_000 else steps.pop() if steps else "Done."

    vendor.otherwise = answer
    run = tekne.ask("Count.")
    assert run.stdout == "Done.\n" and "Compacted" in run.stderr
    asked = len(vendor.calls)
    assert tekne.ask("And?", "-c").stdout == "Done.\n" and len(vendor.calls) == asked + 1


def test_a_refusal_that_a_smaller_try_does_not_cure_costs_no_context(speaking, vendor):
    tekne, refusal = speaking("chat_completions"), Refuse(400, "bad temperature")
    vendor.script(refusal)
    assert "bad temperature" in tekne.ask("Small.", code=1).stderr and len(vendor.calls) == 1
    vendor.script(shell("seq 2000"), refusal, refusal, refusal)
    run = tekne.ask("Count.", code=1)
    assert "bad temperature" in run.stderr and "summary" not in run.stderr and len(vendor.calls) == 5
    tekne.ask("Again.", "-c")
    assert vendor.calls[-1].body["messages"][:4] == vendor.calls[2].body["messages"]


def claude(*, can_stop):
    types = {"adaptive": YES, "enabled": NO, "disabled": YES if can_stop else NO}
    return {
        "capabilities": {"thinking": {"types": types}, "effort": {"low": YES, "high": YES, "xhigh": NO, "max": YES}}
    }


def openrouter(mandatory, *efforts):
    return {"reasoning": {"mandatory": mandatory, "supported_efforts": efforts or None}}


@pytest.mark.parametrize(
    ("provider", "model", "listed", "effort", "sent"),
    [
        ("anthropic", "c", claude(can_stop=False), "none", {"output_config": {"effort": "low"}}),
        ("anthropic", "c", claude(can_stop=True), "none", {"thinking": {"type": "disabled"}}),
        ("anthropic", "c", claude(can_stop=True), "xhigh", {"output_config": {"effort": "max"}}),
        ("openrouter", "a/b", openrouter(True), "none", {"reasoning": {"effort": "minimal"}}),
        ("openrouter", "a/b", openrouter(False, "high", "low"), "none", {"reasoning": {"effort": "none"}}),
        ("openrouter", "a/b:nitro", openrouter(False, "high", "low"), "max", {"reasoning": {"effort": "high"}}),
        ("zai", "glm-5.1", {}, "low", {"thinking": {"type": "enabled"}, "reasoning_effort": None}),
        ("zai", "glm-5.2", {}, "medium", {"thinking": {"type": "enabled"}, "reasoning_effort": "medium"}),
        ("zai", "glm-5.3", {}, "none", {"thinking": {"type": "enabled"}, "reasoning_effort": "low"}),
    ],
)
def test_effort_follows_what_the_vendor_lists(vendor, ask, provider, model, listed, effort, sent):
    vendor.routes["/v1/models"] = {"data": [{"id": model.partition(":")[0], **listed}]}
    ask(provider, model, reasoning_effort=effort)
    assert {key: vendor.calls[0].body.get(key) for key in sent} == sent


@pytest.mark.parametrize(
    ("model", "capabilities", "effort", "think"),
    [("gemma3", [], "high", None), ("qwen3", ["thinking"], "none", False), ("gpt-oss", ["thinking"], "none", "low")],
)
def test_ollama_is_told_to_think_only_as_its_model_can(vendor, ask, model, capabilities, effort, think):
    vendor.routes["/api/show"] = {"model_info": {}, "capabilities": ["completion", *capabilities]}
    ask("ollama", model, reasoning_effort=effort)
    assert vendor.calls[0].body.get("think") == think


def test_an_effort_that_is_refused_gives_way_to_the_nearest_that_the_refusal_names(speaking, vendor):
    words = "Unsupported value: 'none'. Supported values are: 'low', 'medium', and 'high'. (reasoning.effort)"
    vendor.script(Refuse(400, words), shell("true"))
    assert "runs at low" in speaking("responses").ask("Go.", "--reasoning-effort", "none").stderr
    assert [received.body["reasoning"]["effort"] for received in vendor.calls] == ["none", "low", "low"]


@pytest.mark.parametrize(("model", "window"), [("gpt-5", 272_000), ("gpt-4o", 128_000)])
def test_the_window_is_what_the_model_takes_as_input(ask, model, window):
    assert ask("openai", model)[1].context_length == window


def test_minimax_has_room_to_think(vendor, ask):
    ask("minimax", "MiniMax-M2", context_length=204_800)
    assert vendor.calls[0].body["max_tokens"] == 32_000


def test_gpt_6_2_and_later_get_their_instructions_where_they_are_cached(vendor, ask):
    for model in ("gpt-6.1-sol", "gpt-6.2-sol"):
        ask("openai", model)
    older, newer = (received.body for received in vendor.calls)
    assert older["instructions"] == "Be brief." and "instructions" not in newer
    assert newer["input"] == [{"type": "message", "role": "developer", "content": "Be brief."}, *older["input"]]


@pytest.mark.parametrize(("provider", "header"), [("openai-codex", "session-id"), ("openrouter", "x-session-id")])
def test_a_session_is_named_to_vendors_that_route_their_cache_by_it(fresh, vendor, provider, header):
    fresh.configure(model={"provider": provider, "default": "gpt-5", "base_url": vendor.url, "api_key": "k"})
    first, resumed, other = (fresh.events("Go.", *flags)[-1]["session_id"] for flags in ([], ["-c"], []))
    assert [received.headers[header] for received in vendor.calls] == [first, first, other]
    assert first == resumed != other


@pytest.mark.parametrize("variable", ["CLAUDE_CODE_OAUTH_TOKEN", "ANTHROPIC_TOKEN"])
@pytest.mark.parametrize("flags", [[], ["--provider", "anthropic"]])
def test_a_claude_subscription_token_is_never_sent(fresh, vendor, variable, flags):
    fresh.env |= {variable: "sk-ant-oat01-0123456789", "ANTHROPIC_BASE_URL": vendor.url}
    assert "needs an API key" in fresh.ask("Go.", "-m", "claude-opus-5", *flags, code=None).stderr
    assert not vendor.calls
    fresh.env["ANTHROPIC_API_KEY"] = "sk-ant-api03-0123456789"
    fresh.ask("Go.", "-m", "claude-opus-5", *flags)
    assert vendor.calls[0].headers["x-api-key"] == "sk-ant-api03-0123456789"


def test_lm_studio_tells_its_window_once_the_first_request_has_loaded_the_model(vendor, ask):
    def models(_):
        loaded = [{"id": "m", "config": {"context_length": 4096}}] * len(vendor.calls)
        reasoning = {"allowed_options": ["off", "on"]}
        entry = {"key": "m", "max_context_length": 131_072, "capabilities": {"reasoning": reasoning}}
        return 200, {"models": [entry | {"loaded_instances": loaded}]}

    vendor.routes["/api/v1/models"] = models
    assert ask("lmstudio", reasoning_effort="max")[1].context_length == 4096
    assert vendor.calls[0].body["reasoning_effort"] == "medium"


def size_told_by(provider, billions):
    count = round(billions * 1e9)
    return {
        "ollama": {"/api/show": {"model_info": {"general.parameter_count": count}}},
        "llamacpp": {
            "/props": {"default_generation_settings": {}},
            "/v1/models": {"data": [{"meta": {"n_params": count}}]},
        },
        "lmstudio": {"/api/v1/models": {"models": [{"key": "m", "params_string": f"{billions}B"}]}},
    }[provider]


@pytest.mark.parametrize("provider", ["ollama", "llamacpp", "lmstudio"])
@pytest.mark.parametrize(
    ("billions", "setting", "is_compact"),
    [(3.1, "auto", True), (8, "auto", False), (3.1, "off", False), (8, "on", True)],
)
def test_compact_mode_goes_by_the_size_that_the_server_tells(vendor, ask, provider, billions, setting, is_compact):
    vendor.routes |= size_told_by(provider, billions)
    assert ask(provider, compact=setting)[1].is_compact == is_compact
    body = vendor.calls[0].body
    thinks = body.get(
        "think", body.get("chat_template_kwargs", {}).get("enable_thinking", body.get("reasoning_effort"))
    )
    assert ("temperature" in body.get("options", body), thinks in (False, "none")) == (is_compact, is_compact)


def test_lm_studios_token_is_sent(fresh, vendor):
    fresh.env |= {"LM_BASE_URL": vendor.url, "LM_API_TOKEN": "sk-lm-0123456789"}
    fresh.ask("Go.", "--provider", "lmstudio", "-m", "m")
    assert vendor.calls[0].headers["Authorization"] == "Bearer sk-lm-0123456789"


def test_with_ones_own_key_at_openrouter_the_vendors_bill_is_counted_too(vendor, ask):
    usage = {"prompt_tokens": 9, "cost": 0.05, "is_byok": True, "cost_details": {"upstream_inference_cost": 1}}
    vendor.script(*[(chunk(content="Hi") | {"usage": usage | {"is_byok": own}},) for own in (True, False)])
    assert [ask("openrouter")[0].usage.cost_usd for _ in range(2)] == [1.05, 0.05]


@pytest.mark.parametrize(
    ("error", "requests", "words"),
    [
        ({"code": 502, "message": "Provider disconnected"}, 2, "Done."),
        ({"code": 429, "message": "Slow down"}, 2, "Done."),
        ({"code": 402, "message": "Add credits"}, 1, "account's credit"),
        ({"code": 403, "message": "Your input was flagged"}, 1, "Reword"),
        (
            {"code": 400, "message": "Provider returned error", "metadata": {"raw": '{"message": "bad top_p"}'}},
            1,
            "top_p",
        ),
    ],
)
def test_an_error_that_openrouter_sends_after_200_counts_as_its_status(speaking, vendor, error, requests, words):
    vendor.script(({"error": error, "choices": [{"delta": {"content": ""}, "finish_reason": "error"}]},))
    run = speaking("chat_completions").ask("Go.", code=None)
    assert len(vendor.calls) == requests and words in run.stdout + run.stderr
