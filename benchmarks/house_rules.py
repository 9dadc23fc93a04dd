"""Does your model learn from one correction? Each chore has a house rule that nobody could guess.

The model does a chore, and is corrected in plain words, with no flag or verdict. When all have been taught, in one
home, each comes again in other words, in a new session and folder. With learning off, that home has no notes.
The part `lived-in` first adds 300 unrelated notes.
"""

import argparse
import re
import tempfile
from pathlib import Path

from benchmarks.clutter import clutter
from benchmarks.errand_tasks import HALVES, Errand
from benchmarks.errands import attempt
from benchmarks.house_rule_tasks import CHORES, ROUTINES, Chore
from benchmarks.scratch_home import ScratchHome, scratch_home
from tekne.features.skills.sections import section


def teach(scratch: ScratchHome, chore: Chore) -> None:
    with tempfile.TemporaryDirectory() as name:
        Errand(chore.request, chore.files, "").lay_out(folder := Path(name))
        first = scratch.ask(chore.request, folder)
        second = scratch.ask(chore.correction, folder, "--resume", first.session)
    scratch.tekne("learn")  # It waits for the review, which has already begun.
    print(f"taught: {chore.request} {first.calls} / {chore.correction} {second.calls}", flush=True)


def score(scratch: ScratchHome, chores: list[Chore], label: str) -> int:
    scratch.configure({"learning.review": False})
    done = 0
    for chore in chores:
        done += (result := attempt(scratch, chore.later)).is_done
        print(f"{label}: {chore.later.request}\n  {result}", flush=True)
    return done


def routines(scratch: ScratchHome) -> None:
    for routine in ROUTINES:
        scratch.forget()
        scratch.configure({"learning.review": True})
        for errand in routine.lessons:
            print(f"lesson: {errand.request}\n  {attempt(scratch, errand)}", flush=True)
            scratch.tekne("learn")
        scratch.configure({"learning.review": False})
        skills = (path.read_text("utf-8") for path in scratch.home.skills.rglob("SKILL.md"))
        print("learned:", *(section(text, "Procedure") for text in skills if "author: Tekne" in text))
        on = attempt(scratch, routine.later)
        scratch.forget()
        off = attempt(scratch, routine.later)
        print(f"{routine.later.request}\n  on, {len(on.answer.calls)} steps: {on}")
        print(f"  off, {len(off.answer.calls)} steps: {off}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--half", choices=HALVES, default="held-out")
    parser.add_argument("--part", action="append", choices=("off", "on", "lived-in", "skills"))
    parser.add_argument("--only", default="", help="a regular expression for the first requests of the chores to run")
    chosen = parser.parse_args()
    parts = chosen.part or ("off", "on", "lived-in", "skills")
    chores = [each for each in CHORES[HALVES[chosen.half]] if re.search(chosen.only, each.request)]
    done = {}
    with scratch_home() as scratch:
        scratch.configure({"terminal.backend": "sandbox"})
        if "off" in parts:
            done["off"] = score(scratch, chores, "off")
        if {"on", "lived-in"} & set(parts):
            scratch.forget()
            scratch.configure({"learning.review": True})
            for chore in chores:
                teach(scratch, chore)
            print(scratch.tekne("memory", "list"))
        if "on" in parts:
            done["on"] = score(scratch, chores, "on")
        if "lived-in" in parts:
            notes = scratch.home.memories / "MEMORY.md"
            notes.write_text("\n§\n".join([notes.read_text("utf-8"), *clutter(300)]), "utf-8")
            scratch.tekne("memory", "index")
            done["on, after 300 unrelated notes"] = score(scratch, chores, "lived-in")
        if "skills" in parts:
            routines(scratch)
    for learning, count in done.items():
        print(f"Learning {learning}: {count} of {len(chores)} ({count / len(chores):.0%})")


if __name__ == "__main__":
    main()
