"""What can be done with learning outside a turn."""

from tekne.contracts.errors import Check, TekneError
from tekne.contracts.text import counted, one_line
from tekne.contracts.user import AT_THE_TERMINAL, Caller
from tekne.features.learning import decisions, intervals
from tekne.features.learning.background import is_due, review_elsewhere
from tekne.features.learning.episodes import Episode, Evidence, Tally
from tekne.features.learning.evaluation import reports_of
from tekne.features.learning.intervals import Estimate
from tekne.features.learning.outcomes import Outcomes
from tekne.features.learning.records import records
from tekne.features.learning.stats import log_of, stats_of
from tekne.features.learning.uses import Use
from tekne.features.learning.write_policy import SkillWritePolicy
from tekne.features.memory.service import take_back
from tekne.features.skills.service import SkillStatuses
from tekne.runtime.app import App
from tekne.runtime.rights import take_notices
from tekne.store.rows import StoredMessage

__all__ = [
    "Episode",
    "Estimate",
    "SkillWritePolicy",
    "Tally",
    "Use",
    "decisions",
    "intervals",
    "log_of",
    "records",
    "reports_of",
    "stats_of",
]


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
            database.execute("UPDATE evidence SET detail = '', command = '' WHERE episode_id = ?", number)
            SkillStatuses(database).withdraw_requests(number)
    take_back(app, app.sessions.find(session_id).person, session_id, request.created_at, episodes)


def before_delete(app: App, session_id: str) -> None:
    for (number,) in app.database.rows("SELECT id FROM episodes WHERE session_id = ?", session_id):
        SkillStatuses(app.database).withdraw_requests(number)


def give_verdict(
    app: App,
    session_id: str,
    good: bool,
    why: str = "",
    *,
    episode_id: int | None = None,
    to: Caller | None = AT_THE_TERMINAL,
) -> str:
    """Record what the user thinks of an episode, by default the session's latest. Returns what to tell them.

    That includes the notices of the person it goes `to`, which is None where anyone may read it.
    """
    episodes = records(app).episodes
    episode = episodes.find(episode_id) if episode_id else episodes.latest(session_id)
    if not episode or episode.session_id != session_id:
        raise TekneError("That conversation has no such run to judge.", "Give a verdict after Tekne has answered.")
    evidence = Evidence("verdict", "success" if good else "failure", one_line(app.secrets.mask(why), 1000))
    episode = Outcomes(records(app)).settle(episode, evidence)
    lines = [f"Marked “{one_line(episode.request, 50)}” as {'good' if good else 'bad'}."]
    lines += [notice.text for notice in take_notices(app, to)] if to else []
    if is_due(records(app)):
        review_elsewhere(app)
    return "\n".join([*lines, *(() if good else Outcomes(records(app)).offers(episode))])


def queue_correction_check(app: App, earlier: Episode, episode_id: int) -> None:
    """Have a model judge whether this episode's request faults the one before it."""
    kept = records(app)
    if kept.episodes.latest(earlier.session_id, before=episode_id) == earlier:
        kept.queue.add(episode_id, earlier.id, kind="correction")
