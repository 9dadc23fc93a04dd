"""GitHub: any `owner/repo/path`, the taps, and Hermes's optional skills as `official/…`.

A repository costs two API requests, of the 60 an hour that GitHub allows without a token. Files come from the file
server, which is outside that limit, and are checked against the hashes that the API gave.
"""

import asyncio
import hashlib
import posixpath
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from urllib.parse import quote

from msgspec import Struct

from tekne.contracts.errors import TekneError
from tekne.features.skills.format import parse
from tekne.features.skills.hub.client import HOUR, MONTH, HubClient, RateLimitError, StatusError, decoded
from tekne.features.skills.hub.listing import Listing, NotFoundError, Trust
from tekne.features.skills.hub.package import Package
from tekne.features.skills.hub.tree import GIT_MODES, Node, Tree, a_few_at_once
from tekne.features.skills.settings import HubSettings

OFFICIAL_REPO, OFFICIAL_FOLDER = "NousResearch/hermes-agent", "optional-skills"
TRUSTED_REPOS = ("openai/skills", "anthropics/skills", "huggingface/skills", "nvidia/skills")
DESCRIBING_SECONDS = 15
_NOTHING_THERE = {409: "is empty", 422: "has no such branch, tag or commit", 451: "has been taken down"}

_REPO = r"(?P<repo>[A-Za-z0-9][\w-]*/(?!\.+(?:[/@#]|$))[\w.-]+?)(?:\.git)?"
_SPELLINGS = (
    rf"(?:https://)?(?:www\.)?github\.com/{_REPO}(?:/(?:tree|blob)/(?P<ref>[^/]+)(?:/(?P<path>[^?#]*))?)?/?(?:\?.*)?",
    rf"{_REPO}(?:[/@](?P<path>[^#]*))?(?:#(?P<ref>.+))?",
)


@dataclass(frozen=True)
class Place:
    repo: str
    path: str = ""
    ref: str = ""

    @classmethod
    def parse(cls, text: str) -> "Place | None":
        for spelling in _SPELLINGS:
            if match := re.fullmatch(spelling, text, re.ASCII):
                return cls(match["repo"], (match["path"] or "").strip("/"), match["ref"] or "")
        return None

    @classmethod
    def require(cls, text: str) -> "Place":
        if place := cls.parse(text):
            return place
        raise TekneError(f"`{text}` does not name a GitHub repository.", "Write owner/repo or owner/repo/folder.")

    def __str__(self) -> str:
        return f"{self.repo}/{self.path}".rstrip("/") + (f"#{self.ref}" if self.ref else "")

    @property
    def trust(self) -> Trust:
        """Of the default branch alone: GitHub also serves the commits of any fork under the parent's name."""
        return "trusted" if self.repo.lower() in TRUSTED_REPOS and not self.ref else "community"


class _Item(Struct):
    path: str
    mode: str
    sha: str
    size: int = 0


class _Items(Struct):
    tree: list[_Item]
    truncated: bool = False


