"""config.yaml and .env, read into typed settings."""

import io
import os
import re
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any, ClassVar, TypeVar

import msgspec
from dotenv.parser import parse_stream
from msgspec import inspect

from tekne.config.half_saved import read_settled
from tekne.config.home import Home
from tekne.config.stray_keys import Stray, find_strays, is_misspelling
from tekne.config.yaml_text import YamlError, line_of, load_yaml
from tekne.contracts.errors import TekneError

VARIABLE = re.compile(r"\$\{(?:env:)?(\w+)\}")
_VERBATIM_LISTS = ("args", "volumes")
"""The ends of the keys whose items have commas of their own."""
_GUARD_VARIABLES = {
    "TERMINAL_ENV": "TERMINAL_BACKEND",
    "TELEGRAM_ALLOWED_CHATS": "TELEGRAM_ALLOWED_CHANNELS",
    "SLACK_ALLOWED_CHANNELS": "SLACK_ALLOWED_CHATS",
    "DISCORD_ALLOWED_CHANNELS": "DISCORD_ALLOWED_CHATS",
}


class Settings(msgspec.Struct, frozen=True):
    """Keys of one section of config.yaml. Each package declares those that it reads in its `settings.py`."""

    section: ClassVar[str]
    """Dotted for a nested section; empty for keys at the top."""

    @classmethod
    def respell(cls, written: Any, whole: dict[str, Any]) -> Any:
        """Override to accept shorthands and older spellings."""
        return written


class InvalidValueError(Exception):
    """For `respell` to raise. `key` is within the section."""

    def __init__(self, key: str, problem: str) -> None:
        super().__init__(f"{problem} - at `$.{key}`")


class SettingError(YamlError):
    def __init__(self, config: "Config", keys: list[str], reason: str, fix: str) -> None:
        problem = f"`{'.'.join(keys)}` is not valid. {reason}"
        super().__init__(str(config.home.config), line_of(config.text, keys), problem, fix)
        self.keys = keys
        self.reason = reason


S = TypeVar("S", bound=Settings)


@dataclass(frozen=True)
class Config:
    home: Home
    text: str
    written: dict[str, Any]
    """config.yaml as it stands, with `${VAR}` unexpanded."""
    dotenv: dict[str, str]
    """Never copied to `os.environ`, so that child processes do not inherit it."""
    dotenv_text: str
    _read: dict[type[Settings], Any] = field(default_factory=dict, init=False, repr=False, compare=False)

    @classmethod
    def load(cls, home: Home) -> "Config":
        return cls.parse(home, read_settled(home, home.config))

    @classmethod
    def parse(cls, home: Home, text: str, dotenv_text: str | None = None) -> "Config":
        written = load_yaml(text, str(home.config)) or {}
        if not isinstance(written, dict):
            raise YamlError(str(home.config), 1, "expected settings", "Write them as `key: value` lines.")
        if dotenv_text is None:
            dotenv_text = read_settled(home, home.dotenv)
        return cls(home, text, written, _parse_dotenv(home, dotenv_text), dotenv_text)

    @property
    def kinds_read(self) -> list[type[Settings]]:
        return list(self._read)

    @cached_property
    def strays(self) -> list[Stray]:
        """Reading a guard's settings fails while one of these stands for it."""
        return find_strays(self.written)

    def variable(self, name: str) -> str:
        """As in Hermes, `.env` overrides the process's environment."""
        value = self.dotenv.get(name) or os.environ.get(name, "")
        if not value and name in _GUARD_VARIABLES:
            self._refuse_misspelling(name)
        return value

    def _refuse_misspelling(self, name: str) -> None:
        for written, value in self.dotenv.items():
            prefix, _, last = written.upper().rpartition("_")
            is_like = all(map(is_misspelling, (prefix, last), name.rsplit("_", 1))) and name[0] == prefix[:1]
            if value and (is_like or written.upper() == _GUARD_VARIABLES[name]):
                line = self.dotenv_text[: self.dotenv_text.find(written)].count("\n") + 1
                cause = f"{self.home.dotenv}, line {line}: {written} is no setting, and looks like {name}."
                raise TekneError(cause, "Rename it or delete it.")

    def read(self, kind: type[S]) -> S:
        if kind not in self._read:
            self._read[kind] = self._convert(kind)
        settings: S = self._read[kind]
        return settings

    def _convert(self, kind: type[S]) -> S:
        keys = kind.section.split(".") if kind.section else []
        for stray in self.strays:
            if any(stray.meant[: len(keys) + 1] == (*keys, name) for name in kind.__struct_encode_fields__):
                raise YamlError(str(self.home.config), line_of(self.text, stray.keys), stray.problem, stray.fix)
        try:
            written = kind.respell(self.lookup(keys), self.written)
            # `memory: false` is not the same as no section.
            written = self.expand(written if written is False else written or {})
            return kind() if written == {} else msgspec.convert(_tidy(written, _shape_of(kind)), kind, strict=False)
        except (msgspec.ValidationError, InvalidValueError) as error:
            problem, _, where = str(error).partition(" - at `$")
            keys += re.findall(r"\.(\w+)", where)
            fix = "Correct it with `tekne config edit`; docs/reference/config.md lists the values."
            raise SettingError(self, keys, problem, fix) from None

    def lookup(self, keys: list[str]) -> Any:
        """The value as written, or None."""
        value: Any = self.written
        for key in keys:
            value = value.get(spelling_in(value, key)) if isinstance(value, dict) else None
        return value

    def expand(self, value: Any) -> Any:
        """Fill in `${VAR}` throughout. An unset variable stays as written."""
        if isinstance(value, str):
            return VARIABLE.sub(lambda match: self.variable(match[1]) or match[0], value)
        if isinstance(value, list):
            return [self.expand(item) for item in value]
        if isinstance(value, dict):
            return {key: self.expand(item) for key, item in value.items()}
        return value


