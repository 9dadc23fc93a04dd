"""`tekne skills list|show|match`"""

import sys
from typing import Any, get_args

import click

from tekne.console.io import json_option, open_app, print_json, print_result, print_table, say
from tekne.features.skills.routing import Audience
from tekne.features.skills.service import audience, library, router, warnings
from tekne.features.skills.skill import Skill, Source
from tekne.features.skills.status import SkillStatus, SkillStatuses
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
    if as_json:
        print_json(skills)
        return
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
    print_table(("Name", "Source", "Standing", "Record", "Description"), rows, f"No such skills in {app.home.skills}.")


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
        routes = chooser.route(request)[:limit]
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


COMMANDS = (list_, show, match)
