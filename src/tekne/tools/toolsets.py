"""Choosing tools by toolset, under Hermes's names. An MCP server is the toolset `mcp-<server>`."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate

import msgspec
from msgspec import Struct

from tekne.contracts.errors import TekneError
from tekne.contracts.tools import CUSTOM_TOOLSET, Tool

TOOLSETS = {
    "terminal": "Run commands and background jobs",
    "file": "Read, write, edit and search files",
    "web": "Search the web and read pages",
    "browser": "Drive a real browser",
    "code_execution": "Run Python that calls the other tools",
    "delegation": "Hand tasks to sub-agents",
    "vision": "Look at images",
    "image_gen": "Make images",
    "tts": "Turn text into speech",
    "email": "Search, read, draft and send the user's mail",
    "todo": "Keep a plan",
    "clarify": "Ask the user a question",
    "cronjob": "Schedule jobs",
    "skills": "Find, read and write skills",
    "memory": "Keep notes",
    "session_search": "Search past conversations",
}

ALWAYS_ON = frozenset({"skills", "memory", "session_search", "goals", "paperclip", CUSTOM_TOOLSET})
"""`-t` narrows the working tools only. `agent.disabled_toolsets` can still turn these off."""

GROUPS = {
    "creative": ("image_gen", "tts"),
    "productivity": ("todo", "cronjob", "read_file"),
    "search": ("web_search",),
    "debugging": ("terminal", "web", "file"),
    "safe": ("web", "vision", "image_gen"),
    "coding": ("terminal", "file", "web", "browser", "vision", "code_execution", "delegation", "todo", "clarify"),
}

# These can be had without the rest of their toolsets.
SINGLE_TOOLS = frozenset({"read_file", "web_search"})

HERMES_ONLY = re.compile(
    "computer_use|context_engine|discord(_admin)?|feishu_(doc|drive)|homeassistant|kanban|messaging|moa|project|spotify"
    "|video(_gen)?|x_search|yuanbao"
)
"""An imported config.yaml lists these, and a warning at every start would help nobody."""

_MOST_NEEDED = ("terminal", "read_file", "write_file", "web_search", "skill_view", "patch", "memory")
_OWN_NAMES = frozenset({*TOOLSETS, *ALWAYS_ON, *GROUPS, *SINGLE_TOOLS, "all", "mcp", "no_mcp"})


class ToolsetChoice(Struct, frozen=True):
    """What is asked for and what is forbidden, with groups and other spellings resolved."""

    wanted: frozenset[str]
    disabled: frozenset[str]
    has_plugins: bool = False

    @classmethod
    def of(
        cls, wanted: Iterable[str], disabled: Iterable[str], servers: Collection[str], *, exact: bool
    ) -> "ToolsetChoice":
        """Unless it is `exact`, as `-t` is, a list that says nothing of `servers` has them all, and plug-ins' too."""
        on, off = set(expand(wanted, servers)), set(expand(disabled, servers))
        if "no_mcp" in on:
            off.update(servers)
        elif on and not exact and on.isdisjoint(servers):
            on.update(servers)
        # The file tools do not lose their reader because `productivity`, which borrows it, is turned off.
        if "read_file" not in disabled:
            off.discard("read_file")
        return cls(frozenset(on), frozenset(off), has_plugins=bool(on) and not exact)

    def has(self, toolset: str) -> bool:
        names = {toolset, "all"}
        is_implied = toolset in ALWAYS_ON or (self.has_plugins and is_free_name(toolset))
        return names.isdisjoint(self.disabled) and (is_implied or not names.isdisjoint(self.wanted))

    def select(self, tools: Iterable[Tool]) -> Iterator[Tool]:
        for each in tools:
            name = each.spec.name
            if self.has(each.toolset) and name not in self.disabled:
                yield each
            elif name in SINGLE_TOOLS and self.has(name) and each.toolset not in self.disabled:
                # Under its own name, so that handing on this run's toolsets gives no more than it has.
                yield replace(each, toolset=name)

    def unknown(self, existing: Iterable[str]) -> list[str]:
        return sorted(self.wanted.difference(_OWN_NAMES, existing))


def is_free_name(toolset: str) -> bool:
    """Whether it is a plug-in's to take: not one of Tekne's own, or a server's."""
    return toolset not in (*_OWN_NAMES, "tools") and not toolset.startswith(("mcp-", "hermes-"))


def fitted(tools: Sequence[Tool], max_bytes: int) -> list[Tool]:
    """The same tools, with only the most needed listed: as many as fit, and at least one."""
    listed = {each.spec.name: each for each in tools if each.listed}
    order = [*(name for name in _MOST_NEEDED if name in listed), *(name for name in listed if name not in _MOST_NEEDED)]
    totals = accumulate(len(msgspec.json.encode(listed[name].spec)) for name in order)
    kept = {*order[:1], *(name for name, total in zip(order, totals, strict=True) if total <= max_bytes)}
    return [replace(each, listed=each.spec.name in kept) for each in tools]


def expand(names: Iterable[str], servers: Collection[str]) -> Iterator[str]:
    for name in filter(None, map(str.strip, ",".join(names).lower().split(","))):
        if name == "*" or name.startswith("hermes-"):
            yield "all"
        elif name == "mcp":
            yield from servers
        elif name not in _OWN_NAMES and f"mcp-{name}" in servers:
            yield f"mcp-{name}"
        else:
            yield from GROUPS.get(name, [name])


class ExtraToolset(Struct, frozen=True):
    """One that the settings bring: an MCP server or a plug-in's."""

    name: str
    summary: str
    enabled: bool = True
    missing: TekneError | None = None