def spelling_in(mapping: dict[Any, Any], key: str) -> Any:
    """`key` in the letter case that the file uses."""
    return key if key in mapping else next((each for each in mapping if str(each).lower() == key.lower()), key)


def _parse_dotenv(home: Home, text: str) -> dict[str, str]:
    values: dict[str, str] = {}
    for binding in parse_stream(io.StringIO(text)):
        if binding.error:
            part = binding.original.string
            line = binding.original.line + part[: len(part) - len(part.lstrip())].count("\n")
            raise TekneError(f"{home.dotenv}, line {line}: cannot be read.", "Write it as NAME=value.")
        if binding.key and binding.value is not None:
            value = VARIABLE.sub(lambda m: values.get(m[1]) or os.environ.get(m[1], m[0]), binding.value)
            values[binding.key] = value
    return values


@cache
def _shape_of(kind: type[Settings]) -> inspect.Type:
    return inspect.type_info(kind)


def as_list(value: Any, key: str) -> list[Any]:
    """A list may have been written as one item, as items with commas between, or as a list inside quotes."""
    if not isinstance(value, str):
        return value if isinstance(value, list) else [value]
    text = value.strip()
    if text.startswith("[") and text.endswith("]"):
        try:
            return list(load_yaml(text, ""))
        except YamlError:
            raise InvalidValueError(key, "Expected a list, with each item in quotes") from None
    if key.endswith(_VERBATIM_LISTS):
        return [value]
    items = [item.strip() for item in re.split(r"[,，、\n]", text) if item.strip()]
    if re.match(r"-\D|\[", text) or (len(items) > 1 and re.search(r"[\"'{(]", text)):
        raise InvalidValueError(key, "Expected a list, with each item on its own line after `- `")
    return items


def _tidy(value: Any, expected: inspect.Type, key: str = "") -> Any:
    """Undo what YAML and typing habits do to a value whose meaning is plain."""
    match expected, value:
        case inspect.Metadata(type=inner), _:
            return _tidy(value, inner, key)
        case inspect.UnionType(types=(inner, inspect.NoneType())), _:
            return _tidy(value, inner, key)
        case inspect.StructType(fields=fields), dict():
            given = ((each.encode_name, each.type, value.get(spelling_in(value, each.encode_name))) for each in fields)
            return {
                name: _tidy(item, kind, f"{key}.{name}".lstrip("."))
                for name, kind, item in given
                if item not in (None, "")
            }
        case inspect.DictType(value_type=inner), dict():
            return {str(name): _tidy(item, inner, key) for name, item in value.items() if item is not None}
        case inspect.VarTupleType(item_type=inner) | inspect.ListType(item_type=inner), _:
            return [_tidy(item, inner, key) for item in as_list(value, key)]
        case inspect.LiteralType(), bool():
            return "on" if value else "off"
        case inspect.LiteralType(), str():
            return value.strip().lower()
        case inspect.StrType(), bool():
            return str(value).lower()
        case inspect.StrType(), int() | float():
            return str(value)
        case inspect.IntType(), str():
            return re.sub(r"(?<=\d),(?=\d{3}\b)", "", value)
    return value
