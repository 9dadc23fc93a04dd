"""The proofs that senders give of a request."""

import base64
import hmac
import time
from collections.abc import Mapping

MAX_AGE_SECONDS = 300


def signature_of(secret: str, body: bytes) -> str:
    return hmac.digest(secret.encode(), body, "sha256").hex()


def is_signed(secret: str, headers: Mapping[str, str], body: bytes) -> bool:
    """`headers` are in lower case. Only the first kind of proof counts, and those with a time come first."""
    for vendor in ("svix", "webhook"):
        if given := headers.get(f"{vendor}-signature"):
            name, moment = headers.get(f"{vendor}-id", ""), headers.get(f"{vendor}-timestamp", "")
            digest = hmac.digest(_svix_key(secret), f"{name}.{moment}.".encode() + body, "sha256")
            return _is_recent(moment) and any(
                _same(each, f"v1,{base64.b64encode(digest).decode()}") for each in given.split()
            )
    if given := headers.get("x-webhook-signature-v2"):
        moment = headers.get("x-webhook-timestamp", "")
        return _is_recent(moment) and _same(given, signature_of(secret, f"{moment}.".encode() + body))
    if given := headers.get("x-hub-signature-256") or headers.get("x-webhook-signature"):
        return _same(given.removeprefix("sha256="), signature_of(secret, body))
    return _same(headers.get("x-gitlab-token", ""), secret)


def _svix_key(secret: str) -> bytes:
    try:
        return (base64.b64decode(secret[6:] + "==") if secret.startswith("whsec_") else b"") or secret.encode()
    except ValueError:
        return secret.encode()


def _is_recent(moment: str) -> bool:
    return (
        moment.isascii() and moment.isdigit() and len(moment) < 12 and abs(time.time() - int(moment)) <= MAX_AGE_SECONDS
    )


def _same(given: str, wanted: str) -> bool:
    return hmac.compare_digest(given.encode(), wanted.encode())
