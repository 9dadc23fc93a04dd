"""The skills on disk, and searching them. The files are the truth; an index follows them."""

import asyncio
import hashlib
import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from tekne.contracts.errors import TekneError
from tekne.contracts.text import did_you_mean
from tekne.contracts.version import __version__
from tekne.features.skills import hub_lock, starter
from tekne.features.skills.discovery import skill_files
from tekne.features.skills.format import slug
from tekne.features.skills.index import Index
from tekne.features.skills.skill import Skill, Source
from tekne.search.index import Collection, Document
from tekne.search.ranking import similarity
from tekne.search.service import Search
from tekne.store.database import Database

MAX_REQUESTS = 50
"""Of the requests that a skill has served, the latest so many are indexed."""


class _SkillRoot(Struct, frozen=True):
    name: str
    """That of its collection."""
    index: Index
    folders: Callable[[], Sequence[Path]]
    """Where two hold one name, the earlier has it."""


class Library:
    def __init__(
        self, root: Path, state: Database, cache: Path, external: Callable[[], Sequence[Path]] = tuple
    ) -> None:
        self.root = root
        self._state = state
        self._cache = cache
        self._external = external
        self._roots = [_SkillRoot("skills", Index(cache / "skills.db"), lambda: [root, *external()])]
        self._named: dict[str, str] = {}
        self._seen: object = None
        self._stamps: list[str] = []
        self._by_path: dict[str, Skill] = {}
        self._by_name: dict[str, Skill] = {}
        self._problems: list[str] = []

    @contextmanager
    def extended(self, search: Search, folders: Sequence[Path], named: Mapping[str, Path]) -> Iterator["Library"]:
        """One that has `folders` ahead of the others, and the `named` skills behind, in indexes that go with it."""
        if missing := [folder for folder in folders if not folder.is_dir()]:
            raise TekneError(f"There is no folder of skills at {missing[0]}.", "Check the path.")
        with (
            TemporaryDirectory(prefix="tekne-skills-") as private,
            closing(Library(self.root, self._state, self._cache, self._external)) as library,
        ):
            ahead, behind = (Path(private, name) for name in ("ahead.db", "behind.db"))
            library._roots.insert(0, _SkillRoot(str(ahead), Index(ahead), lambda: folders))
            library._roots.append(_SkillRoot(str(behind), Index(behind), lambda: list(named.values())))
            library._named = {name: str(folder) for name, folder in named.items()}
            try:
                yield library
            finally:
                search.drop(private)

    def refresh(self) -> None:
        """Notice what has changed on disk."""
        self._take_in([_files_by_folder(root.folders()) for root in self._roots])

    async def refresh_async(self) -> None:
        """The same, without holding up the event loop, however many skills there are."""
        found = [await asyncio.to_thread(_files_by_folder, root.folders()) for root in self._roots]
        for root, by_folder in zip(self._roots, found, strict=True):
            for _ in root.index.catch_up(_stamps(by_folder)):
                await asyncio.sleep(0.001)
        await asyncio.sleep(0.001)
        self._take_in(found)

    def all(self) -> list[Skill]:
        """By name. Of two with one name, the one in use comes first."""
        return sorted(self._by_path.values(), key=lambda skill: (skill.name.casefold(), skill.shadowed))

    def names(self) -> list[str]:
        return [skill.name for skill in self._by_name.values()]

    def problems(self) -> list[str]:
        """Files that cannot be read, and names that clash."""
        return self._problems

    def find(self, name: str) -> Skill | None:
        """By name, in any case, with hyphens for spaces and underscores; or by the end of its folder's path."""
        if skill := self._by_name.get(slug(name)):
            return skill
        ending = self._named.get(name) or os.sep + name.strip().strip("/").replace("/", os.sep)
        return next((each for each in self._by_path.values() if _folder_of(each).endswith(ending)), None)

    def locate(self, name: str) -> Skill | None:
        """`find`, for one who will read the files anyway. The disk is walked only if the skill is not where it was."""
        if not ((skill := self.find(name)) and Path(skill.path).exists()):
            self.refresh()
        return self.find(name)

    def get(self, name: str) -> Skill:
        if skill := self.find(name):
            return skill
        raise TekneError(f"There is no skill `{name}`.", f"{did_you_mean(name, self.names())}List the skills to see.")

    def collections(self, person: str = "") -> list[Collection]:
        """For search: each skill by its path, with the requests that it has served for everyone or this person."""
        sql = "SELECT count(*), total(id), total(person != '') FROM skill_requests WHERE person IN ('', ?)"
        requests = tuple(self._state.rows(sql, person)[0])
        whose = person if requests[2] else ""
        return [
            Collection(f"{root.name}:{whose}", f"{stamp} {requests}", partial(self._documents, root, whose))
            for root, stamp in zip(self._roots, self._stamps, strict=True)
        ]

    def _documents(self, root: _SkillRoot, person: str) -> Iterator[Document]:
        served: dict[str, list[str]] = defaultdict(list)
        sql = "SELECT lower(skill), request FROM skill_requests WHERE person IN ('', ?) ORDER BY id"
        for name, request in self._state.rows(sql, person):
            served[name].append(request)
        for path, each in sorted(root.index.documents().items(), reverse=True):  # Among equals, the last is first.
            if each.key:
                yield Document(path, each.text, (*each.examples, *served[each.key.lower()][-MAX_REQUESTS:]))

    def similar(self, text: str) -> list[Skill]:
        """The skills whose name and description say much the same as `text`, closest first."""
        alike = {each: similarity(text, f"{each.name} {each.description}") for each in self._by_name.values()}
        return sorted((each for each in alike if alike[each] >= 0.6), key=lambda each: -alike[each])

    def close(self) -> None:
        for root in self._roots:
            root.index.close()

    def _take_in(self, found: list[dict[Path, dict[str, str]]]) -> None:
        sources, problems = self._sources()
        if (seen := (found, sources, problems)) == self._seen:
            return
        self._by_path, self._by_name, self._problems = {}, {}, list(problems)
        for root, by_folder in zip(self._roots, found, strict=True):
            list(root.index.catch_up(stamps := _stamps(by_folder)))
            indexed = {skill.path: skill for skill in root.index.skills(stamps)}
            for folder, files in by_folder.items():
                skills = [indexed[path] for path in files if path in indexed]
                self._add(skills, folder, sources if folder == self.root else {})
        self._seen, self._stamps = seen, [_digest(_stamps(by_folder)) for by_folder in found]

    def _sources(self) -> tuple[dict[str, Source], list[str]]:
        """By folder below the root. It comes from Tekne's own records, so no file can claim a source for itself."""
        sources: dict[str, Source] = {}
        try:
            sources |= dict.fromkeys(starter.installed_folders(self.root), "builtin")
            sources |= {entry.install_path: "hub" for entry in hub_lock.installed(self.root).values()}
        except TekneError as error:
            return sources, [str(error)]
        return sources, []

    def _add(self, skills: list[Skill], folder: Path, sources: dict[str, Source]) -> None:
        self._problems += (skill.warning for skill in skills if not skill.name)
        placed = [_placed(skill, folder, sources, external=folder != self.root) for skill in skills if skill.name]
        for skill in sorted(placed, key=_claim_to_name):
            if skill.path in self._by_path:
                continue
            if (first := self._by_name.setdefault(slug(skill.name), skill)) is not skill:
                skill = replace(skill, shadowed=True)
                if skill.source != "builtin":
                    clash = f"{skill.path} is not offered: {first.path} is also named `{first.name}`."
                    self._problems.append(f"{clash} Rename one of them.")
            self._by_path[skill.path] = skill


