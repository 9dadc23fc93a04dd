"""The user model: hypotheses about one person, whose confidence is computed from the evidence and never declared."""

import time
from collections.abc import Callable
from typing import Literal

from msgspec import Struct

from tekne.contracts.errors import TekneError
from tekne.features.memory.statements import plain
from tekne.store.database import Database

CONFIDENT = 0.7
DISBELIEVED = 0.4
HALF_LIFE_SECONDS = 365 * 86_400

Kind = Literal["for", "against", "retired", "stated"]
_WEIGHTS: dict[Kind, int] = {"for": 1, "stated": 6, "against": -2, "retired": -2}


class HypothesisEvidence(Struct, frozen=True):
    kind: Kind
    quote: str
    """The user's own words."""
    session_id: str | None = None
    episode_id: int | None = None
    created_at: float = 0


class Hypothesis(Struct, frozen=True):
    id: str
    text: str
    confidence: float
    state: Literal["confident", "tentative", "retired"]
    evidence: tuple[HypothesisEvidence, ...]
    revises: str | None = None


class Hypotheses:
    def __init__(self, database: Database, person: str) -> None:
        self._database = database
        self._person = person

    def all(self) -> list[Hypothesis]:
        """The most confident first. One whose evidence has all been deleted no longer exists."""
        rows = self._database.rows(
            "SELECT h.id, text, revises, kind, quote, session_id, episode_id, created_at FROM hypotheses h"
            " JOIN hypothesis_evidence e ON hypothesis_id = h.id WHERE person = ? ORDER BY e.id",
            self._person,
        )
        evidence: dict[tuple[int, str, int | None], list[HypothesisEvidence]] = {}
        for number, text, revises, *fields in rows:
            evidence.setdefault((number, text, revises), []).append(HypothesisEvidence(*fields))
        weighed = (_weigh(*key, found) for key, found in evidence.items())
        return sorted(weighed, key=lambda each: (each.state == "retired", -each.confidence))

    def get(self, name: str) -> Hypothesis:
        """By id, or by a part of the text of exactly one that is not retired."""
        every, wanted = self.all(), plain(name)
        found = [each for each in every if each.id == wanted]
        found = found or [each for each in every if wanted and each.state != "retired" and wanted in plain(each.text)]
        if len(found) != 1:
            raise TekneError(f"`{name}` does not name one hypothesis.", "Give its id, such as h3.")
        return found[0]

    def suppose(self, text: str, evidence: HypothesisEvidence, revises: Hypothesis | None = None) -> Hypothesis:
        """Supposing the same thing again is evidence for it. A revision has to earn its own confidence."""
        with self._database.transaction():
            same = next((each for each in self.all() if plain(each.text).rstrip(".") == plain(text).rstrip(".")), None)
            if revises and not (same and same.id == revises.id):
                self.weigh(
                    revises.id, HypothesisEvidence("retired", evidence.quote, evidence.session_id, evidence.episode_id)
                )
            if same:
                return self.weigh(same.id, evidence)
            earlier = _number(revises.id) if revises else None
            number = self._database.insert("hypotheses", person=self._person, text=text, revises=earlier)
            return self.weigh(f"h{number}", evidence)

    def weigh(self, hypothesis_id: str, evidence: HypothesisEvidence) -> Hypothesis:
        self._database.execute(
            "INSERT OR IGNORE INTO hypothesis_evidence (hypothesis_id, kind, quote, session_id, episode_id, created_at)"
            " VALUES (?, ?, ?, ?, ?, ?)",
            _number(hypothesis_id),
            evidence.kind,
            evidence.quote,
            evidence.session_id,
            evidence.episode_id,
            evidence.created_at or time.time(),
        )
        return self.get(hypothesis_id)

    def erase(self, hypothesis_id: str) -> None:
        self._database.execute(
            "DELETE FROM hypotheses WHERE id = ? AND person = ?", _number(hypothesis_id), self._person
        )

    def erase_quotes(self, is_unwanted: Callable[[str], bool]) -> None:
        sql = "SELECT e.id, quote FROM hypothesis_evidence e JOIN hypotheses h ON h.id = hypothesis_id WHERE person = ?"
        for number, quote in self._database.rows(sql, self._person):
            if is_unwanted(quote):
                self._database.execute("DELETE FROM hypothesis_evidence WHERE id = ?", number)


def withdraw_evidence(database: Database, episode_id: int) -> None:
    database.execute("DELETE FROM hypothesis_evidence WHERE episode_id = ?", episode_id)


def _number(hypothesis_id: str) -> int:
    return int(hypothesis_id.removeprefix("h"))


def _weigh(number: int, text: str, revises: int | None, evidence: list[HypothesisEvidence]) -> Hypothesis:
    """Laplace's rule of succession, over evidence that fades with age."""
    now = time.time()
    weights = [_WEIGHTS[each.kind] * 0.5 ** (max(0, now - each.created_at) / HALF_LIFE_SECONDS) for each in evidence]
    confidence = round((1 + sum(weight for weight in weights if weight > 0)) / (2 + sum(map(abs, weights))), 2)
    state: Literal["confident", "tentative", "retired"] = "confident" if confidence >= CONFIDENT else "tentative"
    if confidence <= DISBELIEVED or evidence[-1].kind == "retired":
        state = "retired"
    return Hypothesis(f"h{number}", text, confidence, state, tuple(evidence), f"h{revises}" if revises else None)
