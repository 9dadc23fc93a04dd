"""The `tekne_manual` tool."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from tekne.contracts.extension import Extension
from tekne.contracts.tools import Tool, about, tool
from tekne.runtime.scope import Scope


def extensions(scope: Scope) -> list[Extension]:
    return [ManualExtension(scope)]


@dataclass
class ManualExtension(Extension):
    scope: Scope

    def tools(self) -> Sequence[Tool]:
        return [tool(self.tekne_manual, "skills", read_only=True, listed=False)]

    def tekne_manual(self, query: Annotated[str, about("English words, or a page such as gateway.md")]) -> str:
        """Search your own manual: how to set up Tekne, its commands, settings, models, chat apps and MCP servers."""
        from tekne.features.manual.pages import look_up

        return look_up(query, self.scope.model.info.budget(0.1, 9000))
