"""Asking a search service."""

import asyncio
import html
import re

from msgspec import Struct

from tekne.config.loading import Config
from tekne.contracts.errors import TekneError
from tekne.contracts.text import one_line
from tekne.features.web.providers import SERVICES, SearchService, choose_service
from tekne.net.fetch import ServiceError, ask_service, decoded

SEARCH_SECONDS = 30
MAX_EXCERPT = 500


class _Hit(Struct):
    """Each service has its own name for the excerpt."""

    url: str | None = None
    title: str | None = None
    content: str | None = None
    description: str | None = None
    highlights: list[str] | None = None

    def __str__(self) -> str:
        excerpt = _plain(self.content or self.description or " … ".join(self.highlights or ()), MAX_EXCERPT)
        return "\n".join(filter(None, (_plain(self.title or "", 200), self.url, excerpt)))


class _Answer(Struct):
    results: list[_Hit] = []
    web: "_Answer | None" = None
    """Brave's results are one level down."""
    unresponsive_engines: list[list[str]] = []
    """SearXNG's engines that failed, each with the reason."""


async def search(config: Config, query: str, most: int) -> str:
    service = choose_service(config)
    hits = await (_ask(config, service, query, most) if service else asyncio.to_thread(_duckduckgo, query, most))
    return "\n\n".join(f"{number}. {hit}" for number, hit in enumerate(hits[:most], 1)) or "Nothing was found."


async def _ask(config: Config, service: SearchService, query: str, most: int) -> list[_Hit]:
    base = (config.variable(service.url_variable) or service.base_url).strip().rstrip("/")
    request = service.request(query, most, config.variable(service.key_variable).strip())
    url = base.removesuffix(service.path) + service.path
    try:
        body = await ask_service(service.name, "POST" if "json" in request else "GET", url, SEARCH_SECONDS, **request)
    except ServiceError as error:
        raise TekneError(error.cause, service.fixes.get(error.status, error.fix)) from None
    answer = decoded(service.name, body, _Answer)
    hits = [hit for hit in (answer.web or answer).results if hit.url]
    if not hits and answer.unresponsive_engines:
        failed = one_line(", ".join(map(": ".join, answer.unresponsive_engines)), 300)
        fix = "So there may well be results. Try again later, or ask the user to enable other engines there."
        raise TekneError(f"{service.name} found nothing, but some of its engines failed ({failed}).", fix)
    return hits


def _duckduckgo(query: str, most: int) -> list[_Hit]:
    from ddgs import DDGS
    from ddgs.exceptions import DDGSException

    try:
        # Left to itself, the library would send the query to a dozen other engines too.
        found = DDGS(timeout=15).text(query, backend="duckduckgo", region="wt-wt", max_results=most)
    except DDGSException as error:
        raise _no_answer(one_line(str(error), 200)) from None
    # The library reads parts of a challenge page as results with no URL.
    if hits := [_Hit(each["href"], each["title"], each["body"]) for each in found if each["href"]]:
        return hits
    raise _no_answer("a page with no results")


def _no_answer(reason: str) -> TekneError:
    """The library reports a challenge and an empty result alike."""
    cause = f"DuckDuckGo gave nothing ({reason}). Either nothing matches, or it blocks this machine, as it does many."
    variables = ", ".join(each.key_variable or each.url_variable for each in SERVICES)
    fix = f"If a simpler query fails too, tell the user to run `tekne config set NAME VALUE` for one of {variables}"
    return TekneError(cause, f"{fix}, and to leave web.backend unset.")


def _plain(marked: str, most: int) -> str:
    return one_line(html.unescape(re.sub(r"</?(strong|b|em)>", "", marked)), most)
