"""Learning in a conversation: record each episode with its evidence, and queue the reviews that are due."""

import time
from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from tekne.contracts.errors import TekneError
from tekne.contracts.events import Notice, TurnEnded
from tekne.contracts.extension import Extension, Request, Turn
from tekne.contracts.messages import Attachment, Message
from tekne.contracts.text import one_line
from tekne.contracts.tools import Tool, ToolResult
from tekne.features.learning import triggers
from tekne.features.learning.background import Background
from tekne.features.learning.curator import Curator
from tekne.features.learning.episodes import Episode, Evidence
from tekne.features.learning.following import Step, steps_in
from tekne.features.learning.outcomes import Outcomes
from tekne.features.learning.records import records
from tekne.features.learning.rule_guard import RuleGuard
from tekne.features.learning.settings import LearningSettings, WritingSettings
from tekne.features.learning.shell_changes import ShellChanges
from tekne.features.learning.usage_tracker import Checks, LoadedSkill, SkillUsageTracker
from tekne.features.learning.write_policy import SkillWritePolicy
from tekne.features.skills.service import Author, RevisionOrigin, SkillEdit, manage_tool
from tekne.runtime.scope import Scope
from tekne.store.locks import holding
from tekne.store.rows import HIDDEN_SOURCES


def extensions(scope: Scope) -> list[Extension]:
    return [] if scope.options.is_subtask else [LearningExtension(scope)]


