"""Templates, and turning hostile text into HTML that only shows it."""

import json
import re
import time
from collections.abc import Iterator

from jinja2 import Environment, PackageLoader, StrictUndefined
from markdown_it import MarkdownIt
from markupsafe import Markup, escape

from tekne.contracts.text import MISSED_BOLD, counted, cut_middle, dollars, one_line, printable
from tekne.web.transcript import as_typed

MAX_SHOWN_BYTES = 100_000


class _Markdown(MarkdownIt):
    def validateLink(self, url: str) -> bool:  # noqa: N802
        return bool(re.match(r"(?i)(https?://|mailto:)", url))


def environment() -> Environment:
    templates = Environment(
        loader=PackageLoader("tekne.web"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    # No raw HTML, and an image is left as a link to it.
    markdown = _Markdown("js-default").disable("image")
    markdown.add_render_rule("text", lambda _, tokens, at, *rest: _with_missed_bold(tokens[at].content))
    templates.filters |= {
        "markdown": lambda text: Markup(markdown.render(_shown(text))),
        "whole": printable,
        "typed": as_typed,
        "shown": _shown,
        "said": _with_code_spans,
        "diff_lines": _diff_lines,
        "pretty": _pretty,
        "counted": counted,
        "dollars": dollars,
        "one_line": one_line,
        "ago": _ago,
        "clock": lambda moment: time.strftime("%Y-%m-%d %H:%M", time.localtime(moment)),
        "percent": "{:.0%}".format,
        "number": lambda value: "–" if value is None else f"{value:,.{int(value < 100)}f}".removesuffix(".0"),
    }
    return templates


def _shown(text: str) -> str:
    return printable(cut_middle(text, MAX_SHOWN_BYTES))


def _with_missed_bold(text: str) -> str:
    return re.sub(MISSED_BOLD, r"<strong>\1\2</strong>", str(escape(text)))


def _with_code_spans(text: str) -> Markup:
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def _diff_lines(diff: str) -> Iterator[tuple[str, str]]:
    """Never shortened, since what is approved must be what was shown."""
    kinds = {"+": "added", "-": "removed", "@": "place"}
    lines = printable(diff).split("\n")
    headings = {at for at in range(len(lines) - 2) if re.match(r"--- .*\n\+\+\+ .*\n@@", "\n".join(lines[at : at + 3]))}
    for at, line in enumerate(lines):
        is_heading = at in headings or at - 1 in headings
        yield "file" if is_heading else kinds.get(line[:1], ""), line


def _pretty(text: str) -> str:
    """A tool's JSON as `name: value` lines, so that line breaks in a value show."""
    try:
        fields = dict(json.loads(text))
    except (ValueError, TypeError, RecursionError):
        return _shown(text)
    return _shown("\n".join(f"{name}: {value}" for name, value in fields.items() if value is not None))


def _ago(moment: float) -> str:
    seconds = time.time() - moment
    for unit, length, most in (("minute", 60, 60), ("hour", 3600, 24), ("day", 86_400, 30)):
        if (count := int(seconds // length)) < most:
            return f"{counted(count, unit)} ago" if count > 0 else "just now"
    return time.strftime("%Y-%m-%d", time.localtime(moment))
