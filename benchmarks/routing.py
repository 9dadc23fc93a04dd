"""How often the right skill is found and loaded, and what a large library costs.

python -m benchmarks.routing DATA_FOLDER [--runs N] [--words]

DATA_FOLDER holds routing-skills.jsonl and routing-queries.jsonl (real skills; tasks from SkillsBench and
SkillLearnBench), requests-skills.jsonl and requests-queries.jsonl (ToolE, from MetaTool) and skill-files.jsonl, with
their publishers' labels. Skills are written into an empty home and ranked by `tekne skills match -`.

The constants in tekne/search and in the skills' routing.py were chosen on the even rows of the two query files, so each
figure is also given for the odd rows alone. One exception: the thresholds for loading were set
with both halves in view.
"""

import argparse
import json
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import yaml

from benchmarks.homes import WORDS_ALONE, empty_home, rows_of
from tekne.features.skills.status import SkillStatuses
from tekne.store.database import Database
from tests.support.command import Tekne, write
from tests.support.scripted import ScriptedModel


@contextmanager
def home_with(skills: list[dict], by_meaning: bool = False) -> Iterator[Tekne]:
    with empty_home(by_meaning=by_meaning) as (tekne, _):
        tekne.configure(skills={"starter": False})
        for number, skill in enumerate(skills):
            front = yaml.safe_dump({"name": skill["name"], "description": skill["description"]})
            write(tekne.home / f"skills/{number}/SKILL.md", f"---\n{front}---\n\nSteps.\n")
        yield tekne


def ranked(tekne: Tekne, queries: list[dict]) -> list[tuple[list[str], list[dict]]]:
    """The wanted names and the ranking, for each query."""
    tekne.run("memory", "index", code=None)  # It refuses when the search is by words alone.
    lines = "".join(" ".join(query["query"].split()) + "\n" for query in queries)
    answers = tekne.run("skills", "match", "-", "--json", input=lines).stdout.split("\n")[:-1]
    return [(query["skills"], json.loads(line)) for query, line in zip(queries, answers, strict=True)]


def report(label: str, results: list, counts: Callable[[list[str], list[dict]], bool], related: bool = True) -> None:
    def share(part: list) -> str:
        outcomes = [counts(wanted, ranking) for wanted, ranking in part if bool(wanted) == related]
        return f"{statistics.mean(outcomes):6.1%} of {len(outcomes):<4}"

    print(f"{label:58} {share(results)}  odd rows {share(results[1::2])}")


def hit_at(depth: int) -> Callable[[list[str], list[dict]], bool]:
    return lambda wanted, ranking: any(each["name"] in wanted for each in ranking[:depth])


def loads_right(wanted: list[str], ranking: list[dict]) -> bool:
    return any(each["load"] and each["name"] in wanted for each in ranking)


def loads_any(wanted: list[str], ranking: list[dict]) -> bool:
    return any(each["load"] for each in ranking)


def short_requests(data: Path, by_meaning: bool) -> None:
    skills, queries = rows_of(data / "requests-skills.jsonl"), rows_of(data / "requests-queries.jsonl")
    with home_with(skills, by_meaning) as tekne:
        before = ranked(tekne, queries)
        with closing(Database(tekne.home / "state.db")) as state:
            for skill in skills:
                for request in skill["past_requests"]:
                    SkillStatuses(state).add_request(skill["name"], request, None)
        after = ranked(tekne, queries)
    for label, results in (("no past requests", before), ("ten past requests", after)):
        report(f"short, {label}: hit@1", results, hit_at(1))
        report(f"short, {label}: hit@5", results, hit_at(5))
        report(f"short, {label}: related ones load the right one", results, loads_right)
        report(f"short, {label}: unrelated ones load any", results, loads_any, related=False)


def long_tasks(data: Path, runs: int, by_meaning: bool) -> None:
    skills, queries = rows_of(data / "routing-skills.jsonl"), rows_of(data / "routing-queries.jsonl")
    with home_with(skills, by_meaning) as full, home_with([]) as empty, closing(ScriptedModel()) as model:
        results = ranked(full, queries)
        report("long tasks: hit@1", results, hit_at(1))
        report("long tasks: hit@5", results, hit_at(5))
        seconds: dict[Tekne, list[float]] = {full: [], empty: []}
        for tekne in seconds:
            tekne.configure(
                model={"provider": "custom", "default": "m", "base_url": model.url, "context_length": 128000}
            )
        for _ in range(runs + 1):
            for tekne, taken in seconds.items():
                started = time.perf_counter()
                tekne.ask("Say hello")
                taken.append(time.perf_counter() - started)
        added = statistics.median(seconds[full][1:]) - statistics.median(seconds[empty][1:])
        print(f"start-up added by {len(skills):,} unchanged skills: {added * 1000:.0f} ms (medians of {runs} runs)")
        full.ask("Make a chart of the sales in this spreadsheet and put it in a slide")
        print(f"first prompt with them, matches attached: {model.requests[-1].size:,} bytes")


def whole_files(data: Path) -> None:
    files = rows_of(data / "skill-files.jsonl")
    with home_with([]) as tekne:
        for number, file in enumerate(files):
            write(tekne.home / "skills" / str(number) / Path(file["path"]).parent.name / "SKILL.md", file["text"])
        loaded = [skill for skill in tekne.json("skills", "list") if skill["name"] and skill["description"]]
        print(f"published files that load with a name and a description: {len(loaded)} of {len(files)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--runs", type=int, default=10, help="of a one-shot request, for the start-up time")
    parser.add_argument("--words", action="store_true", help=WORDS_ALONE)
    options = parser.parse_args()
    whole_files(options.data)
    long_tasks(options.data, options.runs, not options.words)
    short_requests(options.data, not options.words)


if __name__ == "__main__":
    main()
