"""Which tools a conversation has: what its caller's rights and the settings both allow, asked again for each call."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from tekne.contracts.errors import TekneError
from tekne.contracts.extension import Extension
from tekne.contracts.tools import Tool, ToolProvider
from tekne.people.rights import ANYONE
from tekne.runtime.app import App
from tekne.runtime.rights import rights_of
from tekne.runtime.scope import Scope
from tekne.tools.settings import DisabledToolsetSettings, ToolsetSettings
from tekne.tools.toolsets import ToolsetChoice, is_free_name


def configured_toolsets(app: App, platform: str) -> tuple[str, ...]:
    settings = app.config.read(ToolsetSettings)
    by_platform = {name.lower(): names for name, names in settings.platform_toolsets.items()}
    # An orchestrator's runs come from the command line too, and a program or a browser has the same.
    return by_platform.get("cli" if platform in ("tool", "python", "web") else platform, settings.toolsets)


def choose_toolsets(
    app: App, platform: str, servers: Collection[str], flag: Sequence[str] = (), without: Sequence[str] = ()
) -> ToolsetChoice:
    """`flag` is what `-t` gave, which goes before the settings."""
    disabled = (*app.config.read(DisabledToolsetSettings).disabled_toolsets, *without)
    return ToolsetChoice.of(flag or configured_toolsets(app, platform), disabled, servers, exact=bool(flag))


@dataclass
class ToolGate(Extension):
    """It sees each call before any other extension does."""

    scope: Scope
    servers: Collection[str]

    def admitted(self, tools: Iterable[Tool]) -> list[Tool]:
        rights = rights_of(self.scope.app, self.scope.options.caller)
        kept = [each for each in tools if rights.has(*_rights_to(each))]
        for choice in self._choices():
            kept = list(choice.select(kept))
        return kept

    def admits(self, provider: ToolProvider) -> bool:
        rights = rights_of(self.scope.app, self.scope.options.caller)
        return rights.has(provider.toolset) and all(choice.has(provider.toolset) for choice in self._choices())

    async def before_tool(self, tool: Tool, arguments: dict[str, Any]) -> None:
        scope, name = self.scope, tool.spec.name
        finds_others = tool.toolset == "tools"
        rights_of(scope.app, scope.options.caller).require(name, *([ANYONE] if finds_others else _rights_to(tool)))
        if not finds_others and not (self.admitted([tool]) and await self._is_still_served(tool)):
            raise TekneError(f"Refused: the user has turned {name} off.", "Do not reach the same effect another way.")
        await scope.workspace.follow_settings()

    def _choices(self) -> list[ToolsetChoice]:
        """A sub-agent answers to the conversation that it works for, and a job to the chat app that it came from."""
        app, options = self.scope.app, self.scope.workspace.options
        app.current_config()
        from_chat = [choose_toolsets(app, options.caller.platform, self.servers)] if options.caller.account else []
        return [choose_toolsets(app, options.source, self.servers, options.toolsets, options.without), *from_chat]

    async def _is_still_served(self, tool: Tool) -> bool:
        for provider in self.scope.toolbox.tool_providers:
            if provider.toolset == tool.toolset:
                await provider.load(meant=True)
                return any(each.spec.name == tool.spec.name for each in provider.tools())
        return True


def _rights_to(tool: Tool) -> tuple[str, ...]:
    """Any of these will do. A plug-in chooses its tools' names, so those give no right."""
    return (tool.toolset,) if is_free_name(tool.toolset) else (tool.toolset, tool.spec.name)
