"""A tool is a typed function. Its schema and its validation come from its signature."""

import asyncio
import contextlib
import inspect
import re
from collections.abc import Awaitable, Callable, Hashable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any, Protocol

import msgspec

from tekne.contracts.errors import TekneError
from tekne.contracts.events import Emit
from tekne.contracts.messages import Attachment, Image, Message, ToolCall

CUSTOM_TOOLSET = "custom"
TOOL_NAME = r"[A-Za-z0-9_-]{1,64}"
"""What every vendor takes."""

report_progress: ContextVar[Callable[[str], None]] = ContextVar("report_progress", default=lambda output: None)
"""Within a call: shows people the end of its output so far."""


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    parameters: dict[str, Any]


@dataclass(frozen=True)
class ToolResult:
    text: str
    """What the model reads. `note` and `diff` are for people."""
    is_error: bool = False
    note: str = ""
    diff: str = ""
    images: tuple[Image, ...] = ()
    untrusted: bool = False
    """The text came from outside: the web, an MCP server, another person."""
    suspicious: bool = False
    """It tripped the injection scan."""
    attachments: tuple[Attachment, ...] = ()
    """Tekne's own words to the model, which come before the text."""


@dataclass(frozen=True)
class Tool:
    spec: ToolSpec
    run: Callable[[dict[str, Any]], Awaitable[ToolResult]]
    """A `TekneError` raised here reaches the model as an error result."""
    toolset: str
    read_only: bool = False
    """May run at the same time as other read-only calls."""
    listed: bool = True
    """Its schema is in every request. Other tools are found with `tool_search`."""
    bounded: bool = False
    """Keeps its own output within the limit, so the toolbox does not cut it."""
    outward: bool = False
    """Sends data out or changes what Tekne keeps, so it asks first once injected instructions have been seen."""


class ToolProvider(Protocol):
    """A toolset that has to be asked what it holds, and may change its answer: an MCP server."""

    @property
    def toolset(self) -> str: ...

    @property
    def status(self) -> str:
        """A few words for `/tools`."""

    def tools(self) -> Sequence[Tool]:
        """As last known. It asks nobody."""

    def is_meant_by(self, text: str) -> bool:
        """Whether a search, or the name of a tool, points at this toolset."""

    async def load(self, *, meant: bool) -> None:
        """Learn the tools if they are not known, or raise `TekneError`. Only one that is `meant` is waited for long."""


class ToolRunner(Protocol):
    """What the loop needs of a set of tools."""

    @property
    def specs(self) -> Sequence[ToolSpec]: ...

    def is_read_only(self, call: ToolCall) -> bool: ...

    async def answer(self, call: ToolCall, emit: Emit) -> Message:
        """Run the call. Every failure but cancellation comes back as a message."""


def about(description: str) -> msgspec.Meta:
    """Describes a tool's parameter or a setting: `path: Annotated[str, about("...")]`."""
    return msgspec.Meta(description=description)


def tool(
    function: Callable[..., object],
    toolset: str = CUSTOM_TOOLSET,
    *,
    description: str = "",
    read_only: bool = False,
    listed: bool = True,
    bounded: bool = False,
    outward: bool = False,
) -> Tool:
    """Make a tool of a function or bound method. The docstring is the description unless one is given.

    A function that is not async runs in a thread. A result that is not text is sent as JSON.
    """
    name = getattr(function, "__name__", "")
    if not re.fullmatch(TOOL_NAME, name):
        raise TekneError(f"{function!r} has no name that a tool can take.", "Use a `def` with an ASCII name.")
    parameters = _method_parameters(function.__func__) if inspect.ismethod(function) else _parameters(function)
    for each in parameters:
        if each.annotation is each.empty or each.kind not in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY):
            raise TekneError(f"The tool {name} cannot take `{each}`.", "Give each parameter a name and a type.")
    fields = [(p.name, p.annotation, msgspec.NODEFAULT if p.default is p.empty else p.default) for p in parameters]
    is_hashable = all(isinstance(default, Hashable) for _, _, default in fields)
    try:
        shape, schema = (_shape_and_schema if is_hashable else _shape_and_schema.__wrapped__)(name, *fields)
    except (TypeError, RecursionError) as error:
        cause = f"The parameters of the tool {name} cannot be written as JSON ({error})."
        raise TekneError(cause, "Use str, numbers, bool, Literal, lists, dicts or dataclasses.") from None
    usage = ", ".join(f"{p.name} (required)" if p.default is p.empty else p.name for p in parameters)

    async def run(arguments: dict[str, Any]) -> ToolResult:
        try:
            checked = msgspec.convert(coerced(arguments, schema), shape, strict=False)
        except msgspec.ValidationError as error:
            raise TekneError(f"Bad arguments: {error}.", f"Call {name} again with: {usage}.") from None
        result = await called(function, **msgspec.structs.asdict(checked))
        if isinstance(result, ToolResult):
            return result
        return ToolResult(result if isinstance(result, str) else msgspec.json.encode(result, enc_hook=str).decode())

    description = " ".join((description or function.__doc__ or "").split())
    spec = ToolSpec(name, description, schema)
    return Tool(spec, run, toolset, read_only, listed, bounded, outward)


