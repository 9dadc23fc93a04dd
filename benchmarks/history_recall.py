"""How much of the evidence for a question is among the ten messages that history search returns.

python -m benchmarks.history_recall DATA_FOLDER [--quick] [--words]

DATA_FOLDER holds conversations.jsonl, a part of LoCoMo (snap-research/locomo) with its publishers' labels. Each
conversation goes into an empty store as `tekne sessions import` would put it, and each question is searched as it
stands. The score is the share of a question's evidence turns among the ten, averaged over questions. Neighbours count
towards the ten. It is measured with and without the speaker's name in front of each turn.
"""

import argparse
import asyncio
import json
import statistics
from contextlib import closing
from datetime import datetime
from pathlib import Path

from benchmarks.homes import WORDS_ALONE, empty_home
from tekne.builtin import FEATURES
from tekne.config.home import Home
from tekne.features.memory.service import search_history
from tekne.runtime.app import App
from tekne.store.session_lines import ImportedSession, store


async def shares(conversation: dict, named: bool, by_meaning: bool) -> list[float]:
    with empty_home(by_meaning=by_meaning) as (tekne, _), closing(App(Home(tekne.home), FEATURES)) as app:
        sessions = app.sessions
        user = conversation["sessions"][0]["turns"][0]["speaker"]
        turn_ids = []
        for number, session in enumerate(conversation["sessions"]):
            messages = [
                {
                    "role": "user" if turn["speaker"] == user else "assistant",
                    "content": f"{turn['speaker']}: {turn['text']}" if named else turn["text"],
                }
                for turn in session["turns"]
            ]
            started = datetime.strptime(session["date"], "%I:%M %p on %d %B, %Y").timestamp()
            store(sessions, ImportedSession(f"s{number}", started, messages))
            turn_ids += [turn["id"] for turn in session["turns"]]
        if by_meaning:
            tekne.run("memory", "index")
        found = []
        for question in conversation["questions"]:
            returned = {turn_ids[hit.message_id - 1] for hit in await search_history(app, question["question"])}
            found.append(statistics.mean(turn in returned for turn in question["evidence"]))
        return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--quick", action="store_true", help="the first conversation only")
    parser.add_argument("--words", action="store_true", help=WORDS_ALONE)
    options = parser.parse_args()
    lines = (options.data / "conversations.jsonl").read_text(encoding="utf-8").splitlines()
    conversations = [json.loads(line) for line in lines[: 1 if options.quick else None]]
    for label, named in (("with names", True), ("without names", False)):
        each = [asyncio.run(shares(conversation, named, not options.words)) for conversation in conversations]
        every = [share for found in each for share in found]
        parts = ", ".join(f"{statistics.mean(found):.1%}" for found in each)
        print(f"{label:14} {statistics.mean(every):.1%} over {len(every)} questions (by conversation: {parts})")


if __name__ == "__main__":
    main()
