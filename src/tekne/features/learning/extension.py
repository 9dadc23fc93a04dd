"""Wiring learning into conversations."""

from tekne.app.learning import catch_up, curator, is_due, outcomes, review_elsewhere, write_policy
from tekne.contracts.extension import Extension
from tekne.execution.output import OutputLimit, Spool
from tekne.features.memory import service as memory
from tekne.learning.background import Background
from tekne.learning.checks import Checks
from tekne.learning.episodes import Setting
from tekne.learning.extension import LearningExtension
from tekne.learning.settings import LearningSettings, WritingSettings
from tekne.runtime.scope import Scope
from tekne.store.rows import HIDDEN_SOURCES


def extensions(scope: Scope) -> list[Extension]:
    app, options, settled = scope.app, scope.options, outcomes(scope.app)
    if not options.learns:
        return []
    curator(app).expire_notes()
    background = Background(
        lambda: is_due(app), lambda: catch_up(app), lambda: review_elsewhere(app), scope.model.info.is_local
    )
    return [
        LearningExtension(
            write_policy(app),
            settled,
            background,
            _checks(scope),
            app.sessions,
            scope.transcript,
            Setting(options.person, options.in_group, options.model, options.provider),
            app.config.read(WritingSettings).creation_nudge_interval * settled.reviews_are_on,
            lambda text: not options.in_group and memory.is_worth_reviewing(text),
            _invitation(scope),
            scope.model.info.is_compact,
        )
    ]


def _checks(scope: Scope) -> Checks:
    app, workspace = scope.app, scope.workspace

    async def run(command: str, folder: str) -> tuple[int | None, str]:
        await workspace.follow_settings()
        spool = Spool(OutputLimit(20_000, workspace.saved_output))
        code = await workspace.shell.run(command, spool, app.config.read(LearningSettings).check_timeout, folder)
        return code, spool.finish()

    async def require_approval(command: str) -> None:
        scope.rights.require("a check", "terminal")
        await workspace.commands.require(command, workspace.shell.cwd)

    return Checks(run, require_approval, lambda: str(workspace.shell.cwd), scope.options.check)


def _invitation(scope: Scope) -> str:
    if scope.options.source in HIDDEN_SOURCES:
        return ""
    if scope.options.one_shot:
        return f"Did it work? tekne feedback {scope.transcript.id} good|bad"
    return "Did it work? Say /good or /bad."
