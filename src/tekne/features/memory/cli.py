"""`tekne memory`"""

import asyncio
import sys
from pathlib import Path

import click
import msgspec

from tekne.console.io import (
    confirm,
    has_terminal,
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
from tekne.contracts.errors import TekneError
from tekne.contracts.text import counted, one_line
from tekne.features.memory import indexing
from tekne.features.memory import service as memory
from tekne.features.memory.note_files import TARGETS, Target
from tekne.features.memory.scopes import NoteScope
from tekne.features.memory.service import notes_of
from tekne.net.hugging_face import WeightsDownload
from tekne.runtime.app import App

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
@click.option("--always", is_flag=True, help="It is a standing rule, and is in every prompt.")
@click.option("--project", is_flag=True, help="It applies only in this folder's project.")
@click.option("--when", "task", default="", metavar="TASK", help="It applies to this kind of task.")
@person_option
def add(words: tuple[str, ...], target: Target, always: bool, project: bool, task: str, person: str) -> None:
    """Save a note. `-` reads it from stdin."""
    if always + project + bool(task) > 1:
        raise TekneError("A note has one scope.", "Give one of --always, --project and --when.")
    scope = NoteScope.named("always" if always else "project" if project else task, Path.cwd())
    text = scope.put_on(read_stdin() if words == ("-",) else " ".join(words))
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
@person_option
def undo(person: str) -> None:
    """Take back the latest change to the notes."""
    say(memory.undo(open_app(is_brief=True), person))


@command.command()
@yes_option
def index(yes: bool) -> None:
    """Fetch the embedding model if need be, and index all notes, skills and conversations by meaning."""
    app = open_app()
    if download := indexing.needed_download(app):
        confirm(_question(download), yes)
        download.fetch()
    with click.progressbar(length=1, label="Indexing", file=sys.stderr, show_pos=True) as bar:

        def progress(waiting: int) -> None:
            bar.length = max(bar.length or 0, waiting + bar.pos)
            bar.update(bar.length - waiting - bar.pos)

        asyncio.run(indexing.index_all(app, progress))
    say("Everything is indexed. What is new is added in the background.")


def offer_embedding_model(app: App, yes: bool) -> None:
    """For set-up, which goes on whatever becomes of this."""
    try:
        if not app.search.settings.enabled or app.search.has_model():
            return
        download = indexing.needed_download(app) if yes or has_terminal() else None
        if download and (yes or click.confirm(_question(download), default=True, err=True)):
            download.fetch()
            return
    except TekneError as error:
        say(error.cause)
    say("Search goes by words alone until you run `tekne memory index`.")


def _question(download: WeightsDownload) -> str:
    return f"Download {download.repository} ({download.size / 1e6:,.0f} MB), to find notes and skills by meaning?"


@command.command()
def sync() -> None:
    """Send waiting messages to Honcho now. Tekne does this itself after each turn."""
    say(f"Sent {counted(memory.sync_honcho(open_app()), 'message')} to Honcho.")


def _print(person: str, query: str, as_json: bool, empty: str) -> None:
    app = open_app(is_brief=True)
    found, notes = asyncio.run(memory.remembered(app, person, query)), notes_of(app, person)
    rows = ((each.id, getattr(each, "target", "hypothesis"), *memory.described(each, notes)) for each in found)
    if as_json:
        print_json([{"target": "hypothesis"} | msgspec.structs.asdict(each) for each in found])
    else:
        print_table(("ID", "Kind", "Source", "Text"), rows, empty)
