"""What can be done with learning outside a turn."""

import shutil
import time
from collections.abc import Callable

from tekne.contracts.errors import Check, TekneError
from tekne.contracts.text import counted, one_line
from tekne.contracts.user import AT_THE_TERMINAL, Caller
from tekne.features.learning import decisions, intervals, rule_guard
from tekne.features.learning.background import is_due, review_elsewhere
from tekne.features.learning.cases import episode_folder
from tekne.features.learning.episodes import Episode, Evidence, Tally
from tekne.features.learning.evaluation import reports_of
from tekne.features.learning.intervals import Estimate
from tekne.features.learning.outcomes import Outcomes
from tekne.features.learning.queue import ReviewQueue
from tekne.features.learning.records import records
from tekne.features.learning.rules import Rule, Rules
from tekne.features.learning.stats import log_of, stats_of
from tekne.features.learning.uses import Use
from tekne.features.learning.write_policy import SkillWritePolicy
from tekne.features.memory.service import take_back
from tekne.features.skills.service import SkillStatuses
from tekne.runtime.app import App
from tekne.runtime.rights import take_notices
from tekne.search.index import Collection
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
    waiting, pending = (
        [each for each in records(app).queue.waiting() if each.due_at <= time.time()],
        records(app).proposals.pending(),
    )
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
        _erase_rules(app, lambda rule: rule.episode_id in episodes)
        for number in reversed(episodes):
            ReviewQueue(database).cut_before(number)
            database.execute("UPDATE episodes SET request = '', detail = '' WHERE id = ?", number)
            database.execute("UPDATE evidence SET detail = '', command = '' WHERE episode_id = ?", number)
            SkillStatuses(database).withdraw_requests(number)
    take_back(app, app.sessions.find(session_id).person, session_id, request.created_at, episodes)


def before_delete(app: App, session_id: str) -> None:
    for (number,) in app.database.rows("SELECT id FROM episodes WHERE session_id = ?", session_id):
        SkillStatuses(app.database).withdraw_requests(number)
    shutil.rmtree(episode_folder(app, session_id), ignore_errors=True)


def after_forgetting(app: App, person: str, holds: Callable[[str], bool]) -> None:
    _erase_rules(app, lambda rule: rule.person == person and any(map(holds, (rule.text, rule.note, rule.command))))


def collections(app: App) -> list[Collection]:
    return [rule_guard.collection(records(app), person) for person in {"", *app.sessions.people()}]


def rules(app: App, person: str = "") -> list[Rule]:
    rule_guard.in_force(records(app), person)
    return records(app).rules.of_person(person)


def _erase_rules(app: App, is_unwanted: Callable[[Rule], bool]) -> None:
    for rule in Rules(app.database).erase(is_unwanted):
        if rule.session_id:
            shutil.rmtree(episode_folder(app, rule.session_id, rule.id), ignore_errors=True)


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
