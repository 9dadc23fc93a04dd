"""Running reviews: usually one model call about all that was said and done since the last."""

import asyncio
import logging
from contextlib import aclosing

from tekne.config.files import prompt_text
from tekne.contracts.errors import TekneError
from tekne.contracts.events import ignore
from tekne.contracts.messages import Message
from tekne.contracts.models import DailyCapError, Model, Prompt
from tekne.contracts.text import one_line
from tekne.execution.output import OutputLimit
from tekne.features.learning import compact_review
from tekne.features.learning.brief import brief
from tekne.features.learning.findings import Findings
from tekne.features.learning.queue import MAX_ATTEMPTS, Review
from tekne.features.learning.records import Records
from tekne.features.learning.rule_trials import may_have_rules
from tekne.features.learning.work import Work
from tekne.features.memory.service import review_brief
from tekne.runtime.models import open_model
from tekne.runtime.options import Options
from tekne.store.locks import holding
from tekne.tools.toolbox import Toolbox

MAX_CALLS = 6

log = logging.getLogger(__name__)


class Reviewer:
    def __init__(self, records: Records) -> None:
        self.records = records
        self.app = records.app

    async def run_waiting(self, by: float | None = None) -> list[TekneError]:
        """Wait for any other process's reviews, then try each one that is due once. Returns what went wrong."""
        errors = []
        tried: set[tuple[int, float]] = set()
        async with holding(self.app.home.locks / "review.lock"):
            while untried := [r for r in self.records.due_reviews(by) if (r.episode_id, r.queued_at) not in tried]:
                review = untried[0]
                tried.add((review.episode_id, review.queued_at))
                try:
                    await self._attempt(review)
                except TekneError as error:
                    log.warning("review of episode %s: %s", review.episode_id, error)
                    errors.append(error)
        return errors

    async def _attempt(self, review: Review) -> None:
        queue = self.records.queue
        if review.attempts >= MAX_ATTEMPTS:
            self._give_up(review, "It was cut off each time.")
            return
        # Counted first, so that a review which kills its process is not tried for ever.
        queue.count_attempt(review)
        try:
            if work := Work.of(self.records, review):
                await self._review(review, work)
        except (asyncio.CancelledError, DailyCapError):
            queue.count_attempt(review, -1)
            raise
        except TekneError as error:
            if review.attempts + 1 >= MAX_ATTEMPTS:
                self._give_up(review, str(error))
            raise
        queue.finish(review, "done")

    def _give_up(self, review: Review, why: str) -> None:
        self.records.queue.finish(review, "failed")
        if episode := self.records.episodes.find(review.episode_id):
            self.records.tell(f"Gave up learning from “{one_line(episode.request, 50)}”. {why}", episode.person)

    async def _review(self, review: Review, work: Work) -> None:
        records, last, findings = self.records, work.last, Findings(work, bool(review.focus))
        async with aclosing(
            await open_model(self.app, Options(last.model, last.provider), last.session_id, "review")
        ) as model:
            if model.info.is_compact:
                await compact_review.review(
                    model, findings, with_skills=review.may_teach and not _has_written(review, work)
                )
            else:
                await self._converse(model, review, findings)
        async with holding(records.writer.lock):
            if not records.queue.is_waiting(review) or not (now := Work.of(records, review)):
                return
            if now.turns.keys() != work.turns.keys():
                raise TekneError("Part of the work was undone during its review.", "Run `tekne learn`.")
            work.turns = now.turns  # The user may have judged it while the model was thinking.
            findings.keep_skills()
        await findings.keep_the_rest()

    async def _converse(self, model: Model, review: Review, findings: Findings) -> None:
        work, last = findings.work, findings.work.last
        # Any turn that follows some work may correct it, and so teach a better way.
        is_follow_up = any(each.steps or work.skills_of(each) for each in work.turns.values() if each != last)
        with_skills = (review.may_teach or is_follow_up) and not _has_written(review, work)
        said = [each.request for each in work.heard.values()]
        offered = [(findings.finish_tool(), _prompt("review"))]
        if not last.in_group and (about_notes := await review_brief(self.app, last.person, said)):
            offered.append((findings.memory_tool(), about_notes))
        if with_skills:
            offered.append((findings.skill_tool(), _prompt("review_skills")))
        if await may_have_rules(work):
            offered.append((findings.check_tool(), _prompt("review_checks")))
        toolbox = Toolbox([each for each, _ in offered], OutputLimit(5000, self.app.home.cache / "output"))
        system = "\n\n".join(text for _, text in offered)
        messages = [Message("user", "\n\n".join(brief(work, review.focus, model.info, with_skills=with_skills)))]
        for _ in range(MAX_CALLS):
            reply = await model.complete(Prompt(system, messages, toolbox.specs), ignore)
            if not (calls := reply.message.tool_calls):
                findings.summary = findings.summary or reply.message.content.strip()
                return
            if reply.finish == "length":
                raise TekneError("The review's reply reached the model's token limit.", "Raise model.max_tokens.")
            # What was corrected decides what the other calls may do.
            results = {
                call: await toolbox.answer(call, ignore) for call in sorted(calls, key=lambda c: c.name != "finish")
            }
            if findings.is_finished and not any(each.is_error for each in results.values()):
                return
            messages = [*messages, reply.message, *(results[call] for call in calls)]


def _has_written(review: Review, work: Work) -> bool:
    """True if a process was killed between writing a skill and saying so."""
    written = (revision for each in work.heard.values() for revision in work.records.revisions.of_episode(each.id))
    return any(each.author == "review" and each.created_at > review.queued_at for each in written)


def _prompt(name: str) -> str:
    return prompt_text("tekne.features.learning", name)
