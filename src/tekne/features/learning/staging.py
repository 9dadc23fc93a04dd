"""What a review may write. The prompt asks; this enforces. Changes are gathered here and kept only at the end."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from statistics import median

from msgspec.structs import replace

from tekne.contracts.errors import TekneError
from tekne.contracts.text import cut_middle, one_line
from tekne.features.learning.episodes import Episode
from tekne.features.learning.following import following
from tekne.features.learning.work import Task
from tekne.features.learning.write_policy import SkillWritePolicy
from tekne.features.skills.service import (
    FILE_NAME,
    Draft,
    SkillEdit,
    added_lines,
    changed_names,
    checks_of,
    dated,
    document_of,
    joined,
    parse,
    section,
    standard_name,
    text_of,
    with_dates,
    with_pitfalls,
    with_section,
)
from tekne.search.ranking import similarity

MAX_SKILLS = 3
KEPT_SHARE = 0.5
SAME_LESSON = 0.7
_PLACEHOLDERS = {"Pitfalls": "None recorded yet.", "Verification": "Look at the result before you report it."}


@dataclass
class StagedChanges:
    policy: SkillWritePolicy
    task: Task
    is_directed: bool
    """The user corrected the way that was taken before, or asked for this to be learned."""
    drafts: dict[str, Draft]
    """Shared by all the tasks of a review."""

    @property
    def episode(self) -> Episode:
        return self.task.episode

    async def stage(self, change: SkillEdit) -> str:
        """The answer for the model. A refused change leaves what was staged as it was."""
        if self.episode.outcome == "failure" and change.action not in ("patch", "edit"):
            raise _only_pitfalls()
        draft, remarks = self._created(change) if change.action == "create" else self._changed(change)
        if draft.files:
            remarks += self._keep_real_checks(draft)
            text = with_dates(
                text_of(draft.before), draft.text, date.today(), date_all=self.episode.outcome == "failure"
            )
            if text != draft.text:
                draft.put(text)
            if draft.base:
                remarks += self._weigh(draft)
        if draft.name not in self.drafts and len(self.drafts) >= MAX_SKILLS:
            raise TekneError(f"A review changes at most {MAX_SKILLS} skills.", "Call finish now.")
        self.policy.check(draft)
        self.drafts[draft.name] = draft
        return " ".join(remarks) or f"Done: {change.action} {draft.name}."

    def _created(self, change: SkillEdit) -> tuple[Draft, list[str]]:
        records, name, content = self.policy.records, standard_name(change.name), _with_sections(change.content)
        records.library.refresh()
        close = [records.library.find(name), *records.library.similar(f"{name} {parse(content).description}")]
        twin = next((s for s in close if s and records.statuses.of(s.name).is_for(self.episode.person)), None)
        if not twin:
            draft = self.policy.draft_for(change, self.episode.person)
            draft.put(content)
            return draft, []
        draft = self._open(replace(change, action="edit", name=twin.name))
        draft.put(joined(draft.text, content))
        now = cut_middle(parse(draft.text).body, 4000)
        return draft, [f"{twin.name} covers this, so what was new went into it. It now reads:\n{now}"]

    def _changed(self, change: SkillEdit) -> tuple[Draft, list[str]]:
        draft = self._open(change)
        if draft.name not in self.task.used and draft.name not in self.drafts:
            raise TekneError(f"This task did not use {draft.name}.", "A review changes only skills that were used.")
        draft.apply(change)
        return draft, []

    def _open(self, change: SkillEdit) -> Draft:
        staged = self.drafts.get(change.name) or self.drafts.get(standard_name(change.name))
        return replace(staged) if staged else self.policy.draft_for(change, self.episode.person)

    def _keep_real_checks(self, draft: Draft) -> list[str]:
        real = {*checks_of(document_of(draft.before)), *(step.command for step in self.task.steps if not step.failed)}
        declared = checks_of(document_of(draft.files))
        if set(declared) <= real:
            return []
        draft.set_checks([check for check in declared if check in real])
        return [
            "Done, but a check was left out: it must be a command that ran and passed in the record, word for word."
        ]

    def _weigh(self, draft: Draft) -> list[str]:
        """Hold a change to an existing skill to what this episode has shown."""
        old, new = text_of(draft.before), draft.text
        if _kept_share(parse(old).body, parse(new).body) < KEPT_SHARE:
            raise TekneError("That would drop most of the skill.", "Patch only the lines that were wrong.")
        draft.keeps_procedure = _only_adds_pitfalls(draft)
        if draft.keeps_procedure:
            return []
        if self.episode.outcome == "failure":
            raise _only_pitfalls()
        if not (usual := self._steps_if_worse(draft)):
            return []
        commands = "; ".join(step.command for step in self.task.steps if step.command)
        way = f" (`{one_line(commands, 100).replace('`', '')}`)" if commands else ""
        note = f"- Another way{way} took {self.episode.steps} steps, against {usual} by this procedure."
        draft.files, draft.keeps_procedure = draft.before, True
        draft.put(with_pitfalls(old, [dated(note, date.today(), expiring=False)]))
        return ["This run's way was worse than the skill's, so the procedure stays and a note says why."]

    def _steps_if_worse(self, draft: Draft) -> int:
        """The skill's usual number of steps, if this run left it without need and did worse; otherwise 0."""
        assert draft.base
        records, kept = self.policy.records, following(text_of(draft.before), self.task.steps)
        source = records.episodes.find(records.revisions.get(draft.name, draft.base.version).episode_id)
        uses = records.uses.credited(draft.name, draft.base.version)
        earlier = [use for use in uses if use.episode_id != self.episode.id]
        if self.is_directed or kept.stumbled or not kept.departed or any(u.outcome == "failure" for u in earlier[-1:]):
            return 0
        runs = [(use.steps, use.tool_errors) for use in earlier if use.steps]
        runs = runs or ([(source.steps, source.tool_errors)] if source else [])
        steps, errors = (median(each) for each in zip(*runs, strict=True)) if runs else (kept.commands, 0)
        return round(steps) if self.episode.steps > steps and self.episode.tool_errors >= errors else 0


