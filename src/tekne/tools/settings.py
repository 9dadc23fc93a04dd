"""The settings in config.yaml that choose and bound tools."""

from typing import Annotated

from msgspec import Meta, Struct, field

from tekne.config.loading import Settings
from tekne.contracts.tools import about

Dollars = Annotated[float, Meta(ge=0)]


class ToolsetSettings(Settings, frozen=True):
    section = ""

    toolsets: Annotated[tuple[str, ...], about("The toolsets to offer when `-t` is not given.")] = ("all",)
    platform_toolsets: Annotated[
        dict[str, tuple[str, ...]], about("A list instead of `toolsets` for `cli`, `cron`, `telegram` and so on.")
    ] = field(default_factory=dict)


class DisabledToolsetSettings(Settings, frozen=True):
    section = "agent"

    disabled_toolsets: Annotated[tuple[str, ...], about("Toolsets that are never offered.")] = ()


class OutputSettings(Settings, frozen=True):
    section = "tool_output"

    max_bytes: Annotated[int, Meta(ge=500), about("The most of one result that any model is shown.")] = 50_000


class WebSettings(Settings, frozen=True):
    section = "web"

    backend: Annotated[str, about("`tavily`, `brave`, `exa`, `searxng` or `ddgs`; else the first that has a key.")] = ""
    search_backend: Annotated[str, about("The same, and it goes first.")] = ""
    extract_char_limit: Annotated[int, Meta(ge=500), about("The most of one page that is shown at once.")] = 15_000


class Blocklist(Struct, frozen=True):
    enabled: Annotated[bool, about("`false` sets the list aside.")] = True
    domains: Annotated[tuple[str, ...], about("Domains, with their subdomains, or globs that are never opened.")] = ()


class NetworkSettings(Settings, frozen=True):
    section = "security"

    allow_private_urls: Annotated[bool, about("Let web and browser tools open this machine and its network.")] = False
    allowed_private_hosts: Annotated[tuple[str, ...], about("Or only these, each as `host` or `host:port`.")] = ()
    website_blocklist: Blocklist = Blocklist()


class BrowserSettings(Settings, frozen=True):
    section = "browser"

    executable: Annotated[str, about("The program, where Chrome, Chromium or Edge is not found by itself.")] = ""
    headed: Annotated[bool, about("Show its window.")] = False
    sandbox: Annotated[bool, about("Chromium's own sandbox, which does not start in most containers.")] = True
    command_timeout: Annotated[float, Meta(gt=0, le=600), about("Seconds for a page to load.")] = 30


class ImageSettings(Settings, frozen=True):
    section = "image_gen"

    provider: Annotated[str, about("`fal` or `openai`; else the first that has a key.")] = ""
    model: Annotated[str, about("Instead of the provider's default.")] = ""
    base_url: Annotated[str, about("Another server with that provider's API, by default OpenAI's.")] = ""
    api_key: Annotated[str, about("The key for `base_url`.")] = ""
    price: Annotated[Dollars | None, about("USD for one image, where Tekne does not know the price.")] = None


class EdgeVoice(Struct, frozen=True):
    voice: Annotated[str, about("It gives way to a Korean, Chinese or Japanese one for such text.")] = (
        "en-US-AriaNeural"
    )


class OpenAIVoice(Struct, frozen=True):
    model: Annotated[str, about("Unset: `gpt-realtime-2.1-mini` at OpenAI, `gpt-4o-mini-tts` at `base_url`.")] = ""
    voice: Annotated[str, about("One of its voices.")] = "alloy"
    base_url: Annotated[str, about("Another server with OpenAI's speech API.")] = ""
    api_key: Annotated[str, about("The key for `base_url`.")] = ""
    price: Annotated[Dollars | None, about("USD per million characters, where Tekne does not know the price.")] = None


class SpeechSettings(Settings, frozen=True):
    section = "tts"

    provider: Annotated[str, about("`edge`, which needs no key, or `openai`.")] = "edge"
    edge: EdgeVoice = EdgeVoice()
    openai: OpenAIVoice = OpenAIVoice()
