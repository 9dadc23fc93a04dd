"""What syncing each commit adds to one step of a turn.

python -m benchmarks.syncing [--folder FOLDER] [--steps N]

A step makes three commits: the model's message, its usage and the tool's result. Each is timed here as a message of
2 KB, in a home under FOLDER, with and without syncing. The result depends on the disk far more than on Tekne.
"""

import argparse
import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

from tekne.builtin import FEATURES
from tekne.config.home import Home
from tekne.contracts.messages import Message
from tekne.runtime.app import App
from tekne.store.transcript import Transcript

COMMITS_IN_A_STEP = 3


def step_milliseconds(folder: Path, steps: int, *, synced: bool) -> list[float]:
    times = []
    with tempfile.TemporaryDirectory(dir=folder) as home, closing(App(Home(Path(home)), FEATURES)) as app:
        if not synced:
            app.database.execute("PRAGMA synchronous = NORMAL")
        with closing(Transcript(app.sessions, "timed", "cli")) as transcript:
            for _ in range(steps):
                started = time.perf_counter()
                for _ in range(COMMITS_IN_A_STEP):
                    transcript.append(Message("user", "word " * 400))
                times.append((time.perf_counter() - started) * 1000)
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=Path.home())
    parser.add_argument("--steps", type=int, default=500)
    options = parser.parse_args()
    for synced in (False, True):
        times = step_milliseconds(options.folder, options.steps, synced=synced)
        median, slow = statistics.median(times), statistics.quantiles(times, n=20)[-1]
        print(f"{'synced' if synced else 'not synced':>10}: median {median:.1f} ms, 95th percentile {slow:.1f} ms")


if __name__ == "__main__":
    main()
