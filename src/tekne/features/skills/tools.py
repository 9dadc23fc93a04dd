"""The tools `skills_list`, `skill_view` and `skill_manage`."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Annotated

from msgspec import Struct
from msgspec.structs import replace

from tekne.config.files import read_text
from tekne.contracts.errors import TekneError
from tekne.contracts.models import ModelInfo
from tekne.contracts.tools import Tool, ToolResult, about, tool
from tekne.features.skills.dependencies import SkillDependencies
from tekne.features.skills.draft import Action, SkillEdit
from tekne.features.skills.presenting import Presenter, catalogue, main_language, search_results
from tekne.features.skills.routing import Router
from tekne.features.skills.sections import section
from tekne.features.skills.skill import Skill

MAX_LISTED = 40

MAX_FOUND = 8


class SkillReader(Struct, frozen=True):
    router: Callable[[], Awaitable[Router]]
    """Looks at the disk afresh."""
    presenter: Presenter
    model: ModelInfo
    dependencies: SkillDependencies | None = None
    """None when another agent reads them, since it runs its own commands."""

    def tools(self) -> Sequence[Tool]:
        return [tool(self.skills_list, "skills", read_only=True), tool(self.skill_view, "skills", read_only=True)]

    async def skills_list(self, query: Annotated[str, about("What you want to do")] = "", category: str = "") -> str:
        """Search or list skills."""
        router = await self.router()
        skills = await router.search(query) if query.strip() else router.offered
        skills = [skill for skill in skills if skill.category.lower().startswith(category.lower())]
        if not skills:
            return f"No match. Most skills are described in {main_language(router.offered)}: try other words in it."
        if query.strip():
            return search_results(skills[:MAX_FOUND])
        more = f"\n… and {len(skills) - MAX_LISTED:,} more. Give a query." if len(skills) > MAX_LISTED else ""
        return catalogue(skills[:MAX_LISTED]) + more

    async def skill_view(self, name: str, file_path: str = "") -> ToolResult:
        """Read a skill, or one of its files."""
        router = await self.router()
        skill = router.get(name)
        if not file_path:
            text = await self.text_of(skill, router, self.model.budget(0.5, 200_000))
        elif (path := skill.file(file_path)).is_file():
            text = read_text(path)
        else:
            raise TekneError(f"{skill.name} has no file {file_path}.", "skill_view without file_path lists its files.")
        return ToolResult(text, untrusted=router.status(skill).untrusted)

    async def text_of(self, skill: Skill, router: Router, max_bytes: int) -> str:
        document = skill.document()
        provided = await self.dependencies.take_up(skill, document) if self.dependencies else ""
        if self.model.is_compact and skill.learned and (steps := section(document.body, "Procedure")):
            document = replace(document, body=steps)
        parts = (router.status(skill).note, self.presenter.text(skill, document, max_bytes), provided)
        return "\n\n".join(filter(None, parts))


def manage_tool(apply: Callable[[SkillEdit], Awaitable[str]]) -> Tool:
    """Whoever offers it decides what becomes of each change."""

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
    ) -> str:
        """Save or change a skill. Prefer patch to edit, which replaces it whole."""
        if action == "patch" and new_string is None:
            raise TekneError("Arguments are missing.", "A patch takes old_string and new_string.")
        text = file_content or content
        return await apply(
            SkillEdit(action, name, text, old_string, new_string or "", replace_all, category, file_path)
        )

    return tool(skill_manage, "skills", outward=True)
