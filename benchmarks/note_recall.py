"""How often the note that bears on a request reaches the model, in a home that has been lived in.

python -m benchmarks.note_recall DATA_FOLDER [--words]

DATA_FOLDER holds preferences.jsonl, a part of PrefEval (amazon-science/PrefEval): five people with 100 notes each.
The house rules in benchmarks/data are model-written, and a third are asked in another language. They are the oldest of
1,000 notes, with no scope; the rest are the preferences and made-up office facts. Each request opens a new
conversation, and counts if its note is anywhere in what the model is sent. The constants were chosen on the first,
third and fifth person and on rules.tsv. rules-later.tsv was written afterwards.
"""

import argparse
import asyncio
import random
import statistics
from pathlib import Path

from benchmarks.clutter import clutter
from benchmarks.homes import WORDS_ALONE, empty_home, rows_of
from tekne import Agent
from tests.support.command import write


async def measure(label: str, notes: list[str], pairs: list[list[str]], by_meaning: bool) -> list[tuple[bool, int]]:
    """Whether each request had its note, and the size of its prompt."""
    found = []
    with empty_home(by_meaning=by_meaning) as (tekne, model):
        write(tekne.home / "memories/MEMORY.md", "\n§\n".join(notes))
        if by_meaning:
            tekne.run("memory", "index")
        for note, request in pairs:
            async with Agent(home=tekne.home, cwd=tekne.work) as agent:
                await agent.run(request)
            sent = model.requests[-1]
            found.append((any(note in each["content"] for each in sent["messages"]), sent.size))
    report(label, found)
    return found


def report(label: str, found: list[tuple[bool, int]]) -> None:
    hits, sizes = zip(*found, strict=True)
    print(
        f"{label:28} {sum(hits)} of {len(hits)} ({statistics.mean(hits):.1%}), {statistics.mean(sizes):,.0f} bytes",
        flush=True,
    )


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--words", action="store_true", help=WORDS_ALONE)
    options, found, preferences = parser.parse_args(), [], []
    for number, person in enumerate(rows_of(options.data / "preferences.jsonl"), 1):
        pairs = [[each["note"].strip(), each["request"]] for each in person["pairs"]]
        preferences += (notes := [note for note, _ in pairs])
        found += await measure(f"person {number}", notes, pairs, not options.words)
    report("preferences", found)
    for name in ("rules.tsv", "rules-later.tsv"):
        pairs = [line.split("\t") for line in (Path(__file__).with_name("data") / name).read_text("utf-8").splitlines()]
        others = [*preferences, *clutter(1000 - len(pairs) - len(preferences))]
        random.Random(0).shuffle(others)
        found = await measure(name, [*(rule for rule, _ in pairs), *others], pairs, not options.words)
        report("  in another language", found[-(len(pairs) // 3) :])


if __name__ == "__main__":
    asyncio.run(main())
