"""Choosing the skills for a request, in code, before the model is asked anything."""

import re
import sys
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from msgspec import Struct

from tekne.config.files import read_text
from tekne.contracts.errors import TekneError
from tekne.contracts.text import did_you_mean
from tekne.features.skills.format import slug
from tekne.features.skills.library import Library
from tekne.features.skills.skill import Skill
from tekne.features.skills.status import SkillStatus, SkillStatuses
from tekne.search.service import Match, Search
from tekne.search.words import MAX_QUERY_CHARACTERS

MAX_LOADED = 3
MAX_ROUTES = 100
STRONG = 0.69
STRONG_BY_WORDS = 0.2
FEWEST_SHARED_WORDS = 2
"""One word in common is chance, however rare the word."""
NEAR_THE_BEST = 0.85
NEAR_THE_BEST_BY_WORDS = 0.7

_SYSTEMS = {"macos": "darwin", "mac": "darwin", "osx": "darwin", "windows": "win32"}
_SKILL = "(?:skill|스킬|技能|スキル)"


@dataclass(frozen=True)
class Audience:
    """Whom skills are chosen for, and what they have to work with."""

    person: str = ""
    disabled: Collection[str] = ()
    """Slugs."""
    tools: Collection[str] | None = None
    """Outside a conversation there are none to go by, and no skill is hidden for its tools."""
    toolsets: Collection[str] = ()
    has_skills: bool = True
    has_owners_skills: bool = False

    def may_see(self, standing: SkillStatus) -> bool:
        return self.has_skills and (standing.is_for(self.person) or (self.has_owners_skills and not standing.person))

    def refusal(self, skill: Skill) -> str:
        """Why the skill cannot be used even by name, if it cannot."""
        if self.disabled and slug(skill.name) in self.disabled:
            return "disabled in config.yaml"
        systems = [_SYSTEMS.get(name, name) for name in skill.conditions.platforms]
        if systems and not {sys.platform, "all", "any"}.intersection(systems):
            return f"only for {', '.join(skill.conditions.platforms)}"
        return ""

    def remedy(self, skill: Skill) -> str:
        """For one that is refused. A guest is told no path of the owner's."""
        if self.person:
            return "Use another, or do without."
        if slug(skill.name) in self.disabled:
            return "To use it, take it out of `skills.disabled` or `skills.platform_disabled`."
        lines = enumerate(read_text(Path(skill.path)).split("\n"), 1)
        number = next((number for number, line in lines if re.search(r"\bplatforms\W*:", line)), 1)
        system = {"darwin": "macos", "win32": "windows"}.get(sys.platform, sys.platform)
        return f"If it works here too, add `{system}` to `platforms` on line {number} of {skill.path}."

    def has_use_for(self, skill: Skill) -> bool:
        if self.tools is None:
            return True
        needs = skill.conditions
        return (
            all(name in self.toolsets for name in needs.requires_toolsets)
            and all(name in self.tools for name in needs.requires_tools)
            and not any(name in self.toolsets for name in needs.fallback_for_toolsets)
            and not any(name in self.tools for name in needs.fallback_for_tools)
        )


class SkillRoute(Struct, frozen=True):
    skill: Skill
    score: float
    load: bool
    is_related: bool = True
    words: float = 1


class Router:
    """The library as one audience sees it, as of its last refresh."""

    def __init__(self, library: Library, search: Search, statuses: SkillStatuses, audience: Audience) -> None:
        self._search = search
        self._library = library
        self._statuses = statuses
        self._status_by_name = statuses.all()
        self._audience = audience
        self.offered = [skill for skill in library.all() if self._is_offered(skill)]

    def status(self, skill: Skill) -> SkillStatus:
        return self._status_by_name.get(skill.name) or SkillStatus.before_any_use(learned=skill.learned)

    def find(self, name: str) -> Skill | None:
        """Also by the name that a skill had before it was merged. Raises for one that may not be used here."""
        skill = self._library.find(name) or self._library.find(self._statuses.alias(name) or name)
        if not skill or not self._audience.may_see(self.status(skill)):
            return None
        if why := self._audience.refusal(skill):
            raise TekneError(f"The skill {skill.name} is {why}.", self._audience.remedy(skill))
        return skill

    def get(self, name: str) -> Skill:
        if skill := self.find(name):
            return skill
        guess = did_you_mean(name, (skill.name for skill in self.offered))
        raise TekneError(f"There is no skill `{name}`.", f"{guess}List the skills to see.")

    async def route(self, request: str, *, by_meaning: bool = True) -> list[SkillRoute]:
        """Best first. A skill that the request names comes before all others."""
        named = list(_named_in(request, self.offered))
        routes = [SkillRoute(skill, 1.0, place < MAX_LOADED) for place, skill in enumerate(named)]
        offered = {skill.path: skill for skill in self.offered}
        limit = MAX_ROUTES + len(self._library.all()) - len(offered)
        collections = self._library.collections(self._audience.person) if offered else ()
        found = await self._search.rank(collections, request, limit, by_meaning=by_meaning) if offered else ()
        matches, room = [match for match in found if match.key in offered], MAX_LOADED - len(named)
        for match in matches:
            if (skill := offered[match.key]) not in named:
                load = room > 0 and _is_strong(match, matches[0]) and self.status(skill).loads_automatically
                room -= load
                routes.append(SkillRoute(skill, min(1, max(0, match.score)), load, match.is_related, match.words))
        return routes

    async def search(self, query: str) -> list[Skill]:
        return [route.skill for route in await self.route(query) if route.is_related]

    def _is_offered(self, skill: Skill) -> bool:
        audience = self._audience
        is_theirs = audience.may_see(self.status(skill))
        return is_theirs and not skill.shadowed and not audience.refusal(skill) and audience.has_use_for(skill)


def _is_strong(match: Match, best: Match) -> bool:
    if match.meaning is not None:
        return match.score >= max(STRONG, NEAR_THE_BEST * best.score)
    is_close = match.score >= max(STRONG_BY_WORDS, NEAR_THE_BEST_BY_WORDS * best.score)
    return is_close and match.shared_words >= FEWEST_SHARED_WORDS


def _named_in(request: str, skills: Iterable[Skill]) -> Iterable[Skill]:
    """A name such as `plan` or `pdf` is also a plain word, so it counts only where it is called a skill."""
    text = request[:MAX_QUERY_CHARACTERS].casefold().strip()
    for skill in skills:
        if (name := skill.name.casefold()) not in text:
            continue
        # Only ASCII ends the word, since a Korean particle or more Chinese may follow at once.
        word = rf"(?<![a-z0-9_./-]){re.escape(name)}(?![a-z0-9_/-]|\.[a-z0-9])"
        is_plain_word = not re.search("[-_]", name) and (name.isascii() or len(name) < 4)
        pattern = rf"{word}\W{{0,2}}{_SKILL}|{_SKILL}\W{{1,3}}{word}" if is_plain_word else word
        if name == text or re.search(pattern, text):
            yield skill
