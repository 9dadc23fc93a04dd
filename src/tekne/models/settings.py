"""The settings in config.yaml that choose models, and say how they are called and paid for."""

import re
from typing import Annotated, Any, Literal, cast, get_args

from msgspec import Meta, Struct

from tekne.config.loading import Settings, spelling_in
from tekne.contracts.errors import TekneError
from tekne.contracts.tools import about

Effort = Literal["", "none", "minimal", "low", "medium", "high", "xhigh", "max", "ultra"]
ApiMode = Literal["", "chat_completions", "anthropic_messages", "codex_responses", "ollama"]
ToolMode = Literal["auto", "native", "schema"]
CompactMode = Literal["auto", "on", "off"]
Count = Annotated[int, Meta(ge=0)]
Amount = Annotated[float, Meta(ge=0, le=1e9)]

_OTHER_SPELLINGS = {"name": "default", "model": "default", "api_base": "base_url"}
_ONCE_AT_THE_TOP = ("provider", "base_url", "context_length")
_ENTRY_SPELLINGS = {
    "url": "base_url",
    "api": "base_url",
    "api_base": "base_url",
    "api_key_env": "key_env",
    "transport": "api_mode",
    "default_model": "model",
    "timeout": "request_timeout_seconds",
    "timeout_seconds": "request_timeout_seconds",
}
_MODE_SPELLINGS = {
    "openai_chat": "chat_completions",
    "messages": "anthropic_messages",
    "responses": "codex_responses",
}


class Price(Struct, frozen=True):
    """US dollars for a million tokens. Reading and writing the cache cost as much as `input` unless stated."""

    input: Amount
    output: Amount
    cached: Amount | None = None
    cache_write: Amount | None = None


class ModelEntry(Struct, frozen=True):
    """A provider of the user's own, one of its models, a fallback, or the model for a background task."""

    name: str = ""
    provider: str = ""
    model: str = ""
    base_url: str = ""
    api_key: str = ""
    key_env: str = ""
    api_mode: ApiMode = ""
    context_length: Count = 0
    max_tokens: Count = 0
    tool_mode: ToolMode | None = None
    compact: CompactMode | None = None
    reasoning_effort: Effort = ""
    price: Price | None = None
    extra_headers: dict[str, str] = {}
    extra_body: dict[str, Any] = {}
    stale_timeout_seconds: Amount = 0
    request_timeout_seconds: Amount = 0
    ssl_ca_cert: str = ""
    ssl_verify: bool = True
    discover_models: bool = True
    models: "dict[str, ModelEntry]" = {}


class ModelSettings(Settings, frozen=True):
    section = "model"

    default: Annotated[str, about("The model's name; for `local`, a GGUF file or `owner/repo:QUANT`.")] = ""
    provider: Annotated[str, about("Who serves it. `auto` goes by the URL, then by which key is set.")] = "auto"
    base_url: Annotated[str, about("The server's URL, such as `http://localhost:8080/v1`.")] = ""
    api_key: Annotated[str, about("Best written as `${NAME}`, with the value in `.env`.")] = ""
    api_mode: Annotated[ApiMode, about("The wire format; empty goes by the provider and the URL.")] = ""
    context_length: Annotated[Count, about("The model's window in tokens; 0 asks the server.")] = 0
    ollama_num_ctx: Annotated[Count, about("The window that Ollama is told to use, if not `context_length`.")] = 0
    max_tokens: Annotated[Count, about("The longest reply in tokens; 0 leaves it to the server.")] = 0
    tool_mode: Annotated[ToolMode, about("`schema` is for a model that has no tool calls of its own.")] = "auto"
    compact: Annotated[
        CompactMode, about("A short prompt and few tools. `auto` is on for a model of under 7B parameters.")
    ] = "auto"
    price: Annotated[Price | None, about("Dollars for a million tokens: `{input, output, cached}`.")] = None
    stale_timeout_seconds: Annotated[
        Amount, about("The silence after which a reply is given up; 0 for 300, or 1,800 on a server of your own.")
    ] = 0

    @classmethod
    def respell(cls, written: Any, whole: dict[str, Any]) -> Any:
        if not isinstance(written, dict):
            written = {"default": written}
        older = {key: whole[key] for key in _ONCE_AT_THE_TOP if key in whole}
        others = {usual: written[other] for other, usual in _OTHER_SPELLINGS.items() if written.get(other)}
        usual = {key: value for key, value in written.items() if value and key not in _OTHER_SPELLINGS}
        return _respell_values(older | others | usual)


