"""Pitfalls as dated notes, and joining two skills' texts."""

import re
from collections.abc import Sequence
from datetime import date

from tekne.features.skills.sections import dated, expiry_of, prose_lines, section, undated, with_pitfalls, with_section
from tekne.search.ranking import similarity
from tekne.store.terms import terms

SAME_NOTE = 0.8

_DOES_NOT_WORK = (
    r"(?i)(?:does|do|did|will|can|could)(?: not|n't|not|'t) (?:\w+ )?(?:work|run|connect|be used|start)|\bbroken\b"
    r"|\b(?:not|isn't|aren't) (?:installed|available|working|reachable|supported)|\bunavailable\b|\bis down\b"
    r"|always fails|작동하지|동작하지|설치되(?:어|지) ?(?:있지 )?않|사용할 수 없|안 ?[된됨]"
    r"|不可用|无法使用|未安装|不起作用|動かない"
)


def with_dates(before: str, after: str, today: date, *, date_all: bool) -> str:
    """Each new pitfall that says that something does not work expires. No note stands twice."""
    known, pitfalls = section(before, "Pitfalls").split("\n"), section(after, "Pitfalls")
    lines = pitfalls.split("\n")
    lasting = {undated(line) for line in known if terms(line) and line in lines and not expiry_of(line)}
    for index, line in prose_lines(pitfalls):
        expiring = bool(re.search(_DOES_NOT_WORK, line))
        if undated(line) in lasting and lines[: index + 1].count(line) > known.count(line):
            lines[index] = "\0"
        elif line.strip() and line not in known and (expiring or date_all):
            lines = ["\0" if old in known and expiry_of(old) and _is_same_note(old, line) else old for old in lines]
            lines[index] = dated(line, today, expiring=expiring)
    changed = "\n".join(line for line in lines if line != "\0")
    return after if changed == pitfalls else with_section(after, "Pitfalls", changed)


def without_expired(text: str, today: date) -> str:
    return "\n".join(line for line in text.split("\n") if (expiry_of(line) or "9") > today.isoformat())


def joined(old: str, other: str) -> str:
    """`old`, with the other's pitfalls, and the other's procedure as a second way if it is one."""
    text = with_pitfalls(old, _new_lines(old, section(other, "Pitfalls").replace("None recorded yet.", "")))
    procedure = section(other, "Procedure")
    if not _new_lines(old, procedure):
        return text
    return with_section(
        text, "Procedure", f"{section(text, 'Procedure')}\n\nAnother way that worked:\n{procedure}".strip()
    )


def _new_lines(text: str, lines: str) -> Sequence[str]:
    known = text.split("\n")
    return [
        line
        for line in lines.split("\n")
        if terms(line) and not any(not expiry_of(each) and _is_same_note(each, line) for each in known)
    ]


def _is_same_note(first: str, second: str) -> bool:
    return similarity(undated(first), undated(second)) >= SAME_NOTE
