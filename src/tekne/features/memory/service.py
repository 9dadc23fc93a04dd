"""What can be done with memory, for the command line, chats, reviews and the dashboard alike."""

from collections.abc import Sequence
from datetime import date
from functools import partial
from itertools import islice, zip_longest
from pathlib import Path
from urllib.parse import unquote

from msgspec import Struct

from tekne.config.files import prompt_text
from tekne.contracts.errors import Check, TekneError
from tekne.contracts.text import counted, one_line
from tekne.contracts.tools import Tool, tool
from tekne.features.memory import forgetting, honcho, indexing, note_files, note_tool, scopes
from tekne.features.memory.editing import NoteEdit
from tekne.features.memory.forgetting import Memories
from tekne.features.memory.history import HistorySearch, Hit
from tekne.features.memory.history_tool import history_tool
from tekne.features.memory.hypotheses import Hypotheses, Hypothesis, HypothesisEvidence, withdraw_evidence
from tekne.features.memory.note_files import Target
from tekne.features.memory.note_tool import NoteWriter, checked_hypothesis
from tekne.features.memory.notes import Note, NoteChange, NoteOrigin, Notes, notes_of
from tekne.features.memory.provenance import SessionNotes
from tekne.features.memory.settings import MemorySettings
from tekne.features.memory.statements import plain
from tekne.features.skills.service import library
from tekne.runtime.app import App
from tekne.search.index import Collection
from tekne.search.ranking import ranked
from tekne.store.locks import released, try_lock

__all__ = ["NoteOrigin", "SessionNotes", "note_files", "notes_of", "scopes"]

MAX_IN_BRIEF = 20
MAX_FOUND = 200
MAX_SHARED_NOTES = 20
MAX_SHARED_HISTORY_BYTES = 9000


def review_tool(app: App, person: str, session_id: str, episode_id: int, untrusted: bool) -> Tool:
    origin, tell = NoteOrigin("review", session_id, episode_id), partial(app.notifications.post, person=person)
    folder = Path(cwd) if (cwd := app.sessions.find(session_id).cwd) and not person else None
    return note_tool.review_tool(NoteWriter(app, person, origin, lambda: untrusted, tell, lambda: folder))


async def search_notes(app: App, query: str, person: str = "") -> list[Note]:
    notes = notes_of(app, person)
    by_text = {note.text: note for note in notes.all()}
    found = await app.search.rank([notes.collection()], query, MAX_FOUND) if by_text else ()
    return [by_text[each.key] for each in found if (each.is_related or each.words) and each.key in by_text]


def collections(app: App) -> list[Collection]:
    return [notes_of(app, person).collection() for person in {"", *app.sessions.people(), *_with_notes(app)}]


def _with_notes(app: App) -> list[str]:
    return [unquote(folder.name) for folder in app.home.memories.glob("people/*")]


async def review_brief(app: App, person: str, said: Sequence[str]) -> str:
    """What a review is told about notes, with those that bear on what was said. Empty when memory is off."""
    if not (targets := app.config.read(MemorySettings).targets):
        return ""
    notes = notes_of(app, person)
    kept = {text: target for target in targets for text in notes.texts(target)}
    order = list(reversed(kept))
    if len(kept) > MAX_IN_BRIEF:
        by_meaning = sum(map(len, kept)) > sum(targets.values())
        found = [await app.search.rank([notes.collection()], text, 5, by_meaning=by_meaning) for text in said]
        related = (each.key for matches in zip_longest(*found) for each in matches if each and each.key in kept)
        order = list(dict.fromkeys([*order[:3], *related]))
    supposed = [each for each in Hypotheses(app.database, person).all() if each.state != "retired"]
    groups = {
        "Notes so far": [f"({kept[text]}) {text}" for text in order],
        "Hypotheses so far": [f"{each.id} ({each.confidence:.0%}) {each.text}" for each in supposed],
    }
    parts = [prompt_text("tekne.features.memory", "review")]
    for heading, lines in groups.items():
        if shown := [f"- {one_line(line, 300)}" for line in lines[:MAX_IN_BRIEF] if not notes.objection(line)]:
            parts.append("\n".join([f"{heading}:", *shown]))
    return "\n\n".join(parts)


