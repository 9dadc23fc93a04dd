"""`tekne bundles`"""

import click

from tekne.console.io import json_option, open_app, print_json, print_result, print_table, say
from tekne.contracts.errors import TekneError
from tekne.contracts.text import counted
from tekne.features.skills.bundles import Bundle
from tekne.features.skills.format import slug
from tekne.features.skills.service import bundles, library
from tekne.runtime.app import App
from tekne.runtime.slash import all_commands


@click.group("bundles")
def command() -> None:
    """Group skills, to load them together as /<bundle>."""


@command.command()
@click.argument("name")
@click.option("-s", "--skill", "skills", multiple=True, metavar="NAME", help="A skill in it. Repeat for each.")
@click.option("-d", "--description", default="", metavar="TEXT", help="What it is for.")
@click.option("-i", "--instruction", default="", metavar="TEXT", help="What the model is told with the skills.")
@click.option("-f", "--force", is_flag=True, help="Replace a bundle of this name.")
def create(name: str, skills: tuple[str, ...], description: str, instruction: str, force: bool) -> None:
    """Make a bundle."""
    app = open_app()
    if any(slug(name) in (each.name, *each.aliases) for each in all_commands(app)):
        raise TekneError(f"/{slug(name)} is a command, so that bundle could never be used.", "Choose another name.")
    bundle = bundles(app).create(name, skills, description, instruction, replace=force)
    _warn_of_missing(app, bundle)
    print_result(f"Created /{bundle.name} with {counted(len(bundle.skills), 'skill')}, in {bundle.path}.")


@command.command("list")
@json_option
def list_(as_json: bool) -> None:
    """List the bundles."""
    folder = bundles(open_app())
    for problem in folder.problems():
        say(f"Warning: {problem}")
    rows = [(f"/{slug(each.name)}", ", ".join(each.skills), each.description) for each in folder.all()]
    if as_json:
        print_json(folder.all())
    else:
        print_table(
            ("Command", "Skills", "Description"), rows, "There are no bundles. `tekne bundles create` makes one."
        )


@command.command()
@click.argument("name")
@json_option
def show(name: str, as_json: bool) -> None:
    """Print a bundle."""
    app = open_app()
    bundle = bundles(app).get(name)
    _warn_of_missing(app, bundle)
    if as_json:
        print_json(bundle)
        return
    lines = (f"/{slug(bundle.name)}", bundle.description, *(f"- {each}" for each in bundle.skills), bundle.instruction)
    print_result("\n".join(filter(None, lines)))


@command.command()
@click.argument("name")
def delete(name: str) -> None:
    """Delete a bundle. Its skills stay."""
    print_result(f"Deleted {bundles(open_app()).delete(name)}.")


def _warn_of_missing(app: App, bundle: Bundle) -> None:
    skills = library(app)
    for name in bundle.skills:
        if not skills.find(name):
            say(f"Warning: There is no skill `{name}`. The bundle goes without it until there is.")
