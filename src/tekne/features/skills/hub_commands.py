"""The skills hub from inside a chat. Only `tekne skills install` can overrule the scan."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from tekne.contracts.errors import TekneError
from tekne.contracts.events import Notice
from tekne.contracts.text import one_line
from tekne.features.skills.hub.candidate import Candidate
from tekne.features.skills.hub_service import installer, open_catalogue, report_on
from tekne.features.skills.service import skill_writer
from tekne.runtime.chat import Chat
from tekne.runtime.slash import Answer
from tekne.store.locks import holding


async def search(chat: Chat, rest: str) -> Answer:

    async with open_catalogue(chat.app, _warner(chat)) as hub:
        results = await (hub.search(rest, limit=20) if rest else hub.browse())
    lines = (f"{each.identifier} ({each.trust_level}) {one_line(each.description, 80)}" for each in results.listings)
    return _verbatim("\n".join(lines)) if results.listings else "No skills were found."


async def inspect(chat: Chat, rest: str) -> Answer:

    return _verbatim(report_on(await _candidate(chat, rest)))


async def install(chat: Chat, rest: str) -> Answer:

    candidate = await _candidate(chat, rest)
    report = _verbatim(report_on(candidate))
    if flags := candidate.flags_needed:
        command = f"tekne skills install {candidate.package.identifier} {flags}"
        return f"{report}\n\nNothing was installed. To accept these findings:\n\n{_verbatim(command)}"
    async with holding(skill_writer(chat.app).lock):
        installer(chat.app).install(candidate)
    return f"{report}\n\nInstalled."


async def _candidate(chat: Chat, identifier: str) -> Candidate:

    if not identifier:
        raise TekneError("Which skill?", "Give a name, owner/repo/path, a URL or ./folder.")
    async with open_catalogue(chat.app, _warner(chat)) as hub:
        candidate = Candidate.of(await hub.fetch(identifier, Path(chat.scope.workspace.shell.cwd)))
    await asyncio.to_thread(lambda: candidate.report)
    return candidate


def _warner(chat: Chat) -> Callable[[str], None]:
    return lambda text: chat.emit(Notice(text, "warning"))


def _verbatim(text: str) -> str:
    """Strangers wrote it, so none of it is read as Markdown."""
    return "\n".join(f"    {line}" for line in text.splitlines())
