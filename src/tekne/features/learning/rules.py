"""Rules that came from corrections, each with a command that checks it, and how they have fared since."""

import time
from collections.abc import Callable
from datetime import date
from typing import Literal

from msgspec import Struct

from tekne.contracts.errors import TekneError
from tekne.contracts.text import one_line
from tekne.store.database import Database

State = Literal["active", "held", "retired"]
Result = Literal["held", "mended", "broken"]

_COUNT = "(SELECT count(*) FROM rule_runs WHERE rule_id = rules.id AND result = '{0}') AS {0}"
_RULES = f"""SELECT rules.*, {", ".join(map(_COUNT.format, ("held", "mended", "broken")))},
    ifnull(wrong.request, '') AS request, ifnull(wrong.session_id, '') AS session_id
    FROM rules LEFT JOIN episodes wrong ON wrong.id = wrong_episode_id"""


class Rule(Struct, frozen=True):
    id: int
    person: str
    text: str
    task: str
    command: str
    note: str
    """The note that says the same, if there is one. The rule lasts as long as that does."""
    state: State
    reason: str
    """Why it is held or retired."""
    wrong_episode_id: int | None
    episode_id: int | None
    created_at: float
    held: int
    """Later tasks that kept it at the first try."""
    mended: int
    broken: int
    request: str
    """The one that was corrected. Empty once its session is deleted, as is the next."""
    session_id: str

    @property
    def record(self) -> str:
        if not (runs := self.held + self.mended + self.broken):
            return "not run yet"
        return f"held {self.held} of {runs} times; {self.mended} mended, {self.broken} left broken"

    def lines(self) -> list[str]:
        state = f"{self.state}, since {self.reason}" if self.reason else self.state
        source = f"“{one_line(self.request, 60)}” in {self.session_id}" if self.session_id else "a deleted conversation"
        return [f"{self.text} ({state}; {self.record})", f"From {source}, {date.fromtimestamp(self.created_at)}."]


class Rules:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, **columns: object) -> Rule:
        return self.get(self._database.insert("rules", created_at=time.time(), **columns))

    def get(self, number: int, person: str = "") -> Rule:
        """The owner may have anyone's."""
        if found := self._select("rules.id = ? AND ? IN ('', rules.person)", min(number, 2**62), person):
            return found[0]
        raise TekneError(f"There is no rule {number}.", "`tekne learn` and /rules list them.")

    def of_person(self, person: str) -> list[Rule]:
        return self._select("rules.person = ?", person)

    def of_episode(self, episode_id: int) -> list[Rule]:
        return self._select("episode_id = ?", episode_id)

    def set_state(self, number: int, state: State, reason: str = "") -> None:
        self._database.execute("UPDATE rules SET state = ?, reason = ? WHERE id = ?", state, reason, number)

    def add_run(self, rule: Rule, episode_id: int, result: Result) -> None:
        self._database.execute(
            "INSERT INTO rule_runs SELECT id, ?, ? FROM rules WHERE id = ?", episode_id, result, rule.id
        )

    def runs_in(self, episode_id: int) -> list[tuple[Rule, Result]]:
        rows = self._database.rows("SELECT rule_id, result FROM rule_runs WHERE episode_id = ?", episode_id)
        return [(self.get(number), result) for number, result in rows]

    def erase(self, is_unwanted: Callable[[Rule], bool]) -> list[Rule]:
        for rule in (doomed := list(filter(is_unwanted, self._select("1")))):
            self._database.execute("DELETE FROM rules WHERE id = ?", rule.id)
        return doomed

    def _select(self, where: str, *values: object) -> list[Rule]:
        return [Rule(**row) for row in self._database.rows(f"{_RULES} WHERE {where} ORDER BY rules.id", *values)]
