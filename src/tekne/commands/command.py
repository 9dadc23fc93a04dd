"""What a slash command is."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from tekne.app.chat import Chat
from tekne.contracts.extension import Request


@dataclass(frozen=True)
class Quit:
    pass


Answer = str | Request | Quit
"""Markdown to show, a request to send to the model, or the wish to leave."""


@dataclass(frozen=True)
class SlashCommand:
    name: str
    """One word, or two as in `skills pending`."""
    summary: str
    run: Callable[[Chat, str], Awaitable[Answer]]
    """Given the text after the command's name."""
    usage: str = ""
    aliases: tuple[str, ...] = ()
    terminal_only: bool = False
