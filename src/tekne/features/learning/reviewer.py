"""Running reviews: one short model conversation about a digest of each episode."""

import asyncio
import logging
from contextlib import aclosing, suppress
from dataclasses import replace
from typing import Any

from tekne.agent.history import Scratch
from tekne.agent.loop import EmptyReplyError, Loop
from tekne.config.files import prompt_text
from tekne.contracts.errors import TekneError
from tekne.contracts.events import ignore
from tekne.contracts.messages import Message
from tekne.contracts.models import DailyCapError, Model, Prompt
from tekne.contracts.text import cut_middle, one_line
from tekne.contracts.tools import Tool, ToolResult
from tekne.execution.output import OutputLimit
from tekne.features.learning import compact_review
from tekne.features.learning.brief import Work, brief, messages_of, work_of
from tekne.features.learning.episodes import Episode, Evidence
from tekne.features.learning.following import steps_in
from tekne.features.learning.outcomes import Outcomes
from tekne.features.learning.queue import MAX_ATTEMPTS, Review
from tekne.features.learning.records import Records
from tekne.features.learning.staging import StagedChanges
from tekne.features.learning.write_policy import SkillWritePolicy
from tekne.features.memory.service import review_brief, review_tool
from tekne.features.skills.service import RevisionOrigin, manage_tool
from tekne.runtime.models import open_model
from tekne.runtime.options import Options
from tekne.store.locks import holding
from tekne.tools.toolbox import Toolbox

MAX_TURNS = 6

log = logging.getLogger(__name__)


