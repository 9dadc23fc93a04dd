"""An episode is one request and its run, with the evidence of how it went."""

import time
from collections.abc import Sequence
from typing import Literal, get_args

import msgspec
from msgspec import Struct

from tekne.contracts.errors import TekneError
from tekne.contracts.events import Outcome, StopReason
from tekne.contracts.extension import Turn
from tekne.contracts.messages import Message
from tekne.runtime.options import Options
from tekne.store.database import Database

# Weakest first. A correction is the user's next message as a model judged it.
Kind = Literal["stopped", "correction", "skill check", "check", "verdict"]


class Evidence(Struct, frozen=True):
    kind: Kind
    outcome: Outcome
    detail: str = ""
    command: str = ""
    """That of the user's own check."""


class Episode(Struct, frozen=True):
    id: int
    session_id: str
    person: str
    in_group: bool
    model: str
    provider: str
    first_message_id: int
    last_message_id: int
    request: str
    steps: int
    tool_errors: int
    tokens: int
    stop_reason: StopReason
    untrusted: bool
    outcome: Outcome
    evidence: str
    detail: str
    created_at: float


class Tally(Struct, frozen=True):
    runs: int
    judged: int
    successes: int
    steps: list[int]
    """Of each run that used tools."""


class Episodes:
    def __init__(self, database: Database) -> None:
        self._database = database

    def record(self, turn: Turn, context: Sequence[Message], options: Options) -> Episode:
        """It starts as `unknown`, since a model's own "done" is no evidence."""
        results, usage = [message for message in turn.messages if message.role == "tool"], turn.result.usage
        number = self._database.insert(
            "episodes",
            **{name: getattr(options, name) for name in ("person", "in_group", "model", "provider")},
            session_id=turn.result.session_id,
            first_message_id=turn.message_ids[0],
            last_message_id=turn.message_ids[-1],
            request=turn.messages[0].content[:4000],
            steps=len(results),
            tool_errors=sum(message.is_error for message in results),
            tokens=usage.input_tokens + usage.cached_tokens + usage.output_tokens,
            stop_reason=turn.result.stop_reason,
            untrusted=any(message.untrusted for message in context),
            created_at=time.time(),
        )
        return self.get(number)

    def weigh(self, episode: Episode, evidence: Evidence) -> Episode:
        """The strongest evidence decides, and of two of one kind the later."""
        columns = msgspec.structs.asdict(evidence)
        with self._database.transaction():
            self._database.insert("evidence", episode_id=episode.id, created_at=time.time(), **columns)
            best = max(reversed(self.evidence(episode.id)), key=lambda each: get_args(Kind).index(each.kind))
            sql = "UPDATE episodes SET outcome = ?, evidence = ?, detail = ? WHERE id = ?"
            self._database.execute(sql, best.outcome, best.kind, best.detail, episode.id)
        return self.get(episode.id)

    def evidence(self, episode_id: int) -> list[Evidence]:
        sql = "SELECT kind, outcome, detail, command FROM evidence WHERE episode_id = ? ORDER BY id"
        return [Evidence(*row) for row in self._database.rows(sql, episode_id)]

    def find(self, number: int | None) -> Episode | None:
        return next(iter(self._select("id = ?", number and min(number, 2**62))), None)

    def get(self, number: int) -> Episode:
        if episode := self.find(number):
            return episode
        raise TekneError(f"There is no episode {number}.", "Its session may have been deleted.")

    def of_session(self, session_id: str, after: int = 0) -> list[Episode]:
        """Oldest first, without those that the user undid."""
        return self._select(f"session_id = ? AND id > ? AND {_NOT_UNDONE} ORDER BY id", session_id, after)

    def latest(self, session_id: str, before: int = 2**62) -> Episode | None:
        where = f"session_id = ? AND id < ? AND {_NOT_UNDONE} ORDER BY id DESC LIMIT 1"
        return next(iter(self._select(where, session_id, before)), None)

    def earlier_tasks(self, episode: Episode, most: int) -> list[Episode]:
        """The same person's latest runs with tools that did not fail."""
        where = "id < ? AND person = ? AND steps > 0 AND outcome != 'failure' ORDER BY id DESC LIMIT ?"
        return self._select(where, episode.id, episode.person, most)

    def tally(self, start: float, end: float) -> Tally:
        sql = """SELECT count(*), total(outcome != 'unknown'), total(outcome = 'success'),
            json_group_array(steps) FILTER (WHERE steps > 0) FROM episodes WHERE created_at >= ? AND created_at < ?"""
        runs, judged, successes, steps = self._database.rows(sql, start, end)[0]
        return Tally(runs, int(judged), int(successes), msgspec.json.decode(steps))

    def _select(self, where: str, *values: object) -> list[Episode]:
        rows = self._database.rows(f"SELECT * FROM episodes WHERE {where}", *values)
        return msgspec.convert([dict(row) for row in rows], list[Episode], strict=False)


_NOT_UNDONE = "(SELECT state FROM messages WHERE messages.id = first_message_id) != 'undone'"
