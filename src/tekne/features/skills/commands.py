"""Commands about skills, and using a skill or a bundle as `/<name>`."""

import pkgutil
from collections.abc import Awaitable, Callable, Iterator

from tekne.contracts.errors import TekneError
from tekne.contracts.events import Notice
from tekne.contracts.extension import Request
from tekne.contracts.text import counted, one_line
from tekne.features.skills.bundles import Bundle
from tekne.features.skills.extension import SkillsExtension
from tekne.features.skills.format import slug
from tekne.features.skills.routing import Router
from tekne.features.skills.service import bundles
from tekne.runtime.chat import Chat
from tekne.runtime.slash import Answer, SlashCommand

MAX_SHOWN = 40


def shortcuts(chat: Chat) -> Iterator[tuple[str, str]]:
    yield from ((slug(skill.name), skill.description) for skill in _router(chat).offered)
    if chat.scope.rights.has_command("bundles"):
        yield from ((slug(bundle.name), _about(bundle)) for bundle in bundles(chat.app).all())


def expand(chat: Chat, name: str, rest: str) -> Request | None:
    """A bundle comes before a skill of the same name."""
    if chat.scope.rights.has_command("bundles") and (bundle := bundles(chat.app).find(name)):
        names = _usable(chat, bundle)
        return Request(rest or f"Use the skills {', '.join(names)}.", names, briefing=bundle.instruction)
    skill = _router(chat).find(name)
    return Request(rest or f"Use the skill {skill.name}.", (name,)) if skill else None


async def skills(chat: Chat, rest: str) -> Answer:
    router = _router(chat)
    words = "" if rest == "list" else rest
    found = await router.search(words) if words else router.offered
    lines = [f"- `/{slug(skill.name)}` {one_line(skill.description)}" for skill in found[:MAX_SHOWN]]
    if len(found) > MAX_SHOWN:
        lines.append(f"\n… and {len(found) - MAX_SHOWN:,} more. `/skills WORDS` searches them.")
    return "\n".join(lines) or (
        "No skills match." if words else "There are no skills yet. Tekne writes them as it works."
    )


async def list_bundles(chat: Chat, rest: str) -> Answer:
    lines = [f"- `/{slug(bundle.name)}` {_about(bundle)}" for bundle in bundles(chat.app).all()]
    return "\n".join(lines) or "There are no bundles. `tekne bundles create` makes one."


async def reload_skills(chat: Chat, rest: str) -> Answer:
    await chat.reload()
    return f"{counted(len(_router(chat).offered), 'skill')} on offer."


def _hub(name: str) -> Callable[[Chat, str], Awaitable[Answer]]:
    """The hub is slow to import, so no other command waits for it."""
    return lambda chat, rest: pkgutil.resolve_name(f"{__package__}.hub_commands:{name}")(chat, rest)


def _router(chat: Chat) -> Router:
    return chat.extension(SkillsExtension).router()


def _about(bundle: Bundle) -> str:
    return bundle.description or ", ".join(bundle.skills)


def _usable(chat: Chat, bundle: Bundle) -> tuple[str, ...]:
    router, names = _router(chat), []
    for name in bundle.skills:
        try:
            router.get(name)
            names.append(name)
        except TekneError as error:
            chat.emit(Notice(f"{error.cause} The bundle {bundle.name} goes without it.", "warning"))
    if not names:
        raise TekneError(f"No skill of the bundle {bundle.name} can be used.", f"Install them, or edit {bundle.path}.")
    return tuple(names)


COMMANDS = (
    SlashCommand("skills search", "Search published skills.", _hub("search"), "[WORDS]", ("skills browse",), True),
    SlashCommand("skills inspect", "Scan a published skill.", _hub("inspect"), "ID", terminal_only=True),
    SlashCommand("skills install", "Install a skill that passes the scan.", _hub("install"), "ID", terminal_only=True),
    SlashCommand("skills", "List or search the skills.", skills, "[WORDS]"),
    SlashCommand("bundles", "List the bundles of skills.", list_bundles),
    SlashCommand(
        "reload-skills", "Put the skills as they are now into the prompt.", reload_skills, "", ("reload_skills",)
    ),
)
