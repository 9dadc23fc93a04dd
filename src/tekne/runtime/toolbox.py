"""Gathering a conversation's tools."""

from collections.abc import Sequence

from tekne.contracts.errors import TekneError
from tekne.contracts.events import Notice
from tekne.contracts.extension import Extension
from tekne.contracts.models import ModelInfo
from tekne.contracts.tools import CUSTOM_TOOLSET, Tool
from tekne.execution.output import OutputLimit
from tekne.runtime.app import App
from tekne.runtime.gate import ToolGate, choose_toolsets
from tekne.runtime.scope import Scope
from tekne.tools.settings import OutputSettings
from tekne.tools.toolbox import Toolbox
from tekne.tools.toolsets import HERMES_ONLY, TOOLSETS, fitted, is_free_name

SMALL_WINDOW = 8192
SMALL_WINDOW_SHARE = 0.12
"""What the schemas of listed tools may take of a window below that."""
COMPACT_OUTPUT_BYTES = 3000


def output_limit(app: App, model: ModelInfo) -> OutputLimit:
    most = model.budget(0.15, app.config.read(OutputSettings).max_bytes)
    return OutputLimit(min(most, COMPACT_OUTPUT_BYTES) if model.is_compact else most, app.home.cache / "output")


def missing_for_tools(app: App) -> dict[str, TekneError]:
    """What each tool or toolset that cannot work yet needs."""
    found = (find(app) for find in app.features.providing("extension", "missing").values())
    return {name: need for needs in found for name, need in needs.items()}


def build_toolbox(scope: Scope, extensions: Sequence[Extension]) -> Toolbox:
    app, options, model = scope.app, scope.options, scope.model.info
    every = _with_distinct_names(scope, [tool for extension in extensions for tool in extension.tools()])
    tool_providers = {provider.toolset: provider for extension in extensions for provider in extension.tool_providers()}
    choice = choose_toolsets(app, options.source, tool_providers, options.toolsets)
    existing = {*TOOLSETS, *tool_providers, *(each.toolset for each in every)}
    if unknown := [name for name in choice.unknown(existing) if options.toolsets or not HERMES_ONLY.fullmatch(name)]:
        known = ", ".join(sorted(existing))
        scope.emit(Notice(f"Ignoring the unknown toolset {', '.join(unknown)}. These exist: {known}.", "warning"))

    needs, gate = missing_for_tools(app), ToolGate(scope, tool_providers)
    every = gate.admitted(every)
    chosen = [(each, needs.get(each.spec.name) or needs.get(each.toolset)) for each in choice.select(every)]
    lacking = [(each, need) for each, need in chosen if need]
    for text in dict.fromkeys(str(need) for each, need in lacking if each.toolset in options.toolsets):
        scope.emit(Notice(text, "warning"))
    tools = [each for each, need in chosen if not need]
    if model.is_compact:
        tools = fitted(tools, 0)
    elif model.context_length < SMALL_WINDOW:
        tools = fitted(tools, model.budget(SMALL_WINDOW_SHARE, SMALL_WINDOW))
    offered = [provider for name, provider in tool_providers.items() if choice.has(name) and gate.admits(provider)]
    return Toolbox(
        tools, scope.limit, [gate, *extensions], search=scope.app.search, tool_providers=offered, lacking=lacking
    )


def _with_distinct_names(scope: Scope, tools: Sequence[Tool]) -> list[Tool]:
    """Guards know Tekne's tools by name, so no other may take one of those."""
    own = {each.spec.name for each in tools if each.toolset != CUSTOM_TOOLSET and not is_free_name(each.toolset)}
    taken, kept = {*own, "tool_search", "tool_call"}, []
    for each in tools:
        if each.toolset == CUSTOM_TOOLSET and each.spec.name in taken:
            raise TekneError(f"There already is a tool named {each.spec.name}.", "Give yours another name.")
        if is_free_name(each.toolset) and each.spec.name in taken:
            scope.emit(
                Notice(f"{each.toolset} cannot replace the tool {each.spec.name}, so its own is left out.", "warning")
            )
        else:
            taken.add(each.spec.name)
            kept.append(each)
    return kept
