"""A repository, folder or archive as a list of files that are read on demand, and taking one skill out of it."""

import asyncio
import posixpath
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Literal, TypeVar

from tekne.contracts.text import did_you_mean
from tekne.features.skills.format import parse, slug
from tekne.features.skills.hub.listing import AmbiguousError, NotFoundError
from tekne.features.skills.hub.package import (
    Package,
    PackageRefusedError,
    check_distinct,
    check_path,
    check_size,
    is_litter,
    is_main_file,
)

T = TypeVar("T")
Kind = Literal["file", "executable", "link"]

AT_ONCE = 8
MAX_LINK_DEPTH = 4
MAX_OPENED_FOR_A_NAME = 300
GIT_MODES: dict[str, Kind] = {"100644": "file", "100755": "executable", "120000": "link"}


@dataclass(frozen=True)
class Node:
    size: int
    read: Callable[[], Awaitable[bytes]]
    """A link reads as its target's path."""
    kind: Kind = "file"

    @classmethod
    def of(cls, data: bytes, kind: Kind = "file") -> "Node":
        async def read() -> bytes:
            return data

        return cls(len(data), read, kind)


@dataclass(frozen=True)
class Tree:
    source: str
    nodes: Mapping[str, Node]
    identify: Callable[[str], str]
    """The identifier of the skill in a folder."""
    root_name: str
    version: str = ""

    def skills(self, under: str = "") -> dict[str, str]:
        """Each skill's folder, with the path of its SKILL.md. An example inside another skill is not one."""
        found = {
            posixpath.dirname(path): path
            for path in sorted(self.nodes)
            if is_main_file(posixpath.basename(path)) and _is_within(path, under) and not is_litter(path)
        }
        return {folder: path for folder, path in found.items() if found.keys().isdisjoint(_parents(folder))}

    async def package(self, wanted: str = "") -> Package:
        """`wanted` is the skill's folder, a folder above it, or its name."""
        package = await self.folder(await self._find(wanted.strip("/")))
        if not any(map(is_main_file, package.files)):
            raise PackageRefusedError("its SKILL.md is not a file")
        return package

    async def folder(self, folder: str) -> Package:
        """Whatever is in exactly this folder."""
        nodes = await self._without_links(folder)
        check_distinct(nodes)
        files = dict(zip(nodes, await a_few_at_once(node.read for node in nodes.values()), strict=True))
        executables = frozenset(path for path, node in nodes.items() if node.kind == "executable")
        name = posixpath.basename(folder) or self.root_name
        return Package(self.source, self.identify(folder), name, files, executables, self.version)

    async def _find(self, wanted: str) -> str:
        if is_main_file(posixpath.basename(wanted)):
            wanted = posixpath.dirname(wanted)
        below = self.skills(wanted)
        if wanted in below:
            return wanted
        found = list(below) or await self._named(slug(posixpath.basename(wanted)))
        if len(found) > 1:
            raise AmbiguousError(f"{self.identify(wanted)} could be {len(found)} skills.", [*map(self.identify, found)])
        if not found:
            close = did_you_mean(posixpath.basename(wanted), map(posixpath.basename, self.skills()))
            raise NotFoundError(f"There is no skill at {self.identify(wanted)}.", f"{close}A skill has a SKILL.md.")
        return found[0]

    async def _named(self, name: str) -> list[str]:
        skills = self.skills()
        if f"skills/{name}" in skills:  # The usual place. Others are most often copies for particular agents.
            return [f"skills/{name}"]
        if by_folder := [folder for folder in skills if slug(posixpath.basename(folder)) == name]:
            return by_folder
        opened = dict(list(skills.items())[:MAX_OPENED_FOR_A_NAME])
        texts = await a_few_at_once(self.nodes[path].read for path in opened.values())
        names = (slug(parse(text.decode(errors="replace")).name) for text in texts)
        return [folder for folder, declared in zip(opened, names, strict=True) if declared == name]

    async def _without_links(self, folder: str) -> dict[str, Node]:
        """A link inside the skill becomes a copy, which is what Windows can store and what the scan reads."""
        inside = {path: node for path, node in _below(self.nodes, folder).items() if not is_litter(path)}
        plain: dict[str, Node] = {}
        pending = [(path, path, 0) for path in inside]
        size = 0
        while pending:
            check_size(len(plain) + len(pending), size)
            path, real, depth = pending.pop()
            check_path(path)
            node = inside[real]
            if node.kind != "link":
                plain[path] = node
                size += node.size
                continue
            written = (await node.read()).decode(errors="replace")
            target = posixpath.normpath(posixpath.join(posixpath.dirname(real), written))
            reached = [each for each in inside if _is_within(each, target)]
            if not reached or depth == MAX_LINK_DEPTH:
                raise PackageRefusedError(f"{real} is a link to {written[:200]!r}, which is not one of its own files")
            pending += ((path + each.removeprefix(target), each, depth + 1) for each in reached)
        check_size(len(plain), size)
        return dict(sorted(plain.items()))


async def a_few_at_once(jobs: Iterable[Callable[[], Awaitable[T]]]) -> list[T]:
    """Results in order. The first failure stops the rest."""
    turns = asyncio.Semaphore(AT_ONCE)

    async def run(job: Callable[[], Awaitable[T]]) -> T:
        async with turns:
            return await job()

    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(run(job)) for job in jobs]
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None
    return [task.result() for task in tasks]


def _is_within(path: str, folder: str) -> bool:
    return not folder or path == folder or path.startswith(f"{folder}/")


def _below(nodes: Mapping[str, Node], folder: str) -> dict[str, Node]:
    prefix = f"{folder}/" if folder else ""
    return {path.removeprefix(prefix): node for path, node in nodes.items() if path.startswith(prefix)}


def _parents(folder: str) -> list[str]:
    """Without the root: a repository may be a skill and also hold others."""
    return [folder[:index] for index, character in enumerate(folder) if character == "/"]


Pick = Callable[[Tree, str], Awaitable[Package]]
"""`Tree.package` for a skill, or `Tree.folder`."""