def memory_tools(app: App) -> list[Tool]:
    """For another agent, which sees the owner's notes and conversations."""

    async def memory_search(query: str) -> str:
        """Search the notes about the user, their preferences and their projects."""
        notes, in_use = notes_of(app), app.config.read(MemorySettings).targets
        found = (
            each.text
            for each in await search_notes(app, query)
            if each.target in in_use and not notes.objection(each.text)
        )
        return "\n".join(f"- {text}" for text in islice(found, MAX_SHARED_NOTES)) or "No match. Try other words."

    history = history_tool(HistorySearch(app, ""), app.sessions, MAX_SHARED_HISTORY_BYTES)
    return [tool(memory_search, "memory", read_only=True), history]


async def search_history(
    app: App, query: str, person: str | None = "", *, limit: int = 10, offset: int = 0, source: str = ""
) -> list[Hit]:
    """Best first. A `person` of None means everyone."""

    return await HistorySearch(app, person, source).search(query, limit, offset)


async def health_checks(app: App) -> list[Check]:

    settings, notes = app.config.read(MemorySettings), notes_of(app)
    every = notes.all()
    found = [Check("memory", "ok", f"{counted(len(every), 'note')} in {notes.folder}")]
    found.append(await indexing.health(app))
    for note in every:
        if objection := notes.objection(note.text):
            fix = f"Edit it, or run `tekne memory forget {note.id}`."
            found.append(Check("memory", "warning", f"A note is kept from the model, since {objection}.", fix))
    if held := notes.held():
        found.append(Check("memory", "warning", f"{counted(len(held), 'note')} held.", "Run `tekne memory pending`."))
    if settings.uses_honcho:
        honcho.connect(app.config.variable, app.home.profile_name)
        if waiting := honcho.waiting(app.database):
            cause = f"{counted(waiting, 'message')} not yet sent to Honcho."
            found.append(Check("memory", "warning", cause, "`tekne memory sync` sends them, or says why it cannot."))
    elif settings.provider.strip().lower() not in ("", "local", "builtin", "honcho"):
        cause = f"Tekne has no memory provider `{settings.provider}`, so it uses only its own."
        found.append(Check("memory", "warning", cause, "Run `tekne config unset memory.provider`."))
    return found


def before_delete(app: App, session_id: str) -> None:
    """Its notes stay. What was held or withdrawn goes."""
    app.database.execute("DELETE FROM note_changes WHERE session_id = ? AND state != 'applied'", session_id)


class MemoryStatus(Struct, frozen=True):
    notes: int
    held_notes: int
    hypotheses: int
    confident_hypotheses: int
    sessions: int
    skills: int
    database_bytes: int
    provider: str

    def lines(self) -> list[str]:
        held = f", and {self.held_notes:,} waiting for approval" if self.held_notes else ""
        return [
            f"Notes: {self.notes:,}{held}",
            f"Hypotheses: {self.hypotheses:,}, of which {self.confident_hypotheses:,} confident",
            f"Sessions: {self.sessions:,}",
            f"Skills: {self.skills:,}",
            f"Database size: {self.database_bytes / 1e6:,.1f} MB",
            f"Provider: {self.provider}",
        ]


class Forgotten(Struct, frozen=True):
    memories: Memories
    still_said_in: list[str]
    """The sessions in which the phrase itself was said. Those are the user's to delete."""

    def __str__(self) -> str:
        kinds = ((self.memories.notes, "note"), (self.memories.past_wordings, "earlier wording"))
        gone = [counted(len(found), noun) for found, noun in kinds if found]
        gone += [f"the hypothesis “{each.text}”" for each in self.memories.hypotheses]
        if not self.still_said_in:
            return f"Forgot {', '.join(gone)}."
        where = f"{counted(len(self.still_said_in), 'conversation')} ({', '.join(self.still_said_in[:5])})"
        return f"Forgot {', '.join(gone)}. It was also said in {where}, which `tekne sessions delete ID` removes."


def status(app: App, person: str = "") -> MemoryStatus:
    notes = notes_of(app, person)
    states = [each.state for each in hypotheses(app, person)]
    return MemoryStatus(
        notes=len(notes.all()),
        held_notes=len(notes.held()),
        hypotheses=len(states) - states.count("retired"),
        confident_hypotheses=states.count("confident"),
        sessions=app.sessions.count(person=person),
        skills=len(library(app).all()),
        database_bytes=app.database.size,
        provider="local and Honcho" if app.config.read(MemorySettings).uses_honcho else "local",
    )


def hypotheses(app: App, person: str = "") -> list[Hypothesis]:
    return Hypotheses(app.database, person).all()


