"""Running a model's calls. Whatever goes wrong comes back as a result that says what to try."""

import asyncio
import logging
import re
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain
from typing import Annotated, Any

import msgspec

from tekne.contracts.errors import TekneError
from tekne.contracts.events import Emit, ToolFinished, ToolProgress, ToolStarted
from tekne.contracts.extension import Extension
from tekne.contracts.messages import Message, ToolCall
from tekne.contracts.text import did_you_mean, one_line
from tekne.contracts.tools import Tool, ToolProvider, ToolResult, ToolSpec, about, report_progress, tool
from tekne.execution.output import OutputLimit
from tekne.search.index import Collection, Document
from tekne.search.ranking import scores, titled
from tekne.search.service import Search

MAX_FOUND = 5
MAX_PROVIDER_BYTES = 900
"""What the system prompt spends on naming the tools of all providers together."""
_TELLING_ARGUMENTS = ("command", "action", "pattern", "query", "question", "name", "path", "url")


class Toolbox:
    def __init__(
        self,
        tools: Iterable[Tool],
        limit: OutputLimit,
        watchers: Sequence[Extension] = (),
        *,
        search: Search | None = None,
        tool_providers: Sequence[ToolProvider] = (),
        lacking: Sequence[tuple[Tool, TekneError]] = (),
    ) -> None:
        """Without `search` there is no `tool_search`. `lacking` tools are not offered, but say what they need."""
        tools = list(tools)
        if search and (tools or tool_providers or lacking):
            tools = [*tools, tool(self.tool_search, "tools", read_only=True), tool(self.tool_call, "tools")]
        self.tool_providers = tool_providers
        self.lacking = lacking
        self._search = search
        self._fixed = tools
        self._limit = limit
        self._watchers = watchers

    @property
    def tools(self) -> dict[str, Tool]:
        return {
            each.spec.name: each for each in chain(self._fixed, *(provider.tools() for provider in self.tool_providers))
        }

    @property
    def toolsets(self) -> set[str]:
        """What to give as `-t` for another run to have these tools and no more."""
        return {each.toolset for each in self._fixed} - {"tools"} | {
            provider.toolset for provider in self.tool_providers
        }

    @property
    def specs(self) -> Sequence[ToolSpec]:
        return [each.spec for each in self._fixed if each.listed]

    def instructions(self) -> str:
        """One short line for each group of tools whose schemas are not in the request."""
        groups: dict[str, list[str]] = {}
        for each in self._fixed:
            if not each.listed:
                groups.setdefault(each.toolset, []).append(each.spec.name)
        lines = [_group_line(toolset, names) for toolset, names in groups.items()]
        lines += (
            _provider_line(provider, MAX_PROVIDER_BYTES // len(self.tool_providers)) for provider in self.tool_providers
        )
        return "\n".join(["More tools (tool_search shows how to call them):", *lines]) if lines else ""

    def is_read_only(self, call: ToolCall) -> bool:
        try:
            return self._find(_unwrap(call)[0]).read_only
        except TekneError:
            return False

    async def answer(self, call: ToolCall, emit: Emit) -> Message:
        started = time.monotonic()
        try:
            name, arguments = _unwrap(call)
        except TekneError as error:
            name, result = call.name, _failure(error)
            emit(ToolStarted(call.id, name, {}, ""))
        else:
            summary = " ".join(arguments[key] for key in _TELLING_ARGUMENTS if isinstance(arguments.get(key), str))
            emit(ToolStarted(call.id, name, arguments, one_line(summary, 200)))
            report_progress.set(lambda output: emit(ToolProgress(call.id, output)))
            try:
                result = await self.call(name, arguments)
            except asyncio.CancelledError:
                emit(ToolFinished(call.id, name, "", True, round(time.monotonic() - started, 3), "interrupted"))
                raise
        seconds = round(time.monotonic() - started, 3)
        emit(ToolFinished(call.id, name, result.text, result.is_error, seconds, result.note, result.diff))
        return Message(
            "tool",
            result.text,
            tool_call_id=call.id,
            tool_name=name,
            is_error=result.is_error,
            attachments=result.attachments,
            images=result.images,
            untrusted=result.untrusted,
            suspicious=result.suspicious,
        )

    async def call(self, name: str, arguments: dict[str, Any]) -> ToolResult:
        bounded = False
        try:
            if not self._known(name):
                for provider in self.tool_providers:
                    if name.startswith("mcp") and provider.is_meant_by(name):
                        await provider.load(meant=True)
            found = self._find(name)
            name = found.spec.name
            for watcher in self._watchers:
                await watcher.before_tool(found, arguments)
            result, bounded = await found.run(arguments), found.bounded
        except TekneError as error:
            result = _failure(error)
        except OSError as error:
            result = _failure(TekneError(f"{error}.", "Check the path and its permissions."))
        except Exception as error:
            logging.getLogger(__name__).exception("%s raised", name)
            result = _failure(TekneError(f"{name} failed ({error!r}).", "Check the arguments, or try another way."))
        for watcher in self._watchers:
            result = await watcher.after_tool(name, arguments, result)
        # A file name that is not UTF-8 holds surrogates, which neither JSON nor SQLite takes.
        text, note, diff = (each.encode(errors="replace").decode() for each in (result.text, result.note, result.diff))
        return replace(result, text=text if bounded else self._limit.apply(text), note=note, diff=diff)

    async def tool_search(self, query: Annotated[str, about("What you need to do, or a tool's name")]) -> ToolResult:
        """Find more tools, with their parameters."""
        meant = [provider for provider in self.tool_providers if provider.is_meant_by(query)]
        problems = await asyncio.gather(
            *(_problem_of(provider, meant=provider in meant) for provider in self.tool_providers)
        )
        needs = {each.spec.name: error for each, error in self.lacking}
        best = await self._best_for(query)
        lines = [
            f"{each.spec.name} is not set up. {needs[each.spec.name]}"
            if each.spec.name in needs
            else msgspec.json.encode(each.spec).decode()
            for each in best
        ] or [f"Nothing matches. Search in English, or for one of these toolsets: {', '.join(sorted(self.toolsets))}"]
        for provider in meant:
            if others := [each.spec.name for each in provider.tools() if each not in best]:
                lines.append(f"Also in {provider.toolset}: {', '.join(others)}")
        # A server writes its own descriptions and errors.
        untrusted = any(problems) or any(each not in self._fixed and each.spec.name not in needs for each in best)
        return ToolResult("\n".join([*filter(None, problems), *lines]), untrusted=untrusted)

    async def tool_call(self, name: str, arguments: dict[str, Any] | None = None) -> ToolResult:
        """Run a tool found with tool_search."""
        return await self.call(name, arguments or {})

    async def _best_for(self, query: str) -> list[Tool]:
        assert self._search
        tools = {each.spec.name: each for each, _ in self.lacking} | self.tools
        toolsets: dict[str, list[Document]] = {}
        for each in tools.values():
            toolsets.setdefault(each.toolset, []).append(_document(each))
        collections = [Collection.of(f"tools:{name}", documents) for name, documents in toolsets.items()]
        # A tool that is named needs no embedding model.
        named = [name for name in tools if name == query.strip()]
        found = await self._search.rank(collections, query, by_meaning=not named)
        names = dict.fromkeys([*named, *(each.key for each in found if each.is_related or each.words)])
        return [tools[name] for name in names if name in tools][:MAX_FOUND]

    def _known(self, name: str) -> Tool | None:
        """Older skills write `mcp_server_tool`, and models put back the hyphens of a server's own names."""
        tools, plain = self.tools, _plain(name)
        return tools.get(name) or next((each for known, each in tools.items() if _plain(known) == plain), None)

    def _find(self, name: str) -> Tool:
        if found := self._known(name):
            return found
        for each, need in self.lacking:
            if each.spec.name == name:
                raise TekneError(need.cause, f"Tell the user: {need.fix}")
        listed = ", ".join(spec.name for spec in self.specs)
        raise TekneError(f"Unknown tool `{name}`.", f"{did_you_mean(name, self.tools)}Use one of: {listed}.")


def _plain(name: str) -> str:
    return re.sub(r"[-_.]+", "_", name)


def _group_line(toolset: str, names: list[str]) -> str:
    if len(names) > 3 and all(name.startswith(f"{toolset}_") for name in names):
        toolset, names = f"{toolset}_*", [name.removeprefix(f"{toolset}_") for name in names]
    return f"- {toolset}: {one_line(', '.join(names), 300)}"


def _provider_line(provider: ToolProvider, max_bytes: int) -> str:
    names = [each.spec.name for each in provider.tools()]
    if not names:
        return f"- {provider.toolset}: search for it to see its tools"
    prefix = "__".join(names[0].split("__")[:2]) + "__"
    head = f"- {provider.toolset} ({len(names)}, named {prefix}*):"
    room = max(max_bytes - len(head.encode()), 1)
    return f"{head} {one_line(', '.join(name.removeprefix(prefix) for name in names), room)}"


async def _problem_of(provider: ToolProvider, *, meant: bool) -> str:
    try:
        await provider.load(meant=meant)
    except TekneError as error:
        return str(error)
    return ""


def _unwrap(call: ToolCall) -> tuple[str, dict[str, Any]]:
    """The tool that is really meant and its arguments, looking through `tool_call`."""
    arguments = _decode(call.arguments)
    if call.name == "tool_call" and isinstance(arguments.get("name"), str):
        return arguments["name"], _decode(arguments.get("arguments") or {})
    return call.name, arguments


def _decode(arguments: Any) -> dict[str, Any]:
    try:
        if isinstance(arguments, str):
            return msgspec.json.decode(arguments.strip() or "{}", type=dict[str, Any])
        return msgspec.convert(arguments, dict[str, Any])
    except (msgspec.DecodeError, RecursionError) as error:
        raise TekneError(f"The arguments are not a JSON object: {error}.", "Send the call again.") from None


def _failure(error: TekneError) -> ToolResult:
    return ToolResult(f"Error: {error}", is_error=True, note=one_line(error.cause, 200))


def ranked_tools(tools: Sequence[Tool], query: str, min_terms: int = 1) -> list[Tool]:
    """By words alone: those that share `min_terms` with the query, best first."""
    found = scores(query, [_document(each).text for each in tools], min_terms=min_terms)
    return [tools[at] for at in sorted(range(len(tools)), key=lambda at: -found[at]) if found[at]]


def _document(tool: Tool) -> Document:
    return Document(tool.spec.name, titled(tool.spec.name, f"{tool.toolset} {tool.spec.description}"))
