"""One model at one URL, with all that it takes to call it and where each part of that came from."""

from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import urlsplit

from tekne.config.loading import VARIABLE, Config
from tekne.contracts.errors import TekneError
from tekne.contracts.models import ModelInfo
from tekne.models.logins import Login
from tekne.models.providers import (
    ANTHROPIC,
    LOCAL,
    SUBSCRIPTION_PREFIX,
    Provider,
    WireName,
    vendor_at,
    vendor_of_key,
    wire_at,
)
from tekne.models.settings import ApiMode, CompactMode, Effort, Price, ToolMode
from tekne.net.http import is_loopback

COMPACT_BELOW_PARAMETERS = 6.5e9  # Models that are called 7B start at 6.7.
COMPACT_TEMPERATURE = 0.1
COMPACT_REPLY_TOKENS = 1024

_WIRES: dict[str, WireName] = {
    "chat_completions": "chat_completions",
    "anthropic_messages": "messages",
    "codex_responses": "responses",
    "ollama": "ollama",
}


@dataclass(frozen=True)
class Endpoint:
    """Its fields are named as the settings are, and an empty one leaves the choice open."""

    provider: Provider
    model: str = ""
    base_url: str = ""
    api_key: str = field(default="", repr=False)
    context_length: int = 0
    max_tokens: int = 0
    ollama_num_ctx: int = 0
    api_mode: ApiMode = ""
    tool_mode: ToolMode = "auto"
    compact: CompactMode = "auto"
    reasoning_effort: Effort = ""
    price: Price | None = None
    extra_headers: dict[str, str] = field(default_factory=dict, repr=False)
    extra_body: dict[str, Any] = field(default_factory=dict)
    stale_timeout_seconds: float = 0
    request_timeout_seconds: float = 0
    ssl_ca_cert: str = ""
    ssl_verify: bool = True
    discover_models: bool = True
    login: Login | None = field(default=None, repr=False)
    longest_reply: int = 0
    thinks_adaptively: bool = False
    """For Messages: it takes an effort, where older models take a budget of tokens."""
    efforts: tuple[Effort, ...] = ()
    """Those that the model takes, if they are known."""
    lacks_vision: bool = False
    parameters: int = 0
    is_llama_cpp: bool = False
    is_unloaded: bool = False
    """The server loads it on the first request, and only then tells its window."""
    origins: dict[str, str] = field(default_factory=dict)
    """Where each of the fields above was set, by field name."""

    @property
    def wire(self) -> WireName:
        return _WIRES.get(self.api_mode) or wire_at(self.base_url) or self.provider.wire

    @property
    def root(self) -> str:
        return self.base_url.removesuffix("/v1")

    @property
    def is_on_this_machine(self) -> bool:
        return self.provider is LOCAL or is_loopback(self.base_url)

    @property
    def name(self) -> str:
        return f"{self.provider.id}/{self.model}"

    @property
    def window(self) -> int:
        return (self.wire == "ollama" and self.ollama_num_ctx) or self.context_length or self.provider.context_length

    @property
    def is_compact(self) -> bool:
        return self.compact == "on" or (self.compact == "auto" and 0 < self.parameters < COMPACT_BELOW_PARAMETERS)

    @property
    def acts_at_once(self) -> bool:
        """A small model that is not thinking. It does best near temperature 0, where it may also loop."""
        return self.is_compact and not self.provider.is_hosted and self.reasoning_effort in ("", "none")

    @property
    def reply_limit(self) -> int:
        """Only Messages insists on one."""
        if self.max_tokens or self.wire != "messages":
            return self.max_tokens
        return min(self.longest_reply or self.provider.longest_reply, self.window // 6, 32_000)

    @property
    def info(self) -> ModelInfo:
        return ModelInfo(
            self.model,
            self.provider.id,
            self.window,
            self.is_on_this_machine,
            self.tool_mode,
            self.reply_limit,
            self.is_compact,
        )


def with_value(endpoint: Endpoint, name: str, value: Any, origin: str) -> Endpoint:
    return endpoint if value == "" else replace(endpoint, **{name: value}, origins=endpoint.origins | {name: origin})


def for_session(endpoint: Endpoint, session_id: str) -> Endpoint:
    name = endpoint.provider.session_header
    if not name or not session_id or name in map(str.lower, endpoint.extra_headers):
        return endpoint
    return replace(endpoint, extra_headers=endpoint.extra_headers | {name: session_id})


def refuse_subscription_token(config: Config, key: str = "") -> None:
    """Anthropic serves these only to its own client, and tells any other just "Error"."""
    tokens = [key] if key else map(config.variable, ("CLAUDE_CODE_OAUTH_TOKEN", *ANTHROPIC.key_variables))
    if any(token.strip().startswith(SUBSCRIPTION_PREFIX) for token in tokens):
        raise TekneError(
            "A Claude subscription token, such as CLAUDE_CODE_OAUTH_TOKEN, works only in Claude Code.",
            f"Tekne needs an API key: put ANTHROPIC_API_KEY in {config.home.dotenv}, or run `tekne setup`.",
        )


def with_defaults(config: Config, endpoint: Endpoint) -> Endpoint:
    """Fill in the provider's own URL and key, and check what results."""
    if endpoint.provider is LOCAL:
        return endpoint
    endpoint = _with_access(config, endpoint)
    provider, key = endpoint.provider, endpoint.api_key
    sent = " ".join([endpoint.model, endpoint.base_url, key, *endpoint.extra_headers.values()])
    if unset := VARIABLE.search(sent):
        raise TekneError(f"config.yaml uses {unset[0]}, which is not set.", f"Add it to {config.home.dotenv}.")
    if provider.maker == ANTHROPIC.maker:
        refuse_subscription_token(config, key)
    if provider.has_login and not key:
        login = Login(config, (vendor_at(provider.base_url) or provider).id)
        login.required()
        endpoint = replace(endpoint, login=login)
    elif provider.key_variables and not key and vendor_at(endpoint.base_url):
        fix = f"Put {provider.key_variables[0]} in {config.home.dotenv}, or run `tekne setup`."
        raise TekneError(f"There is no API key for {provider.title}.", fix)
    _check_secrets(endpoint)
    maker, _, name = endpoint.model.partition("/")
    model = name if name and maker.lower() in filter(None, (provider.maker, provider.maker and provider.id)) else None
    return replace(endpoint, base_url=_checked_address(endpoint), model=model or endpoint.model)


def _with_access(config: Config, endpoint: Endpoint) -> Endpoint:
    provider = endpoint.provider
    if not endpoint.base_url:
        endpoint = with_variable(config, endpoint, "base_url", provider.url_variable)
    vendor = vendor_at(endpoint.base_url)
    # People reach one vendor through another's pair of variables. That vendor's own key is then the safer one.
    if vendor and vendor.base_url != provider.base_url:
        endpoint = replace(endpoint, provider=vendor)
    for name in (*endpoint.provider.key_variables, *provider.key_variables, *endpoint.provider.optional_key_variables):
        if not endpoint.api_key:
            endpoint = with_variable(config, endpoint, "api_key", name)
    if not endpoint.base_url:
        is_plan = provider.plan_url and endpoint.api_key.startswith(provider.key_prefixes)
        endpoint = with_value(endpoint, "base_url", provider.plan_url if is_plan else provider.base_url, "the default")
    return endpoint


def with_variable(config: Config, endpoint: Endpoint, name: str, variable: str) -> Endpoint:
    place = ".env" if config.dotenv.get(variable) else "the environment"
    return with_value(endpoint, name, config.variable(variable).strip(), f"{variable} in {place}")


def _check_secrets(endpoint: Endpoint) -> None:
    key, origin = endpoint.api_key, endpoint.origins.get("api_key", "your input")
    if not (key.isascii() and key.isprintable()):
        raise TekneError(f"The API key from {origin} holds characters that no key has.", "Paste it again.")
    for name, value in endpoint.extra_headers.items():
        if not (f"{name}{value}".isascii() and f"{name}{value}".isprintable()):
            raise TekneError(f"The header {name!r} in config.yaml is not plain ASCII on one line.", "Correct it.")
    owner, receiver = vendor_of_key(key), vendor_at(endpoint.base_url)
    if owner and receiver and owner.key_prefixes != receiver.key_prefixes:
        raise TekneError(
            f"The key from {origin} is one of {owner.title}'s, so it is not sent to {receiver.title}.",
            f"Give a key for {receiver.title}, or pass --provider {owner.id}.",
        )


def _checked_address(endpoint: Endpoint) -> str:
    address = endpoint.base_url.rstrip("/")
    for route in ("/chat/completions", "/responses", "/messages", "/api/chat"):
        address = address.removesuffix(route)
    try:
        parts = urlsplit(address)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and address.isprintable():
            return address
    except ValueError:
        pass
    origin = endpoint.origins.get("base_url", "your input")
    raise TekneError(
        f"`{address}` (from {origin}) is not a URL." if address else "The model's server has no URL.",
        "Give one such as http://localhost:8080/v1, with `tekne setup` or as model.base_url in config.yaml.",
    )
