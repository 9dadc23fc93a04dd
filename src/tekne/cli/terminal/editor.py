"""The line editor: history, pasting, and completion of slash commands."""

from collections.abc import Iterator

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.history import FileHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent

from tekne.contracts.text import one_line, printable
from tekne.runtime.chat import Chat
from tekne.runtime.slash import all_commands, shortcuts_of


class _SlashCompleter(Completer):
    def __init__(self, chat: Chat) -> None:
        self._chat = chat

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        typed = document.text_before_cursor.lower()
        if typed.startswith("/") and " " not in typed:
            commands = {command.name: command.summary for command in all_commands(self._chat.app)}
            for name, summary in (commands | shortcuts_of(self._chat) | commands).items():
                if name.startswith(typed[1:]):
                    yield Completion(f"/{printable(name)}", -len(typed), display_meta=one_line(printable(summary), 60))


def line_editor(chat: Chat) -> PromptSession[str]:
    keys = KeyBindings()

    @keys.add("escape", "enter")
    def new_line(event: KeyPressEvent) -> None:
        event.current_buffer.insert_text("\n")

    @keys.add("c-c")
    def clear(event: KeyPressEvent) -> None:
        if event.current_buffer.text:
            event.current_buffer.reset()
        else:
            event.app.exit(exception=KeyboardInterrupt)

    return PromptSession(
        [("bold ansicyan", "› ")],
        history=FileHistory(chat.app.home.path / ".history"),
        completer=_SlashCompleter(chat),
        key_bindings=keys,
        prompt_continuation="  ",
        reserve_space_for_menu=6,
    )
