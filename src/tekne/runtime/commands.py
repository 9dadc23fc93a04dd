"""The slash commands that belong to no feature: conversations, the model, tools and help."""

import time
from dataclasses import replace

from tekne.agent.compaction import BRIEFING
from tekne.contracts.errors import TekneError
from tekne.contracts.extension import Request
from tekne.contracts.messages import Message, Usage
from tekne.contracts.text import counted, dollars, one_line
from tekne.contracts.version import __version__
from tekne.models.settings import CallSettings
from tekne.runtime.chat import Chat
from tekne.runtime.erasing import undo_turn
from tekne.runtime.slash import Answer, Quit, SlashCommand, all_commands
from tekne.store.usage import Spending


async def new(chat: Chat, rest: str) -> Answer:
    await chat.open()
    return "Started a new conversation."


async def retry(chat: Chat, rest: str) -> Answer:
    request = await _take_back(chat, keep_files=True)
    skills = tuple(each.name for each in request.attachments if each.kind == "skill")
    briefing = "\n".join(each.text for each in request.attachments if each.kind == BRIEFING)
    return Request(request.content, skills, request.images, untrusted=request.untrusted, briefing=briefing)


async def undo(chat: Chat, rest: str) -> Answer:
    if rest and not (rest.isdecimal() and 0 < len(rest) < 6 and int(rest)):
        raise TekneError(f"`{rest}` is not a number of turns.", "Say /undo, or /undo 2.")
    request = await _take_back(chat)
    for _ in range(int(rest or 1) - 1):
        request = await undo_turn(chat.app, chat.transcript) or request
    offers = [await each(chat) for each in chat.app.features.providing("commands", "after_undo").values()]
    return f"Went back to before “{one_line(request.content, 60)}”.{''.join(offers)}"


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
    return "\n".join([*lines, "", "`/resume ID` resumes one."]) if lines else "There are no conversations yet."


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


async def compress(chat: Chat, rest: str) -> Answer:
    before, after = await chat.conversation.compress(chat.emit)
    if after == before:
        return "There is too little here to compact."
    return f"The history went from about {before:,} tokens to {after:,}."


async def model(chat: Chat, rest: str) -> Answer:
    if rest:
        name, _, provider = rest.partition("--provider")
        await chat.reload(
            replace(chat.options, model=name.strip(), provider=provider.strip("= ") or chat.options.provider)
        )
    info = chat.scope.model.info
    return f"The model is `{info.name}`, from {info.provider}, with a window of {info.context_length:,} tokens."


async def reasoning(chat: Chat, rest: str) -> Answer:
    if rest:
        await chat.reload(replace(chat.options, reasoning_effort=rest))
    effort = chat.options.reasoning_effort or chat.app.config.read(CallSettings).reasoning_effort
    return f"The reasoning effort is {effort or 'left to the model'}."


async def usage(chat: Chat, rest: str) -> Answer:
    ledger, session = chat.app.ledger, chat.transcript.id
    if not (spent := ledger.of_session(session)):
        return "This conversation has used no tokens yet."
    own = chat.options.purpose
    rows = {"Last turn": _total(ledger.of_session(session, chat.last_sent_at), own)} if chat.last_sent_at else {}
    for purpose in dict.fromkeys(each.purpose for each in spent):
        rows["This conversation" if purpose == own else f"Background: {purpose}"] = _total(spent, purpose)
    return "\n".join(
        f"- {label}: {used.input_tokens:,} tokens in, {used.cached_tokens:,} cached, {used.output_tokens:,} out;"
        f" cost {dollars(used.cost_usd)}"
        for label, used in rows.items()
    )


def _total(spent: list[Spending], purpose: str) -> Usage:
    return sum((each.usage for each in spent if each.purpose == purpose), Usage())


async def tools(chat: Chat, rest: str) -> Answer:
    toolbox = chat.scope.toolbox
    names: dict[str, list[str]] = {provider.toolset: [] for provider in toolbox.tool_providers}
    for name, each in toolbox.tools.items():
        names.setdefault(each.toolset, []).append(f"`{name}`")
    notes = {each.toolset: str(need) for each, need in toolbox.lacking}
    notes |= {provider.toolset: provider.status for provider in toolbox.tool_providers}
    lines = []
    for toolset in sorted(names.keys() | notes.keys()):
        note = f" ({notes[toolset]})" if toolset in notes else ""
        lines.append(f"- **{toolset}**{note}: {', '.join(names.get(toolset, ()))}".removesuffix(": "))
    return "\n".join(lines) or "The model has no tools here."


async def show_help(chat: Chat, rest: str) -> Answer:
    rights = chat.scope.rights
    known = [
        each
        for each in all_commands(chat.app, in_terminal=chat.options.source == "cli")
        if rights.has_command(each.name)
    ]
    lines = [f"- `{f'/{each.name} {each.usage}'.strip()}` {each.summary}" for each in known]
    return "\n".join([*lines, "- `/<skill> [text]` Use a skill."])


COMMANDS = (
    SlashCommand("new", "Start a new conversation.", new, aliases=("reset", "clear")),
    SlashCommand("title", "Show the conversation's title, or set it.", title, "[TEXT]"),
    SlashCommand("status", "Show the conversation's id, the model and the version.", status, aliases=("version",)),
    SlashCommand("retry", "Ask the last request again.", retry),
    SlashCommand("undo", "Take back the last request, or the last N.", undo, "[N]"),
    # These show the whole home's conversations, which on a shared bot are other people's too.
    SlashCommand("resume", "Resume an earlier conversation.", resume, "[ID]", terminal_only=True),
    SlashCommand("sessions", "List recent conversations.", sessions, terminal_only=True),
    SlashCommand("quit", "Leave.", leave, aliases=("exit",), terminal_only=True),
    SlashCommand("compress", "Summarise the earlier conversation, to make room.", compress, aliases=("compact",)),
    SlashCommand("model", "Show the model, or switch to another.", model, "[NAME] [--provider P]"),
    SlashCommand("reasoning", "Show how hard the model thinks, or change it.", reasoning, "[LEVEL]"),
    SlashCommand("usage", "Show this conversation's tokens and cost.", usage),
    SlashCommand("tools", "List the tools that the model has.", tools, aliases=("toolsets",)),
    SlashCommand("help", "List the commands.", show_help),
)
