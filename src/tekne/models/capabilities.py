"""Reading what a model can do and how large it is, from a server's list or a GGUF file."""

import re
from pathlib import Path
from typing import Any

from tekne.models.effort import LEVELS, NO_EFFORT, levels_among, version_of
from tekne.models.settings import Effort

GPT_REPLY_TOKENS = 128_000
_LM_STUDIO_SWITCH = {"off": "none", "on": "medium"}
_LABEL = r"(?i)(?<![\d.])(?:(\d+)x)?(\d+(?:\.\d+)?) ?([MB])(?![a-z])"

_HEADER_BYTES = 65_536

# A key, its type (8, a string), the string's length, and the string.
_SIZE_LABEL = rb"(?s)general\.size_label\x08\0\0\0.\0{7}([ -~]+)"

_PARAMETERS_PER_BYTE = 1.7  # At four bits, the most common quantization.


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


def parameters_in(label: str) -> int:
    """As in `3.1B`, `8x7B` or `30B-A3B`, where the first figure is the whole. 0 if there is none."""
    if not (found := re.search(_LABEL, label)):
        return 0
    return round(int(found[1] or 1) * float(found[2]) * (1e9 if found[3] in "Bb" else 1e6))


def parameters_of(weights: Path) -> int:
    with weights.open("rb") as file:
        label = re.search(_SIZE_LABEL, file.read(_HEADER_BYTES))
    stated = parameters_in(label[1].decode() if label else weights.stem)
    return stated or round(weights.stat().st_size * _PARAMETERS_PER_BYTE)
