"""`tekne pairing`"""

import click

from tekne.console.io import json_option, open_app, print_json, print_result, print_table, say, when
from tekne.contracts.errors import TekneError
from tekne.contracts.text import counted
from tekne.contracts.user import Caller
from tekne.features.cron.service import pause_jobs_of
from tekne.gateway.pairing import Pairing
from tekne.gateway.platforms.catalog import platform_named
from tekne.people.roster import canonical
from tekne.runtime import people


@click.group("pairing")
def command() -> None:
    """Let people use the agent in a chat app. A stranger who writes to it is sent a code."""


@command.command("list")
@json_option
def list_(as_json: bool) -> None:
    """Show who is paired, and who is waiting."""
    accounts = Pairing(open_app()).all()
    rows = [(each.platform, each.user, each.state, when(each.since), each.user_name) for each in accounts]
    if as_json:
        print_json(accounts)
    else:
        print_table(("PLATFORM", "USER", "STATE", "SINCE", "NAME"), rows, "Nobody is paired or waiting.")


@command.command()
@click.argument("platform")
@click.argument("code")
@click.option("--owner", is_flag=True, help="This is you: your shell, files, memory and skills, and your alerts.")
@click.option("--grant", "rights", multiple=True, metavar="RIGHT", help="Give this guest more, as `grant` does.")
def approve(platform: str, code: str, owner: bool, rights: tuple[str, ...]) -> None:
    """Let in the person who was sent CODE, as a guest unless --owner is given."""
    app, spec = open_app(), platform_named(platform)
    granted = people.checked_rights(app, rights)
    account = Pairing(app).approve(spec, code)
    person = f"{spec.name}:{account.user}"
    who = f"{account.user_name or account.user} ({person})"
    if owner:
        people.set_owner(app, person, True)
        say(f"{who} is in, as an owner: they have your shell, files, memory, history and skills, and approve commands.")
        return
    if granted:
        people.set_grants(app, person, [*people.grants_of(app, person), *granted])
    say(f"{who} is in, as a guest. They can:\n{people.described(app, person)}")
    say(f"They have nothing else, and approve nothing. For more: tekne pairing grant {spec.name} {account.user} RIGHT")
    say(f"If this is you, add {person} to gateway.owners in config.yaml.")


@command.command()
@click.argument("platform")
@click.argument("user")
@click.argument("rights", metavar="[RIGHT]...", nargs=-1)
@click.option("--remove", is_flag=True, help="Take these back, or with none named, all that was granted.")
def grant(platform: str, user: str, rights: tuple[str, ...], remove: bool) -> None:
    """Give a guest more than other guests have, and show what they can do.

    A RIGHT is a toolset, `private_skills` or `model`.
    """
    app = open_app()
    person, named = canonical(f"{platform}:{user}"), people.checked_rights(app, rights)
    had = people.grants_of(app, person)
    if remove and (absent := [name for name in named if name not in had]):
        fix = f"They were granted: {', '.join(had) or 'nothing'}. gateway.guest_toolsets has what every guest gets."
        raise TekneError(f"{person} was not granted {absent[0]}.", fix)
    if remove or named:
        people.set_grants(app, person, [name for name in had if named and name not in named] if remove else had + named)
    roster = people.own_roster(app)
    if person in roster.owners:
        say(f"Warning: {person} is an owner, and so has everything.")
    elif not roster.admits(Caller(person)):
        say(f"Warning: {person} is not paired or on an allow-list. Check the id with `tekne pairing list`.")
    print_result(f"As a guest, {person} can:\n{people.described(app, person)}")


@command.command()
@click.argument("platform")
@click.argument("user")
def revoke(platform: str, user: str) -> None:
    """Shut out a paired USER at once: stop their work, pause their jobs and take back what they were granted."""

    app, spec = open_app(), platform_named(platform)
    person = canonical(f"{spec.name}:{user}")
    Pairing(app).revoke(spec, person.partition(":")[2])
    people.set_owner(app, person, False)
    people.set_grants(app, person, ())
    say(f"{user} is no longer paired.")
    for paused in pause_jobs_of(app, person):
        say(paused)
    if people.own_roster(app).admits(Caller(person)):
        say(f"Warning: they are still let in by your settings. See {spec.prefix}_ALLOWED_USERS and gateway.people.")


@command.command("clear-pending")
def clear_pending() -> None:
    """Void all codes that are waiting."""
    say(f"Voided {counted(Pairing(open_app()).clear_waiting(), 'code')}.")
