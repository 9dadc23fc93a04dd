import json
import random
import re

import pytest

from tekne.config.home import Home
from tekne.config.loading import Config
from tekne.features.mcp.settings import read_servers
from tekne.features.mcp.shaping import plain_schema, safe_name


@pytest.mark.parametrize(
    ("written", "field", "value"),
    [
        ("{type: streamable-http, url: 'http://x'}", "type", "http"),
        ("{transport: SSE, url: 'http://x'}", "type", "sse"),
        ("{Command: x, Args: [-p, 8080, true]}", "args", ("-p", "8080", "true")),
        ("{command: x, disabled: true}", "enabled", False),
        ("{command: x, timeout: '120'}", "timeout", 120),
        ("{command: x, resources: false}", "resources", False),
        ("{command: x, tools: {resources: false}}", "resources", False),
        ("{command: x, tools: {include: one}}", "include", ("one",)),
        ("{command: x, tools: [one, two]}", "include", ("one", "two")),
    ],
)
def test_entries_are_read_as_guides_write_them(tmp_path, written, field, value):
    server = read_servers(Config.parse(Home(tmp_path), f"mcp_servers:\n  a: {written}"))["a"]
    assert getattr(server if hasattr(server, field) else server.tools, field) == value


def test_any_names_become_distinct_ones_that_vendors_take():
    choose = random.Random(1)
    taken = set()
    for name in sorted({"".join(choose.choices("ab-_. 한", k=choose.choice([0, 1, 2, 3, 90]))) for _ in range(2000)}):
        safe = safe_name(name, 25, taken)
        assert re.fullmatch(r"\w{1,25}", safe, re.ASCII)
        assert safe not in taken
        taken.add(safe)


def test_any_schema_becomes_a_bounded_object_without_references():
    choose = random.Random(2)

    def node(depth):
        leaves = [{"$ref": "#"}, {"$ref": "#/$defs/a"}, {"$ref": "https://x/y"}, {"type": "array"}, True, None, [], "x"]
        if not depth or choose.random() < 0.2:
            return choose.choice(leaves)
        key = choose.choice(["properties", "anyOf", "allOf", "items", "required"])
        members = [node(depth - 1) for _ in range(3)]
        return {
            key: choose.choice([dict(zip("abc", members, strict=True)), members]) if key != "required" else ["a", 1]
        }

    for _ in range(500):
        top = node(4)
        shaped = plain_schema((top if isinstance(top, dict) else {}) | {"$defs": {"a": node(3)}})
        assert shaped["type"] == "object"
        assert not {"anyOf", "allOf", "$defs", "$ref"} & shaped.keys()
        assert set(shaped.get("required", ())) <= shaped["properties"].keys()
        assert len(json.dumps(shaped)) < 100_000


def test_a_parameter_may_share_a_keywords_name():
    properties = {"title": {"type": "string"}, "definitions": {"type": "string"}}
    assert plain_schema({"title": "Input", "properties": properties}) == {"type": "object", "properties": properties}
