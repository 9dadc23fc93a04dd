"""One person's notes: the files, and the record of how they changed."""

import contextlib
import hashlib
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Literal

from msgspec import Struct

from tekne.contracts.errors import TekneError
from tekne.contracts.text import one_line
from tekne.contracts.version import __version__
from tekne.features.memory import note_files, scopes
from tekne.features.memory.editing import NoteEdit, carry_out, swap
from tekne.features.memory.note_files import TARGETS, Target, note_id
from tekne.runtime.app import App
from tekne.safety.secrets import Secrets
from tekne.search.index import Collection, Document
from tekne.store.database import Database

MAX_NOTE_CHARACTERS = 100_000

Author = Literal["user", "agent", "review", "import"]
_CHANGES = "SELECT id, target, before, after, author, session_id, episode_id, created_at FROM note_changes"


class NoteOrigin(Struct, frozen=True):
    author: Author
    session_id: str = ""
    episode_id: int | None = None


class NoteChange(Struct, frozen=True):
    id: int
    target: Target
    before: str
    after: str
    author: Author
    session_id: str
    episode_id: int | None
    created_at: float

    def __str__(self) -> str:
        return _describe(one_line(self.before, 300), one_line(self.after, 300))

    @property
    def in_full(self) -> str:
        """For approving, where nothing may be out of sight."""
        return _describe(self.before, self.after)


class Note(Struct, frozen=True):
    id: str
    target: Target
    text: str
    history: tuple[NoteChange, ...] = ()
    """Newest first, so the first is its source. Empty for a note that was written straight into the file."""


