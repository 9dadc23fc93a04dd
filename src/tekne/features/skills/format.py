"""Reading SKILL.md leniently, as Hermes does, with each field found wherever its publishers put it."""

import re
import unicodedata
from typing import Any

import yaml
from msgspec import Struct

from tekne.config.yaml_text import YamlError, load_yaml
from tekne.contracts.text import one_line

FILE_NAME = "SKILL.md"
MAX_NAME = 64
MAX_DESCRIPTION = 1024
MAX_FRONT_MATTER = 64_000
AUTHOR = "Tekne"

_FRONT_MATTER = re.compile(r"\A(\s*)---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$\n?", re.DOTALL | re.MULTILINE)
_KEY_LINE = re.compile(r"""^["']?([\w-]+)["']?[ \t]*[:：]""", re.MULTILINE)


class Variable(Struct, frozen=True):
    """An environment variable that a skill's commands need."""

    name: str
    prompt: str = ""
    help: str = ""
    optional: bool = False


class Document(Struct, frozen=True):
    front: dict[str, Any]
    body: str
    header: str = ""
    """The front matter as written. It starts on line `header_line`."""
    header_line: int = 0
    error: YamlError | None = None
    """Why the front matter had to be read one field at a time, if it had."""

    @property
    def name(self) -> str:
        return one_line(" ".join(_strings(self.front.get("name"))), 200)

    @property
    def description(self) -> str:
        return one_line(self.whole_description, MAX_DESCRIPTION)

    @property
    def whole_description(self) -> str:
        """As declared, or else the first line of prose."""
        prose = (line for line in self.body.splitlines() if line.strip("-*_= \t") and not line.startswith("#"))
        return " ".join(_strings(self.front.get("description"))) or next(prose, "")

    @property
    def metadata(self) -> dict[str, Any]:
        return _mapping(self.front.get("metadata"))

    @property
    def is_learned(self) -> bool:
        return self.metadata.get("author") == AUTHOR

    @property
    def triggers(self) -> tuple[str, ...]:
        return self.phrases("trigger", "triggers", "when_to_use")

    @property
    def examples(self) -> tuple[str, ...]:
        return self.phrases("examples")

    @property
    def variables(self) -> list[Variable]:
        setup = _mapping(self.field("setup"))
        declared = (
            self.field("required_environment_variables"),
            setup.get("collect_secrets"),
            _mapping(self.field("prerequisites")).get("env_vars"),
        )
        found: dict[str, Variable] = {}
        for item in (item for group in declared for item in (group if isinstance(group, list) else [group])):
            entry = _mapping(item)
            help_text = entry.get("help") or entry.get("provider_url") or entry.get("url") or setup.get("help")
            details = (one_line(str(text or ""), 200) for text in (entry.get("prompt"), help_text))
            prompt, help_text = details
            for name in _split((entry.get("name") or entry.get("env_var")) if entry else item):
                if name.isascii() and name.isidentifier():
                    found.setdefault(name, Variable(name, prompt, help_text, _is_yes(entry.get("optional"))))
        return list(found.values())

    def field(self, key: str) -> Any:
        """From the top, `metadata` or `metadata.hermes`. The standard allows only the last two."""
        metadata = {str(key).lower(): value for key, value in self.metadata.items()}
        places = (self.front, metadata, _mapping(metadata.get("hermes")))
        spellings = (key, key.replace("_", "-"))
        return next((place[each] for place in places for each in spellings if place.get(each) is not None), None)

    def flag(self, key: str) -> bool:
        return _is_yes(self.field(key))

    def words(self, key: str) -> tuple[str, ...]:
        """A list of short values, which may also be written `a, b`."""
        return tuple(_split(self.field(key)))

    def phrases(self, *keys: str) -> tuple[str, ...]:
        """A list of sentences, which may also be written one to a line."""
        lines = (line for key in keys for text in _strings(self.field(key)) for line in text.splitlines())
        return tuple(one_line(line.strip().removeprefix("- "), 500) for line in lines if line.strip())


def parse(text: str) -> Document:
    """Never fails. In front matter that is not YAML, a faulty field spoils no other."""
    text = text.removeprefix("\ufeff").replace("\r\n", "\n")
    if not (match := _FRONT_MATTER.match(text)):
        return Document({}, text.strip())
    header, first_line, error = match[2], match[1].count("\n") + 2, None
    try:
        if len(header) > MAX_FRONT_MATTER:
            problem = f"the front matter is over the limit of {MAX_FRONT_MATTER:,} characters"
            raise YamlError(FILE_NAME, first_line, problem, "Move the long parts into the body.")
        front = _load(header, first_line)
        if not isinstance(front, dict | None):
            problem = "the front matter is not a set of fields"
            raise YamlError(FILE_NAME, first_line, problem, "Write it as `key: value` lines, a space after each colon.")
    except YamlError as caught:
        front, error = _field_by_field(header[:MAX_FRONT_MATTER]), caught
    fields = {str(key).strip().lower(): value for key, value in (front or {}).items()}
    return Document(fields, text[match.end() :].strip(), header, first_line, error)


def slug(name: str) -> str:
    """The spelling by which skills and bundles are looked up, and which follows the slash."""
    return re.sub(r"[\s_/-]+", "-", unicodedata.normalize("NFKC", name).casefold()).strip("-")


def _load(header: str, first_line: int) -> Any:
    try:
        front = load_yaml(header, FILE_NAME, first_line)
    except (ValueError, LookupError, AttributeError):  # PyYAML's own, for a value such as `!!int x`.
        raise YamlError(FILE_NAME, first_line, "a value does not suit its type", "Put it in quotes.") from None
    if isinstance(front, dict) and isinstance(front.get("name"), int | float):
        # YAML 1.1 makes 007 a number and `no` a truth value, but a name is as it is spelled.
        front["name"] = yaml.load(header, yaml.CBaseLoader).get("name")
    return front


def _field_by_field(header: str) -> dict[str, Any]:
    front: dict[str, Any] = {}
    header = re.sub(r"(?m)^[\t\u00a0\u3000 ]+", lambda indent: " " * len(indent[0].expandtabs(2)), header)
    parts = _KEY_LINE.split(header)
    for key, value in zip(parts[1::2], parts[2::2], strict=True):
        try:
            front[key] = _load(f"value: {value.lstrip(' ')}", 1)["value"]
        except YamlError:
            front[key] = " ".join(value.split()).strip("\"'“”")
    return front


def _mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _strings(value: Any) -> list[str]:
    """Every piece of text in a value. `- Fix this: now` is a mapping to YAML, but its author meant a sentence."""
    if isinstance(value, list):
        return [text for item in value for text in _strings(item)]
    if isinstance(value, dict):
        return [f"{key}: {', '.join(_strings(item))}".removesuffix(": ") for key, item in value.items()]
    return [] if value is None or not str(value).strip() else [str(value).strip()]


def _split(value: Any) -> list[str]:
    pieces = (piece.strip(" []\"'") for text in _strings(value) for piece in re.split("[,;，、\n]", text))
    return [piece for piece in pieces if piece]


def _is_yes(value: Any) -> bool:
    return str(value).strip().lower() in ("true", "yes", "on", "1")
