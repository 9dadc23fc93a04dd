"""What a checkpoint adds to a request, in a small folder and in one of 20,000 files.

The model is scripted. Each request runs one step through the real command, once with checkpoints on and once with them
off, and is timed from the model's first reply to the end of the process. The difference of the medians is the cost.
"""

import argparse
import contextlib
import random
import shutil
import statistics
import tempfile
import time
from pathlib import Path

from tests.support.command import Tekne, write
from tests.support.scripted import ScriptedModel, call, shell

IGNORED = [*(f"*.ext{number}" for number in range(40)), *(f"folder{number}/" for number in range(20))]
SETTLE_SECONDS = 2.1
"""Until a file is this old, its times are not trusted and it is read again."""


def fill(folder, count):
    chance = random.Random(1)
    write(folder / ".gitignore", "\n".join(IGNORED))
    for number in range(count - 1):
        write(folder / f"part{number // 1000}/module{number // 25}/file{number}.py", chance.randbytes(2000).hex())
    time.sleep(SETTLE_SECONDS)


def seconds(tekne, model, step, enabled):
    started = []

    def reply(request):
        started.append(time.perf_counter())
        return step

    tekne.configure(checkpoints={"enabled": enabled})
    model.script(reply, "Done.")
    tekne.ask("Go")
    took = time.perf_counter() - started[0]
    assert "Error" not in model.requests[-1].last, model.requests[-1].last
    return took


def measure(count, runs):
    with (
        tempfile.TemporaryDirectory() as root,
        contextlib.closing(ScriptedModel()) as model,
        contextlib.closing(Tekne(Path(root).resolve())) as tekne,
    ):
        endpoint = {"provider": "custom", "default": "scripted", "base_url": model.url, "context_length": 128000}
        tekne.configure(model=endpoint, skills={"starter": False})
        fill(tekne.work, count)
        store = tekne.home / "checkpoints"
        seconds(tekne, model, shell("touch warm-up"), True)
        cases = {
            "a command that only reads": lambda run: shell("ls | wc -l"),
            "write_file": lambda run: call("write_file", path=f"new{run}.txt", content="text"),
            "the first command that writes": lambda run: shell(f"echo {run} > out.txt"),
            "a later one": lambda run: shell(f"echo {run} > out.txt"),
        }
        for name, step in cases.items():
            times = {True: [], False: []}
            for run in range(2 * runs):
                if "later" not in name:
                    shutil.rmtree(store, ignore_errors=True)
                times[run % 2 == 1].append(seconds(tekne, model, step(run), run % 2 == 1))
            assert store.exists() is ("reads" not in name)
            cost = statistics.median(times[True]) - statistics.median(times[False])
            size = sum(file.stat().st_size for file in store.glob("*"))
            print(f"{count:6,} files, {name:30} {cost * 1000:+7.0f} ms, {size / 1e6:5.1f} MB stored")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, nargs="+", default=[20, 20_000])
    parser.add_argument("--runs", type=int, default=7)
    given = parser.parse_args()
    for count in given.files:
        measure(count, given.runs)


if __name__ == "__main__":
    main()
