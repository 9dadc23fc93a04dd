"""The parts that are plain files in both homes."""

import filecmp
import shutil
from pathlib import Path
from typing import Any

import msgspec
from filelock import FileLock

from tekne.config.files import GENERATED_FOLDERS, replace_file
from tekne.contracts.text import counted
from tekne.features.importer.step import Import, ImportReport, read_json
from tekne.features.memory.service import NoteOrigin, note_files, notes_of
from tekne.features.plugins.service import adopt, plugins_in

_Approved = dict[str, dict[str, Any]]

_PAIRED_PLATFORMS = ("telegram", "slack", "discord", "whatsapp_cloud", "feishu", "email", "matrix")
_NOT_BROUGHT = {
    "auth.json": "Logins would log each other out if both programs held them. Run `tekne auth login PROVIDER`.",
    "mcp-tokens/*": "MCP logins. Run `tekne mcp login NAME`.",
    "hooks/*": "Gateway hooks. Tekne runs the shell hooks in config.yaml, and plug-ins' hooks.",
    "webhook_subscriptions.json": "Webhook routes. Copy the file into Tekne's home, and check `tekne webhook list`.",
    "pending/*/*": "Changes that await approval. Settle them in Hermes, and import again.",
    "skills/.archive/*": "Archived skills. Restore those that you want in Hermes, and import again.",
}


def soul(run: Import, report: ImportReport) -> None:
    for path in run.source.glob("[Ss][Oo][Uu][Ll].md"):
        _copy(run, path, report)


def bundles(run: Import, report: ImportReport) -> None:
    for path in sorted(run.source.glob("skill-bundles/*.y*ml")):
        _copy(run, path, report)


def scripts(run: Import, report: ImportReport) -> None:
    for path in sorted(run.source.glob("scripts/**/*")):
        if path.is_file() and {*GENERATED_FOLDERS, ".git"}.isdisjoint(path.parts):
            _copy(run, path, report)


def plugins(run: Import, report: ImportReport) -> None:
    ours = plugins_in(run.home.plugins)
    for plugin in plugins_in(run.source / "plugins"):
        place = Path(plugin.target).relative_to(run.source / "plugins")
        is_here = (run.home.plugins / place).exists() or any(each.is_called(plugin.name) for each in ours)
        report.already_here += is_here
        if run.is_wanted(report, plugin.name, is_here=is_here):
            report.imported += 1
            if run.writes:
                adopt(run.app, plugin, place)
                run.done(report, plugin.name)
    if report.imported:
        report.notes.append("They are disabled. `tekne plugins enable NAME` checks that one loads, and turns it on.")


def notes(run: Import, report: ImportReport) -> None:
    ours = notes_of(run.app)
    known = ours.every_wording().union(*(note_files.read(run.home.memories, each) for each in note_files.TARGETS))
    for target in note_files.TARGETS:
        texts = list(map(run.app.secrets.mask, note_files.read(run.source / "memories", target)))
        new = [text for text in texts if run.is_wanted(report, text, is_here=text in known)]
        report.imported += len(new)
        report.already_here += sum(text in known for text in texts)
        if run.writes and new:
            ours.adopt(target, new, NoteOrigin("import"))
            run.done(report, *new)
            if flagged := sum(bool(ours.objection(text)) for text in new):
                report.notes.append(
                    f"The scan keeps {counted(flagged, 'note')} from the model; see `tekne memory list`."
                )


def paired_users(run: Import, report: ImportReport) -> None:
    for path in (*run.source.glob("platforms/pairing/*-approved.json"), *run.source.glob("pairing/*-approved.json")):
        theirs, platform = read_json(path, _Approved), path.name.removesuffix("-approved.json")
        if theirs and platform not in _PAIRED_PLATFORMS:
            report.leave(f"{counted(len(theirs), 'user')} of {platform}, which Tekne does not connect to that way.")
            continue
        target = run.home.path / "platforms" / "pairing" / path.name
        with FileLock(run.app.home.locks / "pairing.lock"):
            ours = read_json(target, _Approved)
            new = {u: each for u, each in theirs.items() if run.is_wanted(report, f"{platform}:{u}", is_here=u in ours)}
            report.imported += len(new)
            report.already_here += len(theirs.keys() & ours.keys())
            if run.writes and new:
                replace_file(target, msgspec.json.format(msgspec.json.encode(new | ours)), private=True)
                run.done(report, *(f"{platform}:{user}" for user in new))


def left_behind(run: Import, report: ImportReport) -> None:
    for pattern, reason in _NOT_BROUGHT.items():
        if any(run.source.glob(pattern)):
            report.leave(f"{pattern.rstrip('/*')}: {reason}")
    for folder in sorted(filter(Path.is_dir, run.source.glob("profiles/*"))):
        name = folder.name
        report.leave(
            f"The profile {name}. Run `tekne profile create {name}`, then `tekne -p {name} import hermes {folder}`."
        )


def _copy(run: Import, path: Path, report: ImportReport) -> None:
    relative = path.relative_to(run.source)
    target = run.home.path / relative
    if run.is_wanted(report, relative.as_posix(), is_here=target.exists()):
        report.imported += 1
        if run.writes:
            replace_file(target, path.read_bytes())
            shutil.copymode(path, target)
            run.done(report, relative.as_posix())
    elif target.exists() and filecmp.cmp(path, target, shallow=False):
        report.already_here += 1
    elif target.exists():
        report.leave(f"{relative.as_posix()} is different here.")
