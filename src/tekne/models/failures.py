"""The ways that a model server fails, told apart by what should happen next."""

import contextlib
import re
import time
from collections.abc import Mapping
from typing import Any

import msgspec

from tekne.contracts.errors import TekneError
from tekne.contracts.models import ContextTooLongError, NoToolSupportError, RequestRejectedError
from tekne.contracts.text import one_line

_TOO_LONG = (
    r"(?i)context[ _](length|size|window)|exceed_context|(prompt|input) (is )?too long|prompt exceeds max"
    r"|input token count.{0,40}exceeds|exceeded model token limit|request_too_large"
)
_STATED_WINDOW = (
    r"(?:context length (?:is|of only)|n_ctx\"?:|context size \(|tokens >|token limit:|tokens allowed \() ?(\d{3,8})"
)
_NO_TOOLS = (
    r"(?i)not support (tool|function)|endpoints found that support tool|tool(s| use| calling| choice)\b.{0,20}"
    r"(not supported|requires --)"
)
_ABOUT_IMAGES = r"(?i)image|\bvision|multi-?modal"
_OUT_OF_CREDIT = r"(?i)insufficient[ _](quota|balance)|usage_limit_reached"


class ModelError(TekneError):
    """Asking again would not help, though another model might."""


class TransientError(ModelError):
    """Asking again may help, after `wait` seconds if the server named a time."""

    def __init__(self, cause: str, fix: str = "", wait: float | None = None) -> None:
        super().__init__(cause, fix)
        self.wait = wait


class BadRequestError(ModelError, RequestRejectedError):
    def __init__(self, cause: str, fix: str, body: str = "") -> None:
        super().__init__(cause, fix)
        self.body = body


class KeyRefusedError(ModelError):
    pass


class WindowError(ContextTooLongError):
    def __init__(self, body: str) -> None:
        fix = "Set model.context_length to the model's real window, or start afresh with /new."
        super().__init__(f"The request was too long for the model ({_words(body)}).", fix)
        stated = re.search(_STATED_WINDOW, body)
        self.window = int(stated[1]) if stated else 0


def refusal(address: str, status: int, body: str, headers: Mapping[str, str]) -> TekneError:
    said = f"HTTP {status}: {_words(body)}".rstrip(": ")
    cause = f"{address} did not serve the request ({said})."
    wait = _retry_after(headers)
    # OpenRouter names a wait with 402 when other requests in flight hold the credit.
    if status == 402 and wait is not None:
        return TransientError(cause, "Try again in a while.", wait)
    if status == 402 or re.search(_OUT_OF_CREDIT, body):
        return ModelError(cause, "Check the account's credit and limits, or set `fallback_providers`.")
    if status == 413 or (status != 429 and re.search(_TOO_LONG, body)):
        return WindowError(body)
    if re.search(_NO_TOOLS, body):
        return NoToolSupportError(cause, "Set model.tool_mode to `schema`.")
    if status == 403 and re.search("moderation|flagged|guardrail", body, re.IGNORECASE):
        return ModelError(cause, "Reword the request, or try another model.")
    if status in (401, 403):
        return KeyRefusedError(f"{address} refused the API key ({said}).")
    # A model without vision gets 404 from OpenRouter, and 500 from llama.cpp and Ollama.
    if status in (400, 415, 422) or (status in (404, 500) and re.search(_ABOUT_IMAGES, _words(body))):
        return BadRequestError(cause, "`tekne doctor` checks the model settings.", body)
    if status in (408, 409, 429) or status >= 500:
        return TransientError(cause, "Try again in a while, or set `fallback_providers`.", wait)
    return ModelError(cause, "`tekne doctor` checks the model settings.")


def failure_in_stream(error: Any) -> TekneError:
    body = msgspec.json.encode(error).decode()
    code, kind = (error.get("code"), error.get("type")) if isinstance(error, dict) else (None, None)
    # OpenRouter sends 200 before it knows what the vendor behind it will say, and then the status in the stream.
    if isinstance(code, int) and 400 <= code < 500:
        return refusal("The model server", code, body, {})
    if re.search(_TOO_LONG, body):
        return WindowError(body)
    cause = f"The model server gave up on its reply ({_words(body)})."
    if re.search(_OUT_OF_CREDIT, body):
        return ModelError(cause, "Try again.")
    if kind == "invalid_request_error" or re.search(_ABOUT_IMAGES, _words(body)):
        return BadRequestError(cause, "`tekne doctor` checks the model settings.", body)
    return TransientError(cause, "Try again.")


def _retry_after(headers: Mapping[str, str]) -> float | None:
    from email.utils import parsedate_to_datetime

    written = headers.get("retry-after", "").strip()
    if re.fullmatch(r"\d+(\.\d+)?", written):
        return float(written)
    with contextlib.suppress(ValueError):
        return max(0, parsedate_to_datetime(written).timestamp() - time.time())
    return None


def _words(body: str) -> str:
    with contextlib.suppress(msgspec.DecodeError, RecursionError):
        body = _message_in(msgspec.json.decode(body))
    return one_line(body, 300)


def _message_in(error: Any) -> str:
    """However deep the vendor put it."""
    if isinstance(error, list) and error:
        return _message_in(error[0])
    if isinstance(error, dict):
        # OpenRouter's own message is only "Provider returned error".
        if isinstance(metadata := error.get("metadata"), dict) and (raw := metadata.get("raw")):
            return _words(raw) if isinstance(raw, str) else _message_in(raw)
        for key in ("error", "message", "detail"):
            if error.get(key):
                return _message_in(error[key])
    return str(error)
