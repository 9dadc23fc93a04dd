"""The history of every skill. A revision holds the skill's whole folder, and files that repeat are stored once."""

import hashlib
import json
import time
import zlib
from typing import Literal

import msgspec
from msgspec import Struct

from tekne.contracts.errors import TekneError
from tekne.features.skills.format import FILE_NAME
from tekne.features.skills.snapshots import Files, diff
from tekne.store.database import Database

Author = Literal["user", "hub", "agent", "shell", "review", "guest", "curator", "trial"]
"""`guest` is another agent, through `tekne mcp serve`."""

PEOPLE = ("user", "hub")


class RevisionOrigin(Struct, frozen=True):
    """Who makes a change, and why."""

    author: Author
    reason: str = ""
    session_id: str = ""
    episode_id: int | None = None
    person: str = ""
    request: str = ""
    """Requests like this one should find the skill from now on."""
    untrusted: bool = False
    """The author had read text from outside."""
    suspicious: bool = False
    """That text tripped the injection scan."""


class Revision(Struct, frozen=True):
    id: int
    skill: str
    number: int
    parent: int
    """The revision that it builds on: the one before it, or the one that it went back to. 0 for none."""
    version: int
    """The revision that brought in its procedure. A note or a revert brings in none, so it inherits the evidence."""
    action: str
    author: Author
    reason: str
    session_id: str
    episode_id: int | None
    untrusted: bool
    hand_written: bool
    """A person had a part in this text."""
    folder: str
    manifest: str
    stamp: str
    state: Literal["", "rolled back", "withdrawn"]
    created_at: float

    @property
    def exists(self) -> bool:
        """False for the revision that removed the skill."""
        return self.manifest != "{}"


class Revisions:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, skill: str, files: Files, origin: RevisionOrigin, **columns: object) -> Revision:
        with self._database.transaction():
            number = self._database.insert(
                "skill_revisions",
                skill=skill,
                manifest=self.store(files),
                author=origin.author,
                reason=origin.reason,
                session_id=origin.session_id,
                episode_id=origin.episode_id,
                created_at=time.time(),
                **columns,
            )
        return self._select("id = ?", number)[0]

    def update(self, revision: Revision, **columns: object) -> None:
        assignments = ", ".join(f"{name} = ?" for name in columns)
        self._database.execute(f"UPDATE skill_revisions SET {assignments} WHERE id = ?", *columns.values(), revision.id)

    def discard(self, revision: Revision) -> None:
        self._database.execute("DELETE FROM skill_revisions WHERE id = ?", revision.id)

    def head(self, skill: str) -> Revision | None:
        return next(iter(self._select("skill = ? ORDER BY number DESC LIMIT 1", skill)), None)

    def names(self) -> list[str]:
        return [name for (name,) in self._database.rows("SELECT DISTINCT skill FROM skill_revisions")]

    def get(self, skill: str, number: int) -> Revision:
        if found := self._select("skill = ? AND number = ?", skill, min(number, 2**62)):
            return found[0]
        raise TekneError(f"{skill} has no revision {number}.", f"`tekne skills log {skill}` lists them.")

    def of_skill(self, skill: str) -> list[Revision]:
        """Newest first."""
        return self._select("skill = ? ORDER BY number DESC", skill)

    def of_episode(self, episode_id: int) -> list[Revision]:
        return self._select("episode_id = ? ORDER BY id", episode_id)

    def recent(self, limit: int = 50) -> list[Revision]:
        """The latest changes to any skill, newest first. Merely finding a skill is no change."""
        return self._select("action != 'found' ORDER BY id DESC LIMIT ?", limit)

    def removed(self) -> list[str]:
        """The skills that are archived or deleted, the latest first."""
        latest = "id IN (SELECT max(id) FROM skill_revisions GROUP BY skill)"
        return [each.skill for each in self._select(f"manifest = '{{}}' AND {latest} ORDER BY id DESC")]

    def lineage(self, skill: str) -> list[Revision]:
        """The current revision and all that it builds on, newest first. What was undone is not among them."""
        known = {each.number: each for each in self.of_skill(skill)}
        line, number = [], max(known, default=0)
        while number:
            line.append(known[number])
            number = known[number].parent
        return line

    def files(self, revision: Revision | None, *, only_main: bool = False) -> Files:
        return self.load(revision.manifest, only_main=only_main) if revision else {}

    def diff(self, revision: Revision, since: int | None = None) -> str:
        """What it changed, or all that changed between the revision numbered `since` and it."""
        number = revision.number - 1 if since is None else since
        return diff(self.files(self.get(revision.skill, number) if number else None), self.files(revision))

    def store(self, files: Files) -> str:
        """Returns the manifest, which is the same for the same files."""
        hashes = {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
        for name, digest in hashes.items():
            self._database.execute(
                "INSERT OR IGNORE INTO skill_blobs VALUES (?, ?)", digest, zlib.compress(files[name])
            )
        return json.dumps(hashes, sort_keys=True)

    def load(self, manifest: str, *, only_main: bool = False) -> Files:
        keys = {name: key for name, key in json.loads(manifest).items() if name == FILE_NAME or not only_main}
        sql = "SELECT compressed FROM skill_blobs WHERE hash = ?"
        return {name: zlib.decompress(self._database.value(sql, key)) for name, key in keys.items()}

    def _select(self, where: str, *values: object) -> list[Revision]:
        rows = self._database.rows(f"SELECT * FROM skill_revisions WHERE {where}", *values)
        return msgspec.convert([dict(row) for row in rows], list[Revision], strict=False)
