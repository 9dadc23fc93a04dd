"""A site's own index at `/.well-known/agent-skills/index.json`, or at the older `/.well-known/skills/`."""

import hashlib
import re
from urllib.parse import quote, urljoin

from msgspec import Struct

from tekne.contracts.errors import TekneError
from tekne.contracts.text import did_you_mean
from tekne.features.skills.format import FILE_NAME
from tekne.features.skills.hub import archive
from tekne.features.skills.hub.client import HOUR, HubClient
from tekne.features.skills.hub.listing import AmbiguousError, Listing, NotFoundError
from tekne.features.skills.hub.package import Package, PackageRefusedError, check_path, check_size
from tekne.features.skills.hub.tree import Node, Tree

PREFIX = "well-known:"


class _File(Struct):
    path: str
    digest: str = ""


class _Skill(Struct):
    """The first drafts list `files`. The current one gives the `url` and `digest` of a SKILL.md or an archive."""

    name: str
    description: str = ""
    files: list[str | _File] = []
    type: str = "skill-md"
    url: str = ""
    digest: str = ""


class _Index(Struct):
    skills: list[_Skill]


async def listings(web: HubClient, site: str) -> list[Listing]:
    base, skills = await _index(web, site, HOUR)
    return [Listing(each.name, each.description, "well-known", _identifier(base, each)) for each in skills]


async def fetch(web: HubClient, address: str) -> Package:
    base, skills = await _index(web, address, 0)
    named = re.search(r"/\.well-known/[\w-]+/(?!index\.json)([^/]+)", address)
    found = [skill for skill in skills if not named or skill.name == named[1]]
    if len(found) > 1:
        raise AmbiguousError(f"{base} lists {len(found)} skills.", [_identifier(base, skill) for skill in found])
    if not found:
        close = did_you_mean(named[1] if named else "", (skill.name for skill in skills))
        raise NotFoundError(f"{base} lists no such skill.", f"{close}`tekne skills search {base}` shows them.")
    skill = found[0]
    nodes = await (_artifact(web, base, skill) if skill.url else _files(web, base, skill))
    return await Tree("well-known", nodes, lambda _: _identifier(base, skill), skill.name).package()


async def _index(web: HubClient, address: str, keep: float) -> tuple[str, list[_Skill]]:
    site, _, below = address.removeprefix(PREFIX).rstrip("/").partition("/.well-known/")
    failure: TekneError = NotFoundError(f"{site} publishes no well-known skill index.", "Check the URL.")
    for folder in (below.partition("/")[0],) if below else ("agent-skills", "skills"):
        base = f"{site}/.well-known/{folder}/"
        try:
            index = await web.json(f"{base}index.json", _Index, keep=keep)
        except NotFoundError:
            continue
        except TekneError as error:  # Many sites answer any unknown path with their home page.
            failure = error
        else:
            usable = (each for each in index.skills if each.type in ("skill-md", "archive"))
            return base, [each for each in usable if re.fullmatch(r"\w[\w.-]*", each.name)]
    raise failure


async def _artifact(web: HubClient, base: str, skill: _Skill) -> dict[str, Node]:
    data = _verified(await web.get(urljoin(base, skill.url)), skill.digest, skill.url)
    return archive.unpack(data) if skill.type == "archive" else {FILE_NAME: Node.of(data)}


async def _files(web: HubClient, base: str, skill: _Skill) -> dict[str, Node]:
    nodes: dict[str, Node] = {}
    for listed in skill.files or [FILE_NAME]:
        file = _File(listed) if isinstance(listed, str) else listed
        check_path(file.path)
        check_size(len(skill.files), sum(node.size for node in nodes.values()))
        data = _verified(await web.get(f"{base}{skill.name}/{quote(file.path)}"), file.digest, file.path)
        nodes[file.path] = Node.of(data, "executable" if data.startswith(b"#!") else "file")
    return nodes


def _verified(data: bytes, digest: str, name: str) -> bytes:
    if digest and digest.lower() != f"sha256:{hashlib.sha256(data).hexdigest()}":
        raise PackageRefusedError(f"{name} does not match the digest in the site's index")
    return data


def _identifier(base: str, skill: _Skill) -> str:
    return f"{PREFIX}{base}{skill.name}"
