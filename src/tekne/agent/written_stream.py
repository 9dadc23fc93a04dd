"""Streamed text on its way to the user: thinking is set apart, and what may be a call waits until it is known."""

import re
from collections.abc import Collection
from typing import Literal

from msgspec.structs import replace

from tekne.agent.call_markup import CODE, LONGEST_OPENER, markup_start, openers
from tekne.agent.written_calls import written_calls
from tekne.contracts.events import Emit, Event, ReasoningDelta, Retracted, TextDelta
from tekne.contracts.messages import Message

_MAY_BE_BARE = r"\{|\[\s*(\{|$)|`{1,2}$|```\w*\s*([{\[]|$)|```tool_code"
_MAY_START_A_TAG = r"[<\[{◁]|\](?:<|$)"
_ELEMENTS = ("think", "thinking", "thought", "reasoning", "mm:think", "seed:think", "ifm|think", "longcat_think")

TAGS = {f"<{name}>": f"</{name}>" for name in (*_ELEMENTS, "REASONING_SCRATCHPAD")} | {
    "[THINK]": "[/THINK]",
    "◁think▷": "◁/think▷",
    "<|channel>thought": "<channel|>",
    "<|START_THINKING|>": "<|END_THINKING|>",
    "<|inner_prefix|>": "<|inner_suffix|>",
    "<|open|>think<|sep|>": "<|close|>think<|sep|>",
    "<|channel|>analysis<|message|>": "<|end|>",
    # gpt-oss heads its answer with one of these.
    "<|start|>assistant<|channel|>final<|message|>": "",
    "<|channel|>final<|message|>": "",
}
"""Each closing tag, by its opening one."""

_CLOSING = "|".join(re.escape(tag) for tag in TAGS.values() if re.search("(?i)think|thought|channel", tag))


class WrittenStream:
    def __init__(self, emit: Emit, tool_names: Collection[str], *, starts_in_thought: bool = False) -> None:
        self.starts_in_thought = starts_in_thought
        """The model's template opens a thought, so text waits for its closing tag. Each reply updates this."""
        self._emit = emit
        self._tool_names = tool_names
        self._untagged_calls = (*(f"{name}(" for name in tool_names), "functools[", "to=") if tool_names else ()
        self._restart()

    def pass_on(self, event: Event) -> None:
        if isinstance(event, TextDelta):
            self._held += event.text
            self._release(len(event.text))
            return
        if isinstance(event, Retracted):
            self._restart()
        self._emit(event)

    def finish(self, message: Message) -> Message:
        """The message as it was meant. Whatever was held back is shown now, unless it is a call's markup."""
        self.starts_in_thought = bool(unopened_end(message.content))
        thought, text = split_thought(message.content)
        calls = message.tool_calls
        if self._tool_names and not calls:
            text, found = written_calls(text, self._tool_names)
            calls = tuple(found)
        if self._closing and self._held:
            self._emit(ReasoningDelta(self._held))
        self._catch_up(text if calls else text[: markup_start(text, self._tool_names)])
        if text == message.content:
            return message
        return replace(message, content=text, reasoning=message.reasoning + thought, tool_calls=calls)

    def _restart(self) -> None:
        self._state: Literal["start", "text", "waiting"] = "start"
        self._closing = ""
        """While in a thought, the tag that ends it."""
        self._may_be_unopened = True
        self._held = ""
        self._shown: list[str] = []

    def _release(self, added: int) -> None:
        # Asked again for a while after a closing tag, since what follows tells whether it is one.
        if self._may_be_unopened and has_closing(self._held[-added - LONGEST_OPENER :]):
            self._end_unopened_thought()
        while self._state == "start" and (self._think() if self._closing else self._begin()):
            pass
        if self._state == "text" and not (self.starts_in_thought and self._may_be_unopened):
            self._show_what_is_safe()

    def _end_unopened_thought(self) -> None:
        text = "".join(self._shown) + self._held
        if tag := unopened_end(text):
            if self._shown:
                self._emit(Retracted())
            self._restart()
            self._emit(ReasoningDelta(text[: tag.start()]))
            self._held, self._may_be_unopened = text[tag.end() :], False

    def _begin(self) -> bool:
        """Whether a tag was passed, after which more may be known."""
        held = self._held = self._held.lstrip()
        if opening := opening_of(held):
            self._held, self._closing, self._may_be_unopened = held.removeprefix(opening), TAGS[opening], False
        elif held.startswith(self._untagged_calls):
            self._state = "waiting"
        elif not any(start.startswith(held) for start in (*TAGS, *self._untagged_calls)):
            self._state = "start" if self._tool_names and re.match(_MAY_BE_BARE, held) else "text"
        return bool(opening)

    def _think(self) -> bool:
        """Whether the thought has ended."""
        thought, closed, self._held = self._held.partition(self._closing)
        if not closed:
            thought, self._held = thought[: -len(self._closing)], thought[-len(self._closing) :]
        if thought:
            self._emit(ReasoningDelta(thought))
        self._closing = "" if closed else self._closing
        return bool(closed)

    def _show_what_is_safe(self) -> None:
        held, end = self._held, len(self._held)
        if first := re.search(_MAY_START_A_TAG, held):
            growing = re.compile(_MAY_START_A_TAG).search(held, max(0, end - LONGEST_OPENER))
            end = growing.start() if growing else end
            if self._tool_names and re.search(openers(self._tool_names), held):
                self._state, end = "waiting", first.start()
        self._held = held[end:]
        self._show(held[:end])

    def _catch_up(self, text: str) -> None:
        shown, text = "".join(self._shown), text.lstrip()
        if text.startswith(shown):
            self._show(text[len(shown) :])
        elif shown.strip() != text.strip():
            self._emit(Retracted())
            self._show(text)

    def _show(self, text: str) -> None:
        if text:
            self._shown.append(text)
            self._emit(TextDelta(text))


def opening_of(text: str) -> str:
    return next(filter(text.startswith, TAGS), "")


def split_thought(text: str) -> tuple[str, str]:
    """The thinking that a reply starts with, and the rest."""
    thoughts, answer = [], text
    if tag := unopened_end(text):
        thoughts, answer = [text[: tag.start()]], text[tag.end() :].lstrip()
    while opening := opening_of(answer.lstrip()):
        thought, closing = answer.lstrip().removeprefix(opening), TAGS[opening]
        thought, _, answer = thought.partition(closing) if closing else ("", "", thought)
        thoughts.append(thought)
        answer = answer.lstrip()
    return "".join(thoughts).strip(), answer


def has_closing(text: str) -> bool:
    return any(tag in text for tag in TAGS.values() if tag)


def unopened_end(text: str) -> re.Match[str] | None:
    """Some templates open the thought in the prompt. Its closing tag is told from a mention by the words around it."""
    if not has_closing(text):
        return None
    for tag in re.finditer(f"{CODE}|(?P<tag>{_CLOSING})", text):
        if tag["tag"]:
            before, after = text[: tag.start()], text[tag.end() : tag.end() + 1]
            if any(opening in before for opening in TAGS):
                return None
            ends_a_sentence = before.rstrip(" ")[-1:] in "\n.!?…。！？"
            starts_one = before[-1:] != " " and bool(re.match(r"[\n<A-Z0-9]", after))
            return tag if ends_a_sentence or starts_one else None
    return None