async def called(function: Callable[..., object], *arguments: object, **keywords: object) -> object:
    """What a function returns, whether it is async or not, without holding up the event loop."""
    call = partial(function, *arguments, **keywords)
    result = call() if inspect.iscoroutinefunction(function) else await asyncio.to_thread(call)
    return await result if inspect.isawaitable(result) else result


def showing_only(whole: Tool, *names: str) -> Tool:
    """Hermes's other parameters still work, without taking room in every prompt."""
    schema = whole.spec.parameters
    shown = {name: {key: v for key, v in schema["properties"][name].items() if key != "default"} for name in names}
    return replace(whole, spec=replace(whole.spec, parameters=schema | {"properties": shown}))


def coerced(value: Any, schema: Any) -> Any:
    """`value` in the type that a JSON schema asks for, where a model plainly meant that."""
    wanted = schema.get("type") if isinstance(schema, dict) else None
    if isinstance(value, str) and wanted in ("object", "array", "integer", "number", "boolean"):
        with contextlib.suppress(msgspec.DecodeError, RecursionError):
            value = msgspec.json.decode(value.lower() if wanted == "boolean" else value)
    if wanted == "string" and isinstance(value, int | float | dict | list):
        return msgspec.json.encode(value).decode()
    if wanted == "array":
        return [coerced(item, schema.get("items")) for item in (value if isinstance(value, list) else [value])]
    if wanted == "object" and isinstance(value, dict) and isinstance(known := schema.get("properties"), dict):
        # Models write null for a parameter that they mean to leave out.
        return {key: coerced(item, known.get(key)) for key, item in value.items() if item is not None}
    return value


def _parameters(function: Callable[..., object]) -> list[inspect.Parameter]:
    return list(inspect.signature(function, eval_str=True).parameters.values())


@lru_cache(maxsize=256)
def _method_parameters(function: Callable[..., object]) -> list[inspect.Parameter]:
    return _parameters(function)[1:]


@lru_cache(maxsize=256)
def _shape_and_schema(name: str, *fields: tuple[str, Any, Any]) -> tuple[type[msgspec.Struct], dict[str, Any]]:
    """Kept, since a gateway makes every tool again for each chat that it opens."""
    shape = msgspec.defstruct(name, fields, kw_only=True, forbid_unknown_fields=True)
    schema = msgspec.json.schema(shape)
    return shape, _slim(schema, schema["$defs"])


def _slim(schema: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    """Inline references and drop what tells a model nothing: small models and some vendors trip on both."""
    schema = dict(schema)
    if reference := schema.pop("$ref", None):
        schema |= definitions[reference.rpartition("/")[2]]
    options = [option for option in schema.get("anyOf", ()) if option != {"type": "null"}]
    if len(options) == 1:
        del schema["anyOf"]
        return _slim(options[0] | schema, definitions)
    if "enum" in schema:
        schema = {"type": "string"} | schema
    if "items" in schema:
        schema["items"] = _slim(schema["items"], definitions)
    if "properties" in schema:
        schema["properties"] = {name: _slim(value, definitions) for name, value in schema["properties"].items()}
    noise = {"$defs", "title", "minimum", "maximum"}
    # A server that enforces schemas reads a bare object as one that may hold nothing.
    schema["additionalProperties"] = schema.get("type") == "object" and "properties" not in schema
    return {key: value for key, value in schema.items() if key not in noise and (value or key == "properties")}
