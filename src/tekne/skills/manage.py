"""The `skill_manage` tool. Whoever offers it decides what becomes of each change."""

from collections.abc import Callable
from typing import Annotated

from tekne.contracts.errors import TekneError
from tekne.contracts.tools import Tool, ToolResult, about, tool
from tekne.skills.draft import Action, SkillEdit


def manage_tool(apply: Callable[[SkillEdit], ToolResult | str]) -> Tool:
    async def skill_manage(
        action: Action,
        name: str,
        content: Annotated[str, about("Whole SKILL.md, with name and description in front matter")] = "",
        old_string: str = "",
        new_string: str | None = None,
        replace_all: bool = False,
        category: str = "",
        file_path: str = "",
        file_content: str = "",
    ) -> ToolResult | str:
        """Save or change a skill. Prefer patch to edit, which replaces it whole."""
        if action == "patch" and new_string is None:
            raise TekneError("Arguments are missing.", "A patch takes old_string and new_string.")
        text = file_content or content
        return apply(SkillEdit(action, name, text, old_string, new_string or "", replace_all, category, file_path))

    return tool(skill_manage, "skills", outward=True)
