"""Commands about what Tekne remembers of the person who gives them."""

from functools import partial

from tekne.config.editing import update_config
from tekne.contracts.errors import TekneError
from tekne.contracts.text import one_line
from tekne.features.memory import service as memory
from tekne.features.memory.extension import MemoryExtension
from tekne.features.memory.service import notes_of
from tekne.runtime.chat import Chat
from tekne.runtime.slash import Answer, SlashCommand

MAX_SHOWN = 40


async def status(chat: Chat, rest: str) -> Answer:

    if rest:
        raise TekneError(f"There is no /memory {one_line(rest, 30)}.", "/help lists what there is.")
    return "\n".join(f"- {line}" for line in memory.status(chat.app, chat.options.person).lines())


async def list_(chat: Chat, rest: str) -> Answer:
    found, notes = await memory.remembered(chat.app, chat.options.person, rest), notes_of(chat.app, chat.options.person)
    shown = ((each.id, *memory.described(each, notes)) for each in (found if rest else found[::-1])[:MAX_SHOWN])
    lines = [f"- `{name}` {one_line(text, 300)} ({source})" for name, source, text in shown]
    if len(found) > MAX_SHOWN:
        lines.append(f"- … and {len(found) - MAX_SHOWN:,} more. `/memory search WORDS` finds them.")
    return "\n".join(lines) or ("No note matches." if rest else "There are no notes yet.")


async def add(chat: Chat, rest: str) -> Answer:

    return f"Noted {'; '.join(map(str, memory.add_note(chat.app, rest, person=chat.options.person)))}."


async def used(chat: Chat, rest: str) -> Answer:
    headings = ("Found for the last request:", "Also before the model:")
    groups = zip(headings, chat.extension(MemoryExtension).used(), strict=True)
    parts = [
        "\n".join([heading, "", *(f"- {one_line(text, 300)}" for text in texts)]) for heading, texts in groups if texts
    ]
    return "\n\n".join(parts) or "The model has been shown no notes in this conversation."


async def undo(chat: Chat, rest: str) -> Answer:
    return memory.undo(chat.app, chat.options.person)


async def forget(chat: Chat, rest: str) -> Answer:

    found = memory.find(chat.app, rest, chat.options.person)
    if found.phrase and len(found.current) > 1:
        lines = [f"- `{each.id}` {one_line(each.text, 200)}" for each in found.current[:MAX_SHOWN]]
        return "\n".join(["Several hold those words. Say `/memory forget ID` for each that should go:", *lines])
    return str(memory.forget(chat.app, found, chat.options.person))


async def pending(chat: Chat, rest: str) -> Answer:
    lines = [f"- `{each.id}` {each.in_full}" for each in notes_of(chat.app, chat.options.person).held()]
    return "\n".join([*lines, "", "`/memory approve ID|all` or `/memory reject ID|all`"]) if lines else "Nothing waits."


async def settle(chat: Chat, rest: str, *, approve: bool) -> Answer:

    return memory.settle(chat.app, rest, approve=approve, person=chat.options.person)


async def approval(chat: Chat, rest: str) -> Answer:

    if rest.lower() not in ("on", "off"):
        raise TekneError("Say whether notes should wait for approval.", "Use /memory approval on, or off.")
    update_config(chat.app.home, {"memory.write_approval": rest.lower() == "on"})
    await chat.reload()
    return "New notes wait for your approval." if rest.lower() == "on" else "New notes are saved at once."


COMMANDS = (
    SlashCommand("memory", "Count notes, sessions and skills.", status, aliases=("memory status",)),
    SlashCommand("memory list", "List or search what is known.", list_, "[WORDS]", aliases=("memory search",)),
    SlashCommand("memory add", "Save a note.", add, "TEXT"),
    SlashCommand("memory used", "Show the notes that the last turn had.", used),
    SlashCommand("memory undo", "Take back the latest change to the notes.", undo),
    SlashCommand("memory forget", "Erase a note or a hypothesis for good.", forget, "ID|TEXT"),
    SlashCommand("memory pending", "List the notes that wait for approval.", pending),
    SlashCommand("memory approve", "Save a note that waits.", partial(settle, approve=True), "ID|all"),
    SlashCommand("memory reject", "Drop a note that waits.", partial(settle, approve=False), "ID|all"),
    SlashCommand("memory approval", "Choose whether notes wait for approval.", approval, "on|off", terminal_only=True),
)
