"""The `todo` tool. The list lives in the conversation, so it follows resume and undo by itself."""

from collections.abc import Callable
from typing import Annotated, Literal

import msgspec
from msgspec import Struct

from tekne.contracts.tools import Tool, ToolResult, about, tool


class Item(msgspec.Struct, frozen=True):
    id: str
    content: str = ""
    status: Literal["pending", "in_progress", "completed", "cancelled"] = "pending"


class Todo(Struct, frozen=True):
    last_result: Callable[[], str]

    def current(self) -> list[Item]:
        try:
            # A reminder may follow the JSON.
            return msgspec.json.decode(self.last_result().partition("\n")[0], type=dict[str, list[Item]])["todos"]
        except (msgspec.DecodeError, KeyError):
            return []  # There is none, or another program wrote it in an imported session.

    def unfinished(self) -> str:
        """The whole list, while any of it is left to do."""
        items = self.current()
        if all(item.status in ("completed", "cancelled") for item in items):
            return ""
        return "\n".join(["[Your todo list]", *(f"{item.id}. [{item.status}] {item.content}" for item in items)])

    def tools(self) -> list[Tool]:
        return [tool(self.todo, "todo", bounded=True)]

    async def todo(
        self, todos: list[Item] | None = None, merge: Annotated[bool, about("Update by id, keep the rest")] = False
    ) -> ToolResult:
        """Keep a plan for a task of several steps. Without arguments, shows it."""
        items = {item.id: item for item in self.current()} if merge or todos is None else {}
        for item in todos or ():
            items[item.id] = Item(item.id, item.content or items.get(item.id, item).content, item.status)
        done = sum(item.status in ("completed", "cancelled") for item in items.values())
        doing = "".join(f" · {item.content}" for item in items.values() if item.status == "in_progress")
        text = msgspec.json.encode({"todos": list(items.values())}).decode()
        return ToolResult(text, note=f"{done}/{len(items)} done{doing}")
