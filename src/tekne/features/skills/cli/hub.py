"""`tekne skills browse|search|inspect|install|uninstall|tap`"""

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TypeVar

import click

from tekne.console.io import (
    confirm,
    has_terminal,
    json_option,
    open_app,
    print_json,
    print_result,
    print_table,
    say,
    yes_option,
)
from tekne.contracts.text import counted, printable
from tekne.features.skills.authoring import standard_name
from tekne.features.skills.hub.candidate import Candidate
from tekne.features.skills.hub.catalogue import Catalogue, Results
from tekne.features.skills.hub.listing import SOURCES, AmbiguousError
from tekne.features.skills.hub.package import Package
from tekne.features.skills.hub.taps import Taps
from tekne.features.skills.hub_service import installer, open_catalogue, report_on
from tekne.features.skills.service import bundles
from tekne.features.skills.settings import HubSettings
from tekne.runtime.app import App

T = TypeVar("T")

source_option = click.option("--source", type=click.Choice(SOURCES), default="all", help="Ask only this source.")
force_option = click.option("--force", is_flag=True, help="Accept the scan's findings.")
hash_option = click.option(
    "--hash", "given_hash", default="", metavar="HASH", help="The report's hash. A dangerous skill needs it."
)


def ask_hub(app: App, question: Callable[[Catalogue], Awaitable[T]]) -> T:

    async def ask() -> T:
        async with open_catalogue(app, lambda warning: say(f"Warning: {warning}")) as catalogue:
            return await question(catalogue)

    return asyncio.run(ask())


@click.command()
@source_option
@click.option("--page", type=click.IntRange(1), default=1, metavar="N", help="Which page to show.")
@click.option("--size", type=click.IntRange(1, 200), default=20, metavar="N", help="Skills to a page.")
@json_option
def browse(source: str, page: int, size: int, as_json: bool) -> None:
    """List published skills."""
    _show(ask_hub(open_app(), lambda hub: hub.browse(source, page, size)), as_json, f"--page {page + 1} has more.")


@click.command()
@click.argument("query", nargs=-1, required=True)
@source_option
@click.option("--limit", type=click.IntRange(1, 100), default=25, metavar="N", help="How many to show.")
@json_option
def search(query: tuple[str, ...], source: str, limit: int, as_json: bool) -> None:
    """Search published skills. A site's URL lists the skills that it publishes."""
    _show(ask_hub(open_app(), lambda hub: hub.search(" ".join(query), source, limit)), as_json, "--limit shows more.")


@click.command()
@click.argument("identifier")
@json_option
def inspect(identifier: str, as_json: bool) -> None:
    """Fetch and scan a skill, and print it without installing it."""

    candidate = Candidate.of(package := _fetch(open_app(), identifier))
    content = package.files[package.main_file].decode("utf-8-sig")
    if not as_json:
        print_result(f"{report_on(candidate)}\n\n{content.rstrip()}")
        return
    about = {"name": candidate.name, "description": candidate.document.description, "hash": candidate.hash}
    origin = {"source": package.source, "identifier": package.identifier, "trust_level": package.trust}
    scan = {"verdict": candidate.report.verdict, "findings": candidate.report.findings}
    print_json({**about, **origin, **scan, "files": list(package.files), "content": content})


@click.command()
@click.argument("identifier")
@click.option("--category", default="", metavar="NAME", help="The folder to put it in.")
@click.option("--name", default="", metavar="NAME", help="Install it under this name.")
@force_option
@hash_option
@yes_option
def install(identifier: str, category: str, name: str, force: bool, given_hash: str, yes: bool) -> None:
    """Scan and install a skill, given by name, owner/repo/path, URL or folder."""

    app = open_app()
    category = "/".join(standard_name(part) for part in category.split("/") if part)
    candidate = Candidate.of(_fetch(app, identifier), name and standard_name(name))
    hub = installer(app)
    place = hub.place_for(candidate, category, again=force)
    say(report_on(candidate))
    candidate.require_consent(force, given_hash)
    confirm(printable(f"Install {candidate.name}?"), yes or not has_terminal())
    if kept := hub.install(candidate, category, again=force):
        say(f"The copy that you had edited is in {kept}.")
    print_result(f"Installed {candidate.name} in {app.home.skills / place}.")


@click.command()
@click.argument("name")
@yes_option
def uninstall(name: str, yes: bool) -> None:
    """Remove a skill that came from the hub. One that you have edited is archived."""

    app = open_app()
    hub = installer(app)
    name = hub.name_of(name)
    for bundle in bundles(app).users_of(name):
        say(f"Warning: The bundle {bundle} names it.")
    confirm(printable(f"Uninstall {name}?"), yes or not has_terminal())
    kept = hub.uninstall(name)
    print_result(f"Uninstalled {name}." + (f" Your edited copy is in {kept}." if kept else ""))


@click.group()
def tap() -> None:
    """GitHub repositories to search for skills."""


@tap.command("add")
@click.argument("repository", metavar="OWNER/REPO[/FOLDER]")
def add_tap(repository: str) -> None:
    """Search this repository too."""
    count = ask_hub(open_app(), lambda hub: hub.add_tap(repository))
    print_result(f"Added {repository}, with {counted(count, 'skill')}.")


@tap.command("remove")
@click.argument("repository", metavar="OWNER/REPO[/FOLDER]")
def remove_tap(repository: str) -> None:
    """Stop searching it. Skills installed from it stay."""
    Taps(open_app().home.skills).remove(repository)
    print_result(f"Removed {repository}.")


@tap.command("list")
@json_option
def list_taps(as_json: bool) -> None:
    """List the taps."""
    app = open_app()
    taps = dict.fromkeys(map(str, Taps(app.home.skills).all()), "added")
    taps |= {name: "default" for name in app.config.read(HubSettings).default_taps if name not in taps}
    if as_json:
        print_json([{"tap": name, "kind": kind} for name, kind in taps.items()])
    else:
        print_table(("Tap", "Kind"), taps.items(), "There are no taps.")


def _fetch(app: App, identifier: str) -> Package:
    try:
        return ask_hub(app, lambda hub: hub.fetch(identifier, Path.cwd()))
    except AmbiguousError as error:
        if not has_terminal():
            raise
        say("\n".join([error.cause, *(f"{number:3}. {each}" for number, each in enumerate(error.choices, 1))]))
        number = click.prompt("Which one", type=click.IntRange(1, len(error.choices)), err=True)
        return _fetch(app, error.choices[number - 1])


def _show(results: Results, as_json: bool, more: str) -> None:
    rows = [(each.name, each.trust_level, each.identifier, each.description) for each in results.listings]
    if as_json:
        print_json(results.listings)
    else:
        print_table(("Name", "Trust", "Install as", "Description"), rows, "No skills were found.")
    if results.has_more:
        say(more)
