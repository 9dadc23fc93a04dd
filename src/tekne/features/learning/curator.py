"""Tidying the learned skills. It calls no model, and all that it does can be undone."""

import time
from collections.abc import Iterator
from datetime import date
from typing import Any, Literal

from msgspec import Struct

from tekne.features.learning.records import Records
from tekne.features.learning.settings import CuratorSettings
from tekne.features.skills.service import FILE_NAME, RevisionOrigin, Skill, bundles, joined, slug, without_expired
from tekne.store.locks import holding

DAY = 86_400


class CuratorAction(Struct, frozen=True):
    action: Literal["mark stale", "archive", "propose merge"]
    skill: str
    reason: str
    into: str = ""


class Curator(Struct, frozen=True):
    records: Records

    @property
    def settings(self) -> CuratorSettings:
        return self.records.app.config.read(CuratorSettings)

    @property
    def last_run(self) -> float:
        return float(self._state("curator ran") or 0)

    @property
    def is_paused(self) -> bool:
        return bool(self._state("curator paused"))

    def pause(self, paused: bool) -> None:
        self._set_state("curator paused", paused)

    def is_due(self) -> bool:
        if not self.settings.enabled or self.is_paused:
            return False
        first = self.records.database.value("SELECT created_at FROM skill_revisions ORDER BY id LIMIT 1")
        return bool(first) and time.time() - (self.last_run or first) >= self.settings.interval_hours * 3600

    def plan(self) -> list[CuratorAction]:
        records, settings, found = self.records, self.settings, []
        skills = self._in_its_care()
        for skill in skills.values():
            days = self._idle_days(skill)
            if days >= settings.archive_after_days:
                found.append(CuratorAction("archive", skill.name, f"unused for {days} days"))
            elif days >= settings.stale_after_days and not records.statuses.of(skill.name).stale:
                found.append(CuratorAction("mark stale", skill.name, f"unused for {days} days"))
        leaving = {each.skill for each in found if each.action == "archive"}
        return [*found, *self._merges({name: each for name, each in skills.items() if name not in leaving})]

    def run(self) -> list[str]:
        """Returns what it did, for the user."""
        with self.records.writer.lock:
            self._set_state("curator ran", time.time())
            return [self._do(action) for action in self.plan()]

    async def expire_notes(self) -> None:
        """Remove each "does not work" note that has not been seen again in time."""
        records, today = self.records, date.today()
        for (name,) in records.database.rows("SELECT skill FROM skill_standings WHERE expires <= ?", str(today)):
            async with holding(records.writer.lock):
                records.library.refresh()
                if (skill := records.library.find(name)) and not records.writer.is_pinned(name):
                    draft = records.writer.open(skill)
                    text = without_expired(draft.text, today)
                    draft.files, draft.keeps_procedure = {**draft.files, FILE_NAME: text.encode()}, True
                    if draft.is_changed:
                        records.writer.save(draft, RevisionOrigin("curator", "A note expired."))
                        continue
                records.statuses.update(name, expires=None)

    def _do(self, action: CuratorAction) -> str:
        from tekne.features.learning.decisions import archive

        records = self.records
        if action.action == "mark stale":
            records.statuses.update(action.skill, stale=True)
            return f"{action.skill} is stale: {action.reason}. Use it or pin it, and it stays."
        if action.action == "archive":
            return archive(records, action.skill, RevisionOrigin("curator", f"It was {action.reason}."))
        draft, other = (records.writer.open(records.library.get(name)) for name in (action.into, action.skill))
        draft.files = {**other.files, **draft.files}
        draft.put(joined(draft.text, other.text))
        origin = RevisionOrigin(
            "curator", f"Merged {action.skill} into it.", untrusted=bool(other.base and other.base.untrusted)
        )
        number = records.proposals.add(draft, origin, action.reason, other.base).id
        return f"{action.skill} could be merged into {action.into}. See `/skills diff {number}`."

    def _in_its_care(self) -> dict[str, Skill]:
        from tekne.features.cron.service import job_store

        records = self.records
        records.library.refresh()
        needed = {
            *bundles(records.app).skill_names(),
            *(name for job in job_store(records.app).all() for name in job.skills),
        }
        named = {slug(records.statuses.alias(name) or name) for name in needed}
        return {
            skill.name: skill
            for skill in records.library.all()
            if skill.learned and not skill.shadowed and slug(skill.name) not in named
            if not records.writer.is_pinned(skill.name) and not records.writer.notice(skill).hand_written
        }

    def _idle_days(self, skill: Skill) -> int:
        sql = """SELECT max(created_at) FROM (SELECT created_at FROM skill_uses WHERE skill = ?1 AND how != 'ignored'
            UNION ALL SELECT created_at FROM skill_revisions WHERE skill = ?1 AND author != 'curator')"""
        return int((time.time() - self.records.database.value(sql, skill.name)) // DAY)

    def _merges(self, skills: dict[str, Skill]) -> Iterator[CuratorAction]:
        """The one with the better record stays. Each skill is in one merge at a time."""
        records, taken = self.records, set[str]()
        statuses = {name: records.statuses.of(name) for name in skills}
        for name in sorted(skills, key=lambda name: (-statuses[name].successes, -statuses[name].uses, name)):
            for twin in records.library.similar(f"{name} {skills[name].description}"):
                if twin.name == name or twin.name not in skills or taken & {name, twin.name}:
                    continue
                is_one_persons = statuses[name].person == statuses[twin.name].person
                if is_one_persons and not records.proposals.has_merged(name, twin.name):
                    taken |= {name, twin.name}
                    yield CuratorAction("propose merge", twin.name, f"{twin.name} is much like {name}", name)

    def _state(self, key: str) -> Any:
        return self.records.database.value("SELECT value FROM learning_state WHERE key = ?", key)

    def _set_state(self, key: str, value: float) -> None:
        self.records.database.execute("INSERT OR REPLACE INTO learning_state VALUES (?, ?)", key, value)
