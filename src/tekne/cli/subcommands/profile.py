"""`tekne profile`"""

import shutil

import click

from tekne.config.files import read_text, replace_file
from tekne.config.home import DEFAULT_PROFILE, Home
from tekne.console.io import confirm, json_option, print_json, print_table, say, yes_option
from tekne.contracts.errors import TekneError
from tekne.store.backup import require_unused

_CLONED = ("config.yaml", ".env", "SOUL.md")


@click.group("profile", invoke_without_command=True)
@click.pass_context
def command(context: click.Context) -> None:
    """Keep whole separate homes. `tekne -p NAME` uses one."""
    if not context.invoked_subcommand:
        context.invoke(list_)


@command.command("list")
@json_option
def list_(as_json: bool) -> None:
    """List the profiles, and mark the one in use."""
    home = Home.locate()
    found = [(name, name == home.profile_name, str(home.profile(name).path)) for name in home.profile_names()]
    if as_json:
        print_json([{"name": name, "active": active, "path": path} for name, active, path in found])
    else:
        print_table(("", "Name", "Home"), (("*" * active, name, path) for name, active, path in found), "")


@command.command()
@click.argument("name")
@click.option("--clone", is_flag=True, help="Start with this profile's config.yaml, .env and SOUL.md.")
def create(name: str, clone: bool) -> None:
    """Make a profile, with no skills, notes or conversations of yours."""
    home = Home.locate()
    new = _vacant(home, name)
    new.create()
    for path in (home.path / each for each in _CLONED if clone):
        if path.exists():
            replace_file(new.path / path.name, path.read_bytes(), private=True)
    say(f"Created {new.path}. Start it with `tekne -p {new.profile_name}`.")


@command.command()
@click.argument("name")
def use(name: str) -> None:
    """Choose the profile that is meant when -p is not given."""
    home = Home.locate().profile(name)
    home.create()
    replace_file(home.active_profile, f"{home.profile_name}\n")
    say(f"Tekne now uses the profile {home.profile_name}.")


@command.command()
@click.argument("name")
@click.argument("new_name")
def rename(name: str, new_name: str) -> None:
    """Give a profile another name."""
    home = _removable(name)
    new = _vacant(home, new_name)
    home.path.rename(new.path)
    _repoint(home, new.profile_name)
    say(f"Renamed it to {new.profile_name}.")


@command.command()
@click.argument("name")
@yes_option
def delete(name: str, yes: bool) -> None:
    """Delete a profile with all that it holds."""
    home = _removable(name)
    confirm(f"Delete {home.path} for good, with its keys, skills, notes and conversations?", yes)
    _repoint(home, DEFAULT_PROFILE)
    if home.path.is_symlink():
        home.path.unlink()
    else:
        shutil.rmtree(home.path)
    say(f"Deleted the profile {home.profile_name}.")


def _vacant(home: Home, name: str) -> Home:
    new = home.profile(name, must_exist=False)
    if new == home.root or new.path.exists():
        raise TekneError(f"There is a profile {new.profile_name} already.", "Choose another name.")
    return new


def _removable(name: str) -> Home:
    home = Home.locate().profile(name)
    if home == home.root:
        raise TekneError("The default profile holds the others, so it stays.", "Name another.")
    require_unused(home)
    return home


def _repoint(home: Home, name: str) -> None:
    if home.active_profile.exists() and read_text(home.active_profile).strip().lower() == home.profile_name:
        replace_file(home.active_profile, f"{name}\n")
