"""`tekne curator`"""

import click

from tekne.console.io import json_option, open_app, print_json, print_result, print_table, when
from tekne.features.learning import decisions
from tekne.features.learning.curator import Curator
from tekne.features.learning.records import records
from tekne.features.skills.service import RevisionOrigin


@click.group("curator")
def command() -> None:
    """Tidy the learned skills, and pin those that must stay as they are."""


@command.command()
@json_option
def status(as_json: bool) -> None:
    """Show when it last ran, and which skills are stale, pinned or archived."""
    app = open_app()
    tidy, kept = Curator(records(app)), records(app)
    kept.library.refresh()
    state = "off" if not tidy.settings.enabled else "paused" if tidy.is_paused else "on"
    groups = {
        "stale": [name for name in kept.library.names() if kept.statuses.of(name).stale],
        "pinned": list(filter(kept.writer.is_pinned, kept.library.names())),
        "archived": kept.revisions.removed(),
    }
    if as_json:
        print_json({"state": state, "last_run": tidy.last_run or None, **groups})
        return
    print_result(f"The curator is {state}. Its last run: {when(tidy.last_run) if tidy.last_run else 'never'}.")
    for title, names in groups.items():
        print_result(f"{title.capitalize()}: {', '.join(sorted(names)) or 'none'}")


@command.command()
@click.option("--dry-run", is_flag=True, help="Show what it would do, and change nothing.")
@json_option
def run(dry_run: bool, as_json: bool) -> None:
    """Mark and archive unused skills, and propose merges."""
    tidy = Curator(records(open_app()))
    plan, told = tidy.plan(), [] if dry_run else tidy.run()
    if as_json:
        print_json(plan)
    elif told:
        print_result("\n".join(told))
    else:
        print_table(("Would", "Skill", "Why"), [(c.action, c.skill, c.reason) for c in plan], "Nothing needs tidying.")


@command.command()
def pause() -> None:
    """Stop it running by itself."""
    Curator(records(open_app())).pause(True)
    print_result("The curator is paused.")


@command.command()
def resume() -> None:
    """Let it run by itself again."""
    Curator(records(open_app())).pause(False)
    print_result("The curator will run again.")


@command.command()
@click.argument("name")
def archive(name: str) -> None:
    """Put a skill away."""
    print_result(decisions.archive(records(open_app()), name, RevisionOrigin("user", "Archived.")))


@command.command()
@click.argument("name")
def restore(name: str) -> None:
    """Bring back a skill that was archived or deleted."""
    print_result(decisions.restore(records(open_app()), name))


@command.command()
@click.argument("name")
def pin(name: str) -> None:
    """Refuse every change to a skill but your own."""
    print_result(decisions.pin(records(open_app()), name, pinned=True))


@command.command()
@click.argument("name")
def unpin(name: str) -> None:
    """Let Tekne change it again."""
    print_result(decisions.pin(records(open_app()), name, pinned=False))
