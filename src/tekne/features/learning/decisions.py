"""What a person decides about skills: approving, rejecting, reverting, pinning, sharing and archiving.

Each returns what to tell them. `person` is empty for the home's owner, who may decide anything.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from tekne.contracts.errors import TekneError
from tekne.features.learning.records import Records
from tekne.features.learning.trials import judge
from tekne.features.skills.service import PEOPLE, Draft, Proposal, Revision, RevisionOrigin


def pending(records: Records, person: str = "") -> list[Proposal]:
    return [each for each in records.proposals.pending() if _may_decide(records, each, person)]


def proposals_named(records: Records, wanted: str, person: str = "") -> list[Proposal]:
    """By number or by skill, or `all`. With nothing named, the only one that there is."""
    waiting, wanted = pending(records, person), wanted.strip().lstrip("#").lower()
    if found := [each for each in waiting if wanted in ("all", str(each.id), each.skill.lower())]:
        return found
    if not wanted and len(waiting) == 1:
        return waiting
    cause = f"No change `{wanted}` is waiting." if wanted else f"{len(waiting)} changes are waiting."
    raise TekneError(cause, "`skills pending` lists them with their numbers.")


def diff_of(records: Records, wanted: str, numbers: Sequence[int] = (), person: str = "") -> str:
    """Of the waiting changes that `wanted` names, or else of that skill's revisions: the latest, one, or a span."""
    if not numbers and (not wanted or wanted.lstrip("#").isdecimal() or records.proposals.pending(wanted)):
        return "\n".join(map(records.proposals.diff, proposals_named(records, wanted, person)))
    head = owned(records, wanted, person)
    revision = records.revisions.get(head.skill, numbers[-1]) if numbers else head
    return records.revisions.diff(revision, numbers[0] if len(numbers) > 1 else None)


def approve(records: Records, proposal: Proposal) -> str:
    writer, name = records.writer, proposal.skill
    with writer.lock:
        _require_pending(records, proposal)
        before, after = records.proposals.contents(proposal)
        if proposal.base:
            base = _unchanged(records, name, proposal.base, proposal)
            draft = Draft(name, base, before, after, keeps_procedure=proposal.action == "note")
        else:
            records.library.refresh()
            draft = writer.new(name, proposal.category)
            draft.files = after
        absorbed = proposal.absorbs and _unchanged(records, proposal.absorbs, proposal.absorbed_base, proposal)
        origin = replace(proposal.origin, reason=f"{proposal.origin.reason} (Approved.)".strip())
        revision = writer.save(draft, origin, proposal.action)
        if absorbed:
            _absorb(records, absorbed, name)
        records.proposals.close(proposal, "approved")
    return f"Approved. That is revision {revision.number} of {name}."


def reject(records: Records, proposal: Proposal) -> str:
    with records.writer.lock:
        _require_pending(records, proposal)
        records.proposals.close(proposal, "rejected")
        records.proposals.refuse(proposal.skill, *records.proposals.contents(proposal), "rejected")
    return f"Rejected the change to {proposal.skill}. It will not be proposed again."


def revert(records: Records, name: str, number: int | None = None, person: str = "") -> str:
    """Go back to the revision with this number, or else undo the latest."""
    writer, revisions = records.writer, records.revisions
    with writer.lock:
        head = owned(records, name, person)
        name, before = head.skill, revisions.files(head)
        origin = RevisionOrigin("user", "Reverted.")
        target = revisions.get(name, number or head.number - 1) if number or head.number > 1 else None
        if target and target.number == head.number:
            raise TekneError(f"{name} is at revision {head.number} already.", f"`skills log {name}` lists the others.")
        if target and target.exists:
            made = writer.go_back(head, target, replace(origin, reason=f"Went back to {target.number}."), "revert")
        elif head.exists and head.action != "found":
            made = writer.save(Draft(name, head, before, {}), origin, "revert")
        else:
            raise TekneError(f"{name} has no earlier revision to go back to.", f"See `skills log {name}`.")
        if head.author not in (*PEOPLE, "trial") and head.exists:
            records.proposals.refuse(name, revisions.files(target), before, "reverted by the user")
        judge(records, name)
    done = f"{name} is back at revision {target.number}." if target and target.exists else f"Removed {name}."
    return f"{done} That is recorded as revision {made.number}, so it can be reverted too."


