"""The stores that all of learning works on."""

import time

from tekne.contracts.events import Notice
from tekne.features.learning.episodes import Episodes
from tekne.features.learning.queue import Review, ReviewQueue
from tekne.features.learning.rules import Rules
from tekne.features.learning.settings import LearningSettings
from tekne.features.learning.uses import Uses
from tekne.features.skills.service import Proposals, skill_writer
from tekne.runtime.app import App, per_app


class Records:
    def __init__(self, app: App) -> None:
        self.app = app
        self.database = database = app.database
        self.writer = skill_writer(app)
        self.library = self.writer.library
        self.revisions = self.writer.revisions
        self.statuses = self.writer.statuses
        self.proposals = Proposals(database)
        self.episodes = Episodes(database)
        self.uses = Uses(database)
        self.rules = Rules(database)
        self.queue = ReviewQueue(database)

    def due_reviews(self, by: float | None = None) -> list[Review]:
        """Those whose conversations are idle or over, now or by that time."""
        settings = self.app.config.read(LearningSettings)
        allowed = self.queue.waiting(settings.max_reviews_per_day if settings.review else 0)
        return [each for each in allowed if each.due_at <= (by or time.time())]

    def tell(self, text: str, person: str = "") -> None:
        self.app.notifications.post(Notice(text), person)


records = per_app(Records)
