"""Finding what was said, by its words and its meaning.

An answer seldom repeats the words of its question, so a message is scored as BM25 would score it, but with partial
credit for each word that is only in its neighbours or elsewhere in its conversation. A neighbour that is closer in
meaning earns it the same partial credit.
"""

import heapq
import math
import sqlite3
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from typing import NamedTuple

import msgspec

from tekne.contracts.messages import Message
from tekne.features.memory.questions import Question
from tekne.runtime.app import App
from tekne.search.protocol import Neighbour, Query
from tekne.search.service import RELATED
from tekne.store.database import Database, full_disk
from tekne.store.history_index import HistoryIndex, is_work, searchable_text, thread_of
from tekne.store.rows import CHOSEN, stored_message

SEEDS = 100
"""How many of the messages with the most telling words are scored in full, with their neighbours."""

# Credit by how many messages earlier (-) or later (+) it is.
CREDIT = {-2: 0.6, -1: 0.5, 0: 1, 1: 0.5, 2: 0.5}
CREDIT_FROM_QUESTION = 0.9
CREDIT_FROM_CONVERSATION = 0.2

# How likely a message is to hold an answer, whatever its words.
WORK_WEIGHT = 0.7
QUESTION_WEIGHT = 0.9
SPEAKER_WEIGHT = 1.3
TIME_WEIGHT = 1.3
LENGTH_POWER = 0.1
WORDS_WEIGHT = 0.7
"""What the best score by words is worth beside closeness in meaning."""
PRIOR_WEIGHT = 0.3
"""The same for the logarithm of those weights."""
CROWDING = 0.5
REACH = max(CREDIT)


class Hit(msgspec.Struct, frozen=True):
    message_id: int
    session_id: str
    role: str
    text: str
    time: float
    untrusted: bool = False


class _Word(NamedTuple):
    weight: float
    slots: list[int]


class _Candidate(NamedTuple):
    message_id: int
    is_question: bool
    weight: float