def add_note(app: App, text: str, target: Target = "memory", person: str = "") -> list[NoteChange]:
    return notes_of(app, person).apply(target, [NoteEdit("add", text)], NoteOrigin("user"))


def edit(app: App, memory_id: str, text: str, person: str = "") -> None:
    """Reword a note or a hypothesis. The user's own wording of a hypothesis is believed at once."""
    notes, model = notes_of(app, person), Hypotheses(app.database, person)
    if note := next((each for each in notes.all() if each.id == memory_id), None):
        notes.apply(note.target, [NoteEdit("replace", text, note.id)], NoteOrigin("user"))
    elif any(each.id == memory_id for each in model.all()):
        text = checked_hypothesis(text, notes.objection)
        model.suppose(text, HypothesisEvidence("stated", text), model.get(memory_id))
    else:
        raise TekneError(f"No note or hypothesis has the id {memory_id}.", "It may have changed; list them again.")


def find(app: App, name: str, person: str = "") -> Memories:
    """What `forget` would remove, given an id or a phrase."""
    return forgetting.find(name, notes_of(app, person), Hypotheses(app.database, person))


def forget(app: App, memories: Memories, person: str = "") -> Forgotten:
    forgetting.forget(app, memories, person)
    phrases = [memories.phrase] if memories.phrase else [plain(each.text) for each in memories.current]
    history = HistorySearch(app, person, "all")
    said = (hit.session_id for each in phrases for hit in history.search_words(each, 50) if each in plain(hit.text))
    sources = (change.session_id for note in memories.notes for change in note.history)
    told = (each for each in sources if app.sessions.belongs(each, person))
    return Forgotten(memories, list(dict.fromkeys([*said, *told])))


def settle(app: App, which: str, *, approve: bool, person: str = "") -> str:
    """Approve or reject a held change by its number, or `all` of them. Returns what to tell the person."""
    notes = notes_of(app, person)
    held = notes.held()
    if not held:
        raise TekneError("No note is waiting for approval.")
    if not (chosen := [each for each in held if which.strip().lower() in ("all", str(each.id))]):
        numbers = ", ".join(str(each.id) for each in held)
        raise TekneError(f"`{which}` is not a held note.", f"Give `all` or one of: {numbers}.")
    for change in chosen:
        (notes.approve if approve else notes.reject)(change)
    return f"{'Approved' if approve else 'Rejected'} {'; '.join(map(str, chosen))}."


def sync_honcho(app: App) -> int:
    """Send what waits, and return how many messages that was."""
    if not app.config.read(MemorySettings).uses_honcho:
        raise TekneError("Honcho is not in use.", "Run `tekne config set memory.provider honcho` first.")
    # Leaving at once keeps these processes from piling up during an outage.
    if not (lock := try_lock(app.home.locks / "honcho.lock")):
        raise TekneError("Another process is sending to Honcho now.", "It will send all that waits.")
    with released(lock):
        return honcho.sync(app.database, honcho.connect(app.config.variable, app.home.profile_name), app.secrets.mask)


def take_back(app: App, person: str, session_id: str, since: float, episode_ids: Sequence[int]) -> None:
    """Erase what a turn and its reviews wrote."""
    for number in episode_ids:
        withdraw_evidence(app.database, number)
    if gone := notes_of(app, person).take_back(session_id, since, episode_ids):
        forgetting.forget(app, Memories("", [], [], sorted(gone)), person)


async def remembered(app: App, person: str = "", query: str = "") -> list[Note | Hypothesis]:
    """The notes, oldest first, and then the hypotheses. With a query, those that fit it, best first."""
    supposed = hypotheses(app, person)
    if not query:
        return [*notes_of(app, person).all(), *supposed]
    return [
        *await search_notes(app, query, person),
        *(supposed[at] for at in ranked(query, [h.text for h in supposed])),
    ]


def undo(app: App, person: str = "", number: int | None = None) -> str:
    return f"Undid {notes_of(app, person).undo(number)}."


def described(each: Note | Hypothesis, notes: Notes) -> tuple[str, str]:
    """Where it came from or how sure it is, and its text as a person is shown it."""
    if isinstance(each, Hypothesis):
        return f"{each.state}, {each.confidence:.0%}", each.text
    source = (
        f"{each.history[0].author}, {date.fromtimestamp(each.history[0].created_at)}" if each.history else "the file"
    )
    objection = notes.objection(each.text)
    return source, f"[Not used: {objection}] {each.text}" if objection else each.text
