"""Claude marketplaces: lists of plugins, whose skills install from GitHub or git like any others."""

import posixpath
import re
from collections.abc import Iterator

from msgspec import Struct, field

from tekne.features.skills.hub.client import decoded
from tekne.features.skills.hub.listing import Listing
from tekne.features.skills.hub.sources import git
from tekne.features.skills.hub.sources.github import GitHub, Place


class _Elsewhere(Struct):
    source: str
    repo: str = ""
    url: str = ""
    path: str = ""
    ref: str = ""
    sha: str = ""


class _Plugin(Struct):
    name: str
    source: str | _Elsewhere
    description: str | None = None
    skills: str | list[str] = []


class _Metadata(Struct, rename="camel"):
    plugin_root: str = ""


class _Marketplace(Struct):
    plugins: list[_Plugin]
    metadata: _Metadata = field(default_factory=_Metadata)


async def listings(github: GitHub, repository: str) -> list[Listing]:
    repo = Place.require(repository).repo
    catalogue = Place(repo, ".claude-plugin/marketplace.json")
    market = decoded(await github.file(catalogue), _Marketplace, str(catalogue))
    return [each for plugin in market.plugins for each in _skills(plugin, _origin(plugin, repo, market.metadata))]


def _origin(plugin: _Plugin, repo: str, metadata: _Metadata) -> _Elsewhere:
    if isinstance(plugin.source, _Elsewhere):
        return plugin.source
    root = "" if plugin.source.startswith("./") else metadata.plugin_root
    return _Elsewhere("github", repo, path=posixpath.join(root, plugin.source))


def _skills(plugin: _Plugin, origin: _Elsewhere) -> Iterator[Listing]:
    """A plugin that names no skills is listed whole, and installing it asks which of them is meant."""
    if origin.source not in ("github", "url", "git-subdir"):
        return
    ref = origin.sha or origin.ref
    for skill in [plugin.skills] if isinstance(plugin.skills, str) else plugin.skills or [""]:
        path = posixpath.normpath(f"/{origin.path}/{skill}").strip("/")
        name = posixpath.basename(skill.rstrip("/"))
        name = plugin.name if name in ("", ".", "skills") else name
        if on_github := Place.parse(origin.repo or origin.url):
            place = Place(on_github.repo, path, ref)
            yield Listing(name, plugin.description or "", "claude-marketplace", str(place), place.trust)
        elif re.match(r"https?://|git@", origin.url):  # A stranger's list may not point into this machine's files.
            yield Listing(name, plugin.description or "", "claude-marketplace", git.identifier(origin.url, path, ref))
