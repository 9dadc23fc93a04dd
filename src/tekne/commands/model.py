"""Commands about the model and what it has used."""

from dataclasses import replace

from tekne.app.chat import Chat
from tekne.commands.command import Answer, SlashCommand
from tekne.contracts.messages import Usage
from tekne.contracts.text import dollars
from tekne.models.settings import CallSettings
from tekne.store.usage import Spending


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


COMMANDS = (
    SlashCommand("model", "Show the model, or switch to another.", model, "[NAME] [--provider P]"),
    SlashCommand("reasoning", "Show how hard the model thinks, or change it.", reasoning, "[LEVEL]"),
    SlashCommand("usage", "Show this conversation's tokens and cost.", usage),
)
