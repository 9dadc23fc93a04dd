"""`tekne skills log|diff|revert|stats|pending|approve|reject|share`"""

import click

from tekne.console.io import json_option, open_app, print_json, print_result, print_table, when
from tekne.contracts.text import one_line
from tekne.features.learning import decisions
from tekne.features.learning.records import records
from tekne.features.learning.stats import VersionStats, log_of, stats_of


@click.command()
@click.argument("name")
@json_option
def log(name: str, as_json: bool) -> None:
    """List a skill's revisions: who made each, why, and how it has done."""
    kept = records(open_app())
    entries = log_of(kept, kept.writer.history_of(name))
    rows = [
        (
            e.revision,
            when(e.created_at),
            e.action,
            e.author,
            e.standing,
            e.record,
            e.session_id,
            e.reason + " (After reading untrusted content.)" * e.untrusted,
        )
        for e in entries
    ]
    if as_json:
        print_json(entries)
    else:
        print_table(("Rev", "When", "What", "By", "Standing", "Record", "Session", "Reason"), rows, "")


@click.command()
@click.argument("name", default="", metavar="N|NAME")
@click.argument("revisions", nargs=-1, type=click.IntRange(1), metavar="[[FROM] TO]")
@json_option
def diff(name: str, revisions: tuple[int, ...], as_json: bool) -> None:
    """Show a waiting change, or what a skill's revisions changed. The default is the latest."""
    text = decisions.diff_of(records(open_app()), name, revisions)
    print_json({"diff": text}) if as_json else print_result(text)


@click.command()
@click.argument("name")
@click.argument("revision", type=click.IntRange(1), required=False)
def revert(name: str, revision: int | None) -> None:
    """Undo a skill's latest revision, or go back to REVISION. A deleted skill comes back."""
    print_result(decisions.revert(records(open_app()), name, revision))


@click.command()
@click.argument("name")
@json_option
def stats(name: str, as_json: bool) -> None:
    """Show success, steps and tokens for each revision, beside the run that it was learned from."""
    kept = records(open_app())
    versions = stats_of(kept, kept.writer.history_of(name))
    headings = ("Rev", "Standing", "Uses", "Good", "Bad", "Steps", "Tokens", "Learned from")
    print_json(versions) if as_json else print_table(headings, map(_row, versions), "")


@click.command()
@json_option
def pending(as_json: bool) -> None:
    """List the changes that wait for your approval."""
    waiting = decisions.pending(records(open_app()))
    shown = [
        {"id": p.id, "skill": p.skill, "action": p.action, "author": p.origin.author, "held_because": p.held_because}
        for p in waiting
    ]
    if as_json:
        print_json([each | {"reason": p.origin.reason} for each, p in zip(shown, waiting, strict=True)])
    else:
        print_table(
            ("N", "Skill", "What", "By", "Held because"), [[*each.values()] for each in shown], "No change is waiting."
        )


@click.command()
@click.argument("which", default="", metavar="N|NAME|all")
def approve(which: str) -> None:
    """Apply a waiting change."""
    kept = records(open_app())
    for proposal in decisions.proposals_named(kept, which):
        print_result(decisions.approve(kept, proposal))


@click.command()
@click.argument("which", default="", metavar="N|NAME|all")
def reject(which: str) -> None:
    """Turn a waiting change down. It will not be proposed again."""
    kept = records(open_app())
    for proposal in decisions.proposals_named(kept, which):
        print_result(decisions.reject(kept, proposal))


@click.command()
@click.argument("name")
def share(name: str) -> None:
    """Offer a skill that was learned for one person to everyone on a shared bot."""
    print_result(decisions.share(records(open_app()), name))


def _row(version: VersionStats) -> tuple[object, ...]:
    source = version.learned_from
    origin = f"{source.steps} steps, {source.tokens:,} tokens: {one_line(source.request, 60)}" if source else ""
    medians = ("" if value is None else f"{value:,.0f}" for value in (version.steps, version.tokens))
    number = f"{version.revision}{' (now)' * version.is_current}"
    return number, version.standing, version.uses, version.successes, version.failures, *medians, origin
