"""Finding the slash commands, and deciding what a line of input means."""

import importlib
import pkgutil
import re
from pathlib import Path

from tekne import commands
from tekne.app.chat import Chat
from tekne.commands.command import Answer, SlashCommand
from tekne.contracts.errors import TekneError
from tekne.contracts.extension import Request
from tekne.contracts.text import did_you_mean


def all_commands(*, in_terminal: bool = True) -> list[SlashCommand]:
    modules = (
        importlib.import_module(f"tekne.commands.{each.name}") for each in pkgutil.iter_modules(commands.__path__)
    )
    found = (command for module in modules for command in getattr(module, "COMMANDS", ()))
    return sorted((each for each in found if in_terminal or not each.terminal_only), key=lambda each: each.name)


async def interpret(chat: Chat, text: str, *, in_terminal: bool = True) -> Answer:
    """Run `text` if it is a slash command. Anything else, a path included, is a request."""
    match = re.fullmatch(r"/([^\s/]+)(?:\s+(.*))?", text.strip(), re.DOTALL)
    if not match:
        return Request(text)
    from tekne.commands.skills import invocable, invocation

    name, rest = match[1].lower(), match[2] or ""
    known = all_commands(in_terminal=in_terminal)
    spelled = {spelling: command for command in known for spelling in (command.name, *command.aliases)}
    verb, _, after_verb = rest.partition(" ")
    if command := spelled.get(f"{name} {verb.lower()}"):
        return await _run(command, chat, after_verb.strip())
    if command := spelled.get(name):
        return await _run(command, chat, rest)
    if request := invocation(chat, name, rest):
        return request
    if len(name) > 200 or (chat.scope.project and Path("/", match[1]).exists()):
        return Request(text)
    names = [f"/{each}" for each in (*(command.name for command in known), *invocable(chat))]
    raise TekneError(f"There is no command or skill /{name}.", f"{did_you_mean(f'/{name}', names)}/help lists them.")


async def _run(command: SlashCommand, chat: Chat, rest: str) -> Answer:
    chat.scope.rights.require_command(command.name)
    return await command.run(chat, rest)


async def show_help(chat: Chat, rest: str) -> Answer:
    rights = chat.scope.rights
    known = [each for each in all_commands(in_terminal=chat.options.source == "cli") if rights.has_command(each.name)]
    lines = [f"- `{f'/{each.name} {each.usage}'.strip()}` {each.summary}" for each in known]
    return "\n".join([*lines, "- `/<skill> [text]` Use a skill."])


COMMANDS = (SlashCommand("help", "List the commands.", show_help),)