def archive(records: Records, name: str, origin: RevisionOrigin) -> str:
    with records.writer.lock:
        records.library.refresh()
        skill = records.library.get(name)
        if records.writer.is_pinned(skill.name):
            raise TekneError(f"{skill.name} is pinned.", f"Run `tekne curator unpin {skill.name}` first.")
        if skill.external or skill.source == "hub":
            fix = "Use `skills.disabled`." if skill.external else f"Run `tekne skills uninstall {skill.name}`."
            raise TekneError(f"{skill.name} is not Tekne's to move.", fix)
        draft = records.writer.open(skill)
        draft.files = {}
        records.writer.save(draft, origin, "archive")
    return f"Archived {skill.name}. `tekne curator restore {skill.name}` brings it back."


def restore(records: Records, name: str) -> str:
    with records.writer.lock:
        head = records.writer.history_of(name)
        if head.exists:
            raise TekneError(f"{head.skill} is in use, not archived.", "`tekne curator status` lists the archived.")
        last = next(each for each in records.revisions.of_skill(head.skill) if each.exists)
        records.writer.go_back(head, last, RevisionOrigin("user", "Restored."), "restore")
        records.statuses.update(head.skill, stale=False)
        judge(records, head.skill)
    return f"Restored {head.skill}."


def pin(records: Records, name: str, *, pinned: bool) -> str:
    records.library.refresh()
    skill = records.library.get(name)
    if skill.pinned and not pinned:
        raise TekneError(f"{skill.name} pins itself.", f"Remove `pinned` from the top of {skill.path}.")
    records.writer.notice(skill)
    records.statuses.update(skill.name, pinned=pinned, stale=False)
    return f"Pinned {skill.name}: only you can change it now." if pinned else f"Unpinned {skill.name}."


def share(records: Records, name: str) -> str:
    name = owned(records, name, "").skill
    owner = records.statuses.of(name).person
    records.statuses.update(name, person="", shared=True)
    records.statuses.share_requests(name, owner)
    return f"{name} is now offered to everyone who uses this Tekne."


def unshare(records: Records, name: str) -> str:
    name = owned(records, name, "").skill
    records.statuses.update(name, shared=False)
    return f"{name} is no longer shared."


def approve_rule(records: Records, number: int) -> str:
    """Only for the owner, since the check runs on their machine. It also brings back one that was retired."""
    rule = records.rules.get(number)
    records.rules.set_state(rule.id, "active")
    return f"“{rule.text}” is checked from now on."


def retire_rule(records: Records, number: int, person: str = "") -> str:
    rule = records.rules.get(number, person)
    records.rules.set_state(rule.id, "retired", "you retired it")
    return f"“{rule.text}” is no longer checked." + " Its note stays." * bool(rule.note)


def owned(records: Records, name: str, person: str) -> Revision:
    """The skill's latest revision, if the skill is this person's to decide about."""
    head = records.writer.history_of(name)
    if person not in ("", records.statuses.of(head.skill).person):
        raise TekneError(f"You have no skill `{name}` of your own.", "Ask the owner of this Tekne.")
    return head


def _may_decide(records: Records, proposal: Proposal, person: str) -> bool:
    """Others decide only what was held about their own skills for no reason that concerns the owner's machine."""
    is_theirs = proposal.base and records.statuses.of(proposal.skill).person == person
    return not person or bool(is_theirs and proposal.action in ("delete", "merge"))


def _require_pending(records: Records, proposal: Proposal) -> None:
    if (state := records.proposals.get(proposal.id).state) != "pending":
        raise TekneError(f"Change {proposal.id} has been {state} already.", "`skills pending` lists those that wait.")


def _unchanged(records: Records, name: str, number: int, proposal: Proposal) -> Revision:
    head = records.writer.history_of(name)
    if head.manifest != records.revisions.get(name, number).manifest:
        raise TekneError(
            f"{name} has changed since this was proposed: it is at revision {head.number}, by {head.author},"
            f" and the proposal builds on {number}.",
            f"Reject it, or make the change by hand from `skills diff {proposal.id}`.",
        )
    if records.writer.is_pinned(name):
        raise TekneError(f"{name} has been pinned since this was proposed.", "Unpin it first, or reject the change.")
    return head


def _absorb(records: Records, absorbed: Revision, name: str) -> None:
    draft = Draft(absorbed.skill, absorbed, records.revisions.files(absorbed), {})
    records.writer.save(draft, RevisionOrigin("curator", f"Merged into {name}."), "archive")
    records.statuses.add_alias(absorbed.skill, name)
    records.statuses.copy_requests(absorbed.skill, name)
