"""The hub's part of the service. It is apart because it is slow to import."""

import os
import re
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import aclosing, asynccontextmanager
from pathlib import Path

from msgspec import Struct

from tekne.contracts.errors import TekneError
from tekne.contracts.text import one_line
from tekne.features.skills.format import slug
from tekne.features.skills.hub.candidate import Candidate, Scanned
from tekne.features.skills.hub.catalogue import Catalogue, checked
from tekne.features.skills.hub.client import HubClient
from tekne.features.skills.hub.installer import Installer, files_in, write_files
from tekne.features.skills.hub.package import MAX_BYTES, content_hash, is_litter, is_windows_name
from tekne.features.skills.hub.sources import folder, git
from tekne.features.skills.hub.sources.folder import entries
from tekne.features.skills.hub.taps import Taps
from tekne.features.skills.hub.tree import Tree
from tekne.features.skills.service import skill_writer
from tekne.features.skills.settings import HubSettings
from tekne.features.skills.skill import Skill, Source
from tekne.runtime.app import App
from tekne.safety.injection import Finding
from tekne.safety.scan import ScanReport, Verdict, scan_files

__all__ = ["Scanned", "content_hash", "files_in", "is_windows_name", "write_files"]


class Audited(Struct, frozen=True):
    name: str
    verdict: Verdict
    source: Source
    edited: bool
    """It came from the hub, and no longer has the hash that it was pinned to."""
    findings: tuple[Finding, ...]


@asynccontextmanager
async def open_catalogue(app: App, warn: Callable[[str], None]) -> AsyncIterator[Catalogue]:
    token = (app.config.variable("GITHUB_TOKEN") or app.config.variable("GH_TOKEN")).strip()
    async with aclosing(HubClient(app.home.cache / "hub", warn)) as web:
        yield Catalogue(web, app.config.read(HubSettings), token, Taps(app.home.skills), warn)


def installer(app: App) -> Installer:
    writer = skill_writer(app)
    writer.library.refresh()
    return Installer(writer)


def audited(app: App, skills: Iterable[Skill]) -> list[Audited]:
    hub = installer(app)
    pins = {slug(name): entry for name, entry in hub.installed().items()}

    def one(skill: Skill) -> Audited:
        report, pin = audit(skill.folder), pins.get(slug(skill.name)) if skill.source == "hub" else None
        return Audited(skill.name, report.verdict, skill.source, bool(pin and hub.is_edited(pin)), report.findings)

    return list(map(one, skills))


def report_on(candidate: Candidate) -> str:
    package = candidate.package
    facts = {
        "Skill": f"{candidate.name}: {candidate.document.description}",
        "From": f"{package.identifier} ({package.trust})",
        "Version": package.version[:12],
        "Hash": candidate.hash,
        "Files": ", ".join(list(package.files)[:20]) + (", …" if len(package.files) > 20 else ""),
        "Brings": ", ".join(candidate.inner_names),
        "Asks for": ", ".join(variable.name for variable in candidate.document.variables),
        "Verdict": candidate.report.verdict,
    }
    lines = (f"{label + ':':10}{value}" for label, value in facts.items() if value)
    return "\n".join([*lines, *map(finding_line, candidate.report.findings)])


def finding_line(finding: Finding) -> str:
    return f"  {finding.file}:{finding.line}: {finding.severity}: {finding.rule}: {finding.text}"


def audit(folder: Path) -> ScanReport:
    files: dict[str, bytes] = {}
    unread: list[Finding] = []
    room = MAX_BYTES
    # The smallest come first, so that a large file cannot use up the room of the rest.
    for _, name, path in sorted((_size(path), name, path) for name, path in entries(folder) if not is_litter(name)):
        is_outside = not Path(os.path.realpath(path)).is_relative_to(folder.resolve())
        if is_outside:
            unread.append(Finding(name, 1, "links outside the skill", os.path.realpath(path), "caution"))
        if not path.is_file():
            continue
        if _size(path) > room or not os.access(path, os.R_OK):
            unread.append(Finding(name, 1, "cannot be scanned", "It is too large, or may not be read.", "caution"))
        elif not is_outside or name.lower().endswith(".md"):
            files[name] = path.read_bytes()
            room -= len(files[name])
    return scan_files(files).adding(unread)


def _size(path: Path) -> int:
    return path.stat().st_size if path.is_file() else 0


async def fetch_folder(source: str, cwd: Path) -> Scanned:
    """Any folder of files: one here or in an archive, a git repository's, or `owner/repo[/folder][#ref]` on GitHub."""
    if not git.is_git_address(source) and (folder.is_path(source, cwd) or (cwd / source).exists()):
        return Scanned(await folder.fetch(source, cwd, Tree.folder))
    if short := re.fullmatch(r"([\w-]+/[\w.-]+?)(?:\.git)?(?:/([^#]*))?(?:#(.*))?", source):
        source = git.identifier(f"https://github.com/{short[1]}.git", (short[2] or "").strip("/"), short[3] or "")
    elif not re.match(r"\w+://|git\+|[\w.-]+@", source):
        raise TekneError(
            f"`{one_line(source)}` is no folder, repository or URL.", "Give OWNER/REPO, a git URL or ./folder."
        )
    return Scanned(await git.fetch(checked(source), Tree.folder))
