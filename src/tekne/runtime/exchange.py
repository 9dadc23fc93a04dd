"""One message and all that follows from it, for front ends whose protocol is a request and a response."""

from dataclasses import replace

from tekne.contracts.events import TextDelta, TurnEnded
from tekne.contracts.extension import Request
from tekne.runtime.chat import Chat
from tekne.runtime.slash import interpret


async def respond(chat: Chat, request: Request) -> TurnEnded:
    """A command's answer comes as text, and a goal's turns as one. Returns the last turn's result."""
    meant = await interpret(chat, request.text, in_terminal=False)
    result = TurnEnded(chat.transcript.id, "", "completed")
    if isinstance(meant, Request):
        result = await chat.send(replace(request, text=meant.text) if meant == Request(meant.text) else meant)
    elif isinstance(meant, str):
        chat.emit(TextDelta(meant))
        if request.text.split() != ["/goal", "resume"]:
            return result
    return await follow_through(chat, result)


async def follow_through(chat: Chat, result: TurnEnded) -> TurnEnded:
    """Take the turns that need no message, such as a goal's. Returns the last result."""
    while result.stop_reason not in ("interrupted", "error") and (text := chat.follow_up()):
        result = await chat.send(Request(text, is_unprompted=True))
    return result
