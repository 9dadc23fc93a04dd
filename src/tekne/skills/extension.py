"""Skills in a conversation: the catalogue in the prompt, what is attached to requests, and the reading tools."""

import contextlib
import html
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import Annotated

from tekne.config.files import prompt_text, read_text
from tekne.contracts.errors import TekneError
from tekne.contracts.extension import Extension, Request
from tekne.contracts.messages import Attachment, Message
from tekne.contracts.models import ModelInfo
from tekne.contracts.text import FILE_NAME, language_of
from tekne.contracts.tools import Tool, ToolResult, about, tool
from tekne.skills.dependencies import SkillDependencies
from tekne.skills.library import Skill
from tekne.skills.presenting import Presenter, catalogue, main_language, search_results
from tekne.skills.routing import MAX_LOADED, Router, SkillRoute
from tekne.skills.sections import section

MAX_LISTED = 40
MAX_FOUND = 8
COMPACT_SKILL_BYTES = 1500
MAX_SUGGESTED = 5
WORTH_SUGGESTING = 0.05
SUGGESTIONS = "skill-matches"


@dataclass
class SkillsExtension(Extension):
    router: Callable[[], Router]
    """Looks at the disk afresh."""
    presenter: Presenter
    dependencies: SkillDependencies | None
    """None when another agent reads them, since it runs its own commands."""
    model: ModelInfo
    cleanup: contextlib.ExitStack
    _listed: list[Skill] | None = field(default=None, init=False)
    """Those in the system prompt, which stays as it is while skills come and go."""
    _offered: list[Skill] | None = field(default=None, init=False)

    def tools(self) -> Sequence[Tool]:
        return [tool(self.skills_list, "skills", read_only=True), tool(self.skill_view, "skills", read_only=True)]

    def instructions(self) -> str:
        if self.model.is_compact:
            return ""
        skills = self.router().offered if self._offered is None else self._offered
        self._listed = self._fitting(skills)
        guidance = prompt_text("tekne.skills", "instructions").format(language=main_language(skills))
        listing = catalogue(skills) if self._listed or not skills else f"There are {len(skills):,}, too many to list."
        return f"{guidance}\n{listing}".strip()

    async def before_turn(self, request: Request, history: Sequence[Message]) -> Sequence[Attachment]:
        router = self.router()
        self._offered = router.offered
        for name in dict.fromkeys(_names_in(history)):  # A resumed conversation goes on using them.
            with contextlib.suppress(TekneError):
                if self.dependencies and (earlier := router.find(name)):
                    await self.dependencies.take_up(earlier, earlier.document())
        asked = list(dict.fromkeys(map(router.get, request.skills)))
        # A small model runs whatever skill it is given, so a file's extension alone must not bring one.
        text = FILE_NAME.sub("", request.text) if self.model.is_compact else request.text
        routes = [route for route in router.route(text) if route.skill not in asked]
        most = 1 if self.model.is_compact else MAX_LOADED
        chosen = asked + [route.skill for route in routes if route.load][: max(0, most - len(asked))]
        in_context = [attachment for message in history for attachment in message.attachments]
        found = [await self._attachment(skill, router, len(chosen)) for skill in chosen]
        hints = (
            ""
            if self.model.is_compact
            else "\n".join(self._hints(request.text, router.offered, routes, chosen, in_context))
        )
        if hints:
            found.append(Attachment(SUGGESTIONS, "", f"<skills>\n{hints}\n</skills>"))
        return [attachment for attachment in found if attachment not in in_context]

    async def aclose(self) -> None:
        self.cleanup.close()

    async def skills_list(self, query: Annotated[str, about("What you want to do")] = "", category: str = "") -> str:
        """Search or list skills."""
        router = self.router()
        skills = [route.skill for route in router.route(query)] if query.strip() else router.offered
        skills = [skill for skill in skills if skill.category.lower().startswith(category.lower())]
        if not skills:
            return f"No skills match. Most are described in {main_language(router.offered)}: try other words in it."
        if query.strip():
            return search_results(skills[:MAX_FOUND])
        more = f"\n… and {len(skills) - MAX_LISTED:,} more. Give a query." if len(skills) > MAX_LISTED else ""
        return catalogue(skills[:MAX_LISTED]) + more

    async def skill_view(self, name: str, file_path: str = "") -> ToolResult:
        """Read a skill, or one of its files."""
        router = self.router()
        skill = router.get(name)
        if not file_path:
            text = await self._text(skill, router, self.model.budget(0.5, 200_000))
        elif (path := skill.file(file_path)).is_file():
            text = read_text(path)
        else:
            raise TekneError(f"{skill.name} has no file {file_path}.", "skill_view without file_path lists its files.")
        return ToolResult(text, untrusted=router.standing(skill).untrusted)

    def _fitting(self, skills: list[Skill]) -> list[Skill]:
        """All of them or none: a list that stops short would tell the model that there are no others."""
        budget = self.model.budget(0.06, 3000)
        sizes = accumulate(len(catalogue([skill]).encode()) + 1 for skill in skills)
        return skills if all(size <= budget for size in sizes) else []

    def _hints(
        self, request: str, offered: list[Skill], routes: list[SkillRoute], chosen: list[Skill], seen: list[Attachment]
    ) -> Iterator[str]:
        """Stands in for the part of the catalogue that the prompt lacks."""
        if self._listed is None:
            self._listed = self._fitting(offered)
        shown = "\n".join(each.text for each in seen if each.kind == SUGGESTIONS)
        loaded = {each.name for each in seen if each.kind == "skill"}
        known = loaded.union(skill.name for skill in (*self._listed, *chosen))
        best = (route.skill for route in routes[:MAX_SUGGESTED] if route.score >= WORTH_SUGGESTING)
        if new := [skill for skill in best if skill.name not in known and catalogue([skill]) not in shown]:
            yield f"These skills may fit. Read one with skill_view if it does.\n{catalogue(new)}"
        if offered and not self._listed and not chosen and (language := main_language(offered)) != language_of(request):
            yield f"The skills are described in {language}. Before a task, search skills_list with {language} words."

    async def _attachment(self, skill: Skill, router: Router, among: int) -> Attachment:
        max_bytes = COMPACT_SKILL_BYTES if self.model.is_compact else 40_000
        text = await self._text(skill, router, self.model.budget(min(0.15, 0.36 / among), max_bytes))
        tagged = f'<skill name="{html.escape(skill.name)}">\n{text}\n</skill>'
        return Attachment("skill", skill.name, tagged, router.standing(skill).untrusted)

    async def _text(self, skill: Skill, router: Router, max_bytes: int) -> str:
        document = skill.document()
        provided = await self.dependencies.take_up(skill, document) if self.dependencies else ""
        if self.model.is_compact and skill.learned and (steps := section(document.body, "Procedure")):
            document = replace(document, body=steps)
        parts = (router.standing(skill).note, self.presenter.text(skill, document, max_bytes), provided)
        return "\n\n".join(filter(None, parts))


def _names_in(history: Sequence[Message]) -> Iterator[str]:
    """The skills that have been attached or read."""
    for message in history:
        yield from (each.name for each in message.attachments if each.kind == "skill")
        for call in message.tool_calls:
            if call.name == "skill_view":
                with contextlib.suppress(ValueError, LookupError, TypeError):
                    yield str(json.loads(call.arguments)["name"])
