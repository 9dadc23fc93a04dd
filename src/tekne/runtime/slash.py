"""Slash commands: what one is, finding them all, and deciding what a line of input means."""

import re
from collections.abc import Awaitable, Callable
from pathlib import Path

from msgspec import Struct

from tekne.contracts.errors import TekneError
from tekne.contracts.extension import Request
from tekne.contracts.text import did_you_mean
from tekne.runtime.app import App
from tekne.runtime.chat import Chat
from tekne.runtime.features import Features

_SLASHED = re.compile(r"/([^\s/]+)(?:\s+(.*))?", re.DOTALL)


class Quit(Struct, frozen=True):
    pass


class FrontEndCommand(Struct, frozen=True, tag="command", tag_field="type"):
    """One that is about the screen or the clipboard."""

    name: str
    text: str = ""


Answer = str | Request | Quit | FrontEndCommand
"""Markdown to show, a request to send to the model, the wish to leave, or something for the front end to do."""


class SlashCommand(Struct, frozen=True):
    name: str
    """One word, or two as in `skills pending`."""
    summary: str
    run: Callable[[Chat, str], Awaitable[Answer]]
    """Given the text after the command's name."""
    usage: str = ""
    aliases: tuple[str, ...] = ()
    terminal_only: bool = False
    at_once: bool = False
    """It may run while a turn does."""
    takes_text: bool = True
    """False makes `/goal clear the cache` a goal, and not `/goal clear`."""


def built_in_commands(features: Features, *, in_terminal: bool = True) -> list[SlashCommand]:
    modules = Features(("tekne.runtime", *features.packages)).providing("commands", "COMMANDS")
    found = (command for commands in modules.values() for command in commands)
    return sorted((each for each in found if in_terminal or not each.terminal_only), key=lambda each: each.name)


def all_commands(app: App, *, in_terminal: bool = True) -> list[SlashCommand]:
    added = app.features.collect("commands", "added_commands", app)
    return [*built_in_commands(app.features, in_terminal=in_terminal), *added]


def shortcuts_of(chat: Chat) -> dict[str, str]:
    """What may follow a slash besides a command, such as a skill's name, with a description of each."""
    return dict(chat.app.features.collect("commands", "shortcuts", chat))


def command_in(app: App, text: str, *, in_terminal: bool = True) -> tuple[SlashCommand | None, str]:
    """The command that it is, if any, and the text after its name. A plain message comes back as it is."""
    if not (match := _SLASHED.fullmatch(text.strip())):
        return None, text
    name, rest = match[1].lower(), match[2] or ""
    known = all_commands(app, in_terminal=in_terminal)
    spelled = {spelling: command for command in known[::-1] for spelling in (command.name, *command.aliases)}
    verb, _, after_verb = rest.partition(" ")
    for spelling, argument in ((f"{name} {verb.lower()}", after_verb.strip()), (name, rest)):
        if (command := spelled.get(spelling)) and (command.takes_text or not argument):
            return command, argument
    return None, rest


async def interpret(chat: Chat, text: str, *, in_terminal: bool = True) -> Answer:
    """Run `text` if it is a slash command. Anything else, a path included, is a request."""
    if not (match := _SLASHED.fullmatch(text.strip())):
        return Request(text)
    name, (command, rest) = match[1].lower(), command_in(chat.app, text, in_terminal=in_terminal)
    if command:
        chat.scope.rights.require_command(command.name)
        return await command.run(chat, rest)
    for expand in chat.app.features.providing("commands", "expand").values():
        if isinstance(request := expand(chat, name, rest), Request):
            return request
    if len(name) > 200 or (chat.scope.project and Path("/", match[1]).exists()):
        return Request(text)
    known = all_commands(chat.app, in_terminal=in_terminal)
    usable = (command.name for command in known if chat.scope.rights.has_command(command.name))
    names = [f"/{each}" for each in (*usable, *shortcuts_of(chat))]
    raise TekneError(f"There is no command or skill /{name}.", f"{did_you_mean(f'/{name}', names)}/help lists them.")
