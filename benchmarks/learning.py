"""Does learning help? Runs the model that your Tekne is set up with on unseen tasks, with learning on and off.

With learning on, it first does a few instances of each family, and is told what a user would say when one fails.
Commands that need approval are denied. Set `terminal.backend: sandbox` to confine the rest.
"""

import argparse
import shlex
import tempfile
from pathlib import Path

from benchmarks.learning_tasks import FAMILIES, instance
from benchmarks.scratch_home import ScratchHome, scratch_home
from tekne.features.learning.evaluation import TrialRun
from tekne.features.learning.intervals import mean, wilson

UNSEEN_FROM = 1000


def attempt(student: ScratchHome, family: str, seed: int, *, is_lesson: bool) -> TrialRun:
    task = instance(family, seed)
    with tempfile.TemporaryDirectory() as name:
        task.lay_out(folder := Path(name))
        answer = student.ask(task.request, folder)
        run, session = TrialRun(task.is_solved(folder), len(answer.calls), answer.tokens), answer.session
        if is_lesson:
            if not run.passed:
                student.tekne("feedback", session, "bad", task.complaint)
                task.lay_out(folder)
                student.ask(f"No: {task.complaint}. The files are as at first. Do it again.", folder, "-r", session)
            student.tekne("feedback", session, "good" if task.is_solved(folder) else "bad")
            student.tekne("learn")
    return run


def measure(family: str, lessons: int, unseen: int, flags: list[str]) -> list[TrialRun]:
    with scratch_home(flags) as student:
        student.configure({"learning.review": True})
        for seed in range(lessons):
            attempt(student, family, seed, is_lesson=True)
        student.configure({"learning.review": False})
        return [attempt(student, family, UNSEEN_FROM + seed, is_lesson=False) for seed in range(unseen)]


def summary(runs: list[TrialRun]) -> str:
    success = wilson(sum(run.passed for run in runs), len(runs))
    means = (mean([run.steps for run in runs]), mean([run.tokens for run in runs]))
    spreads = (f"{m.value:,.1f} ± {m.high - m.value:,.1f}" if m else "" for m in means)
    return " | ".join([f"{success.value:.0%} ({success.low:.0%} to {success.high:.0%})", *spreads])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--family", action="append", choices=FAMILIES)
    parser.add_argument("--lessons", type=int, default=2, help="instances to learn from, in each family")
    parser.add_argument("--unseen", type=int, default=3, help="instances to be measured on, in each family")
    parser.add_argument("--chat-flags", default="--max-turns 20", help="as in '-m NAME --max-turns 20'")
    chosen = parser.parse_args()
    totals: dict[str, list[TrialRun]] = {"off": [], "on": []}
    print("| Family | Learning | Success (95% interval) | Steps | Tokens |\n| --- | --- | --- | --- | --- |")
    for family in chosen.family or FAMILIES:
        for learning, runs in totals.items():
            measured = measure(
                family, chosen.lessons * (learning == "on"), chosen.unseen, shlex.split(chosen.chat_flags)
            )
            runs += measured
            print(f"| {family} | {learning} | {summary(measured)} |", flush=True)
    for learning, runs in totals.items():
        print(f"| all | {learning} | {summary(runs)} |")


if __name__ == "__main__":
    main()