def leave_out(draft: Draft, notes: Sequence[str]) -> None:
    """One lesson is kept in one place, so a new pitfall that repeats a note goes."""
    new = added_lines(draft.before, draft.files)
    lines = section(draft.text, "Pitfalls").split("\n") if draft.files else []
    kept = [line for line in lines if line not in new or all(similarity(line, note) < SAME_LESSON for note in notes)]
    if kept != lines:
        was = section(text_of(draft.before), "Pitfalls") or _PLACEHOLDERS["Pitfalls"]
        draft.put(with_section(draft.text, "Pitfalls", "\n".join(kept).strip() or was))


def _only_pitfalls() -> TekneError:
    return TekneError(
        "This task failed, so it teaches no procedure.", "Only add a line under Pitfalls in a skill that it used."
    )


def _only_adds_pitfalls(draft: Draft) -> bool:
    def rest(text: str) -> tuple[object, ...]:
        document = parse(text)
        return document.description, checks_of(document), with_section(document.body, "Pitfalls", "").split()

    old = text_of(draft.before)
    removed = [line for line in added_lines(draft.files, draft.before) if line in section(old, "Pitfalls")]
    return (
        changed_names(draft.before, draft.files) in ([], [FILE_NAME])
        and rest(old) == rest(draft.text)
        and all(line == _PLACEHOLDERS["Pitfalls"] or ", expires " in line for line in removed)
    )


def _kept_share(old: str, new: str) -> float:
    before, after = (Counter(re.findall(r"\w+", text)) for text in (old, new))
    return (before & after).total() / max(1, before.total())


def _with_sections(content: str) -> str:
    """A skill is nothing without its procedure. A small model often drops the other sections, so they are added."""
    if not section(content, "Procedure"):
        raise TekneError("The skill has no `## Procedure` section.", "Send it again in the form that you were given.")
    for title, text in ({"When to Use": one_line(parse(content).description, 300)} | _PLACEHOLDERS).items():
        content = content if section(content, title) else with_section(content, title, text)
    return content
