"""The longest that the event loop, which serves every chat of a gateway, is held up during a turn.

The model is scripted. A task that asks to sleep for a millisecond notes how late it wakes.
"""

import asyncio
import random
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from tekne import Agent
from tests.support.command import Tekne, write
from tests.support.scripted import ScriptedModel, call, shell

HOLD = "import sys, time, filelock\nwith filelock.FileLock(sys.argv[1]): print(flush=True); time.sleep(4)"


def held_lock(tekne: Tekne, model: ScriptedModel) -> str:
    tekne.add_skill("merge-sales", "Merge the sales files.")

    def hold(request: object) -> object:
        lock = tekne.home / "locks" / "skills.lock"
        subprocess.Popen([sys.executable, "-c", HOLD, lock], stdout=subprocess.PIPE).stdout.readline()
        return shell("true")

    model.script(hold, "Done.")
    return "Use merge-sales."


def many_skills(tekne: Tekne, model: ScriptedModel) -> str:
    for number in range(2000):
        tekne.add_skill(f"task-{number}", f"Do task {number} of the quarterly report.", "A step.\n" * 100)
    model.script(shell(f"ls {tekne.home}/skills/task-1"), "Done.")
    return "Look at a skill's folder."


def long_diff(tekne: Tekne, model: ScriptedModel) -> str:
    chance = random.Random(1)
    lines = [f"{chance.randrange(150)},open\n" for _ in range(9000)]
    write(tekne.work / "rows.csv", "".join(lines))
    changed = "".join(line if chance.random() < 0.9 else "0,closed\n" for line in lines)
    model.script(
        call("read_file", path="rows.csv", limit=2000),
        *(call("read_file", path="rows.csv", offset=at, limit=2000) for at in range(2001, 9000, 2000)),
    )
    model.script(call("write_file", path="rows.csv", content=changed), "Done.")
    return "Close some rows."


async def measure(case) -> tuple[float, float]:
    stalls = []

    async def watch() -> None:
        while True:
            before = time.perf_counter()
            await asyncio.sleep(0.001)
            stalls.append(time.perf_counter() - before)

    with tempfile.TemporaryDirectory() as root, closing(ScriptedModel()) as model, closing(Tekne(Path(root))) as tekne:
        tekne.configure(
            model={"provider": "custom", "default": "m", "base_url": model.url, "context_length": 1_000_000}
        )
        tekne.configure(skills={"starter": False}, learning={"review": False})
        async with Agent(home=tekne.home, cwd=tekne.work) as agent:
            # A gateway has long since imported what its tools need.
            model.script(shell("touch a"), call("write_file", path="b", content="b"), "Done.")
            await agent.run("Warm up.")
            request, started, watching = case(tekne, model), time.perf_counter(), asyncio.create_task(watch())
            await agent.run(request)
            await asyncio.sleep(0.01)
            watching.cancel()
        assert not [each for each in model.requests[-1].results if each.startswith("Error")], model.requests[
            -1
        ].results[-1]
        return max(stalls), time.perf_counter() - started


if __name__ == "__main__":
    cases = {
        "Another process holds the skills lock": held_lock,
        "2,000 new skills are indexed and snapshotted": many_skills,
        "A file of 9,000 lines is rewritten and diffed": long_diff,
    }
    for label, case in cases.items():
        stall, seconds = max(asyncio.run(measure(case)) for _ in range(3))
        print(f"{label}: longest stall {stall * 1000:.0f} ms, in a turn of {seconds:.1f} s")