class GitHub:
    def __init__(self, web: HubClient, settings: HubSettings, token: str, warn: Callable[[str], None]) -> None:
        if not re.fullmatch(r"[!-~]*", token):
            raise TekneError("GITHUB_TOKEN holds a space or an odd character.", "Copy it again from GitHub.")
        self._web = web
        self._api = settings.github_api.rstrip("/")
        self._raw = settings.github_raw.rstrip("/")
        self._token = token
        self._warn = warn

    async def fetch(self, place: Place) -> Package:
        tree = await self._tree(place, keep=0)
        default = Place(place.repo)
        is_default = not place.ref or (default.trust == "trusted" and tree.version == await self._commit(default, 0))
        return replace(await tree.package(place.path), trust=default.trust if is_default else "community")

    async def fetch_official(self, path: str) -> Package:
        return replace(await (await self._official_tree(keep=0)).package(path), trust="official")

    async def listings(self, tap: Place) -> list[Listing]:
        return await self._describe(await self._tree(tap, keep=HOUR), tap.path, tap.trust)

    async def official_listings(self) -> list[Listing]:
        return await self._describe(await self._official_tree(keep=HOUR), "", "official")

    async def file(self, place: Place) -> bytes:
        """One file of the default branch, at most an hour old."""
        try:
            return await self._web.parsed(f"{self._raw}/{place.repo}/HEAD/{quote(place.path)}", bytes, {}, HOUR)
        except NotFoundError:
            if not self._token:
                raise
            return await self._ask(place.repo, f"contents/{quote(place.path)}", "raw+json", HOUR)

    async def _official_tree(self, keep: float) -> Tree:
        whole = await self._tree(Place(OFFICIAL_REPO, OFFICIAL_FOLDER), keep)
        prefix = f"{OFFICIAL_FOLDER}/"
        nodes = {path.removeprefix(prefix): node for path, node in whole.nodes.items() if path.startswith(prefix)}
        return replace(whole, source="official", nodes=nodes, identify=lambda folder: f"official/{folder}")

    async def _tree(self, place: Place, keep: float) -> Tree:
        commit = await self._commit(place, keep)
        items, prefix = await self._items(place.repo, commit, recursive=True), ""
        if items.truncated:
            items, prefix = await self._subtree(place, commit), f"{place.path}/"
        nodes = {
            prefix + item.path: Node(item.size, partial(self._blob, place.repo, commit, prefix, item), kind)
            for item in items.tree
            if (kind := GIT_MODES.get(item.mode))
        }
        return Tree("github", nodes, lambda path: str(replace(place, path=path)), place.repo.split("/")[1], commit)

    async def _subtree(self, place: Place, sha: str) -> _Items:
        """GitHub lists at most 100,000 entries at once. Past that, one has to go down a folder at a time."""
        for name in place.path.split("/"):
            items = await self._items(place.repo, sha, recursive=False)
            if not (sha := next((item.sha for item in items.tree if item.path == name), "")):
                break
        if sha and not (items := await self._items(place.repo, sha, recursive=True)).truncated:
            return items
        raise TekneError(f"{place.repo} is too large for GitHub to list.", "Give the whole path of the skill's folder.")

    async def _commit(self, place: Place, keep: float) -> str:
        answer = await self._ask(place.repo, f"commits/{quote(place.ref or 'HEAD', safe='')}", "sha", keep)
        if not re.fullmatch(rb"[0-9a-f]{40}\s*", answer):
            raise TekneError(f"{self._api} did not answer as GitHub does.", "Check `skills.hub.github_api`.")
        return answer.decode().strip()

    async def _items(self, repo: str, sha: str, *, recursive: bool) -> _Items:
        route = f"git/trees/{sha}{'?recursive=1' if recursive else ''}"
        return decoded(await self._ask(repo, route, "json", MONTH), _Items, self._api)

    async def _blob(self, repo: str, commit: str, prefix: str, item: _Item) -> bytes:
        def checked(data: bytes) -> bytes:
            if hashlib.sha1(b"blob %d\0%b" % (len(data), data)).hexdigest() != item.sha:
                cause = f"{prefix}{item.path} of {repo} arrived with other content than GitHub lists for it."
                raise TekneError(cause, "Try again, and check `skills.hub.github_raw` and your proxy.")
            return data

        address = f"{self._raw}/{repo}/{commit}/{quote(prefix + item.path)}"
        try:
            return await self._web.parsed(address, checked, {}, MONTH, key=f"blob {item.sha}")
        except NotFoundError:
            if not self._token:
                raise
            # A private repository. The file server may be a mirror, so it is never shown the token.
            return checked(await self._ask(repo, f"git/blobs/{item.sha}", "raw+json", MONTH))

    async def _ask(self, repo: str, route: str, media: str, keep: float) -> bytes:
        headers = {"Accept": f"application/vnd.github{'+' if media == 'json' else '.'}{media}"}
        if self._token:
            headers["Authorization"] = f"Bearer {self._token}"
        try:
            return await self._web.parsed(f"{self._api}/repos/{repo}/{route}", bytes, headers, keep)
        except NotFoundError:
            fix = "Check the spelling. A private one needs a GITHUB_TOKEN in .env that may read it."
            raise NotFoundError(f"GitHub shows no repository {repo}, or nothing at that place in it.", fix) from None
        except RateLimitError as error:
            more = "" if self._token else " A GITHUB_TOKEN in .env raises it from 60 requests an hour to 5,000."
            raise TekneError(error.cause, error.fix + more) from None
        except StatusError as error:
            if error.status == 401:
                raise TekneError("GitHub refused your GITHUB_TOKEN.", "Renew it in .env, or remove it.") from None
            if error.status in _NOTHING_THERE:
                cause = f"The repository {repo} {_NOTHING_THERE[error.status]}."
                raise NotFoundError(cause, "Look at its page on GitHub.") from None
            raise

    async def _describe(self, tree: Tree, under: str, trust: Trust) -> list[Listing]:
        """A skill whose SKILL.md has not arrived in time is listed by its folder, and read the next time."""
        skills = tree.skills(under)
        listed = {
            folder: Listing(posixpath.basename(folder) or tree.root_name, "", tree.source, tree.identify(folder), trust)
            for folder in skills
        }

        async def read(folder: str) -> None:
            document = parse((await tree.nodes[skills[folder]].read()).decode(errors="replace"))
            name = document.name or listed[folder].name
            listed[folder] = Listing(name, document.description, tree.source, tree.identify(folder), trust)

        try:
            async with asyncio.timeout(DESCRIBING_SECONDS):
                await a_few_at_once(partial(read, folder) for folder in skills)
        except (TimeoutError, TekneError) as error:
            why = str(error) or "The next search reads more of them."
            self._warn(f"Some skills of {tree.identify(under)} are listed by name alone. {why}")
        return list(listed.values())
