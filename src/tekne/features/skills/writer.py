"""Changing skills on the record, one process at a time. What may be changed is for `learning` to say."""

import asyncio
import shutil
import tempfile
import time
from pathlib import Path

from filelock import FileLock

from tekne.contracts.errors import TekneError
from tekne.features.skills.authoring import standard_name
from tekne.features.skills.draft import Draft
from tekne.features.skills.format import FILE_NAME
from tekne.features.skills.library import Library
from tekne.features.skills.revisions import PEOPLE, Author, Revision, RevisionOrigin, Revisions
from tekne.features.skills.sections import expiry_of
from tekne.features.skills.skill import Skill
from tekne.features.skills.snapshots import Files, changed_names, read_folder, stamp_of, text_of, write_folder
from tekne.features.skills.status import SkillStatuses
from tekne.store.database import BATCH_SECONDS, Database
from tekne.store.locks import holding

ARCHIVE = ".archive"
BY_HAND = RevisionOrigin("user", "Changed outside Tekne.")


class SkillWriter:
    """Hold `lock` from opening a draft to saving it. It can be taken again by its holder; never `await` under it.

    On the event loop, take it first with `holding`, so that waiting for another process stalls no other chat.
    """

    def __init__(self, library: Library, database: Database, locks: Path) -> None:
        self.library = library
        self.revisions = Revisions(database)
        self.statuses = SkillStatuses(database)
        self.lock = FileLock(locks / "skills.lock")
        self._database = database

    def is_pinned(self, name: str) -> bool:
        skill = self.library.find(name)
        return self.statuses.of(name).pinned or bool(skill and skill.pinned)

    def new(self, name: str, category: str = "") -> Draft:
        name, category = standard_name(name), category and standard_name(category)
        folder = self.library.root / category / name
        if self.library.find(name) or any(folder.glob("*")):
            raise TekneError(f"`{name}` exists already.", "Patch that skill, or choose another name.")
        if category and (folder.parent / FILE_NAME).exists():
            raise TekneError(f"`{category}` is a skill, not a category.", "Leave the category out.")
        return Draft(name, None, {}, {}, category)

    def open(self, skill: Skill) -> Draft:
        head = self.notice(skill)
        files = self.revisions.files(head)
        return Draft(skill.name, head, files, files)

    def save(self, draft: Draft, origin: RevisionOrigin, action: str = "") -> Revision:
        base = draft.base
        folder = self.folder_of(base) if base else self.library.root / draft.category / draft.name
        revision = self._write(draft, folder, origin, action or draft.action, base)
        if not base:
            self.statuses.update(draft.name, person=origin.person, pinned=False, shared=False)
        if origin.request and draft.files:
            self.statuses.add_request(draft.name, origin.request, origin.episode_id, origin.person)
        self.library.refresh()
        return revision

    def go_back(self, head: Revision, target: Revision, origin: RevisionOrigin, action: str) -> Revision:
        """Make the skill what it was at `target`. A skill that had been removed comes back."""
        folder = self.folder_of(head if head.exists else target)
        if not head.exists:
            if any(folder.glob("*")):
                raise TekneError(f"{folder} is in use by something else.", "Move that aside, then try again.")
            if head.folder and (archived := self.folder_of(head)).exists():
                if folder.exists():
                    folder.rmdir()
                folder.parent.mkdir(parents=True, exist_ok=True)
                shutil.move(archived, folder)
        draft = Draft(head.skill, head, read_folder(folder), self.revisions.files(target), keeps_procedure=True)
        revision = self._write(draft, folder, origin, action, target)
        self.library.refresh()
        return revision

    def history_of(self, name: str) -> Revision:
        """The latest revision of a skill, which may have been removed."""
        self.library.refresh()
        skill = self.library.find(name)
        head = None if skill else self.revisions.head(name.strip())
        return self._notice_gone(head, BY_HAND) if head else self.notice(skill or self.library.get(name))

    def notice(self, skill: Skill, origin: RevisionOrigin = BY_HAND) -> Revision:
        """The skill's latest revision, after recording whatever was done to its folder in the meantime."""
        with self.lock:
            head, stamp = self.revisions.head(skill.name), stamp_of(skill.folder)
            if head and head.exists and head.stamp == stamp and self.folder_of(head) == skill.folder:
                return head
            files, place = read_folder(skill.folder), self._place(skill.folder)
            if head and not head.stamp and head.exists and self._is_half_written(head, files):
                write_folder(skill.folder, files, self.revisions.files(head))
                files, stamp = read_folder(skill.folder), stamp_of(skill.folder)
            if head and not changed_names(self.revisions.files(head), files):
                self.revisions.update(head, stamp=stamp, folder=place)
                return self.revisions.get(head.skill, head.number)
            parent = head if head and head.exists else None
            if not parent and origin is BY_HAND:
                author: Author = "agent" if skill.learned else "user" if skill.source == "local" else "hub"
                origin = RevisionOrigin(author, f"Found as a {skill.source} skill.")
            action = "update" if parent else "create" if origin.author == "shell" else "found"
            revision = self._record(Draft(skill.name, parent, {}, files), place, stamp, origin, action, parent)
            self._restand(revision, files, is_new_procedure=True)
            return revision

    async def notice_all(self, origin: RevisionOrigin = BY_HAND) -> list[Revision]:
        """The same for every skill, removals included. Returns the revisions that this made."""
        await self.library.refresh_async()
        skills = {each.name: each for each in self.library.all() if not each.shadowed}
        names, made = sorted({*skills, *self.revisions.names()}, reverse=True), []
        while names:
            async with holding(self.lock):
                with self._database.transaction():
                    deadline = time.monotonic() + BATCH_SECONDS
                    while names and time.monotonic() < deadline:
                        before = self.revisions.head(name := names.pop())
                        after = (
                            self.notice(skills[name], origin)
                            if name in skills
                            else before and self._notice_gone(before, origin)
                        )
                        made += [after] if after and (not before or before.id != after.id) else []
            await asyncio.sleep(0.001)
        return made

    def link(self, session_id: str, since: float, episode_id: int) -> None:
        """Tie what was written during a turn to its episode, which did not yet exist."""
        made = "episode_id IS NULL AND session_id = ?2 AND created_at >= ?3"
        names = f"SELECT skill FROM skill_revisions WHERE {made} AND action = 'create'"
        for sql in (
            f"UPDATE skill_requests SET episode_id = ?1 WHERE episode_id IS NULL AND skill IN ({names})",
            f"UPDATE skill_revisions SET episode_id = ?1 WHERE {made} AND author = 'agent'",
        ):
            self._database.execute(sql, episode_id, session_id, since)

    def folder_of(self, revision: Revision) -> Path:
        return self.library.root / revision.folder

    def _notice_gone(self, head: Revision, origin: RevisionOrigin) -> Revision:
        if not head.exists or FILE_NAME in read_folder(self.folder_of(head)):
            return head
        with self.lock:
            return self._record(Draft(head.skill, head, {}, {}), "", "gone", origin, "delete", head)

    def _write(
        self, draft: Draft, folder: Path, origin: RevisionOrigin, action: str, parent: Revision | None
    ) -> Revision:
        """The record comes first, so a write that is cut off can be finished."""
        for name in changed_names(draft.before, draft.files):
            if name != FILE_NAME and not (folder / name).resolve().is_relative_to(folder.resolve()):
                raise TekneError(f"{name} is a link out of the skill's folder.", "Choose another path.")
        place = folder if draft.files else self._archive_for(folder)
        revision = self._record(draft, self._place(place), "", origin, action, parent)
        try:
            if draft.files:
                write_folder(folder, draft.before, draft.files)
            else:
                shutil.move(folder, place)
        except OSError as error:
            self.revisions.discard(revision)
            raise TekneError(f"Cannot write in {folder}: {error.strerror}.", "Check its permissions.") from None
        self.revisions.update(revision, stamp=stamp_of(folder))
        self._restand(revision, draft.files, is_new_procedure=revision.version == revision.number)
        return revision

    def _record(
        self, draft: Draft, place: str, stamp: str, origin: RevisionOrigin, action: str, parent: Revision | None
    ) -> Revision:
        head = self.revisions.head(draft.name)
        number = head.number + 1 if head else 1
        inherits = parent if draft.keeps_procedure or not draft.files else None
        return self.revisions.add(
            draft.name,
            draft.files,
            origin,
            number=number,
            parent=parent.number if parent else 0,
            version=inherits.version if inherits else number,
            action=action,
            untrusted=origin.untrusted or bool(parent and parent.untrusted),
            hand_written=(origin.author in PEOPLE and not inherits) or bool(parent and parent.hand_written),
            folder=place,
            stamp=stamp,
        )

    def _restand(self, revision: Revision, files: Files, *, is_new_procedure: bool) -> None:
        fresh = {}
        if is_new_procedure:
            label = "" if revision.author in PEOPLE else "untested"
            fresh = {"label": label, "uses": 0, "successes": 0, "failures": 0, "ignored": 0, "stale": False}
        self.statuses.update(revision.skill, untrusted=revision.untrusted, expires=expiry_of(text_of(files)), **fresh)
        if files:
            self.statuses.remove_alias(revision.skill)

    def _is_half_written(self, head: Revision, on_disk: Files) -> bool:
        new = self.revisions.files(head)
        old = self.revisions.files(self.revisions.get(head.skill, head.number - 1)) if head.number > 1 else {}
        return not set(changed_names(old, on_disk)) & set(changed_names(new, on_disk))

    def _archive_for(self, folder: Path) -> Path:
        archive = self.library.root / ARCHIVE
        archive.mkdir(parents=True, exist_ok=True)
        return Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-"), dir=archive), folder.name)

    def _place(self, folder: Path) -> str:
        root = self.library.root
        return (folder.relative_to(root) if folder.is_relative_to(root) else folder).as_posix()
