"""What search by meaning adds to a turn in a large home, and what its server costs.

python -m benchmarks.search_speed DATA_FOLDER

The home has 10,000 made-up notes, all embedded, and 100,000 messages from conversations.jsonl. The server goes on
embedding those between the turns, as it would for a user. A turn is timed from the request to the scripted model's
reply, in a process that is already running, against the same turn in an empty home. Every request is a new one.
"""

import argparse
import asyncio
import statistics
import time
from contextlib import closing
from pathlib import Path

import psutil

from benchmarks.clutter import clutter
from benchmarks.history_speed import fill
from benchmarks.homes import empty_home, rows_of
from tekne import Agent
from tekne.builtin import FEATURES
from tekne.config.home import Home
from tekne.features.memory.service import notes_of
from tekne.runtime.app import App
from tekne.search.protocol import Query
from tekne.store.history_index import HistoryIndex
from tests.support.command import Tekne, write

TURNS = 20


async def turns(tekne: Tekne, requests: list[str]) -> tuple[float, float]:
    """Median milliseconds for a conversation's first turn, and for its second."""
    times = []
    for pair in zip(requests[::2], requests[1::2], strict=True):
        async with Agent(home=tekne.home, cwd=tekne.work) as agent:
            for request in pair:
                started = time.perf_counter()
                await agent.run(request)
                times.append(1000 * (time.perf_counter() - started))
    return statistics.median(times[::2]), statistics.median(times[1::2])


async def timed(app: App, query: Query) -> float:
    started = time.perf_counter()
    await app.search.ask(query)
    return 1000 * (time.perf_counter() - started)


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    requests = [pair["request"] for pair in rows_of(data / "preferences.jsonl")[0]["pairs"]]
    said = [turn["text"] for c in rows_of(data / "conversations.jsonl") for s in c["sessions"] for turn in s["turns"]]
    with empty_home(by_meaning=True) as (full, _), empty_home(by_meaning=True) as (empty, _):
        write(full.home / "memories/MEMORY.md", "\n§\n".join(clutter(10_000)))
        started = time.perf_counter()
        full.run("memory", "index")
        print(f"Indexing 10,000 notes: {time.perf_counter() - started:.0f} s", flush=True)
        full.close()
        with closing(App(Home(full.home), FEATURES)) as app:
            fill(app.sessions, said, 100_000)
            HistoryIndex(app.database).catch_up()
            cold = await timed(app, Query("Is it there?", (notes_of(app).collection().name,)))
            alone = [await timed(app, Query(each, ("none",))) for each in requests[-TURNS:]]
            [server] = [each for each in psutil.Process().children() if "tekne.search" in each.cmdline()]
            print(f"Cold start to the first answer: {cold:,.0f} ms. Memory: {server.memory_info().rss / 1e6:,.0f} MB")
            print(f"Embedding a request: {statistics.median(alone):.0f} ms")
            with_notes, without = [await turns(home, requests[: 2 * TURNS]) for home in (full, empty)]
            server.kill()
        for label, ours, theirs in zip(("first", "later"), with_notes, without, strict=True):
            added = ours - theirs
            print(f"Added to a {label} turn: {added:.0f} ms ({added / statistics.median(alone):.1f} times)")


if __name__ == "__main__":
    asyncio.run(main())
