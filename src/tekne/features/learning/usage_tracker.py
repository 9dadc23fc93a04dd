"""Watching one turn: which skills are in front of the model, and what their checks say before and after the work."""

from collections.abc import Iterable, Sequence

from msgspec import Struct, field

from tekne.contracts.errors import TekneError
from tekne.contracts.extension import Request
from tekne.contracts.messages import Message
from tekne.contracts.text import one_line
from tekne.features.learning.episodes import Evidence
from tekne.features.learning.following import Following, Step, following, steps_in
from tekne.features.learning.records import Records
from tekne.features.learning.settings import LearningSettings
from tekne.features.learning.uses import How
from tekne.features.skills.service import Revision, checks_of, document_of
from tekne.runtime.scope import Scope
from tekne.store.locks import holding

MAX_CHECKS = 5
_COULD_NOT_RUN = (None, 126, 127)


class LoadedSkill(Struct, frozen=True):
    """A skill in the model's context."""

    revision: Revision
    body: str
    checks: Sequence[str]
    by_a_person: bool
    """Its checks count without having been seen to fail."""
    is_new: bool
    """It was loaded in this turn."""


class Checks:
    """For one turn. They run where it began, wherever the model has gone since."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._folder = str(scope.workspace.shell.cwd)

    async def of_skill(self, command: str) -> tuple[int | None, str]:
        workspace = self._scope.workspace
        self._scope.rights.require("a check", "terminal")
        await workspace.commands.require(command, workspace.shell.cwd)
        return await self._run(command)

    async def asked(self) -> Evidence | None:
        """The user's own `--check`, which needs no approval."""
        if not (command := self._scope.options.check):
            return None
        try:
            code, output = await self._run(command)
        except TekneError as error:
            code, output = 1, error.cause
        ending = "passed" if code == 0 else "timed out" if code is None else f"exited with {code}"
        detail = f"`{command}` {ending}. {one_line(output[-600:], 600) if code else ''}".strip()
        return Evidence("check", "success" if code == 0 else "failure", detail, command)

    async def _run(self, command: str) -> tuple[int | None, str]:
        await self._scope.workspace.follow_settings()
        seconds = self._scope.app.config.read(LearningSettings).check_timeout
        return await self._scope.workspace.run(command, seconds, self._folder)


class SkillUsageTracker(Struct):
    records: Records
    request: Request
    checks: Checks
    present: dict[str, LoadedSkill] = field(default_factory=dict)
    _before: dict[str, int | None] = field(default_factory=dict)
    _has_looked: bool = False

    async def look(self, history: Sequence[Message]) -> None:
        """Once is enough, since `add` is told of any skill that is opened later."""
        if not self._has_looked:
            self._has_looked = True
            # What the user says during a run has nothing attached, and every request has at least the time.
            requests = (at for at, message in enumerate(history) if message.role == "user" and message.attachments)
            request_at = max(requests, default=0)
            await self.add(_loaded_in(history[request_at:]), is_new=True)
            await self.add(_loaded_in(history[:request_at]), is_new=False)

    async def add(self, names: Iterable[str], *, is_new: bool) -> None:
        records = self.records
        for name in names:
            skill = records.library.find(records.statuses.alias(name) or name)
            if skill and (is_new or skill.name not in self.present):
                async with holding(records.writer.lock):
                    revision = records.writer.notice(skill)
                document = document_of(records.revisions.files(revision, only_main=True))
                author = records.revisions.get(skill.name, revision.version).author
                by_a_person = author in ("user", "hub") and not skill.learned
                checks = checks_of(document)[:MAX_CHECKS]
                self.present[skill.name] = LoadedSkill(revision, document.body, checks, by_a_person, is_new)

    async def before_work(self) -> None:
        """A check that a model wrote may be one that cannot fail, so it is first tried on the undone task."""
        for skill in list(self.present.values()):
            if not skill.by_a_person and (skill.is_new or self._is_invoked(skill)):
                for check in skill.checks:
                    if check not in self._before:
                        self._before[check] = None
                        self._before[check], _ = await self._run(check)

    def uses(self, steps: Sequence[Step]) -> list[tuple[LoadedSkill, How, Following]]:
        found: list[tuple[LoadedSkill, How, Following]] = []
        for skill in self.present.values():
            kept = following(skill.body, steps)
            if self._is_invoked(skill):
                found.append((skill, "invoked", kept))
            # Of a skill with no commands, nothing shows whether it was followed, so it has the benefit of the doubt.
            elif kept.ran or (skill.is_new and not kept.commands):
                found.append((skill, "followed", kept))
            elif skill.is_new:
                found.append((skill, "ignored", kept))
        return found

    async def evidence(self, used: Iterable[LoadedSkill]) -> Evidence | None:
        passed = None
        for skill in used:
            for check in skill.checks:
                code, output = await self._run(check)
                about = f"`{one_line(check, 200)}`, declared by {skill.revision.skill},"
                if code and code not in _COULD_NOT_RUN:
                    return Evidence(
                        "skill check", "failure", f"{about} exited with {code}. {one_line(output, 300)}".strip()
                    )
                if code == 0 and (skill.by_a_person or self._before.get(check) not in (0, *_COULD_NOT_RUN)):
                    passed = Evidence("skill check", "success", f"{about} passed.")
        return passed

    def _is_invoked(self, skill: LoadedSkill) -> bool:
        name = skill.revision.skill
        asked = (self.records.library.find(self.records.statuses.alias(each) or each) for each in self.request.skills)
        return any(each and each.name == name for each in asked) or ("-" in name and name in self.request.text.lower())

    async def _run(self, check: str) -> tuple[int | None, str]:
        try:
            return await self.checks.of_skill(check)
        except TekneError:
            return None, ""


def _loaded_in(messages: Sequence[Message]) -> list[str]:
    attached = [each.name for message in messages for each in message.attachments if each.kind == "skill"]
    opened = (step for step in steps_in(messages) if step.tool == "skill_view" and not step.failed)
    return [*attached, *(str(step.arguments.get("name")) for step in opened)]
