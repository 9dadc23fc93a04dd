"""`tekne skills list|show|match|new|validate`"""

import asyncio
import sys
from pathlib import Path
from typing import Any, get_args

import click

from tekne.config.files import user_path
from tekne.console.io import json_option, open_app, print_json, print_result, print_table, say
from tekne.contracts.errors import TekneError
from tekne.contracts.text import counted, one_line
from tekne.features.skills import validation
from tekne.features.skills.authoring import standard_name
from tekne.features.skills.discovery import skill_files
from tekne.features.skills.format import FILE_NAME, MAX_DESCRIPTION, slug
from tekne.features.skills.routing import Audience
from tekne.features.skills.service import audience, library, router, warnings
from tekne.features.skills.skill import Skill, Source
from tekne.features.skills.status import SkillStatus, SkillStatuses
from tekne.runtime.app import App
from tekne.runtime.options import Options

MAX_WARNINGS = 10


@click.command("list")
@click.option("--source", type=click.Choice(["all", *get_args(Source)]), default="all", help="Only those from here.")
@click.option("--enabled-only", is_flag=True, help="Leave out those that are disabled or for another system.")
@json_option
def list_(source: str, enabled_only: bool, as_json: bool) -> None:
    """List the skills."""
    app = open_app()
    amiss = warnings(app)
    for warning in amiss[:MAX_WARNINGS]:
        say(f"Warning: {warning}")
    if len(amiss) > MAX_WARNINGS:
        say(f"… and {len(amiss) - MAX_WARNINGS:,} more, which `tekne doctor` lists.")
    owner, statuses = audience(app, Options()), SkillStatuses(app.database).all()
    skills = [_described(each, owner, statuses) for each in library(app).all()]
    skills = [each for each in skills if source in ("all", each["source"]) and (each["enabled"] or not enabled_only)]
    rows = [
        (
            each["name"],
            each["source"],
            each["standing"],
            each["record"],
            each["description"] if each["enabled"] else f"({each['why_not']}) {each['description']}",
        )
        for each in skills
    ]
    if as_json:
        print_json(skills)
    else:
        print_table(
            ("Name", "Source", "Standing", "Record", "Description"), rows, f"No such skills in {app.home.skills}."
        )


@click.command()
@click.argument("name")
@json_option
def show(name: str, as_json: bool) -> None:
    """Print a skill."""
    app = open_app()
    skill = library(app).get(name)
    if as_json:
        described = _described(skill, audience(app, Options()), SkillStatuses(app.database).all())
        print_json(described | {"content": skill.text(), "files": list(skill.support_files())})
    else:
        print_result(skill.text().rstrip())


@click.command()
@click.argument("text", nargs=-1, required=True)
@click.option("--limit", type=click.IntRange(1), default=10, metavar="N", help="How many to show.")
@json_option
def match(text: tuple[str, ...], limit: int, as_json: bool) -> None:
    """Rank the skills for a request, and say which would be loaded. `-` answers each line of stdin, in JSON."""
    chooser = router(open_app())

    def ranked(request: str) -> list[dict[str, Any]]:
        routes = [each for each in asyncio.run(chooser.route(request)) if each.is_related or each.words][:limit]
        return [{"name": each.skill.name, "score": round(each.score, 4), "load": each.load} for each in routes]

    if text == ("-",):
        for line in sys.stdin.buffer:
            print_json(ranked(line.decode("utf-8-sig", errors="replace")))
    elif as_json:
        print_json(ranked(" ".join(text)))
    else:
        rows = [
            (each["name"], f"{each['score']:.2f}", "yes" if each["load"] else "") for each in ranked(" ".join(text))
        ]
        print_table(("Name", "Score", "Loaded"), rows, "No skill has anything in common with that.")


def _described(skill: Skill, owner: Audience, statuses: dict[str, SkillStatus]) -> dict[str, Any]:
    standing = statuses.get(skill.name) or SkillStatus.before_any_use(learned=skill.learned)
    why_not = owner.refusal(skill) or ("another skill has its name" if skill.shadowed else "")
    return {
        "name": skill.name,
        "description": skill.description,
        "category": skill.category,
        "source": skill.source,
        "path": skill.path,
        "enabled": not why_not,
        "why_not": why_not,
        "pinned": skill.pinned or standing.pinned,
        "standing": standing.label,
        "record": standing.record,
    }


@click.command()
@click.argument("name")
@click.option("-d", "--description", default="", metavar="TEXT", help="What it does and when to use it.")
@click.option("--category", default="", metavar="NAME", help="The folder to put it in.")
def new(name: str, description: str, category: str) -> None:
    """Start a skill, and print the path of its SKILL.md."""
    skills = library(open_app())
    name, category = standard_name(name), category and standard_name(category)
    if (taken := skills.find(name)) and slug(taken.name) == slug(name):
        raise TekneError(f"There is a skill `{name}` already.", f"Edit {taken.path}, or choose another name.")
    description = one_line(description.replace("---", "—"), MAX_DESCRIPTION) or "What it does and when to use it."
    print_result(str(validation.scaffold(skills.root / category / name, description)))


@click.command()
@click.argument("targets", nargs=-1, metavar="[NAME|PATH]...")
@json_option
def validate(targets: tuple[str, ...], as_json: bool) -> int:
    """Check skills against the agentskills.io standard: all of them, or those named. Exits 1 on an error."""
    app = open_app()
    if targets:
        files = [file for target in targets for file in _files_meant(app, target)]
    else:
        files = [*_files_under(app.home.skills), *(Path(each.path) for each in library(app).all() if each.external)]
    problems = [problem for file in files for problem in validation.validate(file)]
    errors = sum(each.level == "error" for each in problems)
    if as_json:
        print_json(problems)
    else:
        for each in problems:
            print_result(f"{each.file}:{each.line}: {each.level}: {each.problem} {each.fix}")
        say(
            f"{counted(len(files), 'skill')}: {counted(errors, 'error')}, {counted(len(problems) - errors, 'warning')}."
        )
    return 1 if errors else 0


def _files_meant(app: App, target: str) -> list[Path]:
    path = user_path(target)
    if path.is_file():
        return [path.absolute()]
    if files := _files_under(path.resolve()):
        return files
    if path.is_dir() and not library(app).find(target):
        raise TekneError(f"There is no {FILE_NAME} in {path}.", "Give a skill's folder, or its name.")
    return [Path(library(app).get(target).path)]


def _files_under(folder: Path) -> list[Path]:
    return [Path(path) for path, _ in skill_files(str(folder), set())]
