"""What can be done with learning outside a turn."""

from tekne.app.learning import records
from tekne.contracts.health import Check
from tekne.contracts.text import counted
from tekne.features.memory.service import take_back
from tekne.features.skills.service import SkillStatuses
from tekne.runtime.app import App
from tekne.store.rows import StoredMessage


async def health_checks(app: App) -> list[Check]:
    waiting, pending = records(app).queue.waiting(), records(app).proposals.pending()
    found = [
        Check("learning", "warning", f"{counted(len(items), noun)} waiting.", f"Run `tekne {command}`.")
        for items, noun, command in ((waiting, "review", "learn"), (pending, "skill change", "skills pending"))
        if items
    ]
    return found or [Check("learning", "ok", "no reviews are waiting")]


def before_undo(app: App, session_id: str, request: StoredMessage) -> None:
    database = app.database
    sql = "SELECT id FROM episodes WHERE session_id = ? AND last_message_id >= ?"
    episodes = [number for (number,) in database.rows(sql, session_id, request.id)]
    with database.transaction():
        for number in episodes:
            # Without its row, a review that is running stops, and earlier turns wait for the next one.
            database.execute("DELETE FROM reviews WHERE episode_id = ?", number)
            database.execute("UPDATE episodes SET request = '', detail = '' WHERE id = ?", number)
            database.execute("UPDATE evidence SET detail = '' WHERE episode_id = ?", number)
            SkillStatuses(database).withdraw_requests(number)
    take_back(app, app.sessions.find(session_id).person, session_id, request.created_at, episodes)


def before_delete(app: App, session_id: str) -> None:
    for (number,) in app.database.rows("SELECT id FROM episodes WHERE session_id = ?", session_id):
        SkillStatuses(app.database).withdraw_requests(number)
