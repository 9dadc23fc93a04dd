"""ClawHub, as `clawhub/[owner/]slug`. Several owners may publish under one slug."""

import re
from dataclasses import replace
from urllib.parse import urlencode

from msgspec import Struct

from tekne.contracts.errors import TekneError
from tekne.features.skills.hub import archive
from tekne.features.skills.hub.client import HOUR, HubClient, StatusError, decoded
from tekne.features.skills.hub.listing import AmbiguousError, Listing
from tekne.features.skills.hub.package import Package, PackageRefusedError
from tekne.features.skills.hub.sources import skills_sh
from tekne.features.skills.hub.sources.github import GitHub, Place
from tekne.features.skills.hub.tree import Tree

PAGE = 200
MAX_PAGES = 20


class _Skill(Struct, rename="camel"):
    slug: str
    summary: str | None = None
    owner_handle: str | None = None

    @property
    def identifier(self) -> str:
        return "/".join(filter(None, ("clawhub", self.owner_handle, self.slug)))

    @property
    def listing(self) -> Listing:
        return Listing(self.slug, self.summary or "", "clawhub", self.identifier)


class _Install(Struct):
    reference: str | None = None


class _Hit(_Skill):
    """Search also covers other catalogues. There, the same owner and slug on ClawHub would be another skill."""

    source: str | None = None
    install: _Install | None = None

    def in_its_source(self) -> Listing | None:
        if self.source in (None, "clawhub"):
            return self.listing
        reference = (self.install and self.install.reference) or ""
        if not reference.startswith(skills_sh.REFERENCE_PREFIX):
            return None
        return skills_sh.listing(reference.removeprefix(skills_sh.REFERENCE_PREFIX), self.slug, self.summary or "")


class _Results(Struct):
    results: list[_Hit]


class _Page(Struct, rename="camel"):
    items: list[_Skill]
    next_cursor: str | None = None


class _Namesakes(Struct):
    matches: list[_Skill]


class _Version(Struct):
    version: str


class _Owner(Struct):
    handle: str | None = None


class _Moderation(Struct, rename="camel"):
    is_suspicious: bool = False
    is_malware_blocked: bool = False


class _Detail(Struct, rename="camel"):
    skill: _Skill
    latest_version: _Version | None = None
    owner: _Owner | None = None
    moderation: _Moderation | None = None


class _Handoff(Struct):
    """The answer to a download when the files are on GitHub."""

    repo: str
    commit: str
    path: str


class ClawHub:
    def __init__(self, web: HubClient, base: str, github: GitHub) -> None:
        self._web = web
        self._base = base.rstrip("/")
        self._github = github

    async def search(self, query: str, limit: int) -> list[Listing]:
        found = await self._web.json(self._address("search", q=query, limit=limit), _Results, keep=HOUR)
        return list(filter(None, (hit.in_its_source() for hit in found.results)))

    async def popular(self, count: int) -> list[Listing]:
        found: list[Listing] = []
        cursor = None
        for _ in range(MAX_PAGES):
            address = self._address("skills", sort="downloads", limit=PAGE, cursor=cursor)
            page = await self._web.json(address, _Page, keep=HOUR)
            found += (skill.listing for skill in page.items)
            # A short page is not the end. Only the lack of a cursor is.
            if len(found) >= count or not (cursor := page.next_cursor):
                break
        return found

    async def fetch(self, path: str) -> Package:
        if not (match := re.fullmatch(r"(?:@?(\w[\w.-]*)/(?:skills/)?)?(\w[\w.-]*)/?", path)):
            raise TekneError(f"`{path}` does not name a ClawHub skill.", "Write clawhub/slug or clawhub/owner/slug.")
        detail = await self._detail(match[2], match[1])
        # The owner is recorded, so that a later namesake can never arrive as an update.
        skill = _Skill(detail.skill.slug, owner_handle=detail.owner.handle if detail.owner else match[1])
        if match[1] and match[1].lower() != (skill.owner_handle or "").lower():
            cause = f"ClawHub's {skill.slug} belongs to {skill.owner_handle}, not to {match[1]}."
            raise TekneError(cause, f"If that is the one you want, install {skill.identifier}.")
        moderation = detail.moderation or _Moderation()
        if moderation.is_malware_blocked:
            raise PackageRefusedError("ClawHub has blocked it as malware")
        package = await self._download(skill, detail.latest_version.version if detail.latest_version else "")
        warning = "ClawHub marks this skill as suspicious." if moderation.is_suspicious else ""
        return replace(package, source="clawhub", identifier=skill.identifier, trust="community", warning=warning)

    async def _detail(self, slug: str, owner: str | None) -> _Detail:
        address = self._address(f"skills/{slug}", owner=owner)
        try:
            return await self._web.json(address, _Detail)
        except StatusError as error:
            if error.status != 409:
                raise
            namesakes = [skill.identifier for skill in decoded(error.body, _Namesakes, address).matches]
            raise AmbiguousError(f"Several owners publish {slug} on ClawHub.", namesakes) from None

    async def _download(self, skill: _Skill, version: str) -> Package:
        address = self._address("download", slug=skill.slug, owner=skill.owner_handle, version=version)
        data = await self._web.get(address)
        if data.startswith(b"{"):
            handoff = decoded(data, _Handoff, address)
            return await self._github.fetch(Place(Place.require(handoff.repo).repo, handoff.path, handoff.commit))
        return await Tree("clawhub", archive.unpack(data), lambda _: skill.identifier, skill.slug, version).package()

    def _address(self, route: str, **query: object) -> str:
        # Published clients name the owner in either way.
        given = {name: value for name, value in (query | {"ownerHandle": query.get("owner")}).items() if value}
        return f"{self._base}/api/v1/{route}?{urlencode(given)}".rstrip("?")
