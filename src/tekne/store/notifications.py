"""What happened in the background, kept until the person it concerns has been told."""

import time
from collections.abc import Callable

from tekne.contracts.events import Notice
from tekne.store.database import Database


class Notifications:
    def __init__(self, database: Database) -> None:
        self._database = database

    def post(self, notice: Notice, person: str = "") -> None:
        self._database.insert("news", text=notice.text, level=notice.level, person=person, created_at=time.time())

    def take(self, person: str = "") -> list[Notice]:
        """The untold notices, oldest first. The caller must show them."""
        untold = "WHERE told_at IS NULL AND person = ?"
        if not self._database.value(f"SELECT 1 FROM news {untold} LIMIT 1", person):
            return []
        with self._database.transaction():
            rows = self._database.rows(f"SELECT text, level FROM news {untold} ORDER BY id", person)
            self._database.execute(f"UPDATE news SET told_at = ? {untold}", time.time(), person)
        return [Notice(**row) for row in rows]

    def erase(self, person: str, is_unwanted: Callable[[str], bool]) -> None:
        for number, text in self._database.rows("SELECT id, text FROM news WHERE person = ?", person):
            if is_unwanted(text):
                self._database.execute("DELETE FROM news WHERE id = ?", number)
