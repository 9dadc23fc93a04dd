"""Lists of tools that break the specification. The server is a mock, and the model is scripted."""

import random

import pytest
from mcp_types.methods import validate_server_result

from tekne.features.mcp.tool_list import repair_tool
from tests.support.mcp import awkward
from tests.support.scripted import call


def test_odd_tools_work_and_cost_the_server_nothing(tekne, use):
    tekne.configure(mcp_servers={"odd": awkward("sloppy")})
    names = ["add", "empty", "absent", "null", "union", "shorthand", "sound"]
    assert tekne.json("mcp", "test")[0]["tools"] == names
    added, *others = use(call("mcp__odd__add", a="41"), *(call(f"mcp__odd__{name}") for name in names[1:]))
    assert "41" in added
    assert all(f"ran {name}" in result for name, result in zip(names[1:], others, strict=True))
    assert "It has no name." in (tekne.home / "logs" / "tekne.log").read_text()


def test_the_sdk_takes_any_named_entry_once_it_is_repaired():
    choose = random.Random(3)
    fields = ["description", "title", "inputSchema", "outputSchema", "annotations", "icons", "execution", "_meta"]
    keywords = ["type", "properties", "required", "$schema", "$ref", "anyOf", "allOf", "readOnlyHint"]

    def value(depth):
        if not depth or choose.random() < 0.3:
            return choose.choice([None, True, 3, "x", "#", [], ["type", 1], [{}], {}])
        return {key: value(depth - 1) for key in choose.sample(keywords, 3)}

    for _ in range(500):
        tool = repair_tool({"name": "a"} | {field: value(3) for field in choose.sample(fields, 5)})
        assert tool["name"] == "a"
        validate_server_result("tools/list", "2025-11-25", {"tools": [tool]})


@pytest.mark.parametrize(
    ("read_only", "open_world", "expected"),
    [(True, False, [True, False]), ("false", 0, [False, True]), (1, None, [False, True])],
)
def test_only_a_proper_hint_relaxes_a_guard(read_only, open_world, expected):
    tool = repair_tool({"name": "a", "annotations": {"readOnlyHint": read_only, "openWorldHint": open_world}})
    assert list(tool["annotations"].values()) == expected
