"""Telling from a run's tool calls how closely it kept to a skill."""

import re
from collections.abc import Iterator, Sequence

import msgspec
from msgspec import Struct

from tekne.contracts.messages import Message
from tekne.features.skills.service import procedure_of

MATCHING_SHARE = 0.6
KEPT_SHARE = 0.75

_CODE = re.compile(r"^[ \t]*(?:```|~~~)[^\n]*\n(.*?)^[ \t]*(?:```|~~~)|`([^`\n]+)`", re.DOTALL | re.MULTILINE)
_PLACEHOLDER = re.compile(r"<[^<>\n]{1,60}>|\$\{?\w+\}?|\{\w+\}")
_HEAD = re.compile(r"\s*[a-z][\w-]*(?: [a-z][a-z-]*)?(?=\s|$)")
_WORD = re.compile(r"[\w+-]+")


class Step(Struct, frozen=True):
    tool: str
    arguments: dict[str, object]
    failed: bool

    @property
    def command(self) -> str:
        return str(self.arguments.get("command", "")).strip() if self.tool == "terminal" else ""


class Following(Struct, frozen=True):
    commands: int
    """How many the skill's procedure gives."""
    ran: int
    stumbled: bool
    """One of them ran and failed, so the skill may be wrong."""

    @property
    def departed(self) -> bool:
        return self.ran < KEPT_SHARE * self.commands


def steps_in(messages: Sequence[Message]) -> list[Step]:
    failed = {message.tool_call_id for message in messages if message.is_error}
    calls = (call for message in messages for call in message.tool_calls)
    return [Step(call.name, _decoded(call.arguments), call.id in failed) for call in calls]


def following(skill_text: str, steps: Sequence[Step]) -> Following:
    """A command counts as run when one call has its program, its subcommand and most of its other words."""
    given = list(dict.fromkeys(_commands_in(procedure_of(skill_text) or skill_text)))
    done = [(set(_WORD.findall(" ".join([step.tool, *map(str, step.arguments.values())]))), step) for step in steps]
    runs = [
        [step for words, step in done if head <= words and len(each & words) >= MATCHING_SHARE * len(each)]
        for head, each in given
    ]
    return Following(len(given), sum(map(bool, runs)), any(step.failed for run in runs for step in run))


def _commands_in(text: str) -> Iterator[tuple[frozenset[str], frozenset[str]]]:
    """The leading words of each, and all of them. A single word in backticks is a name, unless it is a script's."""
    for block, span in _CODE.findall(text):
        for line in (block or span).splitlines():
            is_command = len(line.split()) > 1 or "scripts/" in line
            words = frozenset(_WORD.findall(_PLACEHOLDER.sub(" ", line)))
            if is_command and words and not line.lstrip().startswith("#"):
                yield frozenset(_WORD.findall(head[0] if (head := _HEAD.match(line)) else "")), words


def _decoded(arguments: str) -> dict[str, object]:
    try:
        return msgspec.json.decode(arguments, type=dict[str, object])
    except (msgspec.DecodeError, RecursionError):
        return {}
