"""`tekne memory`"""

import click
import msgspec

from tekne.console.io import (
    confirm,
    json_option,
    open_app,
    print_json,
    print_result,
    print_table,
    read_stdin,
    say,
    when,
    yes_option,
)
from tekne.contracts.text import counted, one_line
from tekne.features.memory import service as memory
from tekne.features.memory.note_files import TARGETS, Target
from tekne.features.memory.service import notes_of

person_option = click.option("--person", default="", metavar="PLATFORM:USER", help="A bot user's memory, not yours.")


@click.group("memory")
def command() -> None:
    """See and change what Tekne remembers."""


@command.command()
@person_option
@json_option
def status(person: str, as_json: bool) -> None:
    """Count notes, hypotheses, sessions and skills, and give the database's size."""
    found = memory.status(open_app(is_brief=True), person)
    if as_json:
        print_json(found)
    else:
        print_result("\n".join(found.lines()))


@command.command("list")
@person_option
@json_option
def list_(person: str, as_json: bool) -> None:
    """List notes and hypotheses. The JSON has each one's history or evidence."""
    _print(person, "", as_json, "Nothing is remembered yet. Tell Tekne about yourself, or run `tekne memory add TEXT`.")


@command.command()
@click.argument("words", nargs=-1, required=True)
@person_option
@json_option
def search(words: tuple[str, ...], person: str, as_json: bool) -> None:
    """Search notes and hypotheses."""
    _print(person, " ".join(words), as_json, "Nothing matches. `tekne sessions search` looks in conversations.")


@command.command()
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
@click.option("--target", type=click.Choice(TARGETS, case_sensitive=False), default="memory", help="The file.")
@person_option
def add(words: tuple[str, ...], target: Target, person: str) -> None:
    """Save a note. `-` reads it from stdin."""
    text = read_stdin() if words == ("-",) else " ".join(words)
    for change in memory.add_note(open_app(is_brief=True), text, target, person):
        say("That is noted already." if change.before == change.after else f"Noted {change}.")


@command.command()
@click.argument("words", metavar="ID|TEXT", nargs=-1, required=True)
@person_option
@yes_option
def forget(words: tuple[str, ...], person: str, yes: bool) -> None:
    """Erase the notes and hypotheses that hold TEXT, with their history and every copy."""
    app = open_app(is_brief=True)
    found = memory.find(app, " ".join(words), person)
    if found.phrase and len(found.current) > 1:
        for each in found.current:
            say(f"  {each.id}  {one_line(each.text)}")
        confirm(f"Forget these {len(found.current):,}?", yes)
    say(str(memory.forget(app, found, person)))


@command.command()
@person_option
@json_option
def pending(person: str, as_json: bool) -> None:
    """List the changes to notes that wait for approval."""
    held = notes_of(open_app(is_brief=True), person).held()
    if as_json:
        print_json(held)
    elif held:
        print_result("\n".join(f"{each.id}  {when(each.created_at)}  {each.in_full}" for each in held))
    else:
        say("Nothing waits for approval.")


@command.command()
@click.argument("which", metavar="ID|all")
@person_option
def approve(which: str, person: str) -> None:
    """Make a change that waits."""
    say(memory.settle(open_app(is_brief=True), which, approve=True, person=person))


@command.command()
@click.argument("which", metavar="ID|all")
@person_option
def reject(which: str, person: str) -> None:
    """Drop a change that waits."""
    say(memory.settle(open_app(is_brief=True), which, approve=False, person=person))


@command.command()
def sync() -> None:
    """Send waiting messages to Honcho now. Tekne does this itself after each turn."""
    say(f"Sent {counted(memory.sync_honcho(open_app()), 'message')} to Honcho.")


def _print(person: str, query: str, as_json: bool, empty: str) -> None:
    app = open_app(is_brief=True)
    found, notes = memory.remembered(app, person, query), notes_of(app, person)
    rows = ((each.id, getattr(each, "target", "hypothesis"), *memory.described(each, notes)) for each in found)
    if as_json:
        print_json([{"target": "hypothesis"} | msgspec.structs.asdict(each) for each in found])
    else:
        print_table(("ID", "Kind", "Source", "Text"), rows, empty)
