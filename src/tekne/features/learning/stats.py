"""A skill's record, version by version."""

from statistics import median

from msgspec import Struct

from tekne.features.learning.episodes import Episode
from tekne.features.learning.records import Records
from tekne.features.learning.trials import is_proven
from tekne.features.skills.service import PEOPLE, Revision


class VersionStats(Struct, frozen=True):
    """Of one revision that changed the procedure, and of the notes and reverts that share it."""

    revision: int
    standing: str
    is_current: bool
    uses: int
    successes: int
    failures: int
    steps: float | None
    tool_errors: float | None
    tokens: float | None
    """These three are medians."""
    learned_from: Episode | None


class LogEntry(Struct, frozen=True):
    """A line of a skill's log."""

    revision: int
    action: str
    author: str
    reason: str
    session_id: str
    episode_id: int | None
    untrusted: bool
    standing: str
    record: str
    created_at: float


def stats_of(records: Records, head: Revision) -> list[VersionStats]:
    """Newest first."""
    versions = (each for each in records.revisions.of_skill(head.skill) if each.version == each.number)
    return [_stats(records, each, is_current=head.exists and each.version == head.version) for each in versions]


def log_of(records: Records, head: Revision) -> list[LogEntry]:
    stats, entries = {each.revision: each for each in stats_of(records, head)}, []
    for each in records.revisions.of_skill(head.skill):
        own = stats.get(each.number)
        standing = own.standing if own else each.state
        record = f"{own.successes} good, {own.failures} bad in {own.uses}" if own and own.uses else ""
        origin = (each.author, each.reason, each.session_id, each.episode_id, each.untrusted)
        entries.append(LogEntry(each.number, each.action, *origin, standing, record, each.created_at))
    return entries


def _stats(records: Records, version: Revision, *, is_current: bool) -> VersionStats:
    uses = records.uses.credited(version.skill, version.version)
    outcomes = [use.outcome for use in uses]
    past = "proven" if is_proven(records, version) else "" if version.author in PEOPLE else "untested"
    steps, errors, tokens = (
        median(getattr(use, measure) for use in uses) if uses else None
        for measure in ("steps", "tool_errors", "tokens")
    )
    return VersionStats(
        version.number,
        records.statuses.of(version.skill).label if is_current else version.state or past,
        is_current,
        len(uses),
        outcomes.count("success"),
        outcomes.count("failure"),
        steps,
        errors,
        tokens,
        records.episodes.find(version.episode_id),
    )
