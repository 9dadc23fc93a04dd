"""Each time that a skill was in front of the model, and what came of it."""

from typing import Literal

from msgspec import Struct

from tekne.contracts.events import Outcome
from tekne.features.learning.episodes import Episode
from tekne.features.skills.service import Revision
from tekne.store.database import Database

How = Literal["invoked", "followed", "ignored"]


class Use(Struct, frozen=True):
    episode_id: int
    skill: str
    revision: int
    version: int
    how: How
    outcome: Outcome
    steps: int
    tool_errors: int
    tokens: int
    created_at: float


class Uses:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, episode: Episode, revision: Revision, how: How) -> None:
        measures = {
            name: getattr(episode, name) for name in ("outcome", "steps", "tool_errors", "tokens", "created_at")
        }
        place = {"skill": revision.skill, "revision": revision.number, "version": revision.version}
        self._database.insert("skill_uses", episode_id=episode.id, how=how, **place, **measures)

    def settle(self, episode: Episode) -> None:
        self._database.execute("UPDATE skill_uses SET outcome = ? WHERE episode_id = ?", episode.outcome, episode.id)

    def of_episode(self, episode_id: int) -> list[Use]:
        return self._select("episode_id = ? ORDER BY skill", episode_id)

    def of_skill(self, skill: str) -> list[Use]:
        """Oldest first."""
        return self._select("skill = ? ORDER BY episode_id", skill)

    def credited(self, skill: str, *versions: int) -> list[Use]:
        """The uses that count for or against these versions. One that was loaded and ignored does not."""
        return [use for use in self.of_skill(skill) if use.how != "ignored" and use.version in versions]

    def _select(self, where: str, *values: object) -> list[Use]:
        return [Use(**row) for row in self._database.rows(f"SELECT * FROM skill_uses WHERE {where}", *values)]
