"""How often a trial rolls a revision back. Outcomes are drawn at random; all else is Tekne's own code and database."""

import argparse
import os
import random
import tempfile
from contextlib import closing
from pathlib import Path

from tekne.builtin import FEATURES
from tekne.config.home import Home
from tekne.features.learning.records import Records
from tekne.features.learning.trials import judge
from tekne.features.skills.revisions import RevisionOrigin
from tekne.runtime.app import App

EVERYDAY = (0.1, 0.5)
SCENARIOS = [
    ("every use judged", {"earlier": 10}),
    ("every use judged", {"earlier": 1}),
    ("a tenth of successes and half of failures judged", {"earlier": 1, "judged": EVERYDAY}),
    ("a tenth of successes and half of failures judged", {"earlier": 5, "judged": EVERYDAY}),
]


def rolled_back_share(
    folder: Path,
    runs: int,
    *,
    new: float,
    earlier: int,
    later: int,
    old: float = 0.9,
    judged: tuple[float, float] = (1, 1),
) -> float:
    """`old` and `new` are the chances of success; `judged`, the chances that a success and a failure get a verdict."""
    chance = random.Random(f"{new} {earlier} {later} {old} {judged}")

    def outcome(success_rate: float) -> str:
        worked = chance.random() < success_rate
        return ("success" if worked else "failure") if chance.random() < judged[not worked] else "unknown"

    rolled_back = 0
    for run in range(runs):
        before, after = [outcome(old) for _ in range(earlier)], [outcome(new) for _ in range(later)]
        rolled_back += _is_rolled_back(folder / str(run), before, after)
    return rolled_back / runs


def _is_rolled_back(home: Path, before: list[str], after: list[str]) -> bool:
    home.mkdir(parents=True)
    (home / "config.yaml").write_text("skills: {starter: false}\n")
    os.utime(home / "config.yaml", (0, 0))  # Tekne waits on a file that an editor may still be saving.
    with closing(App(Home(home), FEATURES)) as app:
        records, episode = Records(app), 0
        database, library = app.database, records.library
        for version, outcomes in enumerate((before, after), 1):
            draft = records.writer.open(library.get("task")) if version > 1 else records.writer.new("task")
            draft.put(f"---\ndescription: A task.\n---\nWay {version}.")
            records.writer.save(draft, RevisionOrigin("review"))
            for episode, outcome in enumerate(outcomes, episode + 1):  # noqa: B020
                measures = dict.fromkeys(("steps", "tool_errors", "tokens", "created_at"), 0)
                use = {"skill": "task", "revision": version, "version": version, "how": "followed"}
                database.insert("skill_uses", episode_id=episode, outcome=outcome, **use, **measures)
                # Only a failure can trip the rule.
                if outcome == "failure" and version > 1:
                    judge(records, "task")
                    if "Way 1." in library.get("task").text():
                        return True
    return False


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    runs = parser.parse_args().runs
    print("| Verdicts | Earlier uses | 90% to 30%, caught in 10 uses | 90% to 90%, rolled back in 20 |")
    print("| --- | --- | --- | --- |")
    for title, scenario in SCENARIOS:
        with tempfile.TemporaryDirectory() as folder:
            caught = rolled_back_share(Path(folder, "worse"), runs, new=0.3, later=10, **scenario)
            mistaken = rolled_back_share(Path(folder, "equal"), runs, new=0.9, later=20, **scenario)
        print(f"| {title} | {scenario['earlier']} | {caught:.1%} | {mistaken:.1%} |", flush=True)


if __name__ == "__main__":
    main()
