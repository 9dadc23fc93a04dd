"""What the two formats write alike."""

from typing import Any

import msgspec

KEEP_ALIVE = b": keep-alive\n\n"


def event(data: object, name: str = "") -> bytes:
    return f"event: {name}\n".encode() * bool(name) + b"data: " + msgspec.json.encode(data) + b"\n\n"


def error_body(status: int, code: str, message: str) -> dict[str, Any]:
    kind = "server_error" if status >= 500 else "rate_limit_error" if status == 429 else "invalid_request_error"
    return {"error": {"message": message, "type": kind, "param": None, "code": code}}