class RouteSettings(Settings, frozen=True):
    section = ""

    providers: Annotated[dict[str, ModelEntry], about("Providers of your own, by name. See docs/models.md.")] = {}
    custom_providers: Annotated[tuple[ModelEntry, ...], about("The same entries as a list, each with a `name`.")] = ()
    fallback_providers: Annotated[
        tuple[ModelEntry, ...], about("Entries as in `providers`, tried in turn when the model fails.")
    ] = ()
    fallback_model: Annotated[tuple[ModelEntry, ...], about("More of them, tried after those.")] = ()
    auxiliary: Annotated[
        dict[str, ModelEntry], about("An entry as in `providers` for each of `review`, `compression` and `vision`.")
    ] = {}

    @classmethod
    def respell(cls, written: Any, whole: dict[str, Any]) -> Any:
        given = {field: whole.get(spelling_in(whole, field)) for field in cls.__struct_fields__}
        return {
            field: (_respell_named if field in ("providers", "auxiliary") else _respell_listed)(value)
            for field, value in given.items()
            if value
        }


class CallSettings(Settings, frozen=True):
    section = "agent"

    reasoning_effort: Annotated[Effort, about("How hard the model thinks; empty leaves it to the model.")] = ""
    api_max_retries: Annotated[int, Meta(ge=0, le=20), about("How often a failed model call is tried again.")] = 3
    api_retry_seconds: Annotated[Amount, about("The pause before the first retry. It doubles each time.")] = 1

    @classmethod
    def respell(cls, written: Any, whole: dict[str, Any]) -> Any:
        return _respell_values(written) if isinstance(written, dict) else written


class UsageSettings(Settings, frozen=True):
    section = "usage"

    daily_cost_cap_usd: Annotated[Amount, about("Work stops once a day's calls have cost this; 0 for no cap.")] = 0


def effort_named(name: str) -> Effort:
    """Hermes's `ultra` is no vendor's level, and means the highest."""
    level = name.strip().lower()
    if level not in get_args(Effort):
        raise TekneError(f"`{name}` is no reasoning effort.", f"Choose from: {', '.join(get_args(Effort)[1:-1])}.")
    return cast(Effort, "max" if level == "ultra" else level)


def _respell_named(entries: Any) -> Any:
    if not isinstance(entries, dict):
        return entries
    # Hermes keeps a few plain settings among the entries of `auxiliary`.
    return {name: _respell_entry(entry or {}) for name, entry in entries.items() if isinstance(entry or {}, dict)}


def _respell_listed(entries: Any) -> Any:
    return [_respell_entry(entry) for entry in (entries if isinstance(entries, list) else [entries])]


def _respell_entry(written: Any) -> Any:
    if not isinstance(written, dict):
        return written
    snake = {re.sub(r"(?<=[a-z])(?=[A-Z])", "_", str(key)).lower(): value for key, value in written.items()}
    entry = {_ENTRY_SPELLINGS.get(key, key): value for key, value in snake.items() if value not in (None, "")}
    if isinstance(models := entry.get("models"), list):
        models = {each.get("id", each.get("name")) if isinstance(each, dict) else str(each): each for each in models}
    if isinstance(models, dict):
        entry["models"] = {
            name: _respell_entry(each) if isinstance(each, dict) else {} for name, each in models.items()
        }
    return _respell_values(entry)


def _respell_values(written: dict[str, Any]) -> dict[str, Any]:
    changed = dict(written)
    # YAML reads a bare `off` or `no` as false.
    if written.get("reasoning_effort") is False:
        changed["reasoning_effort"] = "none"
    if mode := _MODE_SPELLINGS.get(str(written.get("api_mode")).lower()):
        changed["api_mode"] = mode
    return changed
