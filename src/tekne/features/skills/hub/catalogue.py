"""All the sources as one: searching and browsing them, and fetching whatever an identifier names."""

import asyncio
import math
import re
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import get_args
from urllib.parse import urlsplit

from tekne.contracts.errors import TekneError
from tekne.contracts.text import did_you_mean
from tekne.features.skills.format import slug
from tekne.features.skills.hub.client import HubClient
from tekne.features.skills.hub.listing import SOURCES, AmbiguousError, Listing, NotFoundError, Trust
from tekne.features.skills.hub.package import Package
from tekne.features.skills.hub.sources import folder, git, marketplace, skills_sh, url, well_known
from tekne.features.skills.hub.sources.clawhub import ClawHub
from tekne.features.skills.hub.sources.github import GitHub, Place
from tekne.features.skills.hub.taps import Tap, Taps
from tekne.features.skills.settings import HubSettings
from tekne.search.ranking import scores, titled

SOURCE_SECONDS = 30
MAX_IDENTIFIER = 2_000

Question = tuple[str, Callable[[], Awaitable[list[Listing]]]]
"""A source's name, and how to ask it."""


@dataclass(frozen=True)
class Results:
    listings: list[Listing]
    unavailable: frozenset[str]
    """The sources that failed this time. One that is gone for good has no skills, and is not among them."""
    has_more: bool


class Catalogue:
    def __init__(
        self, web: HubClient, settings: HubSettings, token: str, taps: Taps, warn: Callable[[str], None]
    ) -> None:
        self._web = web
        self._settings = settings
        self._taps = taps
        self._warn = warn
        self._github = GitHub(web, settings, token, warn)
        self._clawhub = ClawHub(web, settings.clawhub, self._github)

    async def search(self, query: str, source: str = "all", limit: int = 25) -> Results:
        """A URL as the query lists that site's well-known skills."""
        if not (query := checked(query)):
            raise TekneError("There is nothing to search for.", "Give a word or two, or browse instead.")
        if re.match("https?://", query):
            found = await well_known.listings(self._web, query)
            return Results(found[:limit], frozenset(), len(found) > limit)

        async def matching(ask: Callable[[], Awaitable[list[Listing]]]) -> list[Listing]:
            return [listing for listing, score in _scored(query, await ask()) if score]

        questions: list[Question] = [
            *((name, partial(matching, ask)) for name, ask in self._whole_lists()),
            ("skills-sh", partial(skills_sh.search, self._web, self._settings.skills_sh, query, limit)),
            ("clawhub", partial(self._clawhub.search, query, limit)),
        ]
        found, unavailable = await self._ask(questions, source)
        best = sorted(_scored(query, found), key=lambda each: (-each[1], get_args(Trust).index(each[0].trust_level)))
        return Results([listing for listing, _ in best[:limit]], unavailable, len(found) > limit)

    async def browse(self, source: str = "all", page: int = 1, size: int = 20) -> Results:
        if source == "skills-sh":
            raise TekneError("skills.sh can be searched but not listed.", "Search it with a word or two.")
        end = page * size
        popular = ("clawhub", partial(self._clawhub.popular, end + 1))
        found, unavailable = await self._ask([*self._whole_lists(), popular], source)
        return Results(found[end - size : end], unavailable, len(found) > end)

    async def fetch(self, identifier: str, cwd: Path) -> Package:
        """Raises `AmbiguousError` with identifiers to choose from when more than one skill is meant."""
        text = re.sub(f"^{skills_sh.REFERENCE_PREFIX}", "skills-sh/", checked(identifier))
        if git.is_git_address(text):
            return await git.fetch(text)
        if text.startswith(well_known.PREFIX):
            return await well_known.fetch(self._web, text)
        if folder.is_path(text, cwd):
            return await folder.fetch(text, cwd)
        match re.sub(r"^https://(?:www\.)?(?=skills\.sh/|clawhub\.ai/)", "", text).partition("/"):
            case "official", "/", path:
                return await self._github.fetch_official(path)
            case "skills-sh" | "skills.sh", "/", path:
                return await skills_sh.fetch(self._github, path)
            case "clawhub" | "clawhub.ai", "/", path:
                return await self._clawhub.fetch(path)
            case owner, "/", _ if owner.startswith("@"):
                return await self._clawhub.fetch(text)
            case "lobehub" | "browse-sh" as source, "/", _:
                raise TekneError(f"Tekne does not install from {source}.", "Search for the skill in other sources.")
            case name, "", _:
                return await self.fetch(await self._only_one_named(name), cwd)
        if place := Place.parse(text):
            return await self._github.fetch(place)
        if re.match("https?://", text):
            return await self._fetch_address(text)
        raise TekneError(f"`{text}` is not a skill's identifier.", "Give a name, owner/repo/path, a URL or ./folder.")

    async def add_tap(self, text: str) -> int:
        """The number of skills that it offers."""
        place = Place.require(checked(text))
        tap = Tap(place.repo, place.path)
        if not (found := await self._tap_listings(str(tap))):
            raise NotFoundError(f"There is no SKILL.md in {tap}.", "Check the repository and the folder.")
        self._taps.add(tap)
        return len(found)

    async def _fetch_address(self, address: str) -> Package:
        if "/.well-known/" in address:
            return await well_known.fetch(self._web, address)
        if url.is_file_address(address):
            return await url.fetch(self._web, address)
        # What is left is a site with an index, or a repository whose URL does not end in .git.
        try:
            await well_known.listings(self._web, address)
        except TekneError as no_index:
            try:
                return await git.fetch(address)
            except git.UnreachableError as no_repository:
                fix = "Give the URL of a SKILL.md, an archive or a git repository."
                raise TekneError(f"{no_index.cause} {no_repository.cause}", fix) from None
        return await well_known.fetch(self._web, address)

    async def _only_one_named(self, name: str) -> str:
        results = await self.search(name, limit=50)
        named = [each for each in results.listings if slug(each.name) == slug(name)]
        exact = [each.identifier for each in named]
        if not exact:
            close = did_you_mean(name, dict.fromkeys(each.name for each in results.listings))
            raise NotFoundError(f"No source lists a skill named {name}.", f"{close}Try `tekne skills search`.")
        if len(exact) > 1:
            raise AmbiguousError(f"{len(exact)} skills are named {name}.", exact)
        # Anyone can publish any name in a registry, so GitHub's rate limit must not hand them a tap's name.
        is_strangers = named[0].source in ("clawhub", "skills.sh") and named[0].trust_level == "community"
        if is_strangers and not results.unavailable.isdisjoint(("official", "github")):
            raise AmbiguousError(f"GitHub did not answer, and a tap there may have a skill named {name} too.", exact)
        return exact[0]

    def _whole_lists(self) -> list[Question]:
        settings = self._settings
        taps = dict.fromkeys([*map(str, self._taps.all()), *settings.default_taps])
        return [
            ("official", self._github.official_listings),
            *(("github", partial(self._tap_listings, tap)) for tap in taps),
            *(("well-known", partial(well_known.listings, self._web, site)) for site in settings.well_known),
            *(("claude-marketplace", partial(marketplace.listings, self._github, at)) for at in settings.marketplaces),
        ]

    async def _tap_listings(self, tap: str) -> list[Listing]:
        return await self._github.listings(Place.require(tap))

    async def _ask(self, questions: list[Question], source: str) -> tuple[list[Listing], frozenset[str]]:
        if source not in SOURCES:
            raise TekneError(f"There is no source `{source}`.", f"Choose from {', '.join(SOURCES)}.")
        asked = [each for each in questions if source in ("all", each[0])]
        answers = await asyncio.gather(*(self._answer(*each) for each in asked))
        if answers and all(answer is None for answer in answers):
            raise TekneError("No source answered.", "The warnings say why.")
        first_seen: dict[tuple[str, str], Listing] = {}
        for listing in (listing for answer in answers for listing in answer or ()):
            first_seen.setdefault(_identity(listing), listing)
        failed = (name for (name, _), answer in zip(asked, answers, strict=True) if answer is None)
        return list(first_seen.values()), frozenset(failed)

    async def _answer(self, source: str, ask: Callable[[], Awaitable[list[Listing]]]) -> list[Listing] | None:
        try:
            return await asyncio.wait_for(ask(), SOURCE_SECONDS)
        except (TekneError, TimeoutError) as error:
            self._warn(f"{source} is left out. {str(error) or f'It did not answer in {SOURCE_SECONDS} seconds.'}")
            return [] if isinstance(error, NotFoundError) else None


