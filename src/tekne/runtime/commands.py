"""The slash commands that belong to no feature: conversations, the model, tools and help."""

from dataclasses import replace

from tekne.agent.compaction import BRIEFING
from tekne.contracts.errors import TekneError
from tekne.contracts.extension import Request
from tekne.contracts.messages import ATTACHED_FILE, Message, Usage
from tekne.contracts.text import counted, dollars, one_line
from tekne.contracts.version import __version__
from tekne.models.settings import CallSettings
from tekne.runtime import session_commands
from tekne.runtime.chat import Chat
from tekne.runtime.erasing import undo_turn
from tekne.runtime.slash import Answer, FrontEndCommand, Quit, SlashCommand, all_commands
from tekne.store.usage import Spending


async def retry(chat: Chat, rest: str) -> Answer:
    request = await _take_back(chat, keep_files=True)
    skills = tuple(each.name for each in request.attachments if each.kind == "skill")
    files = tuple(each for each in request.attachments if each.kind == ATTACHED_FILE)
    briefing = "\n".join(each.text for each in request.attachments if each.kind == BRIEFING)
    return Request(
        request.content, skills, request.images, untrusted=request.untrusted, briefing=briefing, attachments=files
    )


async def undo(chat: Chat, rest: str) -> Answer:
    if rest and not (rest.isdecimal() and 0 < len(rest) < 6 and int(rest)):
        raise TekneError(f"`{rest}` is not a number of turns.", "Say /undo, or /undo 2.")
    request = await _take_back(chat)
    for _ in range(int(rest or 1) - 1):
        request = await undo_turn(chat.app, chat.transcript) or request
    offers = [await each(chat) for each in chat.app.features.providing("commands", "after_undo").values()]
    return f"Went back to before “{one_line(request.content, 60)}”.{''.join(offers)}"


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
        each for each in all_commands(chat.app, in_terminal=chat.options.is_local) if rights.has_command(each.name)
    ]
    lines = [f"- `{f'/{each.name} {each.usage}'.strip()}` {each.summary}" for each in known]
    return "\n".join([*lines, "- `/<skill> [text]` Use a skill."])


async def as_message(chat: Chat, rest: str) -> Answer:
    """While a turn runs, the front end takes /queue and /steer itself."""
    if not rest:
        raise TekneError("There is no message.", "Write it after the command.")
    return Request(rest)


async def decide(chat: Chat, rest: str) -> Answer:
    return "Nothing is waiting for approval."


def _on_screen(name: str, summary: str, usage: str = "") -> SlashCommand:
    async def run(chat: Chat, rest: str) -> Answer:
        if chat.options.one_shot:
            raise TekneError(f"/{name} is for an open chat.", "Run `tekne` with no request.")
        return FrontEndCommand(name, rest)

    return SlashCommand(name, summary, run, usage, terminal_only=True, at_once=True)


COMMANDS = (
    *session_commands.COMMANDS,
    SlashCommand(
        "status", "Show the conversation's id, the model and the version.", status, aliases=("version",), at_once=True
    ),
    SlashCommand("retry", "Ask the last request again.", retry),
    SlashCommand("undo", "Take back the last request, or the last N.", undo, "[N]"),
    SlashCommand("queue", "Send a message once the running task has ended.", as_message, "TEXT", ("q",)),
    SlashCommand("steer", "Send one before its next step, as a plain message is.", as_message, "TEXT"),
    SlashCommand("approve", "Allow what waits for approval.", decide, "[session|always]", at_once=True),
    SlashCommand("deny", "Refuse it.", decide, "[REASON]", at_once=True),
    SlashCommand("quit", "Leave.", leave, aliases=("exit",), terminal_only=True),
    SlashCommand("compress", "Summarise the earlier conversation, to make room.", compress, aliases=("compact",)),
    SlashCommand("model", "Show the model, or switch to another.", model, "[NAME] [--provider P]"),
    SlashCommand("reasoning", "Show how hard the model thinks, or change it.", reasoning, "[LEVEL]"),
    SlashCommand("usage", "Show this conversation's tokens and cost.", usage, at_once=True),
    SlashCommand("tools", "List the tools that the model has.", tools, aliases=("toolsets",), at_once=True),
    SlashCommand("help", "List the commands.", show_help, at_once=True),
    _on_screen("image", "Attach an image to your next message.", "FILE"),
    _on_screen("paste", "Attach the image in the clipboard."),
    _on_screen("copy", "Copy the last reply, or an earlier one.", "[N]"),
    _on_screen("verbose", "Show or hide reasoning and tool output."),
    _on_screen("prompt", "Write a message in `$EDITOR`. Ctrl-G does the same.", "[TEXT]"),
)
