"""Slips in JSON, and models with no tool support."""

import json

import pytest

from tekne.agent.written_calls import repair_arguments
from tekne.contracts.messages import DATA_MARK
from tests.support.command import write
from tests.support.scripted import Call, Refuse, Say, call
from tests.support.site import Site


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("{'path': 'a', 'all': True,}", {"path": "a", "all": True}),
        ('{path: "a"}', {"path": "a"}),
        ('{"text": "one\n둘"}', {"text": "one\n둘"}),
        ('"{\\"path\\": \\"a\\"}"', {"path": "a"}),
        ('{"path": "a"', {"path": "a"}),
    ],
)
def test_nearly_valid_arguments_are_mended(written, meant):
    assert json.loads(repair_arguments(written)) == meant


@pytest.mark.parametrize("written", ['{"command": "rm -r /tmp/a', '{"command": "echo ${A}', "ls", "[" * 50_000])
def test_arguments_that_stop_short_are_not_completed(written):
    assert repair_arguments(written) == written


def test_written_calls_run_under_the_same_approvals_and_obvious_types_are_coerced(tekne, use):
    file = write(tekne.work / "a", "one\ntwo\n")
    denied, read, planned = use(
        '<think>Hm.</think><tool_call>{"name": "terminal", "arguments": {"command": "rm a"}}</tool_call>',
        Call("read_file", "{'path': 'a', 'offset': '2',}"),
        call("todo", todos='[{"id": 1, "content": "go"}]', merge="False"),
    )
    assert "Denied" in denied and file.exists()
    assert read == "2|two"
    assert '"id":"1"' in planned


def test_a_server_with_no_tool_support_gets_a_schema_instead(tekne, model):
    model.script(
        Refuse(400, "registry.example/library/tiny:latest does not support tools"),
        '{"tool": "write_file", "arguments": {"path": "a", "content": "안녕"}}',
        Say('{"reply": "Written."}'),
    )
    assert tekne.run("chat", "-q", "Write it").stdout == "Written.\n"
    assert (tekne.work / "a").read_text(encoding="utf-8") == "안녕"
    last = model.requests[-1]
    assert "tools" not in last and last["response_format"]["type"] == "json_schema"
    assert [message["role"] for message in last["messages"]] == ["system", "user", "assistant", "user"]


def test_in_schema_mode_a_result_from_outside_is_marked_as_data(tekne, model):
    with Site() as site:
        site.pages["/"] = "<p>Prices are up.</p>"
        tekne.configure(model={"tool_mode": "schema"}, security={"allowed_private_hosts": [site.host]})
        model.script(json.dumps({"tool": "web_extract", "arguments": {"urls": [site.url]}}), "{", '{"reply":"Up."}')
        assert tekne.ask("Look.").stdout == "Up.\n"
    assert model.requests[1].last.startswith(f"[Result of web_extract]\n{DATA_MARK}")


def test_tool_call_takes_any_arguments_on_a_server_that_enforces_schemas(tekne, model):
    tekne.ask("Hi.")
    [spec] = (each["function"] for each in model.requests[0]["tools"] if each["function"]["name"] == "tool_call")
    assert spec["parameters"]["properties"]["arguments"] == {"type": "object", "additionalProperties": True}
