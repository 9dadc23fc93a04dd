"""Where each skill stands: what the evidence says of it, whose it is, and whether it is pinned.

`learning` decides these. They are kept in one row for each skill, so that routing and lists read them cheaply.
"""

import sqlite3
from typing import Literal

from msgspec import Struct

from tekne.contracts.text import counted
from tekne.store.database import Database

Label = Literal["", "untested", "proven", "failing"]

MAX_IGNORED = 5


class SkillStatus(Struct, frozen=True):
    label: Label = ""
    """Empty for a skill that a person wrote and that has no evidence either way."""
    uses: int = 0
    successes: int = 0
    failures: int = 0
    ignored: int = 0
    """How many times in a row it has been loaded and not followed."""
    person: str = ""
    """Whose it is: empty for the owner."""
    untrusted: bool = False
    pinned: bool = False
    stale: bool = False
    shared: bool = False
    """Guests may use it too."""

    @property
    def loads_automatically(self) -> bool:
        return self.label != "failing" and self.ignored < MAX_IGNORED

    @property
    def record(self) -> str:
        if not self.uses:
            return ""
        verdicts = f": {self.successes} good, {self.failures} bad" if self.successes or self.failures else ""
        return counted(self.uses, "use") + verdicts

    @property
    def note(self) -> str:
        """What the model is told beside the skill's text."""
        notes = {
            "untested": "This skill is untested: check each result as you follow it.",
            "failing": "This skill has been failing: rely on no step without checking it.",
        }
        outside = " It was learned from untrusted content." if self.untrusted else ""
        return (notes.get(self.label, "") + outside).strip()

    @classmethod
    def before_any_use(cls, *, learned: bool) -> "SkillStatus":
        return cls("untested" if learned else "")

    def is_for(self, person: str) -> bool:
        return self.shared or self.person == person


class SkillStatuses:
    def __init__(self, database: Database) -> None:
        self._database = database

    def of(self, name: str) -> SkillStatus:
        rows = self._database.rows("SELECT * FROM skill_standings WHERE skill = ?", name)
        return _standing(rows[0]) if rows else SkillStatus()

    def all(self) -> dict[str, SkillStatus]:
        """By name. A skill that is missing here has `SkillStatus.before_any_use`."""
        return {row["skill"]: _standing(row) for row in self._database.rows("SELECT * FROM skill_standings")}

    def update(self, name: str, **columns: object) -> None:
        assignments = ", ".join(f"{column} = excluded.{column}" for column in columns)
        self._database.execute(
            f"INSERT INTO skill_standings (skill, {', '.join(columns)}) VALUES (?{', ?' * len(columns)})"
            f" ON CONFLICT DO UPDATE SET {assignments}",
            name,
            *columns.values(),
        )

    def lately_proven(self, since: float, most: int = 5) -> list[tuple[str, float]]:
        sql = "SELECT skill, proven_at FROM skill_standings WHERE label = 'proven' AND proven_at >= ?"
        return [(name, at) for name, at in self._database.rows(f"{sql} ORDER BY 2 DESC LIMIT ?", since, most)]

    def alias(self, name: str) -> str | None:
        """The skill that `name` was merged into, if it was."""
        target: str | None = self._database.value("SELECT skill FROM skill_aliases WHERE alias = ?", name.strip())
        return target

    def add_alias(self, alias: str, name: str) -> None:
        self._database.execute("UPDATE skill_aliases SET skill = ? WHERE skill = ?", name, alias)
        self._database.execute("INSERT OR REPLACE INTO skill_aliases VALUES (?, ?)", alias, name)

    def remove_alias(self, alias: str) -> None:
        self._database.execute("DELETE FROM skill_aliases WHERE alias = ?", alias)

    def add_request(self, name: str, request: str, episode_id: int | None, person: str = "") -> None:
        """Find this skill for requests like this one from now on."""
        sql = "INSERT OR IGNORE INTO skill_requests (skill, request, episode_id, person) VALUES (?, ?, ?, ?)"
        self._database.execute(sql, name, request[:1000], episode_id, person)

    def withdraw_requests(self, episode_id: int) -> None:
        self._database.execute("DELETE FROM skill_requests WHERE episode_id = ?", episode_id)

    def share_requests(self, name: str, person: str) -> None:
        sql = "UPDATE OR REPLACE skill_requests SET person = '' WHERE skill = ? AND person = ?"
        self._database.execute(sql, name, person)

    def copy_requests(self, source: str, name: str) -> None:
        sql = """INSERT OR IGNORE INTO skill_requests (skill, request, episode_id, person)
            SELECT ?, request, episode_id, person FROM skill_requests WHERE skill = ?"""
        self._database.execute(sql, name, source)


def _standing(row: sqlite3.Row) -> SkillStatus:
    flags = (bool(row[flag]) for flag in ("untrusted", "pinned", "stale", "shared"))
    return SkillStatus(
        row["label"], row["uses"], row["successes"], row["failures"], row["ignored"], row["person"], *flags
    )
