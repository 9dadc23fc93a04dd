"""Completing slash commands, conversations and `@` paths."""

import os
import re
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document

from tekne.contracts.text import one_line, printable
from tekne.runtime.chat import Chat
from tekne.runtime.references import reference_to
from tekne.runtime.slash import all_commands, shortcuts_of

RESUME = "/resume "
MAX_OFFERED = 200


class ChatCompleter(Completer):
    def __init__(self, chat: Chat) -> None:
        self._chat = chat

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        typed = document.text_before_cursor
        if not hasattr(self._chat, "scope"):
            return
        if typed.startswith(RESUME):
            yield from self.sessions(typed.removeprefix(RESUME))
        elif re.fullmatch(r"/[^\s/]*", typed):
            yield from self._commands(typed.lower())
        elif reference := re.search(r'(?<!\S)@(?:file:|folder:)?(?:"([^"]*)"?|(\S*))$', typed):
            yield from self._paths(reference[1] or reference[2] or "", -len(reference[0]))

    def sessions(self, words: str) -> Iterator[Completion]:
        for each in self._chat.app.sessions.matching(words, MAX_OFFERED):
            if each.id != self._chat.transcript.id:
                when = time.strftime("%b %d %H:%M", time.localtime(each.updated_at))
                about = f"{when} · {printable(Path(each.cwd).name)}"
                yield Completion(each.id, -len(words), one_line(printable(each.title), 50), about)

    def _commands(self, typed: str) -> Iterator[Completion]:
        commands = {command.name: command.summary for command in all_commands(self._chat.app)}
        for name, summary in (commands | shortcuts_of(self._chat) | commands).items():
            if name.startswith(typed[1:]):
                yield Completion(f"/{printable(name)}", -len(typed), display_meta=one_line(printable(summary), 60))

    def _paths(self, typed: str, start: int) -> Iterator[Completion]:
        """On this machine only, since asking a host at each key would be slow."""
        shell, (folder, begun) = self._chat.scope.workspace.shell, os.path.split(typed)
        try:
            entries = islice(shell.resolve(folder).iterdir(), 20_000) if shell.backend.shares_paths else ()
            found = sorted(each for each in entries if each.name.lower().startswith(begun.lower()))
        except (OSError, ValueError):
            return
        for each in [each for each in found if begun or not each.name.startswith(".")][:MAX_OFFERED]:
            name = each.name + "/" * each.is_dir()
            yield Completion(reference_to(typed.removesuffix(begun) + name), start, printable(name))
