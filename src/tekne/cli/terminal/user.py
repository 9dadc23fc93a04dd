"""Asking the person at the terminal: the words for it, and a `User` for a run that has no chat."""

import signal
import sys
from collections.abc import Sequence

from tekne.console.io import say
from tekne.contracts.text import printable
from tekne.contracts.user import Decision, Question, Refusal

APPROVAL_PROMPT = "Allow [o]nce, for this [c]onversation, [a]lways, or [D]eny? "
ANSWER_PROMPT = "Your answer: "

_DECISIONS: dict[str, Decision] = {
    **dict.fromkeys(("o", "once", "y", "yes"), "once"),
    **dict.fromkeys(("c", "conversation", "s", "session"), "conversation"),
    **dict.fromkeys(("a", "always"), "always"),
    **dict.fromkeys(("", "d", "deny", "n", "no"), "deny"),
}


def decision_in(line: str) -> Decision | Refusal | None:
    """None if it is no answer."""
    word, _, reason = line.strip().partition(" ")
    if word.lower() in ("d", "deny") and reason.strip():
        return Refusal(reason.strip())
    return _DECISIONS.get(line.strip().lower())


def question_text(question: Question) -> str:
    if question.kind == "approval":
        action = "\n".join(f"    {line}" for line in question.text.split("\n"))
        return f"This needs your approval ({', '.join(question.choices)}):\n\n{action}\n\n`d REASON` tells it why not."
    return "\n".join([question.text, *(f"  {number}. {each}" for number, each in enumerate(question.choices, 1))])


class TerminalUser:
    async def approve(self, action: str, reasons: Sequence[str]) -> Decision | Refusal:
        say(f"\n{question_text(Question('', 'approval', action, reasons))}")
        return decision_in(await _read(APPROVAL_PROMPT)) or "deny"

    async def ask(self, question: str, choices: Sequence[str]) -> str:
        say(f"\n{question_text(asked := Question('', 'question', question, choices))}")
        return asked.meaning_of(await _read(ANSWER_PROMPT))

    async def secret(self, question: str) -> str:
        return await _read(f"{printable(question)} ", hidden=True)


async def _read(label: str, *, hidden: bool = False) -> str:
    from prompt_toolkit import PromptSession
    from prompt_toolkit.input import create_input
    from prompt_toolkit.input.typeahead import clear_typeahead
    from prompt_toolkit.output import create_output

    # What was typed before the question appeared is no answer to it.
    keyboard = create_input()
    with keyboard.raw_mode():
        while keyboard.read_keys():
            pass
    clear_typeahead(keyboard)
    session = PromptSession[str](input=keyboard, output=create_output(sys.stderr), is_password=hidden)
    try:
        return (await session.prompt_async(label, handle_sigint=False)).strip()
    except EOFError:
        return ""
    except KeyboardInterrupt:
        signal.raise_signal(signal.SIGINT)  # The prompt took Ctrl-C as a key, but it means "stop the turn".
        return ""