class Reviewer:
    def __init__(self, records: Records) -> None:
        self.records = records
        self.app = records.app
        self.policy = SkillWritePolicy(records)
        self.outcomes = Outcomes(records)

    async def run_waiting(self) -> list[TekneError]:
        """Wait for any other process's reviews, then try each waiting one once. Returns what went wrong."""
        errors = []
        tried: set[tuple[int, str, float]] = set()
        async with holding(self.app.home.locks / "review.lock"):
            while untried := [
                r for r in self.records.due_reviews() if (r.episode_id, r.kind, r.queued_at) not in tried
            ]:
                review = untried[0]
                tried.add((review.episode_id, review.kind, review.queued_at))
                try:
                    await self._attempt(review)
                except TekneError as error:
                    log.warning("review of episode %s: %s", review.episode_id, error)
                    errors.append(error)
        return errors

    async def _attempt(self, review: Review) -> None:
        records = self.records
        episode = records.episodes.get(review.episode_id)
        if review.attempts >= MAX_ATTEMPTS:
            self._give_up(review, episode, "It was cut off each time.")
            return
        # Counted first, so that a review which kills its process is not tried for ever.
        records.queue.count_attempt(review)
        try:
            if review.kind == "correction":
                await self._judge_correction(episode)
            elif (work := work_of(records, review)) and not self._has_written(review):
                await self._review(review, work)
        except (asyncio.CancelledError, DailyCapError):
            records.queue.count_attempt(review, -1)
            raise
        except TekneError as error:
            if review.attempts + 1 >= MAX_ATTEMPTS:
                self._give_up(review, episode, str(error))
            raise
        records.queue.finish(review, "done")

    async def _open_model(self, episode: Episode) -> Model:
        return await open_model(self.app, Options(episode.model, episode.provider), episode.session_id, "review")

    def _memory_for(self, episode: Episode) -> tuple[Tool, str] | None:
        """The `memory` tool, and what the review is told about it."""
        if episode.in_group or not (about := review_brief(self.app, episode.person, episode.request)):
            return None
        return review_tool(self.app, episode.person, episode.session_id, episode.id, episode.untrusted), about

    def _has_written(self, review: Review) -> bool:
        """True if a process was killed between writing and saying so."""
        written = self.records.revisions.of_episode(review.episode_id)
        return any(each.author == "review" and each.created_at > review.queued_at for each in written)

    def _give_up(self, review: Review, episode: Episode, why: str) -> None:
        self.records.queue.finish(review, "failed")
        self.records.tell(f"Gave up learning from “{one_line(episode.request, 50)}”. {why}", episode.person)

    async def _judge_correction(self, episode: Episode) -> None:
        records = self.records
        if not (earlier := records.episodes.latest(episode.session_id, before=episode.id)):
            return
        async with aclosing(await self._open_model(episode)) as model:
            if model.info.is_compact:
                is_correction = await self._hear(model, earlier.request, episode) in ("rule", "mistake")
            else:
                is_correction = await self._corrects(model, earlier, episode)
        if not is_correction:
            return
        detail = f"A model judged that the user's next message corrects it: {one_line(episode.request, 200)}"
        async with holding(records.writer.lock):
            earlier = self.outcomes.settle(earlier, Evidence("correction", "failure", detail))
        for offer in self.outcomes.offers(earlier):
            records.tell(offer, episode.person)
        # A small model's second try is too often wrong to be kept as a procedure. The user's own words are kept.
        if episode.stop_reason == "completed" and episode.outcome != "failure" and not model.info.is_compact:
            records.queue.add(episode.id, episode.id)

    async def _corrects(self, model: Model, earlier: Episode, episode: Episode) -> bool:
        parts = (earlier.request, messages_of(self.records, earlier, earlier)[-1].content, episode.request)
        question = "REQUEST: {}\n\nANSWER: {}\n\nNEXT MESSAGE: {}".format(*(cut_middle(part, 1500) for part in parts))
        prompt = Prompt(prompt_text("tekne.features.learning", "correction"), [Message("user", question)])
        answer = (await model.complete(prompt, ignore)).message.content
        return answer.lstrip(" \n*\"'`").upper().startswith("YES")

    async def _hear(self, model: Model, task: str, episode: Episode) -> compact_review.Kind:
        """Sort the user's message, and keep it as a note if it is meant to last."""
        said = one_line(episode.request, compact_review.MAX_SAID_CHARACTERS)
        kind = await compact_review.kind_of(model, task, said)
        if kind in ("rule", "about me") and (memory := self._memory_for(episode)):
            is_for_a_task = kind == "rule" and task
            note = compact_review.rule_note(task, said) if is_for_a_task else said
            await _keep_notes(memory[0], [{"target": "memory" if is_for_a_task else "user", "content": note}])
        return kind

    async def _review_compactly(self, model: Model, staged: StagedChanges, work: Work) -> None:
        episode = work.last
        if episode.outcome == "failure":
            return
        if not staged.steps and not self.records.episodes.latest(episode.session_id, before=episode.id):
            await self._hear(model, "", episode)  # Later messages of a session are heard as possible corrections.
        task = max(work.episodes, key=lambda each: each.steps)
        steps = steps_in(messages_of(self.records, task, task))
        if not work.used and (change := await compact_review.skill_from(model, task.request, steps)):
            await staged.stage(change)

    async def _review(self, review: Review, work: Work) -> None:
        records, episode = self.records, work.last
        is_directed = bool(review.focus or work.failed_attempt)
        staged = StagedChanges(self.policy, episode, steps_in(work.messages), set(work.used), is_directed)
        tools, system = [manage_tool(staged.stage)], prompt_text("tekne.features.learning", "review")
        notes: list[dict[str, Any]] = []
        reason = ""

        async def note_later(arguments: dict[str, Any]) -> ToolResult:
            notes.append(arguments)
            return ToolResult("Noted.")

        if memory := episode.outcome != "failure" and self._memory_for(episode):
            tools.append(replace(memory[0], run=note_later))
            system = f"{system}\n\n{memory[1]}"
        async with aclosing(await self._open_model(episode)) as model:
            if model.info.is_compact:
                await self._review_compactly(model, staged, work)
            else:
                text = "\n\n".join(brief(records, work, review.focus, model.info))
                history = Scratch([Message("user", text)])
                loop = Loop(
                    model,
                    Toolbox(tools, OutputLimit(5000, self.app.home.cache / "output"), searchable=False),
                    history,
                    ignore,
                )
                with suppress(EmptyReplyError):  # Some models have nothing to add after their call.
                    await loop.run(system, MAX_TURNS)
                    reason = loop.reply
        # The outcome may have changed while the model was thinking.
        async with holding(records.writer.lock):
            now = work_of(records, review)
            if not records.queue.is_waiting(review) or not now:
                return
            if [each.id for each in now.episodes] != [each.id for each in work.episodes]:
                raise TekneError("Part of the work was marked as failed during its review.", "Run `tekne learn`.")
            self._keep(staged, work, reason)
        if memory:
            await _keep_notes(memory[0], notes)

    def _keep(self, staged: StagedChanges, work: Work, reply: str) -> None:
        records, episode = self.records, work.last
        context = [each.message for each in self.app.sessions.messages(episode.session_id, 0, episode.last_message_id)]
        origin = RevisionOrigin(
            "review",
            one_line(self.app.secrets.mask(reply), 200) or f"Learned from “{one_line(work.request, 80)}”.",
            episode.session_id,
            episode.id,
            episode.person,
            "" if episode.outcome == "failure" else work.request,
            episode.untrusted,
            any(message.suspicious for message in context),
        )
        for draft in staged.drafts.values():
            for line in self.policy.commit(draft, origin):
                records.tell(line, episode.person)
            if draft.base and origin.request and not draft.is_changed:
                records.statuses.add_request(draft.name, origin.request, episode.id, episode.person)


async def _keep_notes(memory: Tool, notes: list[dict[str, Any]]) -> None:
    for arguments in notes:
        try:
            await memory.run(arguments)
        except TekneError as error:
            log.info("A review's note was not kept: %s", error)
