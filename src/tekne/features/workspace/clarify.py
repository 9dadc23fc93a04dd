"""The `clarify` tool."""

from dataclasses import dataclass

from tekne.contracts.tools import Tool, tool
from tekne.contracts.user import User


@dataclass(frozen=True)
class Clarify:
    user: User | None

    def tools(self) -> list[Tool]:
        return [tool(self.clarify, "clarify")]

    async def clarify(self, question: str, choices: tuple[str, ...] = ()) -> str:
        """Ask the user a question when a wrong guess would be costly."""
        answer = await self.user.ask(question, choices) if self.user else ""
        if not answer:
            return "Nobody answered. Choose the safest reasonable option, and say in your reply what you assumed."
        return f"The user answered: {answer}"