def _files_by_folder(folders: Sequence[Path]) -> dict[Path, dict[str, str]]:
    """A path that is not valid Unicode can be neither stored nor shown to a model, so it is passed over."""
    visited: set[str] = set()
    return {
        folder: {path: stamp for path, stamp in skill_files(str(folder), visited) if _is_unicode(path)}
        for folder in dict.fromkeys(folders)
    }


def _stamps(by_folder: dict[Path, dict[str, str]]) -> dict[str, str]:
    return {path: stamp for files in by_folder.values() for path, stamp in files.items()}


def _digest(stamps: dict[str, str]) -> str:
    return hashlib.sha256(msgspec.msgpack.encode([__version__, stamps])).hexdigest()[:16]


def _is_unicode(path: str) -> bool:
    return path.encode(errors="replace").decode() == path


def _folder_of(skill: Skill) -> str:
    """As text, which is several times quicker than a `Path` for a thousand skills."""
    return skill.path.rpartition(os.sep)[0]


def _placed(skill: Skill, folder: Path, sources: dict[str, Source], *, external: bool) -> Skill:
    place = _folder_of(skill).removeprefix(str(folder)).strip(os.sep).replace(os.sep, "/")
    category = place.rpartition("/")[0]
    while place and place not in sources:  # A skill inside an installed one came with it.
        place = place.rpartition("/")[0]
    source = sources.get(place) or ("learned" if skill.learned and not external else "local")
    return replace(
        skill, category=category or skill.category, source=source, learned=source == "learned", external=external
    )


def _claim_to_name(skill: Skill) -> tuple[bool, bool, bool]:
    """Lowest is strongest: the user's own before a starter or a download, then the one whose folder has that name."""
    return skill.source == "builtin", skill.source == "hub", not _folder_of(skill).endswith(os.sep + skill.name)
