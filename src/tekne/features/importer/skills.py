"""Skills, each with its pin, its count of uses and where it was installed from."""

import contextlib
import filecmp
import shutil
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from tekne.config.files import copy_folder, read_text
from tekne.contracts.errors import TekneError
from tekne.features.importer.step import Import, ImportReport, read_json
from tekne.features.skills.service import (
    SkillSettings,
    SkillStatuses,
    Taps,
    hub_lock,
    parse,
    skill_files,
    slug,
    starter,
)


class _Usage(Struct, frozen=True):
    use_count: int | None = 0
    pinned: bool | None = False
    state: str | None = ""
    created_by: str | None = None
    agent_created: bool | None = False


def bring(run: Import, report: ImportReport) -> None:
    root, target = run.source / "skills", run.home.skills
    usage: dict[str, _Usage] = {}
    try:
        usage = read_json(root / ".usage.json", dict[str, _Usage])
    except TekneError as error:
        report.leave(f"Pins and counts of uses: {error.cause}")
    if run.writes and run.app.config.read(SkillSettings).starter:
        starter.refresh(target, run.home.locks)
    ours, copied = {slug(name): main for name, main in _skills_in(target)}, set[Path]()
    for name, main in _skills_in(root):
        place, here = main.parent.relative_to(root), ours.get(slug(name))
        # Where each program ships a skill of one name, Tekne's stays. The user's own takes the place of Tekne's.
        gives_way = here.parent if here and starter.is_untouched(target, name, here.parent) else None
        is_shipped = (starter.SHIPPED / slug(name)).is_dir() and starter.is_untouched(root, name, main.parent)
        is_here = bool(here and not gives_way)
        is_wanted = is_shipped or run.is_wanted(report, name, is_here=is_here)
        if is_shipped or (here and filecmp.cmp(main, here, shallow=False)):
            report.count(is_new=False)
        elif not is_wanted and not is_here:
            continue
        elif copied.isdisjoint(place.parents) and not gives_way and (here or (target / place).exists()):
            report.leave(f"{name} is different here.")
        else:
            try:
                if run.writes:
                    _record(SkillStatuses(run.app.database), name, usage.get(name))
                    if gives_way:
                        shutil.rmtree(gives_way)
                    if copied.isdisjoint(place.parents):
                        copy_folder(main.parent, target / place)
            except shutil.Error as error:
                report.failed = True
                report.leave(f"{name} could not be copied: {error.args[0][0][2]}")
            else:
                copied.add(place)
                run.done(report, name)
                report.count(is_new=True)
    origins = {name: each for name, each in hub_lock.installed(root).items() if Path(each.install_path) in copied}
    if run.writes:
        if origins:
            hub_lock.save(target, origins | hub_lock.installed(target))
        for tap in Taps(root).all():
            if run.is_wanted(report, f"tap {tap!r}", is_here=tap in Taps(target).all()):
                Taps(target).add(tap)
                run.done(report, f"tap {tap!r}")


def _skills_in(root: Path) -> Iterator[tuple[str, Path]]:
    for path, _ in skill_files(str(root), set()):
        main, name = Path(path), ""
        with contextlib.suppress(TekneError):  # It comes all the same, and `tekne doctor` says what is wrong with it.
            name = parse(read_text(main)).name
        yield name or main.parent.name, main


def _record(statuses: SkillStatuses, name: str, usage: _Usage | None) -> None:
    if usage:
        # Hermes records no outcomes, so what its agent wrote has yet to prove itself.
        label = "untested" if usage.created_by == "agent" or usage.agent_created else ""
        stale = usage.state == "stale"
        statuses.update(name, uses=usage.use_count or 0, pinned=bool(usage.pinned), stale=stale, label=label)
