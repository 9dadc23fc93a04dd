"""Changes that wait for a person's approval, and the memory of those that were turned down."""

import json
import re
import time

import msgspec
from msgspec import Struct

from tekne.contracts.errors import TekneError
from tekne.features.skills.draft import Draft
from tekne.features.skills.revisions import Revision, RevisionOrigin, Revisions
from tekne.features.skills.sections import undated
from tekne.features.skills.snapshots import Files, added_lines, diff
from tekne.store.database import Database

SAME_EDIT = 0.8
"""An edit repeats another if it has this share of the other's changed lines."""


class Proposal(Struct, frozen=True):
    id: int
    skill: str
    action: str
    base: int
    category: str
    manifest: str
    origin: RevisionOrigin
    held_because: str
    absorbs: str
    absorbed_base: int
    state: str
    created_at: float


class Proposals:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._revisions = Revisions(database)

    def add(self, draft: Draft, origin: RevisionOrigin, held_because: str, absorbs: Revision | None = None) -> Proposal:
        """It replaces any pending one that would come to the same."""
        with self._database.transaction():
            manifest = self._revisions.store(draft.files)
            for earlier in self.pending(draft.name):
                if earlier.manifest == manifest:
                    self.close(earlier, "replaced")
            number = self._database.insert(
                "skill_proposals",
                skill=draft.name,
                action="merge" if absorbs else draft.action,
                base=draft.base.number if draft.base else 0,
                category=draft.category,
                manifest=manifest,
                origin=msgspec.json.encode(origin).decode(),
                held_because=held_because,
                absorbs=absorbs.skill if absorbs else "",
                absorbed_base=absorbs.number if absorbs else 0,
                created_at=time.time(),
            )
        return self.get(number)

    def get(self, number: int) -> Proposal:
        if found := self._select("id = ?", min(number, 2**62)):
            return found[0]
        raise TekneError(f"There is no proposal {number}.", "`tekne skills pending` lists them.")

    def pending(self, skill: str = "") -> list[Proposal]:
        """Oldest first."""
        return self._select("state = 'pending' AND ?1 IN ('', skill) ORDER BY id", skill)

    def has_merged(self, first: str, second: str) -> bool:
        """Whether merging these two is pending, or has been decided either way."""
        return bool(self._select("state != 'replaced' AND skill IN (?1, ?2) AND absorbs IN (?1, ?2)", first, second))

    def close(self, proposal: Proposal, state: str) -> None:
        self._database.execute("UPDATE skill_proposals SET state = ? WHERE id = ?", state, proposal.id)

    def link(self, session_id: str, since: float, episode_id: int) -> None:
        """Tie what was proposed during a turn to its episode, which did not yet exist."""
        sql = """UPDATE skill_proposals SET origin = json_set(origin, '$.episode_id', ?)
            WHERE state = 'pending' AND created_at >= ? AND json_extract(origin, '$.session_id') = ?
            AND json_extract(origin, '$.author') = 'agent'"""
        self._database.execute(sql, episode_id, since, session_id)

    def contents(self, proposal: Proposal) -> tuple[Files, Files]:
        """The skill before and after."""
        base = self._revisions.get(proposal.skill, proposal.base) if proposal.base else None
        return self._revisions.files(base), self._revisions.load(proposal.manifest)

    def diff(self, proposal: Proposal) -> str:
        return diff(*self.contents(proposal))

    def refuse(self, skill: str, before: Files, after: Files, why: str) -> None:
        if lines := _edit(before, after):
            self._database.insert("skill_refusals", skill=skill, lines=json.dumps(lines), why=why)

    def refusals(self, skill: str) -> list[tuple[list[str], str]]:
        """The changed lines of each edit that was turned down, and how it was. Newest first."""
        rows = self._database.rows("SELECT lines, why FROM skill_refusals WHERE skill = ? ORDER BY rowid DESC", skill)
        return [(json.loads(lines), why) for lines, why in rows]

    def refusal_of(self, draft: Draft) -> str:
        """How this same edit was turned down before, or "". A new skill is the same under any name."""
        sql = "SELECT lines, why FROM skill_refusals WHERE skill = ? OR ?"
        ours = set(_edit(draft.before, draft.files))
        for text, why in self._database.rows(sql, draft.name, not draft.base):
            theirs = set(json.loads(text))
            if len(ours & theirs) >= SAME_EDIT * (len(theirs) if draft.base else max(len(theirs), len(ours))):
                return str(why)
        return ""

    def _select(self, where: str, *values: object) -> list[Proposal]:
        rows = self._database.rows(f"SELECT * FROM skill_proposals WHERE {where}", *values)
        return msgspec.convert([{**row, "origin": json.loads(row["origin"])} for row in rows], list[Proposal])


def _edit(before: Files, after: Files) -> list[str]:
    """What an edit adds, or else what it removes, without the numbering, dates and headings that vary by chance."""
    lines = added_lines(before, after)
    sign, lines = ("+", lines) if lines else ("-", added_lines(after, before))
    plain = (re.sub(r"^(?:\d+[.)]|[-*]) ", "", " ".join(undated(line).casefold().split())) for line in lines)
    return [f"{sign} {line}" for line in plain if not re.match(r"#|---|name:|metadata:|author:", line)]
