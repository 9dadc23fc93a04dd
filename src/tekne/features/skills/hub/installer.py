"""Putting scanned skills in place, updating them and removing them. What the user has changed is never lost."""

import hashlib
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath

from tekne.contracts.errors import TekneError
from tekne.contracts.text import did_you_mean
from tekne.features.skills import hub_lock
from tekne.features.skills.format import slug
from tekne.features.skills.hub.candidate import Candidate
from tekne.features.skills.hub.package import Package, check_path, content_hash, is_litter
from tekne.features.skills.hub.sources.folder import entries, is_link
from tekne.features.skills.revisions import RevisionOrigin
from tekne.features.skills.writer import SkillWriter

BESIDE_A_STARTER = "hub"
"""The category of a skill that takes a starter's name."""


@dataclass(frozen=True)
class Update:
    changed: list[str]
    """The files that the source has added, changed or removed."""
    edited: list[str]
    """The same, by the user."""
    conflicts: list[str]
    on_disk: Mapping[str, bytes]


class Installer:
    def __init__(self, writer: SkillWriter) -> None:
        self._writer = writer
        self._library = writer.library
        self._root = writer.library.root
        self._lock = writer.lock

    def installed(self) -> dict[str, hub_lock.LockEntry]:
        return hub_lock.installed(self._root)

    def name_of(self, wanted: str) -> str:
        """As the lock file spells it."""
        names = self.installed()
        if name := next((name for name in names if slug(name) == slug(wanted)), None):
            return name
        if skill := self._library.find(wanted):
            raise TekneError(f"{skill.name} did not come from the hub.", f"Edit or delete {skill.folder} yourself.")
        guess = did_you_mean(wanted, names)
        raise TekneError(f"No skill `{wanted}` is installed.", f"{guess}`tekne skills list --source hub` shows them.")

    def folder_of(self, entry: hub_lock.LockEntry) -> Path:
        try:
            check_path(entry.install_path)
        except TekneError:
            cause = f"The lock file puts a skill at {entry.install_path!r}, outside {self._root}."
            raise TekneError(cause, "Fix .hub/lock.json there.") from None
        return self._root / entry.install_path

    def is_edited(self, entry: hub_lock.LockEntry) -> bool:
        return content_hash(files_in(self.folder_of(entry))) != entry.content_hash

    def place_for(self, candidate: Candidate, category: str, *, again: bool) -> str:
        """Below the root. `again` lets it take the place of the same skill, installed before."""
        self._library.refresh()
        name = candidate.name
        earlier = next((entry for known, entry in self.installed().items() if slug(known) == slug(name)), None)
        if earlier and self.folder_of(earlier).exists():
            if earlier.identifier != candidate.package.identifier:
                fix = "Uninstall that first, or give this one another name with --name."
                raise TekneError(f"{name} is installed already, from {earlier.identifier}.", fix)
            if not again:
                raise TekneError(f"{name} is installed already.", "Update it, or pass --force to install it afresh.")
            return earlier.install_path
        taken = next((each for each in self._library.all() if slug(each.name) == slug(name)), None)
        if taken and taken.source != "builtin":
            raise TekneError(f"You have a skill named {name}, in {taken.folder}.", "Give this one a name with --name.")
        place = PurePosixPath(category or (BESIDE_A_STARTER if taken else ""), candidate.folder_name)
        if (self._root / place).exists():
            raise TekneError(f"{self._root / place} exists already.", "Choose a --category or a --name.")
        return str(place)

    def install(self, candidate: Candidate, category: str = "", *, again: bool = False) -> Path | None:
        """Returns where an edited earlier copy was put, if there was one."""
        with self._lock, self._quarantine() as quarantine:
            place = self.place_for(candidate, category, again=again)
            earlier = next((each for each in self.installed().values() if each.install_path == place), None)
            keep = bool(earlier and self.is_edited(earlier))
            staged = Path(quarantine, "skill")
            write_files(staged, candidate.package, list(candidate.package.files))
            # Recorded first, so that a stranger's skill is never taken for the user's own.
            self._record("install", candidate, place, None)
            with self._as_revision(candidate, "Installed"):
                return self._swap(self._root / place, staged, keep=keep)

    def plan_update(self, name: str, candidate: Candidate) -> Update:
        entry = self.installed()[name]
        if slug(candidate.name) != slug(name):
            fix = "Uninstall it and install it again, if you want it under that name."
            raise TekneError(f"The source has renamed {name} to {candidate.name}.", fix)
        on_disk = files_in(self.folder_of(entry))
        ours, theirs = _hashes(on_disk), _hashes(candidate.package.files)
        # Hermes records no hashes of single files. Then an edit anywhere makes every difference a conflict.
        is_untouched = not on_disk or content_hash(on_disk) == entry.content_hash
        base = ours if is_untouched else entry.metadata.get("file_hashes") or dict.fromkeys(ours, "")
        edited = _differing(base, ours)
        changed = [path for path in _differing(base, theirs) if ours.get(path) != theirs.get(path)]
        conflicts = [own for own in edited if any(_overlap(own, path) for path in changed)]
        return Update(changed, edited, conflicts, on_disk)

    def update(self, name: str, candidate: Candidate) -> None:
        with self._lock, self._quarantine() as quarantine:
            entry, plan = self.installed()[name], self.plan_update(name, candidate)
            if plan.conflicts:
                cause = f"{name} is left as it is: you and its source have both changed {', '.join(plan.conflicts)}."
                fix = f"`tekne skills install {entry.identifier} --force` takes theirs, and archives yours."
                raise TekneError(cause, fix)
            folder, staged = self.folder_of(entry), Path(quarantine, "skill")
            if folder.exists():
                shutil.copytree(folder, staged, symlinks=True)
            write_files(staged, candidate.package, plan.changed)
            with self._as_revision(candidate, "Updated"):
                self._swap(folder, staged, keep=False)
                self._record("update", candidate, entry.install_path, entry)

    def uninstall(self, name: str) -> Path | None:
        """Returns where it was put, if it had been edited."""
        with self._lock:
            remaining = self.installed()
            entry = remaining.pop(name)
            kept = self._swap(self.folder_of(entry), None, keep=self.is_edited(entry))
            hub_lock.save(self._root, remaining)
            self._log("uninstall", name, entry)
            return kept

    @contextmanager
    def _as_revision(self, candidate: Candidate, verb: str) -> Iterator[None]:
        """The user's edits until now are recorded as theirs, and this change as the hub's."""
        if (skill := self._library.locate(candidate.name)) and skill.source == "hub":
            self._writer.notice(skill)
        yield
        self._library.refresh()
        if (skill := self._library.find(candidate.name)) and skill.source == "hub":
            self._writer.notice(skill, RevisionOrigin("hub", f"{verb} from {candidate.package.identifier}."))

    def _quarantine(self) -> "tempfile.TemporaryDirectory[str]":
        """Hidden from the library, and on its disk, so that a skill arrives whole by one rename."""
        (folder := self._root / ".hub" / "quarantine").mkdir(parents=True, exist_ok=True)
        return tempfile.TemporaryDirectory(dir=folder)

    def _swap(self, folder: Path, staged: Path | None, *, keep: bool) -> Path | None:
        """The old folder passes through the archive, where a crash would leave it."""
        archived = None
        if folder.exists():
            (archive := self._root / ".archive").mkdir(exist_ok=True)
            dated = Path(tempfile.mkdtemp(prefix=f"{datetime.now():%Y%m%d}-", dir=archive))
            archived = folder.rename(dated / folder.name)
        if staged:
            folder.parent.mkdir(parents=True, exist_ok=True)
            staged.rename(folder)
        if archived and not keep:
            shutil.rmtree(archived.parent)
        return archived if keep else None

    def _record(self, action: str, candidate: Candidate, place: str, earlier: hub_lock.LockEntry | None) -> None:
        package, now = candidate.package, datetime.now(UTC).isoformat(timespec="seconds")
        entry = hub_lock.LockEntry(
            source=package.source,
            identifier=package.identifier,
            trust_level=package.trust,
            scan_verdict=candidate.report.verdict,
            content_hash=candidate.hash,
            install_path=place,
            files=tuple(package.files),
            metadata={
                "version": package.version,
                "renamed": candidate.is_renamed,
                "file_hashes": _hashes(package.files),
            },
            installed_at=earlier.installed_at if earlier else now,
            updated_at=now,
        )
        others = {name: each for name, each in self.installed().items() if slug(name) != slug(candidate.name)}
        hub_lock.save(self._root, others | {candidate.name: entry})
        self._log(action, candidate.name, entry)

    def _log(self, action: str, name: str, entry: hub_lock.LockEntry) -> None:
        fields = (action, name, entry.identifier, entry.trust_level, entry.scan_verdict, entry.content_hash)
        with (self._root / ".hub" / "audit.log").open("a", encoding="utf-8") as log:
            print(datetime.now(UTC).isoformat(timespec="seconds"), *fields, sep="\t", file=log)


