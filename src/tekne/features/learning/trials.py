"""Acting on a skill's record: calling it proven, rolling it back, or no longer loading it automatically."""

import time
from itertools import takewhile

from tekne.contracts.text import counted
from tekne.features.learning import rollback_rule
from tekne.features.learning.records import Records
from tekne.features.skills.service import PEOPLE, Label, Revision, RevisionOrigin


def judge(records: Records, name: str) -> None:
    """Bring the skill's standing up to date with its evidence."""
    with records.writer.lock:
        if not (skill := records.library.locate(name)):
            return
        head = records.writer.notice(skill)
        on_trial, fallback = _contest(records, head)
        if fallback and (why := _case_against(records, on_trial, fallback)):
            head = _roll_back(records, head, fallback, why)
            _, fallback = _contest(records, head)
        _restand(records, head, has_fallback=fallback is not None)


def record_of(records: Records, *revisions: Revision) -> rollback_rule.Record:
    uses = records.uses.credited(revisions[0].skill, *(each.version for each in revisions))
    return [use.outcome for use in uses]


def is_proven(records: Records, revision: Revision) -> bool:
    verdict, _ = _evaluation(records, revision)
    return verdict == "helps" or (verdict != "hurts" and rollback_rule.is_proven(record_of(records, revision)))


def _contest(records: Records, head: Revision) -> tuple[list[Revision], Revision | None]:
    """The versions that are judged together, and the one to go back to: the last proven, else the last that was used.

    What a person wrote or brought back is never undone, so it ends the search.
    """
    latest_of_each: dict[int, Revision] = {}
    for revision in records.revisions.lineage(head.skill):
        if revision.exists:
            latest_of_each.setdefault(revision.version, revision)
    versions = list(latest_of_each.values())
    chosen = {each.version for each in records.revisions.lineage(head.skill) if _is_chosen(records, each)}
    by_tekne = list(takewhile(lambda each: _is_teknes(records, each) and each.version not in chosen, versions))
    earlier = versions[1 : len(by_tekne) + 1]
    if records.writer.is_pinned(head.skill) or not earlier:
        return [head], None
    _, evaluated_against = _evaluation(records, head)
    candidates = (
        *(each for each in earlier if is_proven(records, each)),
        *(each for each in earlier if each.version == evaluated_against or _has_served(records, each)),
    )
    return (versions[: versions.index(candidates[0])], candidates[0]) if candidates else ([head], None)


def _case_against(records: Records, on_trial: list[Revision], fallback: Revision) -> str:
    if _evaluation(records, on_trial[0]) == ("hurts", fallback.version):
        return f"an evaluation found it worse than revision {fallback.version}"
    new, old = record_of(records, *on_trial), record_of(records, fallback)
    if rollback_rule.is_worse(new, old):
        before = f"{old.count('failure')} of {len(old)}"
        return f"it failed {new.count('failure')} of {counted(len(new), 'use')}, against {before} before"
    return ""


def _roll_back(records: Records, head: Revision, fallback: Revision, why: str) -> Revision:
    revisions = records.revisions
    undone = list(takewhile(lambda each: each != fallback, revisions.lineage(head.skill)))
    restored = records.writer.go_back(head, fallback, RevisionOrigin("trial", f"Rolled back, since {why}."), "rollback")
    for revision in undone:
        revisions.update(revision, state="rolled back")
        if revision.version == revision.number:
            before = revisions.files(revisions.get(revision.skill, revision.parent))
            records.proposals.refuse(revision.skill, before, revisions.files(revision), "rolled back")
    undo = f"`/skills revert {head.skill} {head.number}` undoes this."
    person = records.statuses.of(head.skill).person
    records.tell(f"Rolled back {head.skill} to revision {fallback.number}, since {why}. {undo}", person)
    return restored


def _restand(records: Records, head: Revision, *, has_fallback: bool) -> None:
    name, before, record = head.skill, records.statuses.of(head.skill), record_of(records, head)
    proven = is_proven(records, head)
    label: Label = "proven" if proven else "untested" if _is_teknes(records, head) else ""
    # While there is a good revision to go back to, the trial will deal with it.
    is_failing = rollback_rule.keeps_failing(record) and (proven or not has_fallback)
    if (is_failing or _evaluation(records, head) == ("hurts", 0)) and not records.writer.is_pinned(name):
        label = "failing"
    own = (use for use in reversed(records.uses.of_skill(name)) if use.version == head.version)
    records.statuses.update(
        name,
        label=label,
        uses=len(record),
        stale=False,
        successes=record.count("success"),
        failures=record.count("failure"),
        ignored=len(list(takewhile(lambda use: use.how == "ignored", own))),
    )
    if label == "failing" != before.label:
        text = f"{name} keeps failing, so it is now loaded only when you name it. See `tekne skills stats {name}`."
        records.tell(text, before.person)
    elif label == "proven" and before.label == "untested" and head.action not in ("rollback", "revert"):
        records.statuses.update(name, proven_at=time.time())
        records.tell(f"{name} is now proven.", before.person)


def _is_chosen(records: Records, revision: Revision) -> bool:
    """A person went back to it after it had been rolled back."""
    return revision.author in PEOPLE and bool(records.revisions.get(revision.skill, revision.version).state)


def _is_teknes(records: Records, revision: Revision) -> bool:
    return records.revisions.get(revision.skill, revision.version).author not in PEOPLE


def _has_served(records: Records, revision: Revision) -> bool:
    record = record_of(records, revision)
    return record.count("failure") < len(record) / 2


def _evaluation(records: Records, revision: Revision) -> tuple[str, int]:
    """Its latest clear verdict, and the version that it was compared with: 0 for no skill."""
    sql = """SELECT verdict, against FROM skill_evaluations
        WHERE skill = ? AND version = ? AND verdict IN ('helps', 'hurts') ORDER BY id DESC LIMIT 1"""
    rows = records.database.rows(sql, revision.skill, revision.version)
    return (rows[0][0], rows[0][1]) if rows else ("", 0)