class LearningExtension(Extension):
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._transcript = scope.transcript
        self._records = records(scope.app)
        self._outcomes = Outcomes(self._records)
        self._background = Background(self._records, scope.transcript.id, scope.model.info.is_local)
        self._told: list[str] = []
        self._begin(Request(""))

    def tools(self) -> Sequence[Tool]:
        return [manage_tool(self._write)]

    async def before_turn(self, request: Request, history: Sequence[Message]) -> Sequence[Attachment]:
        await self._background.give_way()
        await Curator(self._records).expire_notes()
        # A small model keeps no notes itself, and what was said in the last conversation must count in this one.
        if self._scope.model.info.is_compact and not history and self._records.due_reviews():
            await self._background.run_now()
        self._begin(request)
        return ()

    async def before_tool(self, tool: Tool, arguments: dict[str, Any]) -> None:
        await self._usage.look(self._transcript.messages)
        if not tool.read_only and tool.spec.name not in ("todo", "memory", "clarify", "skill_manage"):
            self._rules.may_have_changed_files = True
            await self._usage.before_work()
        await self._shell.before(tool.spec.name, arguments)

    async def after_tool(self, name: str, arguments: dict[str, Any], result: ToolResult) -> ToolResult:
        if name == "skill_view" and not result.is_error:
            await self._usage.add([str(arguments.get("name"))], is_new=True)
        return result

    async def before_reply(self, reply: str) -> str:
        return await self._rules.objection()

    async def after_turn(self, turn: Turn) -> TurnEnded:
        await self._usage.look(self._transcript.messages)
        records, steps, ended = self._records, steps_in(turn.messages), turn.result.stop_reason
        # An outage or an interrupt is nobody's failure, and no use of a skill.
        uses = self._usage.uses(steps) if ended not in ("error", "interrupted") else []
        used = [skill for skill, how, _ in uses if how != "ignored"]
        self._told += await self._shell.record(self._origin("shell", "Changed by a command."))
        episode = records.episodes.record(turn, self._transcript.messages, self._scope.options)
        records.writer.link(self._transcript.id, self._began, episode.id)
        records.proposals.link(self._transcript.id, self._began, episode.id)
        self._rules.record(episode)
        for skill, how, _ in uses:
            records.uses.add(episode, skill.revision, how)
        evidence = await self._evidence(turn, used if steps else [])
        if evidence or uses:
            async with holding(records.writer.lock):
                episode = self._outcomes.settle(episode, evidence)
        if self._outcomes.reviews_are_on:
            self._queue_review(episode, steps, departed=any(s.is_new and kept.departed for s, _, kept in uses))
        self._tell(turn, episode, used)
        self._background.start_when_idle()
        self._begin(Request(""))
        return replace(turn.result, outcome=episode.outcome, episode_id=episode.id)

    async def learn_now(self, focus: str) -> list[TekneError]:
        """Review this conversation's latest work, whatever its size."""
        if not (last := self._records.episodes.latest(self._transcript.id)):
            raise TekneError("There is nothing to learn from yet.", "Do a task first, then say /learn.")
        if last.outcome == "failure":
            raise TekneError("The last task failed, and a failure is no procedure.", "Get it working, then say /learn.")
        self._records.queue.extend(last, 0, may_teach=True, focus=focus or "Keep this.")
        return await self._background.run_now()

    async def aclose(self) -> None:
        await self._background.hand_over()

    def _begin(self, request: Request) -> None:
        self._began = time.time()
        self._checks = Checks(self._scope)
        self._rules = RuleGuard(self._records, self._scope, request.text)
        self._usage = SkillUsageTracker(self._records, request, self._checks)
        self._shell = ShellChanges(self._records)

    def _origin(self, author: Author, reason: str) -> RevisionOrigin:
        said, person, request = self._transcript, self._scope.options.person, self._usage.request.text
        return RevisionOrigin(author, reason, said.id, None, person, request, said.has_untrusted, said.has_suspicious)

    async def _write(self, change: SkillEdit) -> str:
        reason = f"While working on “{one_line(self._usage.request.text, 80)}”."
        origin = self._origin("agent", reason)
        policy = SkillWritePolicy(self._records)
        async with holding(self._records.writer.lock):
            draft = policy.draft_for(change, self._scope.options.person)
            draft.apply(change)
            told = policy.commit(draft, origin if change.action == "create" else replace(origin, request=""))
        self._told += told
        return " ".join(told) or "That changes nothing."

    async def _evidence(self, turn: Turn, used: Sequence[LoadedSkill]) -> Evidence | None:
        ended = turn.result.stop_reason
        if ended in ("error", "interrupted"):
            return None
        if turn.result.outcome == "success":
            return Evidence("check", "success", "of the goal passed.")
        if asked := await self._checks.asked():
            return asked
        return (
            await self._usage.evidence(used)
            if ended == "completed"
            else Evidence("stopped", "failure", turn.result.error)
        )

    def _queue_review(self, episode: Episode, steps: Sequence[Step], *, departed: bool) -> None:
        """All that a person says is heard, but for a lone question. Other work is reviewed if it may teach a skill."""
        records = self._records
        before = records.episodes.latest(episode.session_id, before=episode.id)
        may_teach = bool(steps) and self._may_teach(episode, before, steps, departed=departed)
        is_lone_question = not (before or steps) and episode.request.rstrip().endswith(("?", "？"))
        # In a group no notes are kept, so only what follows some work can matter.
        is_heard = bool(before and before.steps) if episode.in_group else not is_lone_question
        request = self._usage.request
        is_heard &= not request.is_unprompted
        if may_teach or (is_heard and (request.is_persons or self._scope.options.source not in HIDDEN_SOURCES)):
            idle_seconds = records.app.config.read(LearningSettings).idle_seconds
            records.queue.extend(episode, idle_seconds, may_teach=may_teach)

    def _may_teach(self, episode: Episode, before: Episode | None, steps: Sequence[Step], *, departed: bool) -> bool:
        records = self._records
        if episode.stop_reason != "completed" or episode.outcome == "failure":
            return False
        if any(step.tool == "skill_manage" and not step.failed for step in steps):
            return False  # The agent has saved the lesson itself.
        work = sum(each.steps for each in records.queue.unreviewed(episode.session_id))
        return bool(
            work >= records.app.config.read(WritingSettings).creation_nudge_interval
            or departed
            or triggers.overcame_an_error(steps)
            or (before and before.outcome == "failure")
            or (not self._usage.present and triggers.resembles_an_earlier_task(records, episode))
            or triggers.recurring_commands(records, episode, steps)
        )

    def _tell(self, turn: Turn, episode: Episode, used: Sequence[LoadedSkill]) -> None:
        told, self._told = self._told, []
        for text in told:
            turn.emit(Notice(text))
        if episode.evidence in ("check", "skill check") and turn.result.outcome != "success":
            failed = episode.outcome == "failure"
            turn.emit(Notice(f"The check {episode.detail}", "warning" if failed else "info"))
        names = [each.revision.skill for each in used]
        untested = [name for name in names if self._records.statuses.of(name).label == "untested"]
        if untested and (invitation := _invitation(self._scope)) and episode.outcome == "unknown":
            turn.emit(Notice(f"{', '.join(untested)}: untested so far. {invitation}"))


def _invitation(scope: Scope) -> str:
    """How the user gives a verdict here; empty where nobody is reading."""
    if scope.options.source in HIDDEN_SOURCES:
        return ""
    if scope.options.one_shot:
        return f"Did it work? tekne feedback {scope.transcript.id} good|bad"
    return "Did it work? Say /good or /bad."
