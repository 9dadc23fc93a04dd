"""skills.sh, a search index of skills that live on GitHub."""

from dataclasses import replace
from urllib.parse import urlencode

from msgspec import Struct

from tekne.features.skills.hub.client import HOUR, HubClient
from tekne.features.skills.hub.listing import Listing
from tekne.features.skills.hub.package import Package
from tekne.features.skills.hub.sources.github import GitHub, Place

SHORTEST_QUERY = 2
REFERENCE_PREFIX = "skills-sh:"
"""ClawHub names these skills as `skills-sh:owner/repo/skill`."""


class _Skill(Struct):
    id: str
    name: str
    installs: int | None = None


class _Results(Struct):
    skills: list[_Skill]


async def search(web: HubClient, base: str, query: str, limit: int) -> list[Listing]:
    if len(query) < SHORTEST_QUERY:
        return []
    address = f"{base.rstrip('/')}/api/search?{urlencode({'q': query, 'limit': limit})}"
    skills = (await web.json(address, _Results, keep=HOUR)).skills
    return list(filter(None, (listing(each.id, each.name, f"{each.installs or 0:,} installs") for each in skills)))


def listing(path: str, name: str, description: str) -> Listing | None:
    """None for a skill that is not on GitHub."""
    place = Place.parse(path)
    return Listing(name, description, "skills.sh", f"skills-sh/{path}", place.trust) if place else None


async def fetch(github: GitHub, path: str) -> Package:
    package = await github.fetch(Place.require(path))
    return replace(package, source="skills.sh", identifier=f"skills-sh/{package.identifier}")
