"""Reading what a model can do from its entry in a server's list. Each vendor has its own fields."""

from typing import Any

from tekne.models.effort import LEVELS, NO_EFFORT, levels_among, version_of
from tekne.models.settings import Effort

GPT_REPLY_TOKENS = 128_000
_LM_STUDIO_SWITCH = {"off": "none", "on": "medium"}


def listed_efforts(entry: dict[str, Any]) -> tuple[Effort, ...]:
    capabilities = entry.get("capabilities")
    if isinstance(capabilities, list) and "model_info" in entry:  # Ollama
        return () if "thinking" in capabilities else NO_EFFORT
    if at(capabilities, "thinking", "types"):
        return _anthropic_efforts(capabilities)
    if options := _list(capabilities, "reasoning", "allowed_options"):  # LM Studio
        return levels_among(_LM_STUDIO_SWITCH.get(str(option), option) for option in options)
    if isinstance(mandatory := at(entry, "reasoning", "mandatory"), bool):  # OpenRouter
        thinking = [level for level in _list(entry, "reasoning", "supported_efforts") or LEVELS if level != "none"]
        return levels_among(thinking if mandatory else ["none", *thinking])
    return levels_among(at(each, "effort") for each in _list(entry, "supported_reasoning_levels"))  # Codex


def lacks_vision(entry: dict[str, Any]) -> bool:
    """Only where the server says so."""
    capabilities = entry.get("capabilities")
    if isinstance(capabilities, list) and "model_info" in entry:  # Ollama
        return "vision" not in capabilities
    if modalities := _list(entry, "architecture", "input_modalities"):  # OpenRouter
        return "image" not in modalities
    anthropic, lm_studio = at(capabilities, "image_input", "supported"), at(capabilities, "vision")
    return False in (anthropic, lm_studio, at(entry, "modalities", "vision"))  # The last is llama.cpp's.


def input_limit(model: str, window: int) -> int:
    """From GPT-5 on, the advertised window includes room that only the reply may use: 400k takes 272k of input."""
    return window - GPT_REPLY_TOKENS if version_of("gpt", model) >= (5, 0) and window >= 400_000 else window


def at(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _anthropic_efforts(capabilities: Any) -> tuple[Effort, ...]:
    types = capabilities["thinking"]["types"]
    if at(types, "adaptive", "supported"):
        thinking = [level for level in LEVELS if at(capabilities, "effort", level, "supported")] or list(LEVELS[1:])
    elif at(types, "enabled", "supported"):
        thinking = list(LEVELS[1:])
    else:
        return NO_EFFORT
    return levels_among(thinking if at(types, "disabled", "supported") is False else ["none", *thinking])


def _list(value: Any, *keys: str) -> list[Any]:
    return found if isinstance(found := at(value, *keys), list) else []
