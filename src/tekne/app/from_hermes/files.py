"""The parts that are plain files in both homes."""

import filecmp
import shutil
from pathlib import Path
from typing import Any

import msgspec
from filelock import FileLock

from tekne.app.features.memory import notes_of
from tekne.app.from_hermes.move import Import, ImportReport, read_json
from tekne.config.files import replace_file
from tekne.contracts.text import counted
from tekne.memory import note_files
from tekne.memory.notes import NoteOrigin

_Approved = dict[str, dict[str, Any]]

_PAIRED_PLATFORMS = ("telegram", "slack", "discord", "whatsapp_cloud", "feishu")
_NOT_BROUGHT = {
    "auth.json": "Logins would log each other out if both programs held them. Run `tekne auth login PROVIDER`.",
    "mcp-tokens/*": "MCP logins. Run `tekne mcp login NAME`.",
    "hooks/*": "Tekne has no hooks.",
    "plugins/*": "Tekne has no plug-ins.",
    "pending/*/*": "Changes that await approval. Settle them in Hermes, and import again.",
    "skills/.archive/*": "Archived skills. Restore those that you want in Hermes, and import again.",
}


def soul(move: Import, tally: ImportReport) -> None:
    for path in move.source.glob("[Ss][Oo][Uu][Ll].md"):
        _copy(move, path, tally)


def bundles(move: Import, tally: ImportReport) -> None:
    for path in sorted(move.source.glob("skill-bundles/*.y*ml")):
        _copy(move, path, tally)


def scripts(move: Import, tally: ImportReport) -> None:
    for path in sorted(move.source.glob("scripts/**/*")):
        if path.is_file() and {"__pycache__", "node_modules", ".venv", ".git"}.isdisjoint(path.parts):
            _copy(move, path, tally)


def notes(move: Import, tally: ImportReport) -> None:
    ours = notes_of(move.app)
    known = ours.every_wording().union(*(note_files.read(move.home.memories, each) for each in note_files.TARGETS))
    for target in note_files.TARGETS:
        texts = list(map(move.app.secrets.mask, note_files.read(move.source / "memories", target)))
        new = [text for text in texts if move.is_wanted(tally, text, is_here=text in known)]
        tally.imported += len(new)
        tally.already_here += sum(text in known for text in texts)
        if move.writes and new:
            ours.adopt(target, new, NoteOrigin("import"))
            move.done(tally, *new)
            if flagged := sum(bool(ours.objection(text)) for text in new):
                tally.notes.append(
                    f"The scan keeps {counted(flagged, 'note')} from the model; see `tekne memory list`."
                )


def paired_users(move: Import, tally: ImportReport) -> None:
    for path in (*move.source.glob("platforms/pairing/*-approved.json"), *move.source.glob("pairing/*-approved.json")):
        theirs, platform = read_json(path, _Approved), path.name.removesuffix("-approved.json")
        if theirs and platform not in _PAIRED_PLATFORMS:
            tally.leave(f"{counted(len(theirs), 'user')} of {platform}, which Tekne does not connect to that way.")
            continue
        target = move.home.path / "platforms" / "pairing" / path.name
        with FileLock(move.app.home.locks / "pairing.lock"):
            ours = read_json(target, _Approved)
            new = {u: each for u, each in theirs.items() if move.is_wanted(tally, f"{platform}:{u}", is_here=u in ours)}
            tally.imported += len(new)
            tally.already_here += len(theirs.keys() & ours.keys())
            if move.writes and new:
                replace_file(target, msgspec.json.format(msgspec.json.encode(new | ours)), private=True)
                move.done(tally, *(f"{platform}:{user}" for user in new))


def left_behind(move: Import, tally: ImportReport) -> None:
    for pattern, reason in _NOT_BROUGHT.items():
        if any(move.source.glob(pattern)):
            tally.leave(f"{pattern.rstrip('/*')}: {reason}")
    for folder in sorted(filter(Path.is_dir, move.source.glob("profiles/*"))):
        name = folder.name
        tally.leave(
            f"The profile {name}. Run `tekne profile create {name}`, then `tekne -p {name} import hermes {folder}`."
        )


def _copy(move: Import, path: Path, tally: ImportReport) -> None:
    relative = path.relative_to(move.source)
    target = move.home.path / relative
    if move.is_wanted(tally, relative.as_posix(), is_here=target.exists()):
        tally.imported += 1
        if move.writes:
            replace_file(target, path.read_bytes())
            shutil.copymode(path, target)
            move.done(tally, relative.as_posix())
    elif target.exists() and filecmp.cmp(path, target, shallow=False):
        tally.already_here += 1
    elif target.exists():
        tally.leave(f"{relative.as_posix()} is different here.")
