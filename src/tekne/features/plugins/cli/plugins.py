"""`tekne plugins`"""

import asyncio
from pathlib import Path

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
from tekne.contracts.errors import TekneError
from tekne.contracts.text import counted, printable
from tekne.features.plugins import installer, service
from tekne.features.plugins.discovery import Plugin, plugins_in
from tekne.features.plugins.settings import PluginSettings
from tekne.features.skills.hub_service import Scanned, fetch_folder, files_in, finding_line
from tekne.features.skills.service import diff
from tekne.runtime.app import App

force_option = click.option(
    "-f", "--force", is_flag=True, help="Accept the scan's findings, or replace an edited copy."
)
hash_option = click.option(
    "--hash", "given_hash", default="", metavar="HASH", help="The report's hash. A dangerous plug-in needs it."
)


@click.group("plugins", invoke_without_command=True)
@click.pass_context
def command(context: click.Context) -> None:
    """Install plug-ins written for Hermes Agent, and turn them on and off."""
    if not context.invoked_subcommand:
        context.invoke(list_)


@command.command("list")
@json_option
def list_(as_json: bool) -> None:
    """List the plug-ins in the home and in Tekne's Python. It runs none."""
    found = service.statuses(open_app())
    rows = [
        (
            each.name,
            "enabled" if each.enabled else "disabled",
            each.version,
            each.source + " (edited)" * each.edited,
            each.problem or each.description,
        )
        for each in found
    ]
    empty = "There are no plug-ins. See `tekne plugins install --help`."
    print_json(found) if as_json else print_table(("Name", "State", "Version", "Source", "Description"), rows, empty)


@command.command()
@click.argument("source")
@click.option("--enable/--no-enable", "enabling", default=False, help="Turn it on as well.")
@force_option
@hash_option
@yes_option
def install(source: str, enabling: bool, force: bool, given_hash: str, yes: bool) -> None:
    """Scan and install a plug-in, given as OWNER/REPO, a git URL or a folder."""
    service.require_the_user("install a plug-in")
    app, scanned = open_app(), asyncio.run(fetch_folder(source, Path.cwd()))
    name = installer.plugin_in(scanned).name
    earlier = next((each for each in plugins_in(app.home.plugins) if each.is_called(name)), None)
    if earlier and not force:
        raise TekneError(
            f"{name} is installed already.", f"Run `tekne plugins update {name}`, or pass --force to replace it."
        )
    if not (earlier or enabling) and name in app.config.read(PluginSettings).enabled:
        service.disable(app, name)  # An imported config.yaml may list it.
    _put_in_place(app, name, scanned, earlier, force, given_hash, yes)
    if enabling:
        _enable(app, name)
    elif not earlier:
        say(f"It stays off until you run `tekne plugins enable {name}`.")


@command.command()
@click.argument("name")
@force_option
@hash_option
@yes_option
def update(name: str, force: bool, given_hash: str, yes: bool) -> None:
    """Fetch a plug-in again, scan it and show what has changed."""
    service.require_the_user("update a plug-in")
    app = open_app()
    plugin = service.named(app, name)
    if not plugin.folder or not (pin := installer.pins(app.home).get(plugin.name)):
        raise TekneError(f"Tekne did not install {plugin.name}.", "Update it the way that it came, with pip or git.")
    scanned = asyncio.run(fetch_folder(pin.identifier, app.home.plugins))
    if scanned.hash == pin.hash:
        print_result(f"{plugin.name} is up to date.")
        return
    if (renamed := installer.plugin_in(scanned).name) != plugin.name:
        raise TekneError(f"The source has renamed {plugin.name} to {renamed}.", "Remove it, and install it again.")
    if installer.is_edited(plugin.folder, pin) and not force:
        raise TekneError(f"{plugin.name} has been changed here.", "--force takes the source's, and archives yours.")
    print_result(diff(files_in(plugin.folder), scanned.package.files))
    _put_in_place(app, plugin.name, scanned, plugin, force, given_hash, yes)


@command.command()
@click.argument("name")
def enable(name: str) -> None:
    """Let a plug-in load. It runs as you, outside any sandbox."""
    _enable(open_app(), name)


@command.command()
@click.argument("name")
def disable(name: str) -> None:
    """Turn a plug-in off, in open conversations too."""
    service.disable(open_app(), name)
    print_result(f"{name} is off.")


@command.command()
@click.argument("name")
@yes_option
def remove(name: str, yes: bool) -> None:
    """Turn a plug-in off and remove its folder. One that is not just as it was installed is archived."""
    app = open_app()
    if not (plugin := service.named(app, name)).folder:
        raise TekneError(
            f"{plugin.name} is a Python package.", f"Run `tekne plugins disable {name}`, and uninstall it with pip."
        )
    confirm(printable(f"Remove {plugin.name}?"), yes or not has_terminal())
    service.disable(app, name)
    kept = installer.remove(app.home, plugin)
    print_result(f"Removed {plugin.name}." + (f" Its files are in {kept}." if kept else ""))


def _put_in_place(
    app: App, name: str, scanned: Scanned, earlier: Plugin | None, force: bool, given_hash: str, yes: bool
) -> None:
    facts = {
        "Plug-in": name,
        "From": scanned.package.identifier,
        "Hash": scanned.hash,
        "Verdict": scanned.report.verdict,
    }
    say(
        "\n".join(
            [
                *(f"{label + ':':10}{value}" for label, value in facts.items()),
                *map(finding_line, scanned.report.findings),
            ]
        )
    )
    scanned.require_consent(force, given_hash)
    confirm(printable(f"Install {name}?"), yes or not has_terminal())
    kept = installer.install(app.home, name, scanned, earlier)
    print_result(f"Installed {name}." + (f" The copy that you had is in {kept}." if kept else ""))


def _enable(app: App, name: str) -> None:
    plugin = service.named(app, name)
    registered = asyncio.run(service.enable(app, plugin))
    brings = {
        "tool": registered.tools,
        "hook": registered.hooks,
        "command": registered.commands,
        "skill": registered.skills,
    }
    listed = ", ".join(counted(len(found), noun) for noun, found in brings.items() if found) or "nothing registered"
    print_result(f"{plugin.name} is on, with {listed}. New conversations have it.")
    if registered.unsupported:
        say(f"Warning: Tekne has no {', '.join(registered.unsupported)}, so that part of it does nothing.")
