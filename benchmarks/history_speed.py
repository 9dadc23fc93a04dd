"""How fast history search by words answers in a large store, and whether that store slows start-up.

python -m benchmarks.history_speed DATA_FOLDER [--messages N] [--quick]

The store is filled from conversations.jsonl (LoCoMo, snap-research/locomo), so words are as frequent as people make
them: each session is thirty turns in a row from a random place, each with its speaker's name, and one made-up rare word
in every other turn so that the vocabulary grows with the store. Repeating a small corpus makes every word of a question
common, which is the hard case. The questions are the data's own, searched with the default settings for ten messages.
Start-up is a one-shot run against an instant scripted model, in this home and in an empty one by turns.
"""

import argparse
import json
import random
import resource
import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

from tekne.builtin import FEATURES
from tekne.config.home import Home
from tekne.features.memory.history import HistorySearch
from tekne.runtime.app import App
from tekne.store.history_index import HistoryIndex
from tekne.store.session_lines import ImportedSession, store
from tekne.store.sessions import Sessions
from tests.support.command import Tekne
from tests.support.scripted import ScriptedModel

SESSION_TURNS = 30
FIRST_DAY = 1_640_995_200
SPAN_SECONDS = 3 * 365 * 86_400


def fill(sessions: Sessions, turns: list[str], count: int) -> None:
    chance = random.Random(1)
    with sessions.database.transaction():
        for number in range(0, count, SESSION_TURNS):
            start = chance.randrange(len(turns) - SESSION_TURNS)
            messages = [
                {"role": "assistant", "content": f"{text} x{int(chance.paretovariate(0.2)):x}"}
                if at % 2
                else {"role": "user", "content": text}
                for at, text in enumerate(turns[start : start + min(SESSION_TURNS, count - number)])
            ]
            store(sessions, ImportedSession(f"s{number}", FIRST_DAY + SPAN_SECONDS * number / count, messages))


def timed(work: Callable[[], object]) -> tuple[float, float]:
    """Milliseconds by the clock, and of CPU in this process and its children."""

    def now() -> tuple[float, float]:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.perf_counter(), time.process_time() + children.ru_utime + children.ru_stime

    before = now()
    work()
    wall, cpu = (1000 * (end - start) for start, end in zip(before, now(), strict=True))
    return wall, cpu


def report(label: str, times: list[tuple[float, float]]) -> None:
    wall, cpu = (sorted(each) for each in zip(*times, strict=True))
    slow = len(times) * 95 // 100
    median = f"median {statistics.median(wall):,.0f} ms (CPU {statistics.median(cpu):,.0f})"
    print(f"{label:22} {median}, 95th percentile {wall[slow]:,.0f} ms (CPU {cpu[slow]:,.0f})", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--messages", type=int, default=100_000)
    parser.add_argument("--quick", action="store_const", dest="messages", const=5000, help="5,000 messages")
    options = parser.parse_args()
    lines = (options.data / "conversations.jsonl").read_text(encoding="utf-8").splitlines()
    conversations = [json.loads(line) for line in lines]
    turns = [f"{t['speaker']}: {t['text']}" for c in conversations for s in c["sessions"] for t in s["turns"]]
    questions = [each["question"] for conversation in conversations for each in conversation["questions"]][::3]
    with tempfile.TemporaryDirectory() as folder, closing(ScriptedModel()) as model:
        full, empty = Tekne(Path(folder, "full")), Tekne(Path(folder, "empty"))
        with closing(App(Home(full.home), FEATURES)) as app:
            database = app.database
            fill(app.sessions, turns, options.messages)
            unindexed = database.size
            wall, cpu = timed(HistoryIndex(database).catch_up)
            sizes = f"{unindexed / 1e6:,.0f} MB, and {(database.size - unindexed) / 1e6:,.0f} MB of index"
            print(f"{options.messages:,} messages: {sizes}, built in {wall / 1000:.1f} s (CPU {cpu / 1000:.1f})")
            search = partial(HistorySearch(app).search_words, limit=10)
            report(f"search, {len(questions)} questions", [timed(partial(search, each)) for each in questions])
        for tekne in (full, empty):
            tekne.configure(learning={"review": False})
            tekne.configure(
                model={"provider": "custom", "default": "m", "base_url": model.url, "context_length": 128000}
            )
            tekne.ask("Warm up")
        runs = [[timed(partial(tekne.ask, "Say hello")) for tekne in (full, empty)] for _ in range(9)]
        for label, times in zip(("one-shot run, full", "one-shot run, empty"), zip(*runs, strict=True), strict=True):
            report(label, list(times))


if __name__ == "__main__":
    main()
