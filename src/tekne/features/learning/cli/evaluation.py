"""`tekne skills eval|case`"""

import asyncio
import math
from itertools import count
from pathlib import Path

import click

from tekne.console.io import confirm, json_option, open_app, print_json, print_result, print_table, say, yes_option
from tekne.contracts.errors import TekneError
from tekne.contracts.text import counted
from tekne.execution.backends.sandbox import sandbox_problem
from tekne.features.learning.cases import FOLDER, Case, cases_in, save_case
from tekne.features.learning.evaluation import Side, Trial, TrialRun, episode_cases, evaluate, own_cases
from tekne.features.learning.records import records
from tekne.features.skills.service import Revision
from tekne.runtime.options import Options

USUAL_PAIRS = 6


@click.command("eval")
@click.argument("name")
@click.option("--revision", type=click.IntRange(1), metavar="N", help="The revision to try, if not the latest.")
@click.option("--against", type=click.IntRange(1), metavar="N", help="Compare with this revision, not with no skill.")
@click.option("--runs", type=click.IntRange(1, 100), metavar="N", help="Pairs for each case; by default, six in all.")
@click.option("-m", "--model", default="", metavar="NAME", help="The model to run.")
@click.option("--max-turns", type=click.IntRange(1), default=30, show_default=True, metavar="N", help="For each run.")
@yes_option
@json_option
def eval_(
    name: str, revision: int, against: int, runs: int, model: str, max_turns: int, yes: bool, as_json: bool
) -> None:
    """Run a skill's cases with and without it, in a sandbox, and say whether it helps."""

    app = open_app()
    kept = records(app)
    head = kept.writer.history_of(name)
    tried = kept.revisions.get(head.skill, revision or head.number)
    other = kept.revisions.get(head.skill, against) if against else None
    if not tried.exists or (other and not other.exists) or tried == other:
        raise TekneError("Those are not two revisions with text.", f"`tekne skills log {head.skill}` lists them.")
    folders = [own_cases(app, head.skill), kept.writer.folder_of(head) / FOLDER, *episode_cases(kept, head.skill)]
    if not (cases := cases_in(folders)):
        fix = f"Save one with `tekne skills case {head.skill} SESSION`, or write one in {own_cases(app, head.skill)}."
        raise TekneError(f"{head.skill} has no cases.", fix)
    planned = cases * (runs or math.ceil(USUAL_PAIRS / len(cases)))
    say(f"{counted(len(cases), 'case')}, in {len(planned)} pairs: {2 * len(planned)} runs of the model.")
    if problem := sandbox_problem():
        confirm(f"{problem.cause} Run them unconfined, where a deploy would really deploy?", yes)
    trial, progress = Trial(app, head.skill, Options(model, max_turns=max_turns), not problem), count(1)

    async def attempt(case: Case, version: Revision | None) -> TrialRun:
        run = await trial.attempt(case, version)
        how = f"{'passed' if run.passed else 'failed'} in {counted(run.steps, 'step')}"
        say(f"[{next(progress)}/{2 * len(planned)}] {case.name}, {_title(version.number if version else 0)}: {how}")
        return run

    report = asyncio.run(evaluate(kept, tried, other, planned, attempt))
    if as_json:
        print_json(report)
    else:
        print_table(("", "Success (95% interval)", "Steps", "Tokens"), map(_row, (report.tried, report.against)), "")
        print_result(f"Verdict: {report.verdict}. {report.why}")
    for notice in app.notifications.take():
        say(notice.text)


@click.command()
@click.argument("name")
@click.argument("session")
@click.option("--check", default="", metavar="CMD", help="Exits 0 when the task is done. By default, the run's own.")
@click.option(
    "--files",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder with the files as they were before the task.",
)
def case(name: str, session: str, check: str, files: Path | None) -> None:
    """Save a session's last request as a case for `skills eval`."""

    app = open_app()
    kept = records(app)
    skill, episode = kept.writer.history_of(name).skill, kept.episodes.latest(app.sessions.find(session).id)
    if not episode:
        raise TekneError("That session has no run.", "Name one in which Tekne did the task.")
    if not (check := check or next((each.command for each in kept.episodes.evidence(episode.id) if each.command), "")):
        raise TekneError("That run had no --check.", "Give one with --check.")
    print_result(f"Saved {save_case(own_cases(app, skill), episode.request, check, files)}.")


def _title(revision: int) -> str:
    return f"revision {revision}" if revision else "no skill"


def _row(side: Side) -> tuple[str, ...]:
    success = f"{side.successes}/{side.runs} ({side.success.low:.0%} to {side.success.high:.0%})"
    means = (f"{m.value:,.1f} ({max(0, m.low):,.1f} to {m.high:,.1f})" if m else "" for m in (side.steps, side.tokens))
    return _title(side.revision), success, *means