class HistorySearch(msgspec.Struct, frozen=True):
    app: App
    person: str | None = ""
    """Whose conversations; None is everyone's."""
    source: str = ""
    """As for `Sessions.recent`."""
    current_session: str = ""
    """What the model has before it in this one is not found again."""

    async def search(self, query: str, limit: int = 10, offset: int = 0, roles: Sequence[str] = ()) -> list[Hit]:
        """The best messages, best first. None, unless one has more in common with the query than chance gives."""
        question, count = Question.parse(query, date.today()), max(SEEDS, 2 * (offset + limit))
        scores, is_real = self._by_words(question, count, roles)
        people = tuple(self.app.sessions.people()) if self.person is None else (self.person,)
        boosts = {number: WORDS_WEIGHT * score for number, score in scores.items()}
        asked = Query(query, (), people, boosts, 4 * count, CROWDING)
        if people and (near := await self.app.search.nearest(asked)):
            scores = self._with_meaning(question, boosts, near, roles)
            is_real = is_real or any(near[each].meaning >= RELATED for each in scores.keys() & near.keys())
        return self._best(scores, offset + limit)[offset:] if is_real else []

    def search_words(self, query: str, limit: int) -> list[Hit]:
        return self._best(self._by_words(Question.parse(query, date.today()), SEEDS, ())[0], limit)

    def around(self, session_id: str, message_id: int, window: int, *, with_work: bool = True) -> list[Hit]:
        """A message with those before and after it, in order. The caller checks whose session it is."""
        shown = "session_id = ? AND state != 'undone'"
        if not with_work:
            shown += f" AND (id = {message_id:d} OR (role != 'tool' AND json_type(details, '$.tool_calls') IS NULL))"
        before = self._hits(f"{shown} AND id < ? ORDER BY id DESC LIMIT ?", session_id, message_id, window)
        after = self._hits(f"{shown} AND id >= ? ORDER BY id LIMIT ?", session_id, message_id, window + 1)
        return [*reversed(list(before)), *after]

    @property
    def database(self) -> Database:
        return self.app.database

    def _by_words(self, question: Question, count: int, roles: Sequence[str]) -> tuple[dict[int, float], bool]:
        """Scores by message, where the best has 1; and whether any comes near enough to be an answer."""
        index = HistoryIndex(self.database)
        try:
            index.catch_up()
        except sqlite3.OperationalError as error:
            if not full_disk(error, self.database.path.parent):  # Then what has been indexed is still searched.
                raise
        words = self._words(index, question)
        reach = 0 if question.is_look_up or len(words) < 2 else REACH
        slots = {seed + step for seed in _seeds(words, count) for step in range(-reach, reach + 1)}
        found = self._candidates(slots, question, roles)
        scores = {at: _score(at, words, found) for at in found}
        best = max(scores.values(), default=0)
        is_real = any(
            _words_near(at, words) * 3 > min(len(question.words), 5)
            for at in heapq.nlargest(10, scores, scores.__getitem__)
        )
        return {found[at].message_id: score / best for at, score in scores.items()}, is_real

    def _with_meaning(
        self, question: Question, boosts: Mapping[int, float], near: Mapping[int, Neighbour], roles: Sequence[str]
    ) -> dict[int, float]:
        """Scores by message, for those that were found by their words or are related in meaning."""
        rows = self.database.rows(
            "SELECT slot, message_id FROM history_slots CROSS JOIN messages m ON m.id = message_id JOIN sessions"
            f" ON sessions.id = session_id WHERE message_id IN (SELECT value FROM json_each(?3)) AND {CHOSEN}",
            *(self.source, self.person, msgspec.json.encode([*boosts, *near]).decode()),
        )
        close = {at: each.meaning - each.penalty for at, number in rows if (each := near.get(number))}
        # What has no vector, such as a tool's output, is taken to be middling.
        usual = sorted(close.values())[len(close) // 2] if close else 0
        found, scores = self._candidates({at for at, _ in rows}, question, roles), {}
        for at, (number, _, weight) in found.items():
            if number in boosts or near[number].meaning >= RELATED:
                own, credit = close.get(at, usual), {0: 1} if question.is_look_up else _credit(at, found)
                meaning = max(own + share * (close.get(at + step, own) - own) for step, share in credit.items())
                scores[number] = meaning + PRIOR_WEIGHT * math.log(weight) + boosts.get(number, 0)
        return scores

    def _best(self, scores: dict[int, float], count: int) -> list[Hit]:
        best = heapq.nlargest(count, scores, key=lambda number: (scores[number], number))
        return [hit for number in best for hit in self._hits("id = ?", number)]

    def _words(self, index: HistoryIndex, question: Question) -> list[_Word]:
        """Rarest first."""
        partitions = index.partitions(self.source, self.person)
        total = sum(partition.size for partition in partitions)
        found = sorted(filter(None, (index.slots_with(each, partitions) for each in question.words)), key=len)
        return [_Word(math.log(1 + (max(0, total - len(each)) + 0.5) / (len(each) + 0.5)), each) for each in found]

    def _candidates(self, slots: set[int], question: Question, roles: Sequence[str]) -> dict[int, _Candidate]:
        rows = self.database.rows(
            "SELECT history_slots.*, role, substr(content, 1, 30) AS opening FROM json_each(?1)"
            " CROSS JOIN history_slots ON slot = value CROSS JOIN messages m ON m.id = message_id"
            f" WHERE {_findable('message_id', '?2')}",
            msgspec.json.encode(sorted(slots)).decode(),
            self.current_session,
        )
        return {
            row["slot"]: _Candidate(row["message_id"], row["is_question"], _weight(row, question))
            for row in rows
            if not roles or row["role"] in roles
        }

    def _hits(self, condition: str, *values: object) -> Iterator[Hit]:
        for row in self.database.rows(f"SELECT * FROM messages WHERE {condition}", *values):
            message = stored_message(row).message
            yield Hit(row["id"], row["session_id"], message.role, _text(message), row["created_at"], message.untrusted)


def _findable(message_id: str, current_session: str) -> str:
    return (
        f"state != 'undone' AND NOT (session_id = {current_session} AND state = 'live' AND {message_id} >"
        f" (SELECT ifnull(max(through_message_id), 0) FROM compactions WHERE session_id = {current_session}))"
    )


def _words_near(slot: int, words: list[_Word]) -> int:
    return sum(any(_holds(slots, slot + step) for step in CREDIT) for _, slots in words)


def _text(message: Message) -> str:
    return searchable_text(message) if is_work(message) else message.content


def _seeds(words: list[_Word], count: int) -> list[int]:
    """The slots whose own words weigh most, and among equals the newest."""
    weights: dict[int, float] = {}
    for weight, slots in words:
        # A common word adds to the messages that have been found, and finds no more.
        if len(weights) >= count and len(slots) > 8 * len(weights):
            for slot in weights:
                weights[slot] += weight * _holds(slots, slot)
        else:
            for slot in slots:
                weights[slot] = weights.get(slot, 0) + weight
    return [slot for _, slot in heapq.nlargest(count, zip(weights.values(), weights, strict=True))]


def _holds(slots: list[int], slot: int) -> bool:
    at = bisect_left(slots, slot)
    return at < len(slots) and slots[at] == slot


def _weight(row: sqlite3.Row, question: Question) -> float:
    signs = (
        (row["is_work"], WORK_WEIGHT),
        (row["is_question"], QUESTION_WEIGHT),
        (row["tells_when"] and question.asks_when, TIME_WEIGHT),
        (question.is_about(row["role"], row["opening"]), SPEAKER_WEIGHT),
    )
    return math.pow(min(row["term_count"], 30), LENGTH_POWER) * math.prod(weight for holds, weight in signs if holds)


def _credit(slot: int, found: dict[int, _Candidate]) -> dict[int, float]:
    is_answer = slot - 1 in found and found[slot - 1].is_question
    return CREDIT | {-1: CREDIT_FROM_QUESTION} if is_answer else CREDIT


def _score(slot: int, words: list[_Word], found: dict[int, _Candidate]) -> float:
    score, thread, credit = 0.0, thread_of(slot), _credit(slot, found)
    for weight, slots in words:
        at = bisect_left(slots, slot - REACH)
        near = [each - slot for each in slots[max(0, at - 1) : at + 2 * REACH + 1] if thread_of(each) == thread]
        if near:
            score += weight * max([credit.get(distance, CREDIT_FROM_CONVERSATION) for distance in near])
    return score * found[slot].weight
