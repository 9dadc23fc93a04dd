"""`/goal` and `/heartbeat`"""

import re
import time

from msgspec.structs import replace

from tekne.contracts.errors import TekneError
from tekne.contracts.extension import Request
from tekne.features.goals.service import Goal, Heartbeat, goal_of, heartbeat_of, save_goal, save_heartbeat
from tekne.runtime.chat import Chat
from tekne.runtime.slash import Answer, SlashCommand

LEAST_SECONDS = 60
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}


async def goal(chat: Chat, rest: str) -> Answer:
    if not rest:
        return await status(chat, rest)
    text, *check = re.split(r"(?:^|\s)--check[ =]", rest, maxsplit=1)
    if not text.strip() or (check and not check[0].strip()):
        raise TekneError("A part is missing.", "Say /goal TEXT, or /goal TEXT --check COMMAND.")
    command = re.sub(r"""(?s)^(['"])((?:(?!\1).)*)\1$""", r"\2", check[0].strip()) if check else None
    await set_goal(chat, text.strip(), command)
    return Request(text.strip())


async def set_goal(chat: Chat, text: str, check: str | None) -> None:
    from tekne.features.goals.checks import scripts_of

    new = Goal(chat.app.secrets.mask(text), str(chat.scope.workspace.shell.cwd), check)
    save_goal(chat.app, chat.transcript.id, replace(new, locked=await scripts_of(chat.scope, new) if check else {}))


async def status(chat: Chat, rest: str) -> Answer:
    return (
        found.summary if (found := goal_of(chat.app, chat.transcript.id)) else "There is no goal. /goal TEXT sets one."
    )


async def pause(chat: Chat, rest: str) -> Answer:
    save_goal(chat.app, chat.transcript.id, replace(_unmet(chat), state="paused", detail="You paused it."))
    return "The goal is paused."


async def resume(chat: Chat, rest: str) -> Answer:
    save_goal(chat.app, chat.transcript.id, replace(_unmet(chat), state="active", detail="", turns=0, cost=0))
    return "The goal goes on, with a new budget."


async def clear(chat: Chat, rest: str) -> Answer:
    save_goal(chat.app, chat.transcript.id, None)
    return "There is no goal now."


def _unmet(chat: Chat) -> Goal:
    if (found := goal_of(chat.app, chat.transcript.id)) and found.state != "met":
        return found
    raise TekneError("There is no goal under way.", "Set one with /goal TEXT.")


async def heartbeat(chat: Chat, rest: str) -> Answer:
    beat, word = heartbeat_of(chat.app, chat.transcript.id), rest.lower()
    if asked := re.fullmatch(r"(?s)(?:[Ee]very +)?(\d{1,6}) ?([smhd])[a-z]*\s+(.+)", rest):
        if (seconds := int(asked[1]) * _SECONDS[asked[2]]) < LEAST_SECONDS:
            raise TekneError(f"A heartbeat is at least {LEAST_SECONDS} s apart.", "Give a longer time.")
        beat = Heartbeat(chat.app.secrets.mask(asked[3]), seconds, time.time() + seconds)
    elif word not in ("", "status", "pause", "resume", "clear"):
        raise TekneError("That is no heartbeat.", "Say /heartbeat every 10m PROMPT, or pause, resume or clear.")
    elif beat and word in ("pause", "resume"):
        beat = replace(beat, due_at=time.time() + beat.seconds if word == "resume" else None)
    save_heartbeat(chat.app, chat.transcript.id, beat := None if word == "clear" else beat)
    if not beat:
        return "There is no heartbeat. `/heartbeat every 10m PROMPT` sets one."
    when = f"next in {max(0, beat.due_at - time.time()) / 60:,.0f} min" if beat.due_at else "paused"
    return f"Every {beat.seconds / 60:,.0f} min ({when}): {beat.prompt}"


COMMANDS = (
    SlashCommand("goal", "Keep working until a check passes.", goal, "TEXT [--check CMD]"),
    SlashCommand("goal status", "Show the goal.", status, aliases=("goal show",), at_once=True, takes_text=False),
    SlashCommand("goal pause", "Stop after this turn.", pause, at_once=True, takes_text=False),
    SlashCommand("goal resume", "Go on with it.", resume, takes_text=False),
    SlashCommand("goal clear", "Give it up.", clear, at_once=True, takes_text=False),
    SlashCommand(
        "heartbeat",
        "Repeat a prompt in this conversation.",
        heartbeat,
        "[every 10m PROMPT|pause|resume|clear]",
        ("hb",),
        at_once=True,
    ),
)
