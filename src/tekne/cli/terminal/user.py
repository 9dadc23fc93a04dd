"""Asking the person at the terminal."""

import contextlib
import signal
import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager

from msgspec import Struct

from tekne.console.io import say
from tekne.contracts.text import printable
from tekne.contracts.user import Decision

_DECISIONS: dict[str, Decision] = {
    **dict.fromkeys(("o", "once", "y", "yes"), "once"),
    **dict.fromkeys(("c", "conversation", "s", "session"), "conversation"),
    **dict.fromkeys(("a", "always"), "always"),
}


class TerminalUser(Struct, frozen=True):
    paused: Callable[[], AbstractContextManager[None]] = contextlib.nullcontext
    """Holds back whatever else draws on the terminal."""

    async def approve(self, action: str, reasons: Sequence[str]) -> Decision:
        with self.paused():
            say(f"\nThis needs your approval ({', '.join(reasons)}):\n")
            say("\n".join(f"    {line}" for line in action.split("\n")) + "\n")
            answer = await _read("Allow [o]nce, for this [c]onversation, [a]lways, or [D]eny? ")
        return _DECISIONS.get(answer.lower(), "deny")

    async def ask(self, question: str, choices: Sequence[str]) -> str:
        numbered = {str(number): choice for number, choice in enumerate(choices, 1)}
        with self.paused():
            say("\n".join([f"\n{question}", *(f"  {number}. {choice}" for number, choice in numbered.items())]))
            answer = await _read("Your answer: ")
        return numbered.get(answer, answer)

    async def secret(self, question: str) -> str:
        with self.paused():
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