class Notes:
    def __init__(self, memories: Path, database: Database, person: str, objection: Callable[[str], str]) -> None:
        """`objection` says why a text must not be kept or shown to a model, or returns ""."""
        self.folder = note_files.folder_of(memories, person)
        self.objection = objection
        self._database = database
        self.person = person

    def texts(self, target: Target) -> list[str]:
        return note_files.read(self.folder, target)

    def stamp(self) -> str:
        """Differs whenever either file has been written."""
        paths = filter(Path.exists, (note_files.path_of(self.folder, target) for target in TARGETS))
        return repr([(each.st_ino, each.st_size, each.st_mtime_ns, each.st_ctime_ns) for each in map(Path.stat, paths)])

    def collection(self) -> Collection:
        """For search. A note's key is its text."""

        def documents() -> Iterator[Document]:
            for text in dict.fromkeys(text for target in TARGETS for text in self.texts(target)):
                scope, said = scopes.split(text)
                yield (
                    Document(text, f"{scope.value}: {said}", (scope.value,))
                    if scope.kind == "when"
                    else Document(text, said)
                )

        return Collection(f"notes:{self.person}", self.stamp(), documents)

    def all(self) -> list[Note]:
        leading_to: dict[tuple[Target, str], list[NoteChange]] = {}
        for change in self._changes("state = 'applied'"):
            leading_to.setdefault((change.target, change.after), []).append(change)

        def history(target: Target, text: str) -> Iterator[NoteChange]:
            latest = float("inf")
            while text and (earlier := [each for each in leading_to.get((target, text), ()) if each.id < latest]):
                yield earlier[-1]
                text, latest = earlier[-1].before, earlier[-1].id

        texts = ((target, text) for target in TARGETS for text in self.texts(target))
        return [Note(note_id(target, text), target, text, tuple(history(target, text))) for target, text in texts]

    def apply(
        self, target: Target, edits: Sequence[NoteEdit], origin: NoteOrigin, *, hold: bool = False
    ) -> list[NoteChange]:
        """Make all the edits or none. With `hold`, they only wait for `approve`."""
        checked = [each for edit in edits for each in self._checked(edit)]
        with self._editing(target, save=not hold) as texts:
            steps = [carry_out(edit, target, texts) for edit in checked]
            return [self._record(target, *step, origin, "held" if hold else "applied") for step in steps]

    def adopt(self, target: Target, notes: Sequence[str], origin: NoteOrigin) -> None:
        """Take in notes from elsewhere just as they are, as older than those that are here."""
        with self._editing(target) as texts:
            texts[:0] = new = [note for note in notes if note not in texts]
            for note in new:
                self._record(target, "", note, origin, "applied")

    def held(self) -> list[NoteChange]:
        return self._changes("state = 'held'")

    def approve(self, change: NoteChange) -> None:
        with self._editing(change.target) as texts:
            swap(texts, change.before, change.after)
            self._database.execute("UPDATE note_changes SET state = 'applied' WHERE id = ?", change.id)

    def reject(self, change: NoteChange) -> None:
        self._database.execute("DELETE FROM note_changes WHERE id = ? AND state = 'held'", change.id)

    def of_session(self, session_id: str) -> list[NoteChange]:
        return self._changes("state = 'applied' AND before != after AND session_id = ?", session_id)

    def undo(self, number: int | None = None) -> NoteChange:
        """Take back that change, or the latest that still stands."""
        for change in reversed(self._changes("state = 'applied' AND before != after AND author != 'import'")):
            if number in (None, change.id) and (not change.after or change.after in self.texts(change.target)):
                self._reverse([change], even_if_confirmed=True)
                return change
        raise TekneError(
            "That note has changed since." if number else "There is no change to the notes to undo.",
            "`tekne memory list` shows them.",
        )

    def take_back(self, session_id: str, since: float, episode_ids: Sequence[int]) -> set[str]:
        """Undo what a turn and its review wrote, and drop the record of it. Returns the texts that only it held."""
        written = [
            change
            for change in self._changes("session_id = ? AND created_at >= ?", session_id, since)
            if change.author == "agent" or (change.author == "review" and change.episode_id in episode_ids)
        ]
        applied = self._changes("state = 'applied' AND session_id = ?", session_id) if written else []
        self._reverse([change for change in written if change in applied])
        for change in written:
            self._database.execute("DELETE FROM note_changes WHERE id = ?", change.id)
        return {change.after for change in written if change.after} - self.every_wording() if written else set()

    def _reverse(self, changes: Sequence[NoteChange], *, even_if_confirmed: bool = False) -> None:
        for change in reversed(changes):
            with self._editing(change.target) as texts:
                again = self._changes("state = 'applied' AND id > ? AND after = ?", change.id, change.after)
                is_confirmed = again and not even_if_confirmed
                if change.before != change.after and (not change.after or (change.after in texts and not is_confirmed)):
                    swap(texts, change.after, change.before)
                self._database.execute("UPDATE note_changes SET state = 'withdrawn' WHERE id = ?", change.id)

    def every_wording(self) -> set[str]:
        """Each text that is, was or waits to be a note."""
        past = {text for change in self._changes("1") for text in (change.before, change.after) if text}
        return past.union(*map(self.texts, TARGETS))

    def erase(self, wordings: set[str]) -> None:
        """Take these texts out of the files and of the record."""
        for target in TARGETS:
            with self._editing(target) as texts:
                texts[:] = [text for text in texts if text not in wordings]
        with self._database.transaction():
            for change in self._changes("1"):
                if change.after in wordings or (change.before in wordings and not change.after):
                    self._database.execute("DELETE FROM note_changes WHERE id = ?", change.id)
                elif change.before in wordings:
                    self._database.execute("UPDATE note_changes SET before = '' WHERE id = ?", change.id)

    @contextmanager
    def _editing(self, target: Target, *, save: bool = True) -> Iterator[list[str]]:
        # The database's write lock also keeps two processes from editing the file at once.
        with self._database.transaction():
            before = self.texts(target)
            texts = list(before)
            yield texts
            if save and texts != before:
                note_files.write(self.folder, target, texts)

    def _checked(self, edit: NoteEdit) -> list[NoteEdit]:
        """Content with § lines in it is several notes, as it would be once read back."""
        if edit.action == "remove":
            return [NoteEdit("remove", old_text=edit.old_text or edit.content)]
        if len(edit.content) > MAX_NOTE_CHARACTERS:
            cause = f"One note may have {MAX_NOTE_CHARACTERS:,} characters."
            raise TekneError(cause, "Save the text in a file, and note where it is.")
        if not (texts := note_files.parse(edit.content.encode(errors="replace").decode())):
            raise TekneError("The note is empty.", "Give its text as content.")
        if objection := self.objection("\n".join(texts)):
            raise TekneError(f"The note was not saved: {objection}.", "Leave that part out.")
        return [NoteEdit(edit.action, texts[0], edit.old_text), *(NoteEdit("add", text) for text in texts[1:])]

    def _record(self, target: Target, before: str, after: str, origin: NoteOrigin, state: str) -> NoteChange:
        same = "state = 'held' AND target = ? AND before = ? AND after = ?"
        if state == "held" and (waiting := self._changes(same, target, before, after)):
            return waiting[0]
        fields = (target, before, after, origin.author, origin.session_id, origin.episode_id, time.time())
        columns = dict(zip(NoteChange.__struct_fields__[1:], fields, strict=True))
        return NoteChange(self._database.insert("note_changes", person=self.person, state=state, **columns), *fields)

    def _changes(self, condition: str, *values: object) -> list[NoteChange]:
        sql = f"{_CHANGES} WHERE person = ? AND {condition} ORDER BY id"
        return [NoteChange(**row) for row in self._database.rows(sql, self.person, *values)]


def _describe(before: str, after: str) -> str:
    if before and after and before != after:
        return f"“{after}” in place of “{before}”"
    return f"“{after}”" if after else f"removal of “{before}”"


def notes_of(app: App, person: str = "") -> Notes:
    return Notes(app.home.memories, app.database, person, partial(_objection, app.secrets, app.database))


def _objection(secrets: Secrets, database: Database, text: str) -> str:
    """Why a text is not fit to be kept and shown to a model, or "". Notes get the scan that skills get."""
    if secrets.holds_secret(text):
        return "it holds a secret, which belongs in .env"
    data = text.encode(errors="replace")
    # Compiling the scan's patterns would be a fifth of a short run, so what has passed is remembered.
    digest = hashlib.sha256(__version__.encode() + data).digest()
    if database.value("SELECT 1 FROM screened_texts WHERE digest = ?", digest):
        return ""
    from tekne.safety.scan import scan_files

    if findings := scan_files({"note.md": data}).findings:
        return f"the scan flags it ({findings[0].rule})"
    with contextlib.suppress(sqlite3.OperationalError):  # On a full disk it is scanned again next time.
        database.execute("INSERT OR IGNORE INTO screened_texts VALUES (?)", digest)
    return ""