def files_in(folder: Path) -> dict[str, bytes]:
    """A link stands for its target's path, so making or changing one counts as an edit."""
    found = ((name, path) for name, path in entries(folder) if not is_litter(name)) if folder.is_dir() else ()
    return {
        name: bytes(path.readlink()) if is_link(path) else path.read_bytes() if path.is_file() else b""
        for name, path in found
    }


def write_files(folder: Path, package: Package, paths: list[str]) -> None:
    """Make these paths as the package has them. Removals go first, since a file may have become a folder."""
    files = package.files
    for name in sorted(paths, key=files.__contains__):
        path = folder / name
        if path.is_dir():
            shutil.rmtree(path)
        path.unlink(missing_ok=True)
        if name in files:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(0o777 if name in package.executables else 0o666)
            path.write_bytes(files[name])


def _hashes(files: Mapping[str, bytes]) -> dict[str, str]:
    return {path: hashlib.sha256(data).hexdigest()[:16] for path, data in files.items()}


def _differing(before: Mapping[str, str], after: Mapping[str, str]) -> list[str]:
    return [path for path in sorted({*before, *after}) if before.get(path) != after.get(path)]


def _overlap(one: str, other: str) -> bool:
    return f"{one}/".startswith(f"{other}/") or f"{other}/".startswith(f"{one}/")
