"""Judging a skill by paired runs: each case with it, and without it or with another revision."""

import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import aclosing
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import msgspec
from msgspec import Struct

from tekne.contracts.errors import TekneError
from tekne.contracts.extension import Request
from tekne.features.learning import intervals
from tekne.features.learning.cases import FOLDER, Case, episode_folder
from tekne.features.learning.intervals import Estimate
from tekne.features.learning.records import Records, records
from tekne.features.learning.rule_checks import CHANGED_FILES, changed_since
from tekne.features.learning.settings import LearningSettings
from tekne.features.learning.trials import judge
from tekne.features.skills.service import Revision, slug, write_folder
from tekne.runtime.app import App
from tekne.runtime.chat import Chat
from tekne.runtime.options import Options

Verdict = Literal["helps", "hurts", "not enough evidence"]

SIGNIFICANCE = 0.05
FEWEST_PAIRS = 5


class TrialRun(Struct, frozen=True):
    passed: bool
    steps: int
    tokens: int


class Side(Struct, frozen=True):
    revision: int
    """0 for no skill."""
    runs: int
    successes: int
    success: Estimate
    steps: Estimate | None
    tokens: Estimate | None


class EvaluationReport(Struct, frozen=True):
    skill: str
    verdict: Verdict
    why: str
    tried: Side
    against: Side
    created_at: float


Attempt = Callable[[Case, Revision | None], Awaitable[TrialRun]]


async def evaluate(
    records: Records, tried: Revision, against: Revision | None, cases: Sequence[Case], attempt: Attempt
) -> EvaluationReport:
    """`cases` lists each as often as it is to be run. The verdict goes into the skill's standing."""
    pairs = []
    for index, case in enumerate(cases):
        # The order alternates, so that neither side always finds the model's cache warm.
        order = -1 if index % 2 else 1
        ours, theirs = [await attempt(case, revision) for revision in (tried, against)[::order]][::order]
        pairs.append((ours, theirs))
    sides = (_side(revision, [pair[at] for pair in pairs]) for at, revision in enumerate((tried, against)))
    report = EvaluationReport(tried.skill, *verdict_on(pairs), next(sides), next(sides), time.time())
    records.database.insert(
        "skill_evaluations",
        skill=tried.skill,
        version=tried.version,
        against=against.version if against else 0,
        verdict=report.verdict,
        report=msgspec.json.encode(report).decode(),
    )
    judge(records, tried.skill)
    return report


def reports_of(records: Records, name: str) -> list[EvaluationReport]:
    """Newest first."""
    rows = records.database.rows("SELECT report FROM skill_evaluations WHERE skill = ? ORDER BY id DESC", name)
    return [msgspec.json.decode(text, type=EvaluationReport) for (text,) in rows]


def verdict_on(pairs: Sequence[tuple[TrialRun, TrialRun]]) -> tuple[Verdict, str]:
    """Success decides. Steps do only when success does not point the other way."""
    wins = sum(ours.passed > theirs.passed for ours, theirs in pairs)
    losses = sum(ours.passed < theirs.passed for ours, theirs in pairs)
    split = f"Of {len(pairs)} pairs, it alone passed in {wins} and alone failed in {losses}."
    if intervals.sign_test(wins, losses) < SIGNIFICANCE:
        return "helps", split
    if intervals.sign_test(losses, wins) < SIGNIFICANCE:
        return "hurts", split
    extra = [ours.steps - theirs.steps for ours, theirs in pairs if ours.passed and theirs.passed]
    if len(extra) >= FEWEST_PAIRS and (change := intervals.mean(extra)):
        why = f"{split} Where both passed, it changed the steps by {change.value:+.1f}."
        if change.high < 0 and wins >= losses:
            return "helps", why
        if change.low > 0 and losses >= wins:
            return "hurts", why
    return "not enough evidence", split


def _side(revision: Revision | None, runs: Sequence[TrialRun]) -> Side:
    successes = sum(run.passed for run in runs)
    steps, tokens = intervals.mean([run.steps for run in runs]), intervals.mean([run.tokens for run in runs])
    return Side(
        revision.number if revision else 0, len(runs), successes, intervals.wilson(successes, len(runs)), steps, tokens
    )


def own_cases(app: App, skill: str) -> Path:
    """Outside the skill, so that adding a case is no revision and the model is not shown the check."""
    return app.home.path / FOLDER / slug(skill)


def episode_cases(records: Records, skill: str) -> list[Path]:
    """The folders of the corrected requests that used the skill or taught it."""
    episodes = {each.episode_id for each in records.revisions.of_skill(skill) if each.episode_id}
    episodes |= {each.episode_id for each in records.uses.of_skill(skill)}
    rules = (each for each in records.rules.of_person(records.statuses.of(skill).person) if each.state == "active")
    own = (each for each in rules if each.session_id and episodes & {each.episode_id, each.wrong_episode_id})
    return [episode_folder(records.app, each.session_id, each.id) for each in own]


@dataclass(frozen=True)
class Trial:
    app: App
    skill: str
    chosen: Options
    """The model and the step limit."""
    sandboxed: bool

    async def attempt(self, case: Case, revision: Revision | None) -> TrialRun:
        with TemporaryDirectory(prefix="tekne-eval-", ignore_cleanup_errors=True) as scratch:
            options = self._options(Path(scratch).resolve(), revision)
            case.lay_out(Path(options.cwd))
            async with aclosing(Chat(self.app, options)) as chat:
                await chat.open()
                if await self._passes(chat, case, began := time.time()):
                    raise TekneError(f"The check of {case.name} passes before any work is done.", "Make it stricter.")
                ended = await chat.send(Request(case.request))
                if ended.stop_reason in ("error", "interrupted"):
                    raise TekneError(f"A run of {case.name} broke off, so there is no verdict.", ended.error)
                steps = sum(each.message.role == "tool" for each in chat.transcript.stored_since(0))
                tokens = ended.usage.input_tokens + ended.usage.cached_tokens + ended.usage.output_tokens
                return TrialRun(await self._passes(chat, case, began), steps, tokens)

    def _options(self, scratch: Path, revision: Revision | None) -> Options:
        options = replace(
            self.chosen,
            toolsets=("terminal", "file", "code_execution", "todo"),
            backend="sandbox" if self.sandboxed else "local",
            sealed=True,
            yolo=self.sandboxed,
            cwd=str(scratch / "work"),
            source="tool",
            purpose="evaluation",
        )
        if not revision:
            return replace(options, hidden_skills=(self.skill,))
        files = records(self.app).revisions.files(revision)
        shown = {name: data for name, data in files.items() if not name.startswith(f"{FOLDER}/")}
        write_folder(scratch / "skills" / slug(self.skill), {}, shown)
        return replace(options, skill_dirs=(str(scratch / "skills"),), skills=(self.skill,))

    async def _passes(self, chat: Chat, case: Case, began: float) -> bool:
        workspace, seconds = chat.scope.workspace, self.app.config.read(LearningSettings).check_timeout
        await workspace.commands.require(case.check, workspace.started_in)
        workspace.shell.environment[CHANGED_FILES] = "\n".join(changed_since(workspace.started_in, began))
        code, _ = await workspace.run(case.check, seconds, str(workspace.started_in))
        return code == 0
