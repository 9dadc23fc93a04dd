"""The search services, and choosing among them."""

import re
from collections.abc import Callable, Mapping
from importlib.util import find_spec
from typing import Any

from msgspec import Struct, field

from tekne.config.loading import Config
from tekne.contracts.errors import MissingExtraError, TekneError
from tekne.features.web.settings import WebSettings

BRAVE_MAX_WORDS = 50
# Japanese comes before Chinese, whose characters it shares. `jp` is Brave's spelling.
_BRAVE_LANGUAGES = (("[가-힣]", "ko"), ("[ぁ-ヺ]", "jp"), ("[一-鿿]", "zh-hans"))
_TAVILY_FIXES = dict.fromkeys((432, 433), "The account's credit is used up. Tell the user; do not search again.")
_SEARXNG_FIXES = {
    403: "Ask the user to add `json` to search.formats in SearXNG's settings.yml.",
    429: "Ask the user to let this machine past SearXNG's limiter, which blocks programs.",
}


class SearchService(Struct, frozen=True):
    name: str
    key_variable: str
    url_variable: str
    base_url: str
    request: Callable[[str, int, str], dict[str, Any]]
    """Of the query, the number of results and the key."""
    path: str = "/search"
    fixes: Mapping[int, str] = field(default_factory=dict)
    """What to do about an HTTP status that has a meaning of its own there."""


def _tavily(query: str, most: int, key: str) -> dict[str, Any]:
    return {"headers": {"Authorization": f"Bearer {key}"}, "json": {"query": query, "max_results": most}}


def _brave(query: str, most: int, key: str) -> dict[str, Any]:
    if len(query.split()) > BRAVE_MAX_WORDS:
        raise TekneError(f"Brave takes at most {BRAVE_MAX_WORDS} words.", "Give fewer.")
    # Unless it is told the language, Brave prefers results in English.
    language = next((code for script, code in _BRAVE_LANGUAGES if re.search(script, query)), "")
    return {
        "headers": {"X-Subscription-Token": key, "Accept": "application/json"},
        "params": {"q": query, "count": most} | ({"search_lang": language} if language else {}),
    }


def _exa(query: str, most: int, key: str) -> dict[str, Any]:
    # Highlights are the passages that match. `text` would be the top of the page, whatever is there.
    body = {"query": query, "numResults": most, "contents": {"highlights": {"maxCharacters": 500}}}
    return {"headers": {"x-api-key": key}, "json": body}


def _searxng(query: str, most: int, key: str) -> dict[str, Any]:
    return {"params": {"q": query, "format": "json"}}


SERVICES = (
    SearchService(
        "tavily", "TAVILY_API_KEY", "TAVILY_BASE_URL", "https://api.tavily.com", _tavily, fixes=_TAVILY_FIXES
    ),
    SearchService(
        "brave", "BRAVE_SEARCH_API_KEY", "BRAVE_BASE_URL", "https://api.search.brave.com", _brave, "/res/v1/web/search"
    ),
    SearchService("exa", "EXA_API_KEY", "EXA_BASE_URL", "https://api.exa.ai", _exa),
    SearchService("searxng", "", "SEARXNG_URL", "", _searxng, fixes=_SEARXNG_FIXES),
)


def choose_service(config: Config) -> SearchService | None:
    """None stands for DuckDuckGo. Raises what is lacking."""
    settings = config.read(WebSettings)
    name = (settings.search_backend or settings.backend).strip().lower().replace("_", "-").removesuffix("-free")
    for each in SERVICES:
        variable = each.key_variable or each.url_variable
        if name in ("", "auto", each.name) and config.variable(variable):
            return each
        if name == each.name:
            raise TekneError(f"Searching with {name} needs {variable}.", f"Run: tekne config set {variable} VALUE")
    if name not in ("", "auto", "ddgs", "duckduckgo"):
        fix = f"Set web.backend to one of {', '.join(each.name for each in SERVICES)} or ddgs."
        raise TekneError(f"Tekne cannot search with {name}.", fix)
    if not find_spec("ddgs"):
        raise MissingExtraError("Searching without a key", "web")
    return None
