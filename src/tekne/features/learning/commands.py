"""Commands about learning: verdicts, reviews, proposals and revisions."""

import re
from collections.abc import Awaitable, Callable

from tekne.contracts.errors import TekneError
from tekne.contracts.text import fenced
from tekne.features.learning import decisions
from tekne.features.learning.extension import LearningExtension
from tekne.features.learning.records import records
from tekne.features.learning.service import give_verdict, rules
from tekne.features.learning.stats import log_of
from tekne.runtime.chat import Chat
from tekne.runtime.rights import take_notices
from tekne.runtime.slash import Answer, SlashCommand
from tekne.store.locks import holding


async def learn(chat: Chat, rest: str) -> Answer:
    if errors := await chat.extension(LearningExtension).learn_now(rest):
        raise errors[0]
    if not chat.scope.rights.hears_notices:
        return "Reviewed. Whatever was learned is told in your direct chat."
    notices = take_notices(chat.app, chat.options.caller)
    return "\n\n".join(notice.text for notice in notices) or "The review found nothing new to learn."


def good(chat: Chat, rest: str) -> Answer:
    return give_verdict(chat.app, chat.transcript.id, True, rest, to=chat.options.caller).replace("\n", "\n\n")


def bad(chat: Chat, rest: str) -> Answer:
    return give_verdict(chat.app, chat.transcript.id, False, rest, to=chat.options.caller).replace("\n", "\n\n")


async def list_rules(chat: Chat, rest: str) -> Answer:
    shown = [
        f"**{each.id}** {' '.join(each.lines())}\n\n{fenced(each.command, 'sh')}"
        for each in rules(chat.app, chat.options.person)
    ]
    return "\n\n".join(shown) or "No rule has a check yet. One may get it when you correct work on files."


async def approve_rule(chat: Chat, rest: str) -> Answer:
    return decisions.approve_rule(records(chat.app), _number(rest))


async def retire_rule(chat: Chat, rest: str) -> Answer:
    return decisions.retire_rule(records(chat.app), _number(rest), chat.options.person)


async def pending(chat: Chat, rest: str) -> Answer:
    waiting = decisions.pending(records(chat.app), chat.options.person)
    lines = [f"- **{each.id}** {each.action} `{each.skill}`, held because {each.held_because}" for each in waiting]
    return "\n".join([*lines, "", "`/skills diff N` shows one."]) if lines else "No change is waiting."


def diff(chat: Chat, rest: str) -> Answer:
    return fenced(decisions.diff_of(records(chat.app), rest, person=chat.options.person), "diff")


def approve(chat: Chat, rest: str) -> Answer:
    kept = records(chat.app)
    return "\n\n".join(decisions.approve(kept, p) for p in decisions.proposals_named(kept, rest, chat.options.person))


def reject(chat: Chat, rest: str) -> Answer:
    kept = records(chat.app)
    return "\n\n".join(decisions.reject(kept, p) for p in decisions.proposals_named(kept, rest, chat.options.person))


def log(chat: Chat, rest: str) -> Answer:
    kept = records(chat.app)
    return "\n".join(
        f"- **{each.revision}** {each.action} by {each.author}: {each.reason} {each.standing} {each.record}".rstrip()
        for each in log_of(kept, decisions.owned(kept, rest, chat.options.person))[:20]
    )


def revert(chat: Chat, rest: str) -> Answer:
    if not (asked := re.fullmatch(r"(\S.*?)(?: +(\d{1,9}))?", rest)):
        raise TekneError("No skill is named.", "Say /skills revert NAME, or /skills revert NAME REVISION.")
    return decisions.revert(records(chat.app), asked[1], int(asked[2] or 0), chat.options.person)


def share(chat: Chat, rest: str) -> Answer:
    return decisions.share(records(chat.app), rest)


def unshare(chat: Chat, rest: str) -> Answer:
    return decisions.unshare(records(chat.app), rest)


def _number(text: str) -> int:
    if not re.fullmatch("[0-9]{1,9}", text):
        raise TekneError("No rule is named.", "Give its number, as /rules shows it.")
    return int(text)


def _locked(run: Callable[[Chat, str], Answer]) -> Callable[[Chat, str], Awaitable[Answer]]:
    async def locked(chat: Chat, rest: str) -> Answer:
        async with holding(records(chat.app).writer.lock):
            return run(chat, rest)

    return locked


COMMANDS = (
    SlashCommand("learn", "Review the last task now, and keep what it taught.", learn, "[WHAT]"),
    SlashCommand("good", "Say that the last task went well.", _locked(good)),
    SlashCommand("bad", "Say that the last task went badly, and take back what it taught.", _locked(bad), "[WHY]"),
    SlashCommand("rules", "List the rules that are checked, and how often each held.", list_rules),
    SlashCommand("rules approve", "Let a rule's check run.", approve_rule, "N"),
    SlashCommand("rules retire", "Stop checking a rule.", retire_rule, "N"),
    SlashCommand("skills pending", "List the changes to skills that wait for you.", pending),
    SlashCommand("skills diff", "Show a waiting change, or a skill's latest.", _locked(diff), "N|NAME"),
    SlashCommand("skills approve", "Apply a waiting change.", _locked(approve), "N|all"),
    SlashCommand("skills reject", "Turn one down for good.", _locked(reject), "N|all"),
    SlashCommand("skills log", "List a skill's revisions.", _locked(log), "NAME"),
    SlashCommand(
        "skills revert", "Undo a skill's latest revision, or go back to one.", _locked(revert), "NAME [REVISION]"
    ),
    SlashCommand("skills share", "Let guests use a skill.", _locked(share), "NAME"),
    SlashCommand("skills unshare", "Keep a skill from guests again.", _locked(unshare), "NAME"),
)
