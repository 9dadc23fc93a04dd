"""What a client asks, whichever of the two formats it used."""

import base64
import hashlib
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
from msgspec import Struct

from tekne.config.media import as_image
from tekne.contracts.errors import TekneError
from tekne.contracts.messages import Image, Message

_FRONT_ENDS_OWN = re.compile(
    r"(?s)\A### Task:.*<chat_history>"  # Open WebUI's titles, tags, follow-ups and search queries
    r"|\A.{0,200}5-word-or-less title for the conversation"  # LibreChat
)


class _Url(Struct):
    url: str


class _Part(Struct):
    type: str
    text: str = ""
    refusal: str = ""
    image_url: str | _Url | None = None


class Item(Struct):
    """A message. The Responses format has other items too, which have no role."""

    role: str = ""
    content: str | list[_Part] | None = None


@dataclass(frozen=True)
class Ask:
    messages: Sequence[Message]
    """The last is the request."""
    instructions: str
    model: str
    is_streamed: bool
    answer_format: str = ""
    person: str = ""
    session_id: str = ""
    previous_id: str = ""
    conversation: str = ""
    is_stored: bool = False
    idempotency_key: str = ""
    fingerprint: str = ""
    """Of the whole request, which a repeat must match."""

    @property
    def is_plain(self) -> bool:
        """It is the front end's own, such as for a title: no tools, no memory, no record."""
        ends = (self.instructions, self.messages[-1].content)
        return self.model.endswith("-plain") or any(_FRONT_ENDS_OWN.search(text) for text in ends)

    @property
    def sends_its_history(self) -> bool:
        return not (self.session_id or self.previous_id or self.conversation)


def read_items(items: Sequence[Item]) -> tuple[list[Message], str]:
    """The conversation, and the system text. What a client's own tools did is left out."""
    system = [_content(each)[0] for each in items if each.role in ("system", "developer")]
    said = ((each.role, *_content(each)) for each in items if each.role in ("user", "assistant"))
    messages = [
        Message("user" if role == "user" else "assistant", text, images=images)
        for role, text, images in said
        if text.strip() or images
    ]
    if not messages or messages[-1].role != "user":
        raise TekneError("The last message must be the user's, and not empty.")
    return messages, "\n\n".join(system)


def digest_of(messages: Iterable[Message]) -> str:
    """Clients trim and rewrap what they send back, and some drop old images."""
    said = [(each.role, "".join(each.content.split())) for each in messages]
    return hashlib.sha256(msgspec.json.encode(said)).hexdigest()


def format_wish(wanted: dict[str, Any] | None) -> str:
    if not wanted or wanted.get("type") not in ("json_object", "json_schema"):
        return ""
    schema = msgspec.json.encode(wanted.get("json_schema") or wanted.get("schema") or {"type": "object"}).decode()
    return f"[Your last reply must be JSON alone, with no code fence, that fits: {schema}]"


def _content(item: Item) -> tuple[str, tuple[Image, ...]]:
    if not isinstance(item.content, list):
        return item.content or "", ()
    texts, images = [], []
    for part in item.content:
        url = part.image_url.url if isinstance(part.image_url, _Url) else part.image_url or ""
        if part.type in ("text", "input_text", "output_text", "refusal"):
            texts.append(part.text or part.refusal)
        elif url.startswith("data:"):
            try:
                images.append(as_image(base64.b64decode(url.partition(",")[2]), "An image in the request"))
            except ValueError:
                raise TekneError("An image's data is not base64.") from None
        elif url:
            texts.append(f"[Image: {url}]")  # The model's tools fetch it, under their guards.
        else:
            raise TekneError(f"Content of the type `{part.type}` is not taken.", "Send text, or an image by URL.")
    return "\n".join(texts), tuple(images)
