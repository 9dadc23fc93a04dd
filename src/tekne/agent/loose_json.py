"""JSON with the slips that small models make."""

import json
import re
from typing import Any

MAX_MENDED_CHARACTERS = 100_000

_FENCED = r"(?is)```(?:json|tool_call|tool_code)?[^\S\n]*\n(.*)\n[^\S\n]*```"


def loosely(text: str) -> Any:
    """None for anything cut short or wordy."""
    text = unfenced(text)
    for candidate in (text, f"{text}}}" if text.endswith(('"', "}", "]")) else text):
        if (value := strictly(candidate)) is not None:
            return value
    if len(text) > MAX_MENDED_CHARACTERS or not _is_one_closed_value(text):
        return None
    from json_repair import loads

    try:
        return loads(text, skip_json_loads=True)
    except (ValueError, RecursionError):
        return None


def strictly(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def unfenced(text: str) -> str:
    fenced = re.fullmatch(_FENCED, text.strip())
    return (fenced[1] if fenced else text).strip()


def _is_one_closed_value(text: str) -> bool:
    """Its quotes pair up, and its first bracket closes at its very end."""
    bare = re.sub(r"""(?s)"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'""", "0", text)
    depth = 0
    for bracket in re.finditer(r"[][{}]", bare):
        depth += 1 if bracket[0] in "[{" else -1
        if depth == 0:
            return bare[0] in "[{" and bracket.end() == len(bare) and not re.search("[\"']", bare)
    return False
