"""Bringing a server's names and schemas within what every vendor and small model takes."""

import hashlib
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import count
from typing import Any

import msgspec

MAX_NAME = 64
MAX_SERVER_NAME = 32
MAX_DESCRIPTION = 1024
MAX_SCHEMA_DEPTH = 10
MAX_SCHEMA_NODES = 500

_ALTERNATIVES = ("anyOf", "oneOf", "allOf")
_NOISE = ("$schema", "$id", "$ref", "$defs", "$comment", "definitions", "title")
_TYPES = {"integer": int, "number": int | float, "boolean": bool, "array": list, "object": dict}


def safe_name(name: str, most: int, taken: Collection[str] = ()) -> str:
    """As in Hermes, `_` stands for any other character. A name that this would lose or repeat gets a hash."""
    plain = re.sub(r"[^A-Za-z0-9_]", "_", name)
    if name.isascii() and 0 < len(plain) <= most and plain not in taken:
        return plain
    digest = hashlib.sha256(name.encode(errors="replace")).hexdigest()[:6]
    return f"{plain.strip('_')[: most - 7]}_{digest}".lstrip("_")


def plain_schema(schema: dict[str, Any]) -> dict[str, Any]:
    """An object with properties: references are filled in, to a limit, and no alternatives are left at the top."""
    top = _inlined(schema, schema, 0, count())
    properties = top.get("properties", {})
    required = _names(top.get("required"))
    for keyword in _ALTERNATIVES:
        for option in top.pop(keyword, ()):
            properties = option.get("properties", {}) | properties
            required += _names(option.get("required")) if keyword == "allOf" else []
    top |= {"type": "object", "properties": properties, "required": [name for name in required if name in properties]}
    return {key: value for key, value in top.items() if value or key != "required"}


def typed_arguments(arguments: dict[str, Any], schema: dict[str, Any]) -> dict[str, Any]:
    """No grammar holds a model to this schema, so it sends "3" for 3, and null for what it means to leave out."""
    typed = {}
    for name, value in arguments.items():
        kind = schema["properties"].get(name, {}).get("type")
        if value is None and isinstance(kind, str) and name not in schema.get("required", ()):
            continue
        if isinstance(value, str) and isinstance(kind, str) and kind in _TYPES:
            with suppress(msgspec.DecodeError, RecursionError):
                value = msgspec.json.decode(value, type=_TYPES[kind])
        typed[name] = value
    return typed


def _inlined(node: Any, root: dict[str, Any], depth: int, nodes: Iterator[int]) -> dict[str, Any]:
    if not isinstance(node, dict) or depth > MAX_SCHEMA_DEPTH or next(nodes) > MAX_SCHEMA_NODES:
        return {}
    shaped = _inlined(_target(node["$ref"], root), root, depth + 1, nodes) if "$ref" in node else {}
    for key, value in node.items():
        if key == "properties":
            members = value.items() if isinstance(value, dict) else ()
            shaped[key] = {name: _inlined(each, root, depth + 1, nodes) for name, each in members}
        elif key in (*_ALTERNATIVES, "prefixItems") or (key == "items" and isinstance(value, list)):
            shaped[key] = [
                _inlined(each, root, depth + 1, nodes) for each in (value if isinstance(value, list) else ())
            ]
        elif key in ("items", "additionalProperties", "not") and isinstance(value, dict):
            shaped[key] = _inlined(value, root, depth + 1, nodes)
        elif key not in _NOISE:
            shaped[key] = value
    return {"items": {}} | shaped if shaped.get("type") == "array" else shaped


def _target(reference: Any, root: Any) -> Any:
    """Only references within the schema are followed."""
    start, *keys = str(reference).split("/")
    for key in keys:
        root = root.get(key.replace("~1", "/").replace("~0", "~")) if isinstance(root, dict) else None
    return root if start == "#" else None


def _names(value: Any) -> list[str]:
    return [name for name in value if isinstance(name, str)] if isinstance(value, list) else []
