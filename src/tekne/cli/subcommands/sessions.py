"""`tekne sessions`"""

import asyncio
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import click
import msgspec

from tekne.config.files import replace_file
from tekne.console.io import (
    confirm,
    json_option,
    open_app,
    print_json,
    print_result,
    print_table,
    say,
    when,
    yes_option,
)
from tekne.contracts.errors import TekneError
from tekne.contracts.messages import Message
from tekne.contracts.text import counted, one_line
from tekne.features.memory.service import notes_of, search_history
from tekne.runtime.app import App
from tekne.search.ranking import excerpt
from tekne.store import session_lines
from tekne.store.daemons import stop_search_servers
from tekne.store.history_index import HistoryIndex

source_option = click.option(
    "--source", default="", metavar="TAG", help="Only this source; `all` includes `tool` and `cron`."
)


@click.group("sessions")
def command() -> None:
    """List, search, read, move and delete conversations."""


@command.command("list")
@source_option
@click.option("--limit", type=click.IntRange(1, 10**9), default=20, show_default=True, help="How many.")
@json_option
def list_(source: str, limit: int, as_json: bool) -> None:
    """List conversations, newest first."""
    sessions = open_app(is_brief=True).sessions.recent(limit, source)
    rows = [(each.id, when(each.updated_at), each.message_count, each.title) for each in sessions]
    if as_json:
        print_json(sessions)
    else:
        print_table(("ID", "Last active", "Messages", "Title"), rows, "There are no conversations yet. Run `tekne`.")


@command.command(context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]})
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
@source_option
@click.option("--person", default="", metavar="PLATFORM:USER", help="A bot user's conversations, or `all`.")
@click.option("--limit", type=click.IntRange(1, 1000), default=10, show_default=True, help="How many.")
@json_option
def search(words: tuple[str, ...], source: str, person: str, limit: int, as_json: bool) -> None:
    """Print the messages that best fit a question or some words.

    With `-`, each line of stdin is a question, and is answered with one line of JSON.
    """
    app, whose = open_app(is_brief=True), None if person == "all" else person
    search = partial(search_history, app, person=whose, limit=limit, source=source)

    def answer(question: str) -> list[dict[str, object]]:
        hits = asyncio.run(search(question))
        return [{"session_id": hit.session_id, "role": hit.role, "text": hit.text, "time": hit.time} for hit in hits]

    question = " ".join(words)
    if question == "-":
        for line in sys.stdin.buffer:
            print_json(answer(line.decode(errors="replace")))
    elif as_json:
        print_json(answer(question))
    else:
        hits = asyncio.run(search(question))
        rows = ((hit.session_id, when(hit.time), hit.role, excerpt(hit.text, question, 160)) for hit in hits)
        print_table(("Session", "Time", "From", "Text"), rows, "Nothing matches.")


@command.command()
@click.argument("session_id", metavar="ID")
@json_option
def show(session_id: str, as_json: bool) -> None:
    """Print a conversation."""
    sessions = open_app(is_brief=True).sessions
    session = sessions.find(session_id)
    if as_json:
        print_json(sessions.export(session))
        return
    lines = (line for stored in sessions.messages(session.id) for line in _lines(stored.message))
    print_result("\n".join([f"{session.id} · {when(session.started_at)} · {session.model}", *lines]))


@command.command()
@click.argument("target", metavar="[ID|FILE]", default="-")
@click.option("--session-id", metavar="ID", help="Only this conversation.")
@click.option("--force", is_flag=True, help="Replace FILE if it exists.")
def export(target: str, session_id: str | None, force: bool) -> None:
    """Write conversations as JSON lines, one to a line.

    With an ID, prints that one. Otherwise writes all of them to FILE, whose name has an extension, or to stdout.
    """
    sessions = open_app(is_brief=True).sessions
    if target != "-" and not Path(target).suffix and not session_id:
        target, session_id = "-", target
    chosen = [sessions.find(session_id)] if session_id else sessions.recent(source="all")[::-1]
    if target == "-":
        for session in chosen:
            print_json(sessions.export(session))
        return
    if Path(target).exists() and not force:
        raise TekneError(f"{target} exists already.", "Give another name, or pass --force to replace it.")
    replace_file(Path(target), msgspec.json.Encoder().encode_lines(map(sessions.export, chosen)), private=True)
    say(f"Wrote {counted(len(chosen), 'conversation')} to {target}.")


