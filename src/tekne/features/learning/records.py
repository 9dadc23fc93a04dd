"""The stores that all of learning works on."""

from tekne.contracts.events import Notice
from tekne.features.learning.episodes import Episodes
from tekne.features.learning.queue import Review, ReviewQueue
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
        self.queue = ReviewQueue(database)

    def due_reviews(self) -> list[Review]:
        settings = self.app.config.read(LearningSettings)
        return self.queue.waiting(settings.max_reviews_per_day if settings.review else 0)

    def tell(self, text: str, person: str = "") -> None:
        self.app.notifications.post(Notice(text), person)


records = per_app(Records)
