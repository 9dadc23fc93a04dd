"""Wiring `execute_code`."""

from collections.abc import Sequence
from dataclasses import dataclass

from tekne.app.scope import Scope
from tekne.contracts.extension import Extension
from tekne.contracts.tools import Tool
from tekne.execution.settings import CodeSettings
from tekne.tools.code import Code


@dataclass
class Scripting(Extension):
    scope: Scope

    def tools(self) -> Sequence[Tool]:
        scope = self.scope
        return Code(
            scope.workspace.shell,
            scope.workspace.commands,
            scope.limit,
            scope.app.config.read(CodeSettings),
            lambda: scope.toolbox.tools,
            lambda call: scope.toolbox.answer(call, scope.emit),
            scope.app.secrets.mask_in,
        ).tools()


def extensions(scope: Scope) -> list[Extension]:
    return [Scripting(scope)]
