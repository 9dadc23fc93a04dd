"""What follows when evidence about an episode comes in."""

from collections.abc import Collection
from itertools import takewhile

from msgspec import Struct

from tekne.features.learning.episodes import Episode, Evidence
from tekne.features.learning.records import Records
from tekne.features.learning.settings import LearningSettings, WritingSettings
from tekne.features.learning.trials import is_proven, judge
from tekne.features.skills.service import PEOPLE, Draft, Revision, RevisionOrigin


class Outcomes(Struct, frozen=True):
    records: Records

    @property
    def reviews_are_on(self) -> bool:
        config = self.records.app.config
        return config.read(LearningSettings).review and config.read(WritingSettings).creation_nudge_interval > 0

    def settle(self, episode: Episode, evidence: Evidence | None, *, mended: Collection[str] | None = None) -> Episode:
        """With no evidence, only the count of uses changes. A review passes the skills that it has just `mended`."""
        records = self.records
        # A review commits under the same lock, so it either sees this outcome or is withdrawn by it.
        with records.writer.lock:
            before = records.episodes.get(episode.id)
            episode = records.episodes.weigh(before, evidence) if evidence else before
            records.uses.settle(episode)
            uses = records.uses.of_episode(episode.id)
            credited = [use.skill for use in uses if use.how != "ignored"]
            if episode.outcome == "failure" != before.outcome:
                self._withdraw(episode, mended or ())
                if credited and self.reviews_are_on and mended is None:
                    records.queue.add(episode)
            elif episode.outcome == "success":
                for name in credited:
                    records.statuses.add_request(name, episode.request, episode.id, episode.person)
                if (
                    before.outcome == "failure"
                    and not self._reinstate(episode)
                    and episode.steps
                    and self.reviews_are_on
                ):
                    records.queue.add(episode)
                if evidence and evidence.kind == "verdict":
                    self._overrule(episode)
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

    def _withdraw(self, episode: Episode, spared: Collection[str]) -> None:
        """Only what was learned from this work goes. Notes stay, since they hold what the user said."""
        records = self.records
        records.statuses.withdraw_requests(episode.id)
        for rule in records.rules.of_episode(episode.id):
            records.rules.set_state(rule.id, "retired", "the result that it was tried on turned out wrong")
        for proposal in records.proposals.pending():
            if proposal.origin.episode_id == episode.id:
                records.proposals.close(proposal, "withdrawn")
        for revision in reversed(records.revisions.of_episode(episode.id)):
            if revision.action != "note" and not revision.state and revision.skill not in spared:
                self._take_back(revision, episode.person)

    def _reinstate(self, episode: Episode) -> bool:
        """Bring back what was withdrawn when the episode was thought to have failed, unless it has changed since."""
        records, reinstated = self.records, False
        withdrawn = [each for each in records.revisions.of_episode(episode.id) if each.state == "withdrawn"]
        for name, revision in {each.skill: each for each in withdrawn}.items():
            if (head := records.writer.history_of(name)).action == "withdraw" and revision.exists:
                origin = RevisionOrigin("trial", "Reinstated, since the task that it came from went well after all.")
                records.writer.go_back(head, revision, origin, "restore")
                for each in withdrawn:
                    if each.skill == name:
                        records.revisions.update(each, state="")
                records.statuses.add_request(name, episode.request, episode.id, episode.person)
                judge(records, name)
                records.tell(f"Brought back {name}, since the task that it came from went well.", episode.person)
                reinstated = True
        return reinstated

    def _overrule(self, episode: Episode) -> None:
        for rule, result in self.records.rules.runs_in(episode.id):
            if result == "broken" and rule.state == "active":
                self.records.rules.set_state(rule.id, "retired", "you called a result good that failed it")
                self.records.tell(f"Retired the check for “{rule.text}”, which that result failed.", episode.person)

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
