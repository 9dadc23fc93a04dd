"""A cache of what the skills' files say, and of their vectors. Only what has changed is read again."""

import json
import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path

import msgspec

from tekne.config.files import read_text
from tekne.contracts.errors import TekneError
from tekne.contracts.version import __version__
from tekne.features.skills.format import Document, parse
from tekne.features.skills.skill import Conditions, Skill
from tekne.features.skills.vectors import skill_vector
from tekne.store.database import Database

MAX_REQUESTS = 50
"""Of the requests that a skill has served, the latest so many are indexed."""

BATCH_SECONDS = 0.01
"""Long work on the event loop gives way to other chats this often."""


_MIGRATIONS = Path(__file__).with_name("index_migrations")


class Index:
    def __init__(self, path: Path, state: Database) -> None:
        self._state = state
        try:
            self._database = Database(path, _MIGRATIONS)
        except TekneError:  # Damaged, or written by a newer release. It holds nothing that the files do not.
            for part in path.parent.glob(f"{path.name}*"):
                part.unlink()
            self._database = Database(path, _MIGRATIONS)

    def catch_up(self, files: Mapping[str, str], requests: Mapping[str, str]) -> Iterator[None]:
        """Take stamps by path and by name, and read what has changed. It yields after each short batch."""
        stamps = {path: f"{__version__}:{stamp}" for path, stamp in files.items()}
        rows = self._database.rows("SELECT path, name, stamp, requests_stamp FROM skills")
        fresh = {path for path, name, *was in rows if was == [stamps.get(path), requests.get(name, "")]}
        changed = {*stamps, *(row[0] for row in rows)} - fresh
        while changed:
            with self._database.transaction():
                deadline = time.monotonic() + BATCH_SECONDS
                while changed and time.monotonic() < deadline:
                    self._database.execute("DELETE FROM skills WHERE path = ?", path := changed.pop())
                    if path in stamps:
                        self._add(Path(path), stamps[path], requests)
            yield

    def skills(self, files: Collection[str]) -> list[Skill]:
        """One for each file. One that cannot be read has no name."""
        decode = msgspec.msgpack.Decoder(Skill).decode
        return [decode(row) for path, row in self._database.rows("SELECT path, skill FROM skills") if path in files]

    def weights(self, features: Iterable[str], person: str) -> list[tuple[str, str, str, float]]:
        """Feature, path, person and weight, from the vectors that are everyone's or this person's."""
        sql = """
            SELECT feature, path, person, weight FROM weights JOIN skills ON skills.id = skill_id
            WHERE feature IN (SELECT value FROM json_each(?)) AND person IN ('', ?)
        """
        return list(map(tuple, self._database.rows(sql, json.dumps(list(features)), person)))

    def close(self) -> None:
        self._database.close()

    def _add(self, path: Path, stamp: str, requests: Mapping[str, str]) -> None:
        try:
            if not path.is_file():
                raise TekneError(f"{path} is not a file.", "If it is a link, fix it.")
            document = parse(read_text(path))
            skill = _skill(path, document)
        except TekneError as error:
            document, skill = Document({}, ""), Skill("", "", "", False, str(path), warning=str(error))
        number = self._database.insert(
            "skills",
            path=str(path),
            name=skill.name,
            stamp=stamp,
            requests_stamp=requests.get(skill.name, ""),
            skill=msgspec.msgpack.encode(skill),
        )
        sql = "SELECT request, person FROM skill_requests WHERE skill = ? ORDER BY id DESC LIMIT ?"
        served = self._state.rows(sql, skill.name, MAX_REQUESTS) if skill.name in requests else []
        own_text = "\n".join([skill.name, document.whole_description, *document.triggers, *document.words("tags")])
        for person in {"", *(person for _, person in served)}:
            theirs = [*document.examples, *(request for request, whose in served if whose in ("", person))]
            rows = ((feature, number, person, weight) for feature, weight in skill_vector(own_text, theirs).items())
            self._database.connection.executemany("INSERT INTO weights VALUES (?, ?, ?, ?)", rows)


def _skill(path: Path, document: Document) -> Skill:
    conditions = {key: tuple(map(str.lower, document.words(key))) for key in Conditions.__struct_fields__}
    return Skill(
        document.name or path.parent.name,
        document.description,
        next(iter(document.words("category")), ""),
        document.is_learned,
        str(path),
        pinned=document.flag("pinned"),
        conditions=Conditions(**conditions),
        warning=_warning(path, document),
    )


def _warning(path: Path, document: Document) -> str:
    """Only for what may make the skill harder to find than its author meant."""
    if document.error:
        return f"{path}, line {document.error.line}: {document.error.problem}. It was read a field at a time."
    if not document.front.get("description"):
        return f"{path} has no description, so its first line stands in. Add one, and it will be found more often."
    return ""
