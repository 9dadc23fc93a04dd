"""Putting what a model wrote into the form of the agentskills.io standard."""

import re
from collections.abc import Sequence
from typing import Any

import yaml

from tekne.contracts.errors import TekneError
from tekne.contracts.text import one_line
from tekne.features.skills.format import AUTHOR, MAX_DESCRIPTION, Document

MAX_NAME = 64
_STANDARD_KEYS = ("license", "allowed-tools", "compatibility")


def standard_name(wanted: str) -> str:
    name = "-".join(re.findall(r"[^\W_]+", wanted.lower()))
    if not name or len(name) > MAX_NAME or re.search(r"[/\\]", wanted):
        raise TekneError(f"`{wanted}` cannot be a skill's name.", f"Use up to {MAX_NAME} letters, digits and hyphens.")
    return name


def as_learned(name: str, document: Document) -> str:
    """The text of a SKILL.md with Tekne as its author. Fields outside the standard move under `metadata`."""
    if not document.front.get("description") or not document.body:
        fix = "Start with front matter (---, name: …, description: what it does and when to use it, ---), then steps."
        raise TekneError("The skill needs a description and a body.", fix)
    # The standard's reader ends the front matter at the first three hyphens, wherever they are.
    description = one_line(re.sub("-{3,}", "—", document.description), MAX_DESCRIPTION)
    own = {k: v for k, v in document.front.items() if k not in ("name", "description", "metadata", *_STANDARD_KEYS)}
    front = {"name": name, "description": description}
    front |= {key: one_line(str(document.front[key]), 500) for key in _STANDARD_KEYS if document.front.get(key)}
    metadata = _without_empties(own | document.metadata | {"author": AUTHOR})
    return _text(front | {"metadata": metadata}, document.body)


def with_checks(document: Document, checks: Sequence[str]) -> str:
    """The text of a SKILL.md that declares these checks and no others."""

    def without(fields: dict[str, Any]) -> dict[str, Any]:
        kept = ((key, value) for key, value in fields.items() if str(key).lower() != "checks")
        return {key: without(value) if isinstance(value, dict) else value for key, value in kept}

    metadata = without(document.metadata) | {"checks": list(checks)}
    return _text(_without_empties(without(document.front) | {"metadata": metadata}), document.body)


def _text(front: dict[str, Any], body: str) -> str:
    return f"---\n{yaml.safe_dump(front, allow_unicode=True, sort_keys=False, width=100_000)}---\n\n{body}\n"


def _without_empties(value: Any) -> Any:
    """An empty list or map can only be written in flow style, which the standard's reader refuses."""
    if isinstance(value, dict):
        return {k: item for k, v in value.items() if (item := _without_empties(v)) not in (None, [], {})}
    if isinstance(value, list):
        return [item for each in value if (item := _without_empties(each)) not in (None, [], {})]
    return value
