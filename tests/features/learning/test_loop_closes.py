"""Task, review and reuse, through the installed command."""

import re

import pytest
import yaml
from skills_ref import validate

from tests.support.command import eventually, write
from tests.support.scripted import Refuse, Say, call, shell

SKILL = """---
name: merge-sales-csv
description: Merge monthly sales CSV files into one report with a single header.
version: 1.0
tags: [csv, sales]
---
# Merge sales files
## When to Use
Several CSV files share a header.
## Procedure
1. `head -1 <first>.csv > report.csv`
2. `tail -q -n +2 <files> >> report.csv`
## Pitfalls
`cat` repeats the header.
## Verification
`grep -c region report.csv` prints 1.
"""
CREATE = call("skill_manage", action="create", name="merge-sales-csv", content=SKILL)
REQUEST = "Merge the monthly sales CSV files into one report"


def do_task(tekne, model, request=REQUEST):
    write(tekne.work / "jan.csv", "region,total\n서울,1\n")
    write(tekne.work / "feb.csv", "region,total\n北京,2\n")
    model.script(
        call("search_files", pattern="*.csv", target="files"),
        call("read_file", path="jan.csv"),
        shell("head -1 jan.csv > report.csv"),
        shell("tail -q -n +2 jan.csv feb.csv >> report.csv"),
        shell("grep -c region report.csv"),
        "Merged.",
    )
    return tekne.ask(request)


def test_a_task_becomes_a_skill_that_the_next_process_loads(tekne, model):
    model.review(CREATE, "Saved.")
    assert do_task(tekne, model).stdout == "Merged.\n"
    assert (tekne.work / "report.csv").read_text(encoding="utf-8") == "region,total\n서울,1\n北京,2\n"

    assert re.fullmatch(r"Learned a new skill merge-sales-csv.*\n", tekne.run("learn").stdout)
    assert "tail -q -n +2 jan.csv feb.csv" in model.reviews[0].last
    assert set(model.reviews[0].tool_names) <= {"finish", "skill_manage", "memory"}
    folder = tekne.home / "skills" / "merge-sales-csv"
    text = (folder / "SKILL.md").read_text(encoding="utf-8")
    assert validate(folder) == []
    assert yaml.safe_load(text.split("---")[1])["metadata"]["author"] == "Tekne"
    assert re.findall(r"(?m)^## (.*)", text) == ["When to Use", "Procedure", "Pitfalls", "Verification"]
    assert "merge-sales-csv" in tekne.run("skills", "list").stdout
    assert "repeats the header" in tekne.run("skills", "show", "merge-sales-csv").stdout

    again = tekne.ask("Please merge this year's sales CSV files")
    assert "merge-sales-csv" in again.stderr
    assert "`cat` repeats the header." in model.requests[-1].last


def test_a_korean_request_finds_the_english_skill_that_it_taught(tekne, model):
    model.review(CREATE, "Saved.")
    do_task(tekne, model, "월별 매출 파일들을 하나의 보고서로 합쳐줘")
    tekne.run("learn")

    tekne.ask("이번 분기 매출 파일을 보고서 하나로 합쳐 주세요")
    assert "repeats the header" in model.requests[-1].last
    tekne.ask("오늘 서울 날씨 어때?")
    assert "repeats the header" not in model.requests[-1].text


def test_a_one_shot_run_exits_while_its_review_goes_on_and_the_next_run_tells(tekne, model):
    exited = []
    model.review(lambda request: eventually(lambda: exited) and CREATE, "Saved.")
    exited.append(do_task(tekne, model))

    eventually((tekne.home / "skills/merge-sales-csv/SKILL.md").exists)
    eventually(lambda: not tekne.processes())
    assert "Learned a new skill merge-sales-csv" in tekne.ask("Hello").stderr
    assert "Learned" not in tekne.ask("Hello").stderr


def test_a_review_whose_process_is_killed_is_taken_up_again(tekne, model):
    model.review(Say("Thinking", stall=60), CREATE, "Saved.")
    do_task(tekne, model)
    eventually(lambda: model.reviews)
    tekne.close()

    assert "merge-sales-csv" in tekne.run("learn").stdout


def test_a_review_that_keeps_failing_is_given_up_and_the_user_is_told(tekne, model):
    model.review(*[Refuse(400, "bad model")] * 10)
    do_task(tekne, model)
    eventually(lambda: model.reviews and not tekne.processes())

    told = "".join(run.stdout + run.stderr for run in (tekne.run("learn", code=None) for _ in range(4)))
    assert "Gave up learning" in told
    assert len(model.reviews) == 3


def test_a_short_task_teaches_no_skill(tekne, model):
    model.script(shell("echo hi"), "Done.")
    tekne.ask("Say hi")
    tekne.run("learn")
    assert model.reviews[0].tool_names == ["finish", "memory"]


@pytest.mark.parametrize(
    ("request_text", "flags"),
    [("Use tidy-notes on this", ()), ("TIDY-NOTES를 써줘", ()), ("/tidy-notes now", ()), ("Go", ("-s", "tidy-notes"))],
)
def test_a_skill_that_is_named_is_always_loaded(tekne, model, request_text, flags):
    tekne.add_skill("tidy-notes", "Something unrelated.", "Sort by date first.")
    tekne.ask(request_text, *flags)
    assert "Sort by date first." in model.requests[0].last


def test_a_skill_that_is_asked_for_comes_alone(tekne, model):
    tekne.add_skill("blog-deploy", "Deploy the blog.", "Push to main.")
    tekne.add_skill("static-blog-deploy", "Deploy a static blog.", "Run rsync.")
    tekne.ask("/blog-deploy")
    assert "Push to main." in model.requests[0].last and "rsync" not in model.requests[0].text


def test_a_loaded_skill_is_not_attached_twice(tekne, model):
    tekne.add_skill("tidy-notes", "Tidy notes.", "Sort by date first.")
    tekne.ask("Use tidy-notes")
    tekne.ask("Use tidy-notes again", "-c")
    assert model.requests[-1].text.count("Sort by date first.") == 1
