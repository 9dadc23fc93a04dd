"""The stores that all of learning works on."""

from pathlib import Path

from tekne.contracts.events import Notice
from tekne.features.skills.service import Library, Proposals, SkillWriter
from tekne.learning.episodes import Episodes
from tekne.learning.queue import ReviewQueue
from tekne.learning.uses import Uses
from tekne.store.database import Database
from tekne.store.notifications import Notifications


class Records:
    def __init__(self, database: Database, library: Library, locks: Path) -> None:
        self.database = database
        self.library = library
        self.writer = SkillWriter(library, database, locks)
        self.revisions = self.writer.revisions
        self.statuses = self.writer.statuses
        self.proposals = Proposals(database)
        self.episodes = Episodes(database)
        self.uses = Uses(database)
        self.queue = ReviewQueue(database)

    def tell(self, text: str, person: str = "") -> None:
        Notifications(self.database).post(Notice(text), person)
