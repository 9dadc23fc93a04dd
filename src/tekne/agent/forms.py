"""Replies that are held to a JSON schema."""

from collections.abc import Sequence
from typing import Any

from tekne.agent.loose_json import strictly, unfenced
from tekne.contracts.events import ignore
from tekne.contracts.messages import Message
from tekne.contracts.models import Model, Prompt


def object_schema(**properties: Any) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


async def filled_in(model: Model, system: str, messages: Sequence[Message], **fields: Any) -> dict[str, Any]:
    """The fields that the model gave a value. Each keyword is a field's schema."""
    reply = await model.complete(Prompt(system, messages, schema=object_schema(**fields)), ignore)
    answer = strictly(unfenced(reply.message.content))
    return {name: answer[name] for name in fields if answer.get(name)} if isinstance(answer, dict) else {}


def has_words(reply: str) -> bool:
    """False for a reply that broke off with only JSON's punctuation."""
    return bool(reply.strip(' \n{}[]":,'))
