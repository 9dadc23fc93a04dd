"""The settings in config.yaml for web search and the browser."""

from typing import Annotated

from msgspec import Meta

from tekne.config.loading import Settings
from tekne.contracts.tools import about


class WebSettings(Settings, frozen=True):
    section = "web"

    backend: Annotated[str, about("`tavily`, `brave`, `exa`, `searxng` or `ddgs`; else the first that has a key.")] = ""
    search_backend: Annotated[str, about("The same, and it goes first.")] = ""
    extract_char_limit: Annotated[int, Meta(ge=500), about("The most of one page that is shown at once.")] = 15_000


class BrowserSettings(Settings, frozen=True):
    section = "browser"

    executable: Annotated[str, about("The program, where Chrome, Chromium or Edge is not found by itself.")] = ""
    headed: Annotated[bool, about("Show its window.")] = False
    sandbox: Annotated[bool, about("Chromium's own sandbox, which does not start in most containers.")] = True
    command_timeout: Annotated[float, Meta(gt=0, le=600), about("Seconds for a page to load.")] = 30
