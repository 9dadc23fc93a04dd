"""What can be done with memory, for the command line, chats, reviews and the dashboard alike."""

from collections.abc import Iterable
from functools import partial

from tekne.config.files import prompt_text
from tekne.contracts.events import Notice
from tekne.contracts.health import Check
from tekne.contracts.messages import FORWARDED, Message
from tekne.contracts.text import counted, one_line
from tekne.contracts.tools import Tool
from tekne.memory.history import Hit
from tekne.memory.notes import Note, Notes
from tekne.memory.settings import MemorySettings
from tekne.runtime.app import App

MAX_IN_BRIEF = 12


def notes_of(app: App, person: str = "") -> Notes:
    from tekne.memory.notes import Notes
    from tekne.memory.screening import objection

    return Notes(app.home.memories, app.database, person, partial(objection, app.secrets, app.database))


def review_tool(app: App, person: str, episode_id: int, untrusted: bool) -> Tool:
    from tekne.memory import note_tool
    from tekne.memory.hypotheses import Hypotheses
    from tekne.memory.notes import NoteOrigin

    session_id = app.database.value("SELECT session_id FROM episodes WHERE id = ?", episode_id) or ""
    writer = note_tool.NoteWriter(
        notes_of(app, person),
        Hypotheses(app.database, person),
        app.config.read(MemorySettings),
        NoteOrigin("review", session_id, episode_id),
        lambda: users_words((each.message for each in app.sessions.messages(session_id)), person),
        lambda: untrusted,
        lambda notice: app.notifications.post(notice, person),
        partial(needs_approval, app),
    )
    return note_tool.review_tool(writer)


def review_brief(app: App, person: str, text: str) -> str:
    """What a review is told about notes, with those that bear on `text`. Empty when memory is off."""
    from tekne.memory.hypotheses import Hypotheses
    from tekne.memory.relevance import ranked

    if not (targets := app.config.read(MemorySettings).targets):
        return ""
    notes = notes_of(app, person)
    kept = [f"({target}) {each}" for target in targets for each in notes.texts(target)]
    supposed = [each for each in Hypotheses(app.database, person).all() if each.state != "retired"]
    groups = {
        "Notes so far": kept[::-1],
        "Hypotheses so far": [f"{each.id} ({each.confidence:.0%}) {each.text}" for each in supposed],
    }
    parts = [prompt_text("tekne.memory", "review")]
    for heading, lines in groups.items():
        order = list(dict.fromkeys([*ranked(text, lines), *range(len(lines))]))[:MAX_IN_BRIEF]
        if shown := [f"- {one_line(lines[at], 200)}" for at in order if not notes.objection(lines[at])]:
            parts.append("\n".join([f"{heading}:", *shown]))
    return "\n\n".join(parts)


def is_worth_reviewing(text: str) -> bool:
    """Whether the user's message seems to state a preference or a lasting fact."""
    from tekne.memory.statements import speaks_of_oneself

    return speaks_of_oneself(text)


def withdraw(app: App, episode_id: int) -> None:
    """Take back the notes and the evidence that came from a failed episode."""
    from tekne.memory.hypotheses import withdraw_evidence

    withdraw_evidence(app.database, episode_id)
    for (person,) in app.database.rows("SELECT DISTINCT person FROM note_changes WHERE episode_id = ?", episode_id):
        for change in notes_of(app, person).withdraw(episode_id):
            app.notifications.post(Notice(f"Took back a note from a task that failed: {change}."), person)


def search_notes(app: App, query: str, person: str = "") -> list[Note]:
    """Best first, and only those that a model may be shown."""
    notes = notes_of(app, person)
    return [note for note in notes.search(query)[:50] if not notes.objection(note.text)]


def search_history(
    app: App, query: str, person: str | None = "", *, limit: int = 10, offset: int = 0, source: str = ""
) -> list[Hit]:
    """Best first. A `person` of None means everyone."""
    from tekne.memory.history import HistorySearch

    return HistorySearch(app.database, person, source).search(query, limit, offset)


async def health_checks(app: App) -> list[Check]:
    from tekne.memory import honcho, honcho_store

    settings, notes = app.config.read(MemorySettings), notes_of(app)
    every = notes.all()
    found = [Check("memory", "ok", f"{counted(len(every), 'note')} in {notes.folder}")]
    for note in every:
        if objection := notes.objection(note.text):
            fix = f"Edit it, or run `tekne memory forget {note.id}`."
            found.append(Check("memory", "warning", f"A note is kept from the model, since {objection}.", fix))
    if held := notes.held():
        found.append(Check("memory", "warning", f"{counted(len(held), 'note')} held.", "Run `tekne memory pending`."))
    if settings.uses_honcho:
        honcho.connect(app.config.variable, app.home.profile_name)
        if waiting := honcho_store.waiting(app.database):
            cause = f"{counted(waiting, 'message')} not yet sent to Honcho."
            found.append(Check("memory", "warning", cause, "`tekne memory sync` sends them, or says why it cannot."))
    elif settings.provider.strip().lower() not in ("", "local", "builtin", "honcho"):
        cause = f"Tekne has no memory provider `{settings.provider}`, so it uses only its own."
        found.append(Check("memory", "warning", cause, "Run `tekne config unset memory.provider`."))
    return found


def needs_approval(app: App) -> bool:
    return app.current_config().read(MemorySettings).write_approval


def users_words(messages: Iterable[Message], person: str) -> list[str]:
    """All that a guest says is untrusted, and yet it is their own word for their own notes."""
    said = (each for each in messages if each.role == "user")
    return [each.content for each in said if not each.untrusted or (person and FORWARDED not in each.content)]


def before_delete(app: App, session_id: str) -> None:
    """Its notes stay. What was held or withdrawn goes."""
    app.database.execute("DELETE FROM note_changes WHERE session_id = ? AND state != 'applied'", session_id)
