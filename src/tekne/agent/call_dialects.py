"""Reading the markup in which models write tool calls, when their server has not parsed it.

Each family has its own tags, but inside them there are only a few forms: JSON, a name and then JSON, XML elements,
and Python calls. So tags are skipped as framing, and each form has one reader.
"""

import ast
import json
import re
from collections.abc import Callable
from typing import Any

from tekne.agent.call_markup import MINIMAX_PREFIX, NAME, NAMESPACE, WRAPPER
from tekne.agent.loose_json import loosely

Written = tuple[str, Any]
"""A tool's name and its arguments."""
_Read = tuple[list[Written], int] | None
"""The calls at some place, and where they end."""

_TOKEN = r"<[|｜][\w▁]{1,40}[|｜]>"
_FRAMING = re.compile(
    rf"(?i)(?:[\s;,]|```(?:json|python)?|function(?=<[|｜]tool.sep)|<\|start\|>assistant"
    rf"|<\|(?:channel|constrain)\|>\w+|{WRAPPER}|{_TOKEN}|</function>|<tool_sep>|\[ARGS\]|\[CALL_ID\]\w+)*+"
)
_PAYLOAD_END = re.compile(rf"(?i){WRAPPER}|{_TOKEN}|</function>|\n```|\Z")
_HEADER = re.compile(rf"(?:to=)?(?:functions\.)?({NAME})(?::\d+)?(?: json)?|<function=({NAME})>")
_ELEMENT = re.compile(rf"<{NAMESPACE}(invoke|function)(?: name)?=[\"']?({NAME})[\"']?>")
_PARAMETER = re.compile(
    rf"(?s)\s*<(?P<tag>{NAMESPACE}param(?:eter)?)(?: name)?=[\"']?(?P<key>{NAME})[^>]*>(?P<value>.*?)</(?P=tag)>"
)
_NAMED_ELEMENT = re.compile(rf"(?s)\s*<(?P<key>{NAME})>(?P<value>.*?)</(?P=key)>")
_KEY_AND_VALUE = re.compile(
    rf"(?s)\s*(?:<tool_sep>\s*)?<(?P<tag>{NAMESPACE}(?:arg|param))_key>(?P<key>{NAME})</(?P=tag)_key>"
    r"\s*(?:<(?P=tag)_type>\w+</(?P=tag)_type>\s*)?<(?P=tag)_value>(?P<value>.*?)</(?P=tag)_value>"
)
_GEMMA_STRING = r'(?:<\|"\|>|<escape>)'


def read_calls(markup: str) -> list[Written]:
    """None at all unless the text is whole calls from end to end."""
    text, calls, at = markup.replace(MINIMAX_PREFIX, ""), [], 0
    while (at := _past_framing(text, at)) < len(text):
        if not (found := next(filter(None, (read(text, at) for read in _READERS)), None)):
            return []
        calls += found[0]
        at = found[1]
    return calls


def _past_framing(text: str, at: int) -> int:
    found = _FRAMING.match(text, at)
    return found.end() if found else at


def _elements(text: str, at: int) -> _Read:
    """`<invoke name="a"><parameter name="b">c</parameter></invoke>`, or Qwen's `<function=a><parameter=b>`."""
    if not (start := _ELEMENT.match(text, at)):
        return None
    arguments, at = _pairs(_PARAMETER, text, start.end())
    if not arguments:
        arguments, at = _pairs(_NAMED_ELEMENT, text, at)
    end = re.compile(rf"\s*</{NAMESPACE}{start[1]}>").match(text, at)
    return ([(start[2], arguments)], end.end()) if end else None


def _keys_and_values(text: str, at: int) -> _Read:
    """GLM's `a<arg_key>b</arg_key><arg_value>c</arg_value></tool_call>`."""
    if not (name := re.compile(NAME).match(text, at)):
        return None
    arguments, at = _pairs(_KEY_AND_VALUE, text, name.end())
    end = re.compile(r"\s*</[^<>]{0,20}tool_call>").match(text, at)
    return ([(name[0], arguments)], end.end()) if end else None


