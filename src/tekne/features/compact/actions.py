"""What a small model writes: `{"terminal":"ls"}`, `{"tool":{…}}` or `{"reply":"…"}`, held to a JSON schema."""

import json
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from tekne.agent.written_calls import new_call
from tekne.contracts.messages import ToolCall
from tekne.contracts.tools import ToolSpec

REPLY = ToolSpec("reply", "", {"properties": {"text": {"type": "string"}}, "required": ["text"]})

_FEW_PARAMETERS = {
    "terminal": "command",
    "read_file": "path",
    "write_file": "path content",
    "patch": "path old_string new_string",
    "search_files": "pattern",
    "web_search": "query",
    "web_extract": "urls",
    "skill_view": "name",
    "session_search": "query",
    "memory": "content",
    "cronjob": "action schedule? prompt? job_id?",
}


def narrowed(spec: ToolSpec) -> ToolSpec:
    if not (words := _FEW_PARAMETERS.get(spec.name, "").split()):
        return spec
    properties = {name: spec.parameters["properties"][name] for name in (word.rstrip("?") for word in words)}
    required = [word for word in words if word in properties]
    parameters = {"type": "object", "properties": properties, "required": required, "additionalProperties": False}
    return replace(spec, parameters=parameters)


def schema_for(specs: Iterable[ToolSpec]) -> dict[str, Any]:
    def only(spec: ToolSpec) -> dict[str, Any]:
        value = {"type": "string"} if _sole_parameter(spec) else spec.parameters
        return {
            "type": "object",
            "properties": {spec.name: value},
            "required": [spec.name],
            "additionalProperties": False,
        }

    return {"anyOf": [*map(only, specs)]}


def usage(spec: ToolSpec) -> str:
    """A call with its values left open. It holds names alone, so no outsider's sentence gets in."""
    if name := _sole_parameter(spec):
        return as_json({spec.name: name[:40]})
    required = spec.parameters.get("required", ())
    properties = {name: each for name, each in spec.parameters.get("properties", {}).items() if name.isidentifier()}
    shown = properties if spec.name in _FEW_PARAMETERS or len(properties) <= 4 else [*filter(properties.get, required)]
    return as_json({spec.name: {name[:40]: _blank(properties[name]) for name in shown}})


def call_of(spec: ToolSpec, value: Any) -> ToolCall:
    name = _sole_parameter(spec)
    return new_call(spec.name, value if isinstance(value, dict) or not name else {name: value})


def written(call: ToolCall) -> str:
    """As the model would have written it, even if another model did."""
    try:
        arguments = json.loads(call.arguments or "{}")
    except (ValueError, RecursionError):
        arguments = call.arguments
    sole = "query" if call.name == "tool_search" else _FEW_PARAMETERS.get(call.name)
    is_short = isinstance(arguments, dict) and isinstance(arguments.get(sole), str)
    return as_json({call.name: arguments[sole] if is_short else arguments})


def as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _sole_parameter(spec: ToolSpec) -> str:
    """Tekne's own tools that take one text are given just that."""
    properties = spec.parameters.get("properties", {})
    is_own = spec.name in (*_FEW_PARAMETERS, "tool_search", REPLY.name)
    return next(iter(properties)) if is_own and [each.get("type") for each in properties.values()] == ["string"] else ""


def _blank(schema: Any) -> Any:
    kind = str(schema.get("type")) if isinstance(schema, dict) else ""
    return {"integer": 0, "number": 0, "boolean": False, "array": ["…"], "object": {}}.get(kind, "…")
