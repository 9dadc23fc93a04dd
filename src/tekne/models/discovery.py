"""Finding out from a server what the settings leave open: its format, the model's window, whether it has tools."""

import contextlib
import hashlib
import re
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from tekne.config.files import replace_file
from tekne.contracts.errors import TekneError
from tekne.models.capabilities import at, input_limit, lacks_vision, listed_efforts, parameters_in
from tekne.models.catalog import listed_name, listing
from tekne.models.endpoint import Endpoint, with_value
from tekne.models.failures import ModelError
from tekne.models.http import ModelConnection
from tekne.models.prices import tabled_window
from tekne.models.settings import Effort, Price

PROBE_SECONDS = 5
KEPT_SECONDS = 86_400
# A model's full window can take more memory than its weights.
OLLAMA_WINDOW = 16_384
_WINDOW_FIELDS = ("max_input_tokens", "max_model_len", "context_length", "context_window", "max_context_length")


class _Facts(Struct):
    """Empty where the server did not say."""

    model: str = ""
    base_url: str = ""
    api_mode: str = ""
    tool_mode: str = ""
    context_length: int = 0
    longest_reply: int = 0
    price: Price | None = None
    thinks_adaptively: bool = False
    efforts: tuple[Effort, ...] = ()
    lacks_vision: bool = False
    parameters: int = 0
    is_llama_cpp: bool = False
    is_unloaded: bool = False


async def discovered(endpoint: Endpoint, connection: ModelConnection, cache: Path) -> Endpoint:
    if not endpoint.discover_models:
        return endpoint
    if endpoint.provider.is_hosted:
        facts = await _remembered(endpoint, connection, cache)
    else:
        # Asked each time, since a server of one's own is often restarted with another window.
        facts = await _of_own_server(endpoint, connection)
    left_open = {
        "model": facts.model != endpoint.model,
        "base_url": True,
        "api_mode": True,
        "tool_mode": endpoint.tool_mode == "auto",
        "context_length": not endpoint.context_length,
        "longest_reply": True,
        "price": not endpoint.price,
        "thinks_adaptively": True,
        "efforts": True,
        "lacks_vision": True,
        "parameters": not endpoint.parameters,
        "is_llama_cpp": True,
        "is_unloaded": not endpoint.context_length,
    }
    for name, is_open in left_open.items():
        if is_open and (value := getattr(facts, name)):
            endpoint = with_value(endpoint, name, value, "the server")
    return endpoint


async def loaded_window(endpoint: Endpoint, connection: ModelConnection) -> int:
    facts = await _of_lm_studio(endpoint, connection)
    return facts.context_length if facts else 0


async def _remembered(endpoint: Endpoint, connection: ModelConnection, cache: Path) -> _Facts:
    identity = f"{endpoint.base_url} {endpoint.name} {endpoint.api_key}"
    path = cache / "models" / f"{hashlib.sha256(identity.encode()).hexdigest()[:16]}.json"
    with contextlib.suppress(OSError, msgspec.DecodeError):
        if time.time() - path.stat().st_mtime < KEPT_SECONDS:
            return msgspec.json.decode(path.read_bytes(), type=_Facts)
    address = await _working_address(endpoint, connection)
    try:
        facts = await _from_listing(replace(endpoint, base_url=address or endpoint.base_url), connection)
    except ModelError as error:
        # Only a vendor that has no such list is not asked again.
        facts, is_lasting = _Facts(), "HTTP 404" in error.cause
    else:
        is_lasting = True
    facts.base_url = address
    facts.context_length = input_limit(endpoint.model, facts.context_length or tabled_window(endpoint))
    if is_lasting:
        replace_file(path, msgspec.json.encode(facts))
    return facts


async def _working_address(endpoint: Endpoint, connection: ModelConnection) -> str:
    """Which of a vendor's URLs takes this key, when the user named none."""
    if endpoint.provider.other_urls and endpoint.origins.get("base_url") == "the default":
        body = {"model": endpoint.model, "messages": [{"role": "user", "content": "Hi"}], "max_tokens": 1}
        for address in (endpoint.base_url, *endpoint.provider.other_urls):
            if await _answer(connection, f"{address}/chat/completions", body):
                return address
    return ""


async def _from_listing(endpoint: Endpoint, connection: ModelConnection) -> _Facts:
    entries = await listing(endpoint, connection, PROBE_SECONDS)
    name = listed_name(endpoint.model, entries) if endpoint.provider.is_hosted else endpoint.model
    # OpenRouter does not list the suffixes that only choose a route, such as `:nitro`.
    entry = entries.get(name) or entries.get(name.partition(":")[0] if endpoint.provider.resells else name, {})
    windows = [_count(entry, "top_provider", "context_length"), *(_count(entry, field) for field in _WINDOW_FIELDS)]
    accepted = entry.get("supported_parameters")
    return _Facts(
        model=name,
        tool_mode="schema" if isinstance(accepted, list) and accepted and "tools" not in accepted else "",
        context_length=next(filter(None, windows), 0),
        longest_reply=_count(entry, "max_tokens"),
        price=_listed_price(entry) if endpoint.provider.resells and not endpoint.provider.reports_cost else None,
        thinks_adaptively=at(entry, "capabilities", "thinking", "types", "adaptive", "supported") is True,
        efforts=listed_efforts(entry),
        lacks_vision=lacks_vision(entry),
    )