def _pairs(pattern: re.Pattern[str], text: str, at: int) -> tuple[dict[str, str], int]:
    arguments = {}
    while pair := pattern.match(text, at):
        value, at = pair["value"], pair.end()
        if escaped := re.fullmatch(r"(?s)<!\[CDATA\[(.*)\]\]>", value):
            value = escaped[1]
        # A value on lines of its own is only laid out so. Any other keeps its last line end.
        elif value.startswith("\n") and pattern is not _KEY_AND_VALUE:
            value = value[1:].removesuffix("\n")
        arguments[pair["key"]] = value
    return arguments, at


def _gemma(text: str, at: int) -> _Read:
    """`call:a{b:<|"|>c<|"|>}`."""
    string = rf"{_GEMMA_STRING}(.*?){_GEMMA_STRING}"
    if not (call := re.compile(rf"(?s)call:({NAME})(\{{(?:{string}|[^<])*+)").match(text, at)):
        return None
    quoted = re.sub(rf"(?s){string}|([\w-]+)(?=:)", lambda piece: json.dumps(piece[2] or piece[1]), call[2])
    return ([(call[1], arguments)], call.end()) if isinstance(arguments := loosely(quoted), dict) else None


def _named_json(text: str, at: int) -> _Read:
    """A name, some framing and the arguments: Mistral, DeepSeek, Kimi, gpt-oss and Llama."""
    if not (header := _HEADER.match(text, at)):
        return None
    arguments, end = _json_at(text, _past_framing(text, header.end()))
    return ([(header[1] or header[2], arguments)], end) if isinstance(arguments, dict) else None


def _json_calls(text: str, at: int) -> _Read:
    value, end = _json_at(text, at)
    calls = [_from_object(each) for each in (value if isinstance(value, list) else [value])]
    return (list(filter(None, calls)), end) if calls and all(calls) else None


def _json_at(text: str, at: int) -> tuple[Any, int]:
    if not text.startswith(("{", "["), at):
        return None, at
    try:
        return json.JSONDecoder().raw_decode(text, at)
    except (ValueError, RecursionError):
        end = _payload_end(text, at)
        # Models drop one closing brace. With none at all, more was to come.
        return loosely(text[at:end]) if "}" in text[at:end] else None, end


def _from_object(value: Any) -> Written | None:
    if isinstance(value, dict) and isinstance(value.get("function"), dict):
        value = value["function"]
    if not isinstance(value, dict):
        return None
    name = value.get("name") or value.get("tool") or value.get("tool_name")
    arguments = next((value[key] for key in ("arguments", "parameters", "args", "input") if key in value), None)
    # With a description it is a tool's definition.
    if not isinstance(name, str) or "description" in value or (arguments is None and len(value) > 1):
        return None
    return name, arguments or {}


def _python(text: str, at: int) -> _Read:
    """`[a(b="c"), …]`, or such calls on lines of their own. Only literals are read, and nothing is evaluated."""
    end = _payload_end(text, at)
    try:
        lines = [line.value if isinstance(line, ast.Expr) else line for line in ast.parse(text[at:end]).body]
        calls = [_from_node(each) for line in lines for each in (line.elts if isinstance(line, ast.List) else [line])]
        json.dumps(calls)
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        return None
    return (calls, end) if calls else None


class _JsonConstants(ast.NodeTransformer):
    def visit_Name(self, node: ast.Name) -> ast.AST:
        constants = {"true": True, "false": False, "null": None}
        return ast.Constant(constants[node.id]) if node.id in constants else node


def _from_node(node: ast.AST) -> Written:
    match node:
        case ast.Call(ast.Name(name), [], keywords) if all(each.arg for each in keywords):
            return name, {each.arg: ast.literal_eval(_JsonConstants().visit(each.value)) for each in keywords}
    raise ValueError("not a call with named arguments")


def _payload_end(text: str, at: int) -> int:
    found = _PAYLOAD_END.search(text, at)
    return found.start() if found else len(text)


_READERS: tuple[Callable[[str, int], _Read], ...] = (
    _elements,
    _keys_and_values,
    _gemma,
    _named_json,
    _json_calls,
    _python,
)
