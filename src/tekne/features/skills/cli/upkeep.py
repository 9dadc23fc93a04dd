"""`tekne skills check|update|audit`"""

from collections import Counter
from pathlib import Path

import click

from tekne.console.io import (
    confirm,
    has_terminal,
    json_option,
    open_app,
    print_json,
    print_result,
    print_table,
    say,
    yes_option,
)
from tekne.contracts.errors import TekneError
from tekne.contracts.text import counted, printable
from tekne.features.skills.cli.hub import ask_hub, force_option, hash_option
from tekne.features.skills.hub.candidate import Candidate
from tekne.features.skills.hub.installer import Installer
from tekne.features.skills.hub_service import audited, finding_line, installer, report_on
from tekne.features.skills.service import library
from tekne.features.skills.snapshots import diff
from tekne.runtime.app import App

NONE_INSTALLED = "No skills have been installed from the hub."


@click.command()
@click.argument("name", default="")
@json_option
def check(name: str, as_json: bool) -> int:
    """See which installed skills have changed at their source. Exits 1 if a source cannot be asked."""

    app = open_app()
    hub, rows = installer(app), []
    for each in _meant(hub, name):
        try:
            is_current = _latest(app, hub, each) is None
            status, detail = "current" if is_current else "outdated", hub.installed()[each].identifier
        except TekneError as error:
            status, detail = "unknown", str(error)
        rows.append({"name": each, "status": status, "detail": detail})
    if as_json:
        print_json(rows)
    else:
        print_table(("Name", "Status", "Detail"), [list(row.values()) for row in rows], NONE_INSTALLED)
    return int(any(row["status"] == "unknown" for row in rows))


@click.command()
@click.argument("name", default="")
@force_option
@hash_option
@yes_option
def update(name: str, force: bool, given_hash: str, yes: bool) -> int:
    """Scan, show and apply updates, keeping your edits. Exits 1 if any skill could not be updated."""

    if (force or given_hash) and not name:
        raise TekneError("Findings are accepted for one skill at a time.", "Name the skill.")
    app = open_app()
    hub, failures = installer(app), 0
    if not (names := _meant(hub, name)):
        say(NONE_INSTALLED)
    for each in names:
        try:
            if candidate := _latest(app, hub, each):
                _apply(hub, each, candidate, force, given_hash, yes)
            else:
                print_result(f"{each} is up to date.")
        except TekneError as error:
            say(f"Error: {error}" if name else f"Error with {each}: {error}")
            failures += 1
    return int(failures > 0)


@click.command()
@click.argument("name", default="")
@click.option("--deep", is_flag=True, hidden=True, expose_value=False)
@json_option
def audit(name: str, as_json: bool) -> None:
    """Scan every file of every skill, or of one, as it is now."""

    app = open_app()
    results = audited(app, [library(app).get(name)] if name else library(app).all())
    if as_json:
        print_json(results)
        return
    for each in results:
        if each.findings or each.edited or name:
            heading = f"{each.name} ({each.source}{', edited' if each.edited else ''}): {each.verdict}"
            print_result("\n".join([heading, *map(finding_line, each.findings)]))
    verdicts = (f", {count:,} {verdict}" for verdict, count in Counter(each.verdict for each in results).items())
    print_result(f"{counted(len(results), 'skill')} scanned{''.join(verdicts)}.")


def _meant(hub: Installer, name: str) -> list[str]:
    return [hub.name_of(name)] if name else sorted(hub.installed())


def _latest(app: App, hub: Installer, name: str) -> Candidate | None:
    """What the source has now, unless that is what was installed."""

    entry = hub.installed()[name]
    # Hermes records a ClawHub skill by its slug alone, which would be searched for everywhere.
    is_slug = entry.source == "clawhub" and "/" not in entry.identifier
    identifier = f"clawhub/{entry.identifier}" if is_slug else entry.identifier
    package = ask_hub(app, lambda catalogue: catalogue.fetch(identifier, Path(app.home.skills, ".hub")))
    candidate = Candidate.of(package, name if entry.metadata.get("renamed") else "")
    return None if candidate.hash == entry.content_hash and hub.folder_of(entry).exists() else candidate


def _apply(hub: Installer, name: str, candidate: Candidate, force: bool, given_hash: str, yes: bool) -> None:

    plan = hub.plan_update(name, candidate)
    sides = (plan.on_disk, candidate.package.files)
    before, after = ({path: files[path] for path in plan.changed if path in files} for files in sides)
    print_result(diff(before, after))
    say(report_on(candidate))
    candidate.require_consent(force, given_hash)
    if not plan.conflicts:
        confirm(printable(f"Update {name}?"), yes or not has_terminal())
    hub.update(name, candidate)
    print_result(f"Updated {name}." + (f" Your changes to {', '.join(plan.edited)} are kept." if plan.edited else ""))