def _listed_price(entry: dict[str, Any]) -> Price | None:
    names = {"input": "prompt", "output": "completion", "cached": "input_cache_read"}
    try:
        rates = {ours: float(rate) * 1e6 for ours, theirs in names.items() if (rate := at(entry, "pricing", theirs))}
        return msgspec.convert(rates, Price)
    except (TypeError, ValueError):
        return None


async def _of_own_server(endpoint: Endpoint, connection: ModelConnection) -> _Facts:
    root = endpoint.root
    may_be_ollama = endpoint.wire == "chat_completions" and not endpoint.provider.self_hosted
    if endpoint.wire == "ollama" or (may_be_ollama and "version" in await _answer(connection, f"{root}/api/version")):
        shown = await _answer(connection, f"{root}/api/show", {"model": endpoint.model})
        if "model_info" in shown:
            return _of_ollama(shown)
    if "default_generation_settings" in (props := await _answer(connection, f"{root}/props")):
        return _of_llama_cpp(endpoint.model, props, (await _answer(connection, f"{root}/v1/models")).get("data"))
    if facts := await _of_lm_studio(endpoint, connection):
        return facts
    if endpoint.context_length:
        return _Facts()
    with contextlib.suppress(ModelError):
        return await _from_listing(endpoint, connection)
    return _Facts()


def _of_llama_cpp(model: str, props: dict[str, Any], listed: Any) -> _Facts:
    entries = listed if isinstance(listed, list) else []
    # With one model, it answers to any name.
    entry: Any = next((each for each in entries if len(entries) == 1 or at(each, "id") == model), {})
    return _Facts(
        tool_mode="schema" if at(props, "chat_template_caps", "supports_tool_calls") is False else "",
        context_length=_count(props, "default_generation_settings", "n_ctx"),
        lacks_vision=lacks_vision(props),
        parameters=_count(entry, "meta", "n_params"),
        is_llama_cpp=True,
    )


async def _of_lm_studio(endpoint: Endpoint, connection: ModelConnection) -> _Facts | None:
    """Its window is the one that the model was loaded with, which is often far below `max_context_length`."""
    models = (await _answer(connection, f"{endpoint.root}/api/v1/models")).get("models")
    for entry in models if isinstance(models, list) else ():
        loaded = {
            at(each, "id"): _count(each, "config", "context_length") for each in at(entry, "loaded_instances") or ()
        }
        if endpoint.model in (at(entry, "key"), *loaded):
            return _Facts(
                context_length=loaded.get(endpoint.model) or min(loaded.values(), default=0),
                efforts=listed_efforts(entry),
                lacks_vision=lacks_vision(entry),
                parameters=parameters_in(str(at(entry, "params_string"))),
                is_unloaded=not loaded,
            )
    # Before 0.4 there was only this route.
    entry = await _answer(connection, f"{endpoint.root}/api/v0/models/{endpoint.model}")
    window = _count(entry, "loaded_context_length")
    return _Facts(context_length=window, is_unloaded=not window) if window or "state" in entry else None


def _of_ollama(shown: dict[str, Any]) -> _Facts:
    trained = _count(shown, "model_info", f"{at(shown, 'model_info', 'general.architecture')}.context_length")
    chosen = re.search(r"^num_ctx +(\d+)", str(shown.get("parameters")), re.MULTILINE)
    has_tools = "tools" in (shown.get("capabilities") or ["tools"])
    window = int(chosen[1]) if chosen else min(trained or OLLAMA_WINDOW, OLLAMA_WINDOW)
    return _Facts(
        api_mode="ollama",
        tool_mode="" if has_tools else "schema",
        context_length=window,
        efforts=listed_efforts(shown),
        lacks_vision=lacks_vision(shown),
        parameters=_count(shown, "model_info", "general.parameter_count")
        or parameters_in(str(at(shown, "details", "parameter_size"))),
    )


async def _answer(connection: ModelConnection, url: str, body: Any = None) -> dict[str, Any]:
    try:
        answer = await connection.fetch(url, body, PROBE_SECONDS)
    except TekneError:
        return {}
    return answer if isinstance(answer, dict) else {}


def _count(value: Any, *keys: str) -> int:
    return max(0, count) if isinstance(count := at(value, *keys), int) else 0
