"""Which reasoning efforts a model takes, and the nearest of them to the one that was asked for."""

import re
from collections.abc import Collection, Iterable

from tekne.models.endpoint import Endpoint
from tekne.models.settings import Effort

LEVELS: tuple[Effort, ...] = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
NO_EFFORT: tuple[Effort, ...] = ("",)
"""The efforts of a model that cannot think. An empty tuple means that they are unknown."""


def levels_among(names: Iterable[object]) -> tuple[Effort, ...]:
    listed = list(names)
    return tuple(level for level in LEVELS if level in listed)


def nearest(wanted: Effort, offered: Collection[Effort]) -> Effort:
    """A tie goes to the higher. Whoever asks for some thinking is never given `none`."""
    if not wanted or not offered or wanted in offered:
        return wanted
    thinking = [level for level in reversed(LEVELS[1:]) if level in offered]
    return min(thinking, key=lambda level: abs(LEVELS.index(level) - LEVELS.index(wanted))) if thinking else ""


def documented_efforts(endpoint: Endpoint) -> tuple[Effort, ...]:
    """For models whose server lists nothing, and ignores a wrong effort instead of refusing it."""
    model = endpoint.model.lower().rpartition("/")[2]
    if endpoint.wire == "ollama" and model.startswith("gpt-oss"):
        return ("low", "medium", "high")
    if endpoint.provider.maker == "z-ai" and (version := version_of("glm", model)) >= (5, 2):
        return LEVELS if version == (5, 2) else ("low", "high", "max")
    return ()


def after_refusal(refused: Effort, body: str) -> Effort | None:
    """The effort to try next: the nearest that the refusal names, else the model's own. None if it is not to blame."""
    if not refused or not re.search("effort|think|reasoning", body, re.IGNORECASE):
        return None
    offered = set(levels_among(re.findall(r"\w+", body))) - {refused}
    return nearest(refused, offered or NO_EFFORT)


def version_of(family: str, model: str) -> tuple[int, int]:
    """(6, 2) for `gpt` and `openai/gpt-6.2-sol`; (0, 0) for a model of another family."""
    found = re.match(rf"{family}-(\d\d?)(?:\.(\d+))?(?!\d)", model.lower().rpartition("/")[2])
    return (int(found[1]), int(found[2] or 0)) if found else (0, 0)
