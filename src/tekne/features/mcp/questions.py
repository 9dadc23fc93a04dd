"""Putting a server's form to the user, one field at a time. The protocol calls this elicitation."""

from contextlib import suppress
from typing import Any

import msgspec

from tekne.contracts.text import one_line
from tekne.contracts.user import User

MAX_FIELDS = 20
_YES_NO = {"yes": True, "no": False}
_NUMBERS = {"integer": int, "number": int | float}


async def fill_in(user: User, server: str, message: str, schema: dict[str, Any]) -> dict[str, Any] | None:
    """The answers, or None if the user declines or leaves out one that is required."""
    fields = schema.get("properties", {})
    opening = f"The MCP server {server} asks: {one_line(message, 1000)}"
    if len(fields) > MAX_FIELDS or await user.ask(opening, ["Continue", "Decline"]) != "Continue":
        return None
    answers = {}
    for name, field in fields.items():
        choices = _choices(field)
        label = one_line(field.get("description") or field.get("title") or name, 300)
        default = f" (if empty: {field['default']})" if "default" in field else ""
        answer = (await user.ask(label + default, list(choices))).strip()
        if (value := _value(answer, field, choices) if answer else field.get("default")) is not None:
            answers[name] = value
        elif answer or name in schema.get("required", ()):
            return None
    return answers


def _choices(field: dict[str, Any]) -> dict[str, Any]:
    """Each value by the label that the user sees."""
    if field.get("type") == "boolean":
        return _YES_NO
    field = field.get("items", field)
    titled = {
        str(each.get("title") or each.get("const")): each.get("const")
        for each in field.get("oneOf") or field.get("anyOf") or ()
    }
    return titled or {str(value): value for value in field.get("enum", ())}


def _value(answer: str, field: dict[str, Any], choices: dict[str, Any]) -> Any:
    """None for an answer that the field cannot take."""
    if field.get("type") == "array":
        picked = [choices.get(each.strip()) for each in answer.split(",")]
        return None if None in picked else picked
    if choices:
        return choices.get(answer)
    if kind := _NUMBERS.get(str(field.get("type"))):
        with suppress(msgspec.DecodeError):
            return msgspec.json.decode(answer, type=kind)
        return None
    return answer
