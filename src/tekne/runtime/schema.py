"""All the settings there are, gathered from each package's `settings.py`."""

import importlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from tekne.config.loading import Config, Settings

# Accepted by a `respell`, or written by Hermes about the file itself.
_OTHER_KEYS = (
    "model.name",
    "model.model",
    "model.api_base",
    "provider",
    "base_url",
    "context_length",
    "_config_version",
)


def sections() -> list[type[Settings]]:
    root = Path(__file__).parents[1]
    for path in (*root.glob("*/settings.py"), *root.glob("features/*/settings.py")):
        importlib.import_module(".".join(path.relative_to(root.parent).with_suffix("").parts))
    return sorted(Settings.__subclasses__(), key=lambda kind: (kind.section, kind.__name__))


def key_of(kind: type[Settings], field: str) -> str:
    return f"{kind.section}.{field}".strip(".")


def effective(config: Config) -> dict[str, Any]:
    """Every known setting's value by its dotted key. Raises for the first that is not valid."""
    values = ((kind, msgspec.to_builtins(config.read(kind))) for kind in sections())
    return {key_of(kind, field): value for kind, fields in values for field, value in fields.items()}


def known_keys() -> set[str]:
    return {key_of(kind, field) for kind in sections() for field in kind.__struct_encode_fields__}


def unknown_keys(config: Config) -> list[str]:
    known = known_keys().union(_OTHER_KEYS)

    def within(mapping: dict[Any, Any], prefix: str) -> Iterator[str]:
        for name, value in mapping.items():
            key = f"{prefix}{name}".lower()
            if any(each.startswith(f"{key}.") for each in known):
                yield from within(value, f"{key}.") if isinstance(value, dict) else ()
            elif key not in known:
                yield key

    return list(within(config.written, ""))
