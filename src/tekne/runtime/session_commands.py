"""The slash commands that move between conversations, and look back over one."""

import time

from tekne.contracts.errors import TekneError
from tekne.contracts.text import counted, cut_middle, one_line
from tekne.runtime.chat import Chat
from tekne.runtime.slash import Answer, FrontEndCommand, SlashCommand

RECAP_MESSAGES = 4
MAX_HISTORY = 40


async def new(chat: Chat, rest: str) -> Answer:
    await chat.open()
    return "Started a new conversation."


async def resume(chat: Chat, rest: str) -> Answer:
    if not rest:
        return await sessions(chat, rest) if chat.options.one_shot else FrontEndCommand("resume")
    session = chat.app.sessions.find(rest)
    if session.id != chat.transcript.id:
        await chat.open(session)
    return recap(chat)


def recap(chat: Chat) -> str:
    session = chat.app.sessions.find(chat.transcript.id)
    heading = f"Resumed “{session.title}” ({counted(session.message_count, 'message')})."
    return "\n\n".join([heading, *_exchanges(chat, RECAP_MESSAGES)])


async def history(chat: Chat, rest: str) -> Answer:
    count = int(rest) if rest.isdecimal() and len(rest) < 6 else MAX_HISTORY
    return "\n\n".join(_exchanges(chat, max(1, count))) or "Nothing has been said yet."


def _exchanges(chat: Chat, count: int) -> list[str]:
    stored = (each.message for each in chat.app.sessions.messages(chat.transcript.id))
    said = [each for each in stored if each.content and each.role != "tool" and not each.is_unprompted]
    names = {"user": "You", "assistant": "Tekne"}
    return [f"**{names[each.role]}:** {one_line(cut_middle(each.content, 600), 700)}" for each in said[-count:]]


async def sessions(chat: Chat, rest: str) -> Answer:
    lines = [
        f"- `{each.id}` {time.strftime('%b %d %H:%M', time.localtime(each.updated_at))} · {each.title}"
        for each in chat.app.sessions.recent(15)
    ]
    return "\n".join([*lines, "", "`/resume ID` resumes one."]) if lines else "There are no conversations yet."


async def title(chat: Chat, rest: str) -> Answer:
    _require_begun(chat)
    if rest:
        chat.app.sessions.rename(chat.transcript.id, rest)
    return f"This conversation is “{chat.app.sessions.find(chat.transcript.id).title}”."


async def branch(chat: Chat, rest: str) -> Answer:
    _require_begun(chat)
    original = chat.transcript.id
    await chat.open(copy := chat.app.sessions.copy(original, rest))
    return f"This is now “{copy.title}”, a copy of `{original}`. The files are not copied."


def _require_begun(chat: Chat) -> None:
    if not chat.transcript.messages:
        raise TekneError("This conversation has not begun.", "Send a message first.")


COMMANDS = (
    SlashCommand("new", "Start a new conversation.", new, aliases=("reset", "clear")),
    SlashCommand("title", "Show the conversation's title, or set it.", title, "[TEXT]", at_once=True),
    SlashCommand("history", "Show what has been said.", history, "[N]", at_once=True),
    SlashCommand("branch", "Go on in a copy of this conversation.", branch, "[TITLE]", ("fork",)),
    # These show the whole home's conversations, which on a shared bot are other people's too.
    SlashCommand("resume", "Resume an earlier conversation.", resume, "[ID]", terminal_only=True),
    SlashCommand("sessions", "List recent conversations.", sessions, terminal_only=True, at_once=True),
)
