"""Skills: the list, one skill with its history, and what its owner can do to it."""

from collections.abc import Sequence
from typing import Any

from tekne.contracts.errors import TekneError
from tekne.contracts.text import counted
from tekne.features.learning.service import Use, decisions, log_of, records, reports_of, stats_of
from tekne.features.skills.service import RevisionOrigin, SkillStatus, document_of, library
from tekne.web.charts import Chart, Column
from tekne.web.site import PAGE_SIZE, Visit

MAX_USES = 40
REVISIONS_SHOWN = 20


async def listing(visit: Visit) -> tuple[str, dict[str, Any]]:
    kept, skills, words = records(visit.app), library(visit.app), visit["q"]
    statuses = kept.statuses.all()
    if words:
        named = [each for each in skills.all() if words.casefold() in each.name.casefold()]
        by_path = {each.path: each for each in skills.all()}
        matches = await visit.app.search.rank(skills.collections(), words, 4 * PAGE_SIZE)
        alike = (by_path[each.key] for each in matches if (each.is_related or each.words) and each.key in by_path)
        found = list(dict.fromkeys([*named, *alike]))
    else:
        found = sorted(skills.all(), key=lambda each: (not each.learned, each.name not in statuses))
    found = [each for each in found if visit["source"] in ("", each.source)]
    rows = [
        (each, statuses.get(each.name) or SkillStatus.before_any_use(learned=each.learned))
        for each in found[visit.offset : visit.offset + PAGE_SIZE]
    ]
    return "skills", {"rows": rows, "count": len(found), "archived": kept.revisions.removed()[:PAGE_SIZE]}


async def one(visit: Visit) -> tuple[str, dict[str, Any]]:
    kept = records(visit.app)
    head = kept.writer.history_of(visit["name"])
    name, revisions = head.skill, kept.revisions.of_skill(head.skill)
    uses = [use for use in kept.uses.of_skill(name) if use.how != "ignored"]
    start = max(0, visit.number("page") - 1) * REVISIONS_SHOWN
    timeline = [
        {
            "entry": entry,
            "can_return_to": revision.exists and revision.manifest != head.manifest,
            "diff": kept.revisions.diff(revision),
            "source": kept.episodes.find(revision.episode_id),
            "runs": list(filter(None, (kept.episodes.find(u.episode_id) for u in _latest_of(uses, revision.number)))),
        }
        for entry, revision in list(zip(log_of(kept, head), revisions, strict=True))[start : start + REVISIONS_SHOWN]
    ]
    return "skill", {
        "head": head,
        "skill": kept.library.find(name),
        "standing": kept.statuses.of(name),
        "pinned": kept.writer.is_pinned(name),
        "document": document_of(kept.revisions.files(next(each for each in revisions if each.exists), only_main=True)),
        "waiting": [(each, kept.proposals.diff(each)) for each in kept.proposals.pending(name)],
        "versions": stats_of(kept, head),
        "chart": _chart_of(uses) if uses else None,
        "timeline": timeline,
        "has_more": len(revisions) > start + REVISIONS_SHOWN,
        "reports": reports_of(kept, name)[:5],
    }


def change(visit: Visit) -> str:
    kept, name = records(visit.app), visit["name"]
    match visit["do"]:
        case "pin" | "unpin" as wanted:
            return decisions.pin(kept, name, pinned=wanted == "pin")
        case "archive":
            return decisions.archive(kept, name, RevisionOrigin("user", "Archived."))
        case "restore":
            return decisions.restore(kept, name)
        case "revert":
            return decisions.revert(kept, name, visit.number("revision"))
    raise TekneError("That cannot be done to a skill.")


def decide(visit: Visit) -> str:
    kept = records(visit.app)
    proposal = kept.proposals.get(visit.number("proposal"))
    return (decisions.approve if visit["do"] == "approve" else decisions.reject)(kept, proposal)


def _latest_of(uses: Sequence[Use], revision: int) -> list[Use]:
    return [use for use in reversed(uses) if use.revision == revision][:8]


def _chart_of(uses: Sequence[Use]) -> Chart:
    shown, skipped = uses[-MAX_USES:], max(0, len(uses) - MAX_USES)
    columns = [
        Column(
            f"use {skipped + at + 1}",
            f"revision {use.revision}: {use.outcome}, {counted(use.steps, 'step')}",
            stack=[(use.outcome, use.steps)],
            marker=f"r{use.revision}" * (not at or shown[at - 1].version != use.version),
        )
        for at, use in enumerate(shown)
    ]
    return Chart(
        "Steps in each use", "✓ succeeded, ✗ failed. Grey has no evidence. Dashes mark revisions.", columns, width=640
    )


ROUTES = [
    ("GET", "/skills", listing),
    ("GET", "/skills/{name:path}", one),
    ("POST", "/change-skill", change),
    ("POST", "/decide", decide),
]
