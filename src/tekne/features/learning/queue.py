"""Reviews that are waiting. They are rows in the database, so they outlive the process that asked for them."""

import time
from datetime import date
from typing import Literal

from msgspec import Struct

from tekne.features.learning.episodes import Episode, Episodes
from tekne.store.database import Database

MAX_ATTEMPTS = 3
MAX_EPISODES = 20
"""A conversation that never pauses is reviewed in stretches of this many requests."""

_OF_SESSION = "episode_id IN (SELECT id FROM episodes WHERE session_id = ?)"
_OPEN = f"""state = 'waiting' AND attempts = 0 AND focus = '' AND {MAX_EPISODES} > (SELECT count(*) FROM episodes
    WHERE id BETWEEN from_episode_id AND episode_id
    AND session_id = (SELECT session_id FROM episodes WHERE id = episode_id))"""
"""A review that has not begun, and has room for more episodes."""
_THIS = "episode_id = ? AND queued_at = ?"


class Review(Struct, frozen=True):
    episode_id: int
    from_episode_id: int
    focus: str
    """Empty unless the user asked for this review."""
    may_teach: bool
    """The work was enough to have taught a skill."""
    queued_at: float
    due_at: float
    attempts: int


class ReviewQueue:
    def __init__(self, database: Database) -> None:
        self._database = database

    def unreviewed(self, session_id: str) -> list[Episode]:
        """The session's episodes that no review has begun on."""
        sql = f"SELECT max(episode_id) FROM reviews WHERE {_OF_SESSION} AND NOT ({_OPEN})"
        return Episodes(self._database).of_session(session_id, after=self._database.value(sql, session_id) or 0)

    def extend(self, episode: Episode, idle_seconds: float, *, may_teach: bool, focus: str = "") -> None:
        """Have the session's next review reach to this episode, and wait until the conversation is idle."""
        with self._database.transaction():
            episodes = self.unreviewed(episode.session_id)[-MAX_EPISODES:] or [episode]
            sql = f"DELETE FROM reviews WHERE {_OF_SESSION} AND {_OPEN} RETURNING may_teach"
            may_teach |= any(each for (each,) in self._database.rows(sql, episode.session_id))
            due_at = time.time() + idle_seconds if idle_seconds and len(episodes) < MAX_EPISODES else 0
            self._add(episode.id, episodes[0].id, focus, may_teach, due_at)

    def add(self, episode: Episode) -> None:
        """Have it looked at for what it teaches, now that more is known of how it went."""
        sql = f"""UPDATE reviews SET may_teach = 1, due_at = 0, queued_at = ? WHERE {_OF_SESSION} AND state = 'waiting'
            AND ? BETWEEN from_episode_id AND episode_id"""
        if not self._database.execute(sql, time.time(), episode.session_id, episode.id).rowcount:
            self._add(episode.id, episode.id, "", True, 0)

    def release(self, session_id: str) -> None:
        """The conversation has ended, so its review need wait no longer."""
        self._database.execute(f"UPDATE reviews SET due_at = 0 WHERE {_OF_SESSION} AND due_at", session_id)

    def cut_before(self, episode_id: int) -> None:
        """For an episode that is undone. A review that is running stops, and what was said earlier still waits."""
        sql = """UPDATE OR IGNORE reviews SET queued_at = ?2, episode_id = (SELECT max(id) FROM episodes WHERE id < ?1
            AND session_id = (SELECT session_id FROM episodes WHERE id = ?1))
            WHERE episode_id = ?1 AND from_episode_id < ?1 AND state = 'waiting'"""
        self._database.execute(sql, episode_id, time.time())
        self._database.execute("DELETE FROM reviews WHERE episode_id = ?", episode_id)

    def waiting(self, max_per_day: int | None = None) -> list[Review]:
        """Oldest first. Past the day's cap, only those that the user asked for."""
        sql = f"SELECT {', '.join(Review.__struct_fields__)} FROM reviews WHERE state = 'waiting' ORDER BY 1"
        reviews = [Review(*row) for row in self._database.rows(sql)]
        if reviews and max_per_day is not None:
            sql = "SELECT count(*) FROM reviews WHERE tried_on = ? AND state != 'waiting'"
            if self._database.value(sql, date.today().isoformat()) >= max_per_day:
                return [each for each in reviews if each.focus]
        return reviews

    def is_waiting(self, review: Review) -> bool:
        """False once it has been undone, or queued afresh for another outcome."""
        return bool(self._database.value(f"SELECT 1 FROM reviews WHERE {_THIS} AND state = 'waiting'", *_key(review)))

    def count_attempt(self, review: Review, step: int = 1) -> None:
        sql = f"UPDATE reviews SET attempts = attempts + ?, tried_on = ? WHERE {_THIS}"
        self._database.execute(sql, step, date.today().isoformat(), *_key(review))

    def finish(self, review: Review, state: Literal["done", "failed"]) -> None:
        self._database.execute(f"UPDATE reviews SET state = ?, focus = '' WHERE {_THIS}", state, *_key(review))

    def _add(self, episode_id: int, from_episode_id: int, focus: str, may_teach: bool, due_at: float) -> None:
        self._database.execute(
            "INSERT INTO reviews (episode_id, from_episode_id, focus, may_teach, queued_at, due_at)"
            " VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT DO UPDATE SET"
            " from_episode_id = iif(state = 'waiting' OR ?3 != '', min(from_episode_id, ?2), ?2),"
            " focus = iif(?3 = '', focus, ?3), may_teach = ?4, queued_at = ?5, due_at = ?6,"
            " state = 'waiting', attempts = 0",
            *(episode_id, from_episode_id, focus, may_teach, time.time(), due_at),
        )


def _key(review: Review) -> tuple[int, float]:
    return review.episode_id, review.queued_at
