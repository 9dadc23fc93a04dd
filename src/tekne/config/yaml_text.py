"""YAML with limits, and with errors that name the line."""

import re
from collections.abc import Sequence
from typing import Any, cast

import yaml

from tekne.contracts.errors import TekneError

MAX_DEPTH = 50
MAX_VALUES = 200_000
_UNSEEN_FAULTS = {
    r" *\t": "is indented with a tab; indent with spaces",
    r" *(?:[\w-]+:?)?[\xa0\u3000]": "holds a no-break or full-width space; type ordinary spaces",
    r" *[\w-]+：": "has a full-width colon; type `: `",
    r"```": "is a Markdown fence; delete it and the other one",
}


class YamlError(TekneError):
    def __init__(self, source: str, line: int, problem: str, fix: str) -> None:
        super().__init__(f"{source}, line {line}: {problem}.", fix)
        self.line = line
        self.problem = problem


class _Loader(yaml.CSafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            # Pasted from a web page, such an indent would make a key of its own, which nothing reads.
            if isinstance(key, yaml.ScalarNode) and not key.style and key.value.startswith(("\xa0", "\u3000")):
                raise yaml.MarkedYAMLError(problem="the indent is not made of spaces", problem_mark=key.start_mark)
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                if key.value in seen:
                    problem = f"`{key.value}` is given twice, so one of them would be ignored"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


# No setting is a date, and `2025-13-01` in a free-text field should not be an error.
_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda loader, node: str(node.value))


def load_yaml(text: str, source: str, first_line: int = 1) -> Any:
    try:
        _check_size(text)
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        problem = error.problem or "this is not valid YAML"
        if error.context_mark and error.context_mark.line != line:
            problem += f" ({error.context} that starts on line {error.context_mark.line + first_line})"
        raise YamlError(source, line + first_line, problem, _fix(text, line, first_line)) from None
    except yaml.reader.ReaderError as error:
        line = text.encode()[: error.position].count(b"\n")
        raise YamlError(source, line + first_line, error.reason, "Save the file as plain UTF-8 text.") from None


def line_of(text: str, keys: Sequence[str]) -> int:
    """The line of the value at `keys`, or of the nearest enclosing one."""
    node, line = yaml.compose(text, _Loader), 0
    for wanted in keys:
        if not isinstance(node, yaml.MappingNode):
            break
        for key, value in node.value:
            if str(key.value).lower() == wanted.lower():
                node, line = value, key.start_mark.line
    return line + 1


def _fix(text: str, line: int, first_line: int) -> str:
    """The parser often stops on the line after the fault."""
    for number, content in list(enumerate(text.split("\n"), first_line))[max(line - 1, 0) : line + 1]:
        for pattern, fix in _UNSEEN_FAULTS.items():
            if re.match(pattern, content):
                return f"Line {number} {fix}."
    return "Fix that line: indent with spaces, and put single quotes round a value that holds `: ` or `\\`."


def _check_size(text: str) -> None:
    """Refuse deep nesting, which overflows the C loader's stack, and aliases that multiply without end."""
    opened: list[tuple[str | None, int]] = []
    sizes: dict[str | None, int] = {}
    values = 0
    for event in yaml.parse(text, _Loader):
        values += 1
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, values))
            sizes[event.anchor] = MAX_VALUES  # Until it is closed, an alias to it is a cycle.
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = opened.pop()
            sizes[anchor] = values - start
        elif isinstance(event, yaml.AliasEvent):
            values += sizes.get(event.anchor, 0)
        if len(opened) > MAX_DEPTH or values > MAX_VALUES:
            problem = f"this is past the limit of {MAX_DEPTH} levels or {MAX_VALUES:,} values"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=cast(yaml.Mark, event.start_mark))