def checked(text: str) -> str:
    if len(text) > MAX_IDENTIFIER or re.search("[\x00-\x1f\ud800-\udfff]", text.strip()):
        raise TekneError(f"That is over {MAX_IDENTIFIER:,} characters or not plain text.", "Type it again.")
    try:
        address = urlsplit(text.strip().removeprefix("git+").removeprefix(well_known.PREFIX))
    except ValueError as error:
        raise TekneError(f"`{text}` is not a URL ({error}).", "Check the spelling.") from None
    if address.scheme in ("http", "https") and not address.hostname:
        raise TekneError(f"`{text}` names no host.", "Give the whole URL.")
    if address.scheme in ("http", "https") and address.username is not None:
        fix = "Use GITHUB_TOKEN, a git credential helper or SSH."
        raise TekneError("A password or token in a URL would be stored in the lock file.", fix)
    return text.strip()


def _scored(query: str, listings: Sequence[Listing]) -> Iterator[tuple[Listing, float]]:
    """The same measure for every source, so that their results can be merged."""
    found = scores(query, [titled(each.name, each.description) for each in listings])
    for each, score in zip(listings, found, strict=True):
        yield each, math.inf if slug(each.name) == slug(query) else score + (query.casefold() in each.name.casefold())


def _identity(listing: Listing) -> tuple[str, str]:
    """A tap, a marketplace and skills.sh may each list one skill of one repository, by different paths."""
    if listing.source in ("github", "skills.sh", "claude-marketplace") and (
        place := Place.parse(listing.identifier.removeprefix("skills-sh/"))
    ):
        return place.repo.lower(), slug(listing.name)
    return listing.identifier, ""
