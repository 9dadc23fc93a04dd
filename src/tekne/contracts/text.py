"""Fitting text into a line or a budget."""

import difflib
import re
from collections.abc import Iterable

FILE_NAME = re.compile(
    r"(?<![\w@/.:~-])[\w~./-]{0,200}\w\.(?!(?:com|org|net|io|dev|kr|cn|js)\b)[A-Za-z][A-Za-z0-9]{1,4}(?![A-Za-z0-9@(/]|\.\w)"
)
"""A word with an extension, unless it is more likely a site or a product."""
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_LANGUAGES = (("Korean", "[\uac00-\ud7a3]"), ("Japanese", "[\u3041-\u30fa]"), ("Chinese", "[\u4e00-\u9fff]"))
# CommonMark leaves `**참고:**입니다` as it is, because no space follows. In Korean and Chinese none does.
MISSED_BOLD = r"\*\*(\S(?:[^*]*\S)?)\*\*(?=[^\x00-\x7f])|(?<=[^\x00-\x7f])\*\*(\S(?:[^*]*\S)?)\*\*"


def one_line(text: str, most: int = 100) -> str:
    return cut_end(" ".join(text.split()), most)


def cut_end(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def cut_middle(text: str, max_bytes: int) -> str:
    data = text.encode(errors="replace")
    if len(data) <= max_bytes:
        return text
    head, tail = data[: max_bytes * 2 // 3], data[len(data) - max_bytes // 3 :]
    gap = f"\n[… {len(data) - len(head) - len(tail):,} bytes left out …]\n"
    return head.decode(errors="ignore") + gap + tail.decode(errors="ignore")


def printable(text: str) -> str:
    """Make control characters visible, so that text from a model or a file cannot drive the terminal."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def fenced(text: str, language: str = "") -> str:
    """As a Markdown code block that nothing in it can close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def dollars(cost: float | None) -> str:
    return "unknown" if cost is None else f"${cost:,.4f}" if 0 < cost < 1 else f"${cost:,.2f}"


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence, with a space after it, to put before a fix; empty when nothing is close."""
    close = difflib.get_close_matches(name, list(known), n=3)
    return f"Did you mean {' or '.join(close)}? " if close else ""


def language_of(text: str) -> str:
    """Told by script alone, so any language in Latin letters passes for English."""
    return "English" if text.isascii() else next((n for n, script in _LANGUAGES if re.search(script, text)), "English")


def is_silent(reply: str) -> bool:
    """Whether a reply to a job or a heartbeat says that there is nothing to tell. A mention in a sentence does not."""
    first, last = reply.strip().partition("\n")[0], reply.strip().rpartition("\n")[2]
    is_marked = any(re.fullmatch(r"\W*(SILENT|NO[_ ]REPLY)\W*", line) for line in (first, last))
    return is_marked or bool(re.match(r"(?i)[\s*`]*\[SILENT]|\W*(SILENT|NO_REPLY)\W*$", reply))
