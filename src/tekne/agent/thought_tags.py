"""The tags that models put around their thinking, when their server has not set it apart."""

import re

from tekne.agent.call_markup import CODE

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
