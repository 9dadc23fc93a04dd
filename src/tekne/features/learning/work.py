"""What one review reads: a stretch of a conversation, as numbered turns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from msgspec.structs import replace

from tekne.contracts.errors import TekneError
from tekne.contracts.messages import Message
from tekne.features.learning.episodes import Episode
from tekne.features.learning.following import Step, steps_in
from tekne.features.learning.queue import Review
from tekne.features.learning.records import Records

Fault = Literal["method", "detail"]


@dataclass(frozen=True)
class Task:
    """The work that a skill is learned from."""

    episode: Episode
    request: str
    """A correction such as "no, in UTF-8" does not say what the task is, so this is the request that it corrects."""
    steps: Sequence[Step]
    used: set[str]
    is_retry: bool


@dataclass
class Work:
    records: Records
    turns: dict[int, Episode]
    """From 1. Turn 0, if there is one, came just before, and has been reviewed."""
    corrections: dict[int, Fault] = field(default_factory=dict)
    """By the turn whose message faults the one before it, as the review finds them."""

    @classmethod
    def of(cls, records: Records, review: Review) -> "Work | None":
        """None if the user undid it."""
        session_id = records.episodes.get(review.episode_id).session_id
        later = records.episodes.of_session(session_id, review.from_episode_id - 1)
        if not (episodes := [each for each in later if each.id <= review.episode_id]):
            return None
        before = records.episodes.latest(session_id, before=episodes[0].id)
        return cls(records, ({0: before} if before else {}) | dict(enumerate(episodes, 1)))

    @property
    def heard(self) -> dict[int, Episode]:
        return {number: each for number, each in self.turns.items() if number}

    @property
    def last(self) -> Episode:
        return self.turns[max(self.turns)]

    def turn(self, number: int) -> Episode:
        if number not in self.heard:
            raise TekneError(f"There is no turn {number}.", f"Give one from 1 to {max(self.turns)}.")
        return self.turns[number]

    def messages(self, episode: Episode) -> list[Message]:
        stored = self.records.app.sessions.messages(
            episode.session_id, episode.first_message_id, episode.last_message_id
        )
        return [each.message for each in stored]

    def skills_of(self, episode: Episode) -> list[str]:
        uses = self.records.uses.of_episode(episode.id)
        return [use.skill for use in uses if use.how != "ignored" or episode.outcome != "failure"]

    def has_failed(self, number: int) -> bool:
        episode = self.turns[number]
        is_faulted = self.corrections.get(number + 1) == "method" and episode.evidence in ("", "stopped", "correction")
        return episode.outcome == "failure" or is_faulted

    def first_attempt(self, number: int) -> int:
        """The turn that this one is a retry of, or itself."""
        while number - 1 in self.turns and (number in self.corrections or self._was_faulted(number - 1)):
            number -= 1
        return number

    def task(self, number: int = 0) -> Task:
        """That turn's. By default, the busiest since the last failure, with the steps of the others."""
        last_failure = max(filter(self.has_failed, self.heard), default=0)
        span = [number] if number else [each for each in self.heard if each > last_failure] or [last_failure]
        chosen = max(reversed(span), key=lambda each: self.turn(each).steps)
        episode, first = self.turns[chosen], self.first_attempt(chosen)
        return Task(
            replace(episode, outcome="failure") if self.has_failed(chosen) else episode,
            self.turns[first].request,
            steps_in([message for each in span for message in self.messages(self.turns[each])]),
            {name for each in (*range(first, chosen), *span) for name in self.skills_of(self.turns[each])},
            first != chosen,
        )

    def _was_faulted(self, number: int) -> bool:
        return self.turns[number].outcome == "failure" and self.turns[number].evidence in ("correction", "verdict")
