"""The to-do list, kept in front of the model."""

from collections.abc import Sequence
from dataclasses import dataclass

from tekne.app.scope import Scope
from tekne.contracts.extension import Extension
from tekne.contracts.tools import Tool
from tekne.tools.todo import Todo


@dataclass
class Plan(Extension):
    todo: Todo

    def tools(self) -> Sequence[Tool]:
        return self.todo.tools()

    def reminder(self) -> str:
        return self.todo.unfinished()


def extensions(scope: Scope) -> list[Extension]:
    return [Plan(Todo(lambda: scope.transcript.last_result("todo")))]
