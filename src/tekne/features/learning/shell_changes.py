"""Noticing what the model's commands did to skills, which the file tools may not touch."""

import contextlib
import re
import time
from pathlib import Path
from typing import Any

from tekne.features.learning.records import Records
from tekne.features.skills.service import Revision, RevisionOrigin
from tekne.store.locks import holding

# File times come from a coarser clock than `time.time`.
_CLOCK_SLACK = 0.02
_RUN_COMMANDS = ("terminal", "process", "execute_code", "delegate_task")


class ShellChanges:
    def __init__(self, records: Records) -> None:
        self._records = records
        self._since = 0.0
        self._is_mentioned = False

    async def before(self, tool: str, arguments: dict[str, Any]) -> None:
        if tool not in _RUN_COMMANDS:
            return
        self._since = self._since or time.time() - _CLOCK_SLACK
        # Reading every skill is too slow for each command, so it is done for one that may be aimed at them.
        if not self._is_mentioned and re.search(r"(?i)skills[/\\]|/skills\b|SKILL\.md", str(arguments)):
            self._is_mentioned = True
            await self._records.writer.notice_all()

    async def record(self, origin: RevisionOrigin) -> list[str]:
        """Returns what to tell the user."""
        if not self._since:
            return []
        writer, revisions = self._records.writer, self._records.revisions
        made = await (writer.notice_all(origin) if self._is_mentioned else self._touched(origin))
        return [
            f"A command changed the skill {each.skill}. That is its revision {each.number}"
            + (f", and `/skills revert {each.skill}` undoes it." if each.parent or each.action == "create" else ".")
            for each in made
            if each.author == "shell" and revisions.head(each.skill) == each and each.created_at >= self._since
        ]

    async def _touched(self, origin: RevisionOrigin) -> list[Revision]:
        library, writer, made = self._records.library, self._records.writer, []
        await library.refresh_async()
        for skill in library.all():
            with contextlib.suppress(OSError):
                stat = Path(skill.path).stat()
                if max(stat.st_mtime, stat.st_ctime) >= self._since and not skill.shadowed:
                    async with holding(writer.lock):
                        made.append(writer.notice(skill, origin))
        return made
