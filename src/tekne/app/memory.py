"""What people can do with memory, for the command line, chats and the dashboard alike."""

from msgspec import Struct

from tekne.contracts.errors import TekneError
from tekne.contracts.text import counted
from tekne.features.memory.service import notes_of
from tekne.features.skills.service import library
from tekne.memory import forgetting, honcho
from tekne.memory.forgetting import Memories
from tekne.memory.history import HistorySearch
from tekne.memory.hypotheses import Hypotheses, Hypothesis, HypothesisEvidence
from tekne.memory.note_files import Target
from tekne.memory.note_tool import checked_hypothesis
from tekne.memory.notes import NoteChange, NoteEdit, NoteOrigin
from tekne.memory.settings import MemorySettings
from tekne.memory.statements import plain
from tekne.runtime.app import App
from tekne.store.locks import try_lock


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


def people(app: App) -> list[str]:
    """Everyone who has talked to this home. The owner is ""."""
    return [person for (person,) in app.database.rows("SELECT '' UNION SELECT person FROM sessions ORDER BY 1")]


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
    forgetting.forget(memories, notes_of(app, person), Hypotheses(app.database, person), app.database, person)
    phrases = [memories.phrase] if memories.phrase else [plain(each.text) for each in memories.current]
    history = HistorySearch(app.database, person, "all")
    said = (hit.session_id for each in phrases for hit in history.search(each, 50) if each in plain(hit.text))
    sources = (change.session_id for note in memories.notes for change in note.history)
    told = (each for each in sources if app.sessions.belongs(each, person))
    return Forgotten(memories, list(dict.fromkeys([*said, *told])))


def settle(app: App, which: str, *, approve: bool, person: str = "") -> list[NoteChange]:
    """Approve or reject a held change by its number, or `all` of them."""
    notes = notes_of(app, person)
    held = notes.held()
    if not held:
        raise TekneError("No note is waiting for approval.")
    if not (chosen := [each for each in held if which.strip().lower() in ("all", str(each.id))]):
        numbers = ", ".join(str(each.id) for each in held)
        raise TekneError(f"`{which}` is not a held note.", f"Give `all` or one of: {numbers}.")
    for change in chosen:
        (notes.approve if approve else notes.reject)(change)
    return chosen


def sync_honcho(app: App) -> int:
    """Send what waits, and return how many messages that was."""
    if not app.config.read(MemorySettings).uses_honcho:
        raise TekneError("Honcho is not in use.", "Run `tekne config set memory.provider honcho` first.")
    # Leaving at once keeps these processes from piling up during an outage.
    if not (lock := try_lock(app.home.locks / "honcho.lock")):
        raise TekneError("Another process is sending to Honcho now.", "It will send all that waits.")
    try:
        return honcho.sync(app.database, honcho.connect(app.config.variable, app.home.profile_name), app.secrets.mask)
    finally:
        lock.release()
