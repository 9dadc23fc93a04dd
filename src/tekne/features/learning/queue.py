"""Reviews that are waiting. They are rows in the database, so they outlive the process that asked for them."""

import time
from datetime import date
from typing import Literal

from msgspec import Struct

from tekne.features.learning.episodes import Episode, Episodes
from tekne.store.database import Database

MAX_ATTEMPTS = 3

Kind = Literal["correction", "review"]


class Review(Struct, frozen=True):
    episode_id: int
    kind: Kind
    from_episode_id: int
    focus: str
    """Empty unless the user asked for this review."""
    queued_at: float
    attempts: int


class ReviewQueue:
    def __init__(self, database: Database) -> None:
        self._database = database

    def unreviewed(self, session_id: str) -> list[Episode]:
        """The session's episodes since its last review or failure."""
        last = self._database.value(
            "SELECT max(id) FROM episodes LEFT JOIN reviews ON episode_id = id AND kind = 'review'"
            " WHERE session_id = ? AND (episode_id IS NOT NULL OR outcome = 'failure')",
            session_id,
        )
        return Episodes(self._database).of_session(session_id, after=last or 0)

    def add(self, episode_id: int, from_episode_id: int, focus: str = "", kind: Kind = "review") -> None:
        self._database.execute(
            "INSERT INTO reviews (episode_id, kind, from_episode_id, focus, queued_at) VALUES (?1, ?2, ?3, ?4, ?5)"
            " ON CONFLICT DO UPDATE SET from_episode_id = ?3, focus = iif(?4 = '', focus, ?4), queued_at = ?5,"
            " state = 'waiting', attempts = 0",
            *(episode_id, kind, from_episode_id, focus, time.time()),
        )

    def waiting(self, max_per_day: int | None = None) -> list[Review]:
        """Oldest first. Past the day's cap, only those that the user asked for."""
        sql = f"SELECT {', '.join(Review.__struct_fields__)} FROM reviews WHERE state = 'waiting' ORDER BY 1, 2"
        reviews = [Review(*row) for row in self._database.rows(sql)]
        if reviews and max_per_day is not None:
            sql = "SELECT count(*) FROM reviews WHERE tried_on = ? AND kind = 'review' AND state != 'waiting'"
            if self._database.value(sql, date.today().isoformat()) >= max_per_day:
                return [each for each in reviews if each.focus]
        return reviews

    def is_waiting(self, review: Review) -> bool:
        """False once it has been cancelled, or queued afresh for another outcome."""
        return bool(self._database.value(f"SELECT 1 FROM reviews WHERE {_THIS} AND state = 'waiting'", *_key(review)))

    def covering(self, episode: Episode) -> list[int]:
        """The later episodes whose reviews learned from this one too."""
        sql = """SELECT episode_id FROM reviews JOIN episodes ON id = episode_id
            WHERE kind = 'review' AND state = 'done' AND session_id = ?1 AND ?2 BETWEEN from_episode_id AND id"""
        return [number for (number,) in self._database.rows(sql, episode.session_id, episode.id)]

    def cancel(self, episode_id: int) -> None:
        sql = "UPDATE reviews SET state = 'done', focus = '' WHERE episode_id = ? AND kind = 'review'"
        self._database.execute(sql, episode_id)

    def count_attempt(self, review: Review, step: int = 1) -> None:
        sql = f"UPDATE reviews SET attempts = attempts + ?, tried_on = ? WHERE {_THIS}"
        self._database.execute(sql, step, date.today().isoformat(), *_key(review))

    def finish(self, review: Review, state: Literal["done", "failed"]) -> None:
        self._database.execute(f"UPDATE reviews SET state = ? WHERE {_THIS}", state, *_key(review))


_THIS = "episode_id = ? AND kind = ? AND queued_at = ?"


def _key(review: Review) -> tuple[int, str, float]:
    return review.episode_id, review.kind, review.queued_at
