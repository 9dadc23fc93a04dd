"""Whether a mail is from whom it says, and from a person."""

import re

from tekne.features.mail.account_service import Letter

_MACHINE = re.compile(r"(mailer-daemon|postmaster|no-?reply|do-?not-?reply|bounces?)([+@-])")
_MARKS = ("List-Id", "List-Unsubscribe", "X-Autoreply", "X-Autorespond", "X-Failed-Recipients")


def is_automatic(letter: Letter, sender: str) -> bool:
    """By RFC 3834, and the older customs."""
    return bool(
        letter.header("Auto-Submitted").lower().partition(";")[0].strip() not in ("", "no")
        or letter.header("Precedence").lower() in ("bulk", "junk", "list", "auto_reply")
        or letter.header("Return-Path") == "<>"
        or any(map(letter.header, _MARKS))
        or _MACHINE.match(sender)
    )


def is_authentic(letter: Letter, sender: str, server: str) -> bool:
    """By the topmost Authentication-Results of that server (RFC 8601). Any lower one may be the sender's own."""
    domain = sender.rpartition("@")[2]
    for header in letter.message.get_all("Authentication-Results", []):
        name, *results = _without_free_text(str(header).lower()).split(";")
        if name.split()[:1] == [server.lower()]:
            return any(_vouches_for(domain, each) for each in results)
    return False


def _vouches_for(domain: str, result: str) -> bool:
    pairs = re.findall(r"(\S+?)\s*=\s*(\S+)", result)
    if not pairs or pairs[0][1] != "pass":
        return False
    fields = {"dmarc": ("header.from",), "dkim": ("header.d", "header.i"), "spf": ("smtp.mailfrom",)}.get(
        pairs[0][0], ()
    )
    named = (value.rpartition("@")[2] for field, value in pairs if field in fields)
    return any(domain == each or ("." in each and domain.endswith(f".{each}")) for each in named)


def _without_free_text(header: str) -> str:
    """Comments and quoted strings can hold words that the sender chose."""
    kept, depth, is_quoted = [], 0, False
    for piece in re.findall(r"(?s)\\.|.", header):
        if piece == '"' and not depth:
            is_quoted = not is_quoted
        elif piece in "()" and not is_quoted:
            depth = max(0, depth + (1 if piece == "(" else -1))
        elif not (depth or is_quoted):
            kept.append(piece)
    return "".join(kept)
