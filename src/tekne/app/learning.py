"""Learning outside a conversation: its parts put together, verdicts, and the work that waits in the background."""

from collections.abc import Collection
from pathlib import Path

from tekne.contracts.errors import TekneError
from tekne.contracts.models import Model
from tekne.contracts.text import one_line
from tekne.contracts.tools import Tool
from tekne.contracts.user import AT_THE_TERMINAL, Caller
from tekne.execution.output import OutputLimit
from tekne.features.memory import service as memory
from tekne.features.skills.service import bundles, open_library
from tekne.learning.curator import Curator
from tekne.learning.episodes import Episode, Evidence
from tekne.learning.outcomes import Outcomes
from tekne.learning.records import Records
from tekne.learning.settings import CuratorSettings, LearningSettings, WritingSettings
from tekne.learning.write_policy import SkillWritePolicy
from tekne.runtime.app import App
from tekne.runtime.models import open_model
from tekne.runtime.options import Options
from tekne.runtime.rights import granted_to, take_notices


def records(app: App) -> Records:
    return app.part(_open_records)


def write_policy(app: App) -> SkillWritePolicy:
    def rules_in(script: str) -> list[str]:
        from tekne.safety.own_files import OwnFiles
        from tekne.safety.shell_risks import Reader

        return [step.rule for step in Reader(OwnFiles(app.home), Path()).script(script) if step.rule]

    def write_approval() -> bool:
        return app.current_config().read(WritingSettings).write_approval

    def may_write(person: str) -> bool:
        return not person or "skills" in granted_to(app, person)

    return SkillWritePolicy(records(app), app.secrets, write_approval, may_write, rules_in)


def outcomes(app: App) -> Outcomes:
    is_on = app.config.read(LearningSettings).review and app.config.read(WritingSettings).creation_nudge_interval > 0
    return Outcomes(records(app), lambda episode_id: memory.withdraw(app, episode_id), is_on)


def curator(app: App) -> Curator:
    def spoken_for() -> Collection[str]:
        from tekne.features.cron.service import job_store

        return {*bundles(app).skill_names(), *(name for job in job_store(app).all() for name in job.skills)}

    return Curator(records(app), app.config.read(CuratorSettings), spoken_for)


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
    episode = outcomes(app).settle(episode, evidence)
    lines = [f"Marked “{one_line(episode.request, 50)}” as {'good' if good else 'bad'}."]
    lines += [notice.text for notice in take_notices(app, to)] if to else []
    if is_due(app):
        review_elsewhere(app)
    return "\n".join([*lines, *(() if good else outcomes(app).offers(episode))])


def is_due(app: App) -> bool:
    return bool(records(app).queue.waiting(_max_per_day(app))) or curator(app).is_due()


def review_elsewhere(app: App) -> None:
    app.launch(["tekne", "learn", "--unattended"], app.home.logs / "review.log")


async def catch_up(app: App) -> list[TekneError]:
    """Run the waiting reviews, and the curator if it is due. Returns what went wrong."""
    from tekne.learning.reviewer import Reviewer

    async def model_for(episode: Episode) -> Model:
        return await open_model(app, Options(episode.model, episode.provider), episode.session_id, "review")

    def memory_for(episode: Episode) -> tuple[Tool, str] | None:
        about = "" if episode.in_group else memory.review_brief(app, episode.person, episode.request)
        return (
            (memory.review_tool(app, episode.person, episode.session_id, episode.id, episode.untrusted), about)
            if about
            else None
        )

    limit, lock = OutputLimit(5000, app.home.cache / "output"), app.home.locks / "review.lock"
    reviewer = Reviewer(
        write_policy(app), outcomes(app), app.sessions, model_for, memory_for, _max_per_day(app), limit, lock
    )
    errors = await reviewer.run_waiting()
    curator(app).expire_notes()
    for line in curator(app).run() if curator(app).is_due() else ():
        records(app).tell(line)
    return errors


def _max_per_day(app: App) -> int:
    settings = app.config.read(LearningSettings)
    return settings.max_reviews_per_day if settings.review else 0


def _open_records(app: App) -> Records:
    return Records(app.database, app.part(open_library), app.home.locks)
