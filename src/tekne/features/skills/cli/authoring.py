"""`tekne skills new|validate`"""

from pathlib import Path

import click

from tekne.config.files import user_path
from tekne.console.io import json_option, open_app, print_json, print_result, say
from tekne.contracts.errors import TekneError
from tekne.contracts.text import counted, one_line
from tekne.features.skills import validation
from tekne.features.skills.authoring import standard_name
from tekne.features.skills.discovery import skill_files
from tekne.features.skills.format import FILE_NAME, MAX_DESCRIPTION, slug
from tekne.features.skills.service import library
from tekne.runtime.app import App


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


COMMANDS = (new, validate)
