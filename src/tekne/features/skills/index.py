"""A cache of what the skills' files say. Only what has changed is read again."""

import time
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

import msgspec

from tekne.config.files import read_text
from tekne.contracts.errors import TekneError
from tekne.contracts.version import __version__
from tekne.features.skills.format import Document, parse
from tekne.features.skills.skill import Conditions, Skill
from tekne.search import index as search
from tekne.store.database import BATCH_SECONDS, open_cache

_MIGRATIONS = Path(__file__).with_name("index_migrations")


class Index:
    def __init__(self, path: Path) -> None:
        self._database = open_cache(path, _MIGRATIONS)

    def catch_up(self, files: Mapping[str, str]) -> Iterator[None]:
        """Take stamps by path, and read what has changed. It yields after each short batch."""
        stamps = {path: f"{__version__}:{stamp}" for path, stamp in files.items()}
        held = dict(self._database.execute("SELECT path, stamp FROM skills"))
        changed = {path for path, _ in stamps.items() ^ held.items()}
        while changed:
            with self._database.transaction():
                deadline = time.monotonic() + BATCH_SECONDS
                while changed and time.monotonic() < deadline:
                    self._database.execute("DELETE FROM skills WHERE path = ?", path := changed.pop())
                    if path in stamps:
                        self._add(Path(path), stamps[path])
            yield

    def skills(self, files: Collection[str]) -> list[Skill]:
        """One for each file. One that cannot be read has no name."""
        decode = msgspec.msgpack.Decoder(Skill).decode
        return [decode(row) for path, row in self._database.rows("SELECT path, skill FROM skills") if path in files]

    def documents(self) -> dict[str, search.Document]:
        """What each is found by, by its path."""
        decode = msgspec.msgpack.Decoder(search.Document).decode
        return {path: decode(row) for path, row in self._database.rows("SELECT path, document FROM skills")}

    def close(self) -> None:
        self._database.close()

    def _add(self, path: Path, stamp: str) -> None:
        try:
            if not path.is_file():
                raise TekneError(f"{path} is not a file.", "If it is a link, fix it.")
            document = parse(read_text(path))
            skill = _skill(path, document)
        except TekneError as error:
            document, skill = Document({}, ""), Skill("", "", "", False, str(path), warning=str(error))
        text = "\n".join([f"{skill.name}: {document.whole_description}", *document.triggers, *document.words("tags")])
        found_by, encode = search.Document(skill.name, text, tuple(document.examples)), msgspec.msgpack.encode
        self._database.insert("skills", path=str(path), stamp=stamp, skill=encode(skill), document=encode(found_by))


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
