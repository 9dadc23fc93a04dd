"""Commands that move between conversations, or back within one."""

import time

from tekne import __version__
from tekne.agent.compaction import BRIEFING
from tekne.app.chat import Chat
from tekne.app.erasing import undo_turn
from tekne.commands.command import Answer, Quit, SlashCommand
from tekne.commands.rollback import offer_files, undo_files
from tekne.contracts.errors import TekneError
from tekne.contracts.extension import Request
from tekne.contracts.messages import Message
from tekne.contracts.text import counted, one_line


async def new(chat: Chat, rest: str) -> Answer:
    await chat.open()
    return "Started a new conversation."


async def retry(chat: Chat, rest: str) -> Answer:
    request = await _take_back(chat, keep_files=True)
    skills = tuple(each.name for each in request.attachments if each.kind == "skill")
    briefing = "\n".join(each.text for each in request.attachments if each.kind == BRIEFING)
    return Request(request.content, skills, request.images, untrusted=request.untrusted, briefing=briefing)


async def undo(chat: Chat, rest: str) -> Answer:
    if rest.lower() == "files":
        return await undo_files(chat)
    if rest and not (rest.isdecimal() and 0 < len(rest) < 6 and int(rest)):
        raise TekneError(f"`{rest}` is not a number of turns.", "Say /undo, or /undo 2.")
    request = await _take_back(chat)
    for _ in range(int(rest or 1) - 1):
        request = await undo_turn(chat.app, chat.transcript) or request
    return f"Went back to before “{one_line(request.content, 60)}”.{await offer_files(chat)}"


async def resume(chat: Chat, rest: str) -> Answer:
    if not rest:
        return await sessions(chat, rest)
    session = chat.app.sessions.find(rest)
    if session.id != chat.transcript.id:
        await chat.open(session)
    return f"Resumed “{session.title}” ({counted(session.message_count, 'message')})."


async def sessions(chat: Chat, rest: str) -> Answer:
    lines = [
        f"- `{each.id}` {time.strftime('%b %d %H:%M', time.localtime(each.updated_at))} · {each.title}"
        for each in chat.app.sessions.recent(15)
    ]
    return "\n".join([*lines, "", "`/resume ID` goes on with one."]) if lines else "There are no conversations yet."


async def title(chat: Chat, rest: str) -> Answer:
    if not chat.transcript.messages:
        raise TekneError("This conversation has not begun.", "Send a message first.")
    if rest:
        chat.app.sessions.rename(chat.transcript.id, rest)
    return f"This conversation is “{chat.app.sessions.find(chat.transcript.id).title}”."


async def status(chat: Chat, rest: str) -> Answer:
    model = chat.scope.model.info
    return (
        f"- Conversation: `{chat.transcript.id}`, {counted(len(chat.transcript.messages), 'message')}\n"
        f"- Model: {model.name}, with a window of {model.context_length:,} tokens\n"
        f"- Tekne {__version__}"
    )


async def leave(chat: Chat, rest: str) -> Answer:
    return Quit()


async def _take_back(chat: Chat, *, keep_files: bool = False) -> Message:
    if request := await undo_turn(chat.app, chat.transcript, keep_files=keep_files):
        return request
    raise TekneError("There is nothing to take back yet.", "Send a message first.")


COMMANDS = (
    SlashCommand("new", "Start a new conversation.", new, aliases=("reset", "clear")),
    SlashCommand("title", "Show the conversation's title, or set it.", title, "[TEXT]"),
    SlashCommand("status", "Show the conversation's id, the model and the version.", status, aliases=("version",)),
    SlashCommand("retry", "Ask the last request again.", retry),
    SlashCommand("undo", "Take back the last request or the last N, and then their files.", undo, "[N|files]"),
    # These show the whole home's conversations, which on a shared bot are other people's too.
    SlashCommand("resume", "Go on with an earlier conversation.", resume, "[ID]", terminal_only=True),
    SlashCommand("sessions", "List recent conversations.", sessions, terminal_only=True),
    SlashCommand("quit", "Leave.", leave, aliases=("exit",), terminal_only=True),
)