@command.command("import")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def import_(file: Path) -> None:
    """Read conversations that `export` wrote. Those that are here already are not added again."""
    sessions = open_app(is_brief=True).sessions
    if not file.is_file():
        raise TekneError(f"{file} is a pipe, and is needed twice: to check it and to read it.", "Save it to a file.")
    # A first pass finds any bad line before anything has been stored.
    if not sum(1 for _ in session_lines.read_lines(file)):
        raise TekneError(f"{file} is empty.", "Give a file that `tekne sessions export` wrote.")
    added = [(each.id, session_lines.store(sessions, each)) for each in session_lines.read_lines(file)]
    HistoryIndex(sessions.database).catch_up()
    counts = [count for _, count in added]
    messages = counted(sum(filter(None, counts)), "message")
    here = f" {counts.count(0):,} were here already, or empty." if 0 in counts else ""
    say(f"Imported {counted(sum(map(bool, counts)), 'conversation')} with {messages}.{here}")
    if clashes := [str(session_id) for session_id, count in added if count is None]:
        cause = f"Left out, as a different conversation here has the same id: {one_line(', '.join(clashes), 300)}."
        raise TekneError(cause, "Change the id in the file, or delete the one that is here.")


@command.command()
@click.argument("session_id", metavar="ID")
@click.argument("words", metavar="TITLE", nargs=-1, required=True)
def rename(session_id: str, words: tuple[str, ...]) -> None:
    """Give a conversation a title, by which `-r` also finds it."""
    sessions = open_app(is_brief=True).sessions
    sessions.rename(sessions.find(session_id).id, " ".join(words))


@command.command()
@click.option("--older-than", "days", type=click.IntRange(0, 10**5), default=90, show_default=True, metavar="DAYS")
@source_option
@yes_option
def prune(days: int, source: str, yes: bool) -> None:
    """Delete the conversations that have been idle for this long."""
    app = open_app(is_brief=True)
    old = [each.id for each in app.sessions.recent(source=source) if each.updated_at < time.time() - days * 86_400]
    if old:
        confirm(f"Delete {counted(len(old), 'conversation')} for good?", yes)
        _delete(app, old)
    say(f"Deleted {counted(len(old), 'conversation')}.")


@command.command()
@click.option("--journal", type=click.Choice(["wal", "delete"]), help="`delete` suits network and synced folders.")
def repair(journal: str | None) -> None:
    """Rebuild the search index and give unused space back to the disk."""
    app = open_app(is_brief=True)
    database = app.database
    if journal:
        stop_search_servers(app.home.locks)
        database.use_journal(journal)
    index = HistoryIndex(database)
    index.clear()
    index.catch_up()
    database.execute("VACUUM")
    database.scrub()
    say(f"Rebuilt the index. The database takes {database.size / 1e6:,.1f} MB.")


@command.command()
@click.argument("session_id", metavar="ID")
@yes_option
def delete(session_id: str, yes: bool) -> None:
    """Delete a conversation for good."""
    app = open_app(is_brief=True)
    session = app.sessions.find(session_id)
    confirm(f"Delete “{session.title}” ({counted(session.message_count, 'message')})?", yes)
    _delete(app, [session.id])
    say(f"Deleted {session.id}.")
    notes = notes_of(app, session.person).all()
    if kept := [note.id for note in notes if note.history and note.history[0].session_id == session.id]:
        say(f"Kept {counted(len(kept), 'note')} from it, which `tekne memory forget ID` removes: {', '.join(kept)}.")


def _delete(app: App, session_ids: list[str]) -> None:
    from tekne.runtime.erasing import delete_sessions

    for problem in delete_sessions(app, session_ids):
        say(f"Warning: {problem}")


def _lines(message: Message) -> Iterator[str]:
    if message.role == "tool":
        yield f"    {'✗' if message.is_error else '→'} {one_line(message.content, 200)}"
    elif message.content:
        yield f"\n{'You' if message.role == 'user' else 'Tekne'}: {message.content}"
    for call in message.tool_calls:
        yield f"  {call.name} {one_line(call.arguments, 200)}"
