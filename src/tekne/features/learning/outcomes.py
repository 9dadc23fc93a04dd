"""What follows when evidence about an episode comes in."""

from itertools import takewhile

from msgspec import Struct

from tekne.features.learning.episodes import Episode, Evidence
from tekne.features.learning.records import Records
from tekne.features.learning.settings import LearningSettings, WritingSettings
from tekne.features.learning.trials import is_proven, judge
from tekne.features.memory.service import withdraw_notes
from tekne.features.skills.service import PEOPLE, Draft, Revision, RevisionOrigin


class Outcomes(Struct, frozen=True):
    records: Records

    @property
    def reviews_are_on(self) -> bool:
        config = self.records.app.config
        return config.read(LearningSettings).review and config.read(WritingSettings).creation_nudge_interval > 0

    def settle(self, episode: Episode, evidence: Evidence | None) -> Episode:
        """With no evidence, only the count of uses changes."""
        records = self.records
        # A review commits under the same lock, so it either sees this outcome or is withdrawn by it.
        with records.writer.lock:
            before = records.episodes.get(episode.id)
            episode = records.episodes.weigh(before, evidence) if evidence else before
            records.uses.settle(episode)
            uses = records.uses.of_episode(episode.id)
            credited = [use.skill for use in uses if use.how != "ignored"]
            if episode.outcome == "failure" != before.outcome:
                self._withdraw(episode)
                records.queue.cancel(episode.id)
                if credited and self.reviews_are_on:
                    records.queue.add(episode.id, episode.id)
            elif episode.outcome == "success":
                for name in credited:
                    records.statuses.add_request(name, episode.request, episode.id, episode.person)
                if before.outcome == "failure" and episode.steps and self.reviews_are_on:
                    records.queue.add(episode.id, episode.id)
            for use in uses:
                judge(records, use.skill)
        return episode

    def offers(self, episode: Episode) -> list[str]:
        """For each untested revision that a failed episode used, the way to undo it."""
        records, lines = self.records, []
        for use in records.uses.of_episode(episode.id):
            head, is_untested = records.revisions.head(use.skill), records.statuses.of(use.skill).label == "untested"
            if use.how != "ignored" and is_untested and head and head.exists and head.version == use.version:
                earlier = (each for each in records.revisions.lineage(use.skill) if each.version != use.version)
                target = next(earlier, None)
                undo = f"/skills revert {use.skill} {target.number}" if target else f"/skills revert {use.skill}"
                lines.append(f"That run used an untested revision of {use.skill}. `{undo}` takes it back.")
        return lines

    def _withdraw(self, episode: Episode) -> None:
        records = self.records
        for number in dict.fromkeys([episode.id, *records.queue.covering(episode)]):
            records.statuses.withdraw_requests(number)
            withdraw_notes(records.app, number)
            for proposal in records.proposals.pending():
                if proposal.origin.episode_id == number:
                    records.proposals.close(proposal, "withdrawn")
            for revision in reversed(records.revisions.of_episode(number)):
                if revision.action != "note" and not revision.state:
                    self._take_back(revision, episode.person)

    def _take_back(self, revision: Revision, person: str) -> None:
        records, name = self.records, revision.skill
        head, lineage = records.writer.history_of(name), records.revisions.lineage(name)
        if revision.number not in [each.number for each in lineage] or not (head.exists or head.id == revision.id):
            return
        undone = list(takewhile(lambda each: each.number >= revision.number, lineage))
        if records.writer.is_pinned(name) or any(each.author in PEOPLE or is_proven(records, each) for each in undone):
            text = (
                f"Revision {revision.number} of {name} came from a task that failed, but is kept for what came since."
            )
            records.tell(f"{text} See `tekne skills log {name}`.", person)
            return
        origin = RevisionOrigin("trial", "Withdrawn, since the task that it came from failed.")
        if revision.parent:
            records.writer.go_back(head, records.revisions.get(name, revision.parent), origin, "withdraw")
        else:
            records.writer.save(Draft(name, head, records.revisions.files(head), {}), origin, "withdraw")
        for each in undone:
            records.revisions.update(each, state="withdrawn")
        judge(records, name)
        what = f"a change to {name}" if revision.parent else f"the skill {name}"
        records.tell(f"Withdrew {what}, since the task that it came from failed.", person)
