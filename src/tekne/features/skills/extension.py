"""Skills in a conversation: the catalogue in the prompt, what is attached to requests, and the reading tools."""

import contextlib
import html
import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import Any

from tekne.config.files import prompt_text, user_path
from tekne.contracts.errors import TekneError
from tekne.contracts.extension import Extension, Request
from tekne.contracts.messages import Attachment, Message
from tekne.contracts.text import FILE_NAME, language_of
from tekne.contracts.tools import Tool, ToolResult
from tekne.features.skills.dependencies import SkillDependencies
from tekne.features.skills.presenting import Presenter, catalogue, main_language
from tekne.features.skills.routing import MAX_LOADED, Router, SkillRoute
from tekne.features.skills.service import audience, open_library
from tekne.features.skills.settings import SkillSettings
from tekne.features.skills.skill import Skill
from tekne.features.skills.status import SkillStatuses
from tekne.features.skills.tools import SkillReader
from tekne.runtime.scope import Scope

COMPACT_SKILL_BYTES = 1500
MAX_SUGGESTED = 5
WORTH_SUGGESTING = 0.05
SUGGESTIONS = "skill-matches"


class SkillsExtension(Extension):
    def __init__(self, scope: Scope, dependencies: SkillDependencies) -> None:
        self.model = scope.model.info
        self._scope = scope
        self._dependencies = dependencies
        self._cleanup = contextlib.ExitStack()
        self._library = open_library(scope.app)
        presenter = Presenter(scope.app.config.read(SkillSettings), scope.transcript.id)
        self._reader = SkillReader(self._current_router, presenter, self.model, dependencies)
        self._offered: list[Skill] | None = None
        # Those in the system prompt, which stays as it is while skills come and go.
        self._listed: list[Skill] | None = None

    async def start(self) -> None:
        folders = [user_path(folder).absolute() for folder in self._scope.options.skill_dirs]
        if folders or self._scope.named_skills:
            self._library = self._cleanup.enter_context(
                self._library.extended(self._scope.app.search, folders, self._scope.named_skills)
            )

    def router(self) -> Router:
        self._library.refresh()
        return self._router()

    def tools(self) -> Sequence[Tool]:
        return self._reader.tools()

    def instructions(self) -> str:
        if self.model.is_compact:
            return ""
        skills = self.router().offered if self._offered is None else self._offered
        self._listed = self._fitting(skills)
        guidance = prompt_text("tekne.features.skills", "instructions").format(language=main_language(skills))
        listing = catalogue(skills) if self._listed or not skills else f"There are {len(skills):,}, too many to list."
        return f"{guidance}\n{listing}".strip()

    async def before_turn(self, request: Request, history: Sequence[Message]) -> Sequence[Attachment]:
        router = await self._current_router()
        self._offered = router.offered
        for name in dict.fromkeys(_names_in(history)):  # A resumed conversation goes on using them.
            with contextlib.suppress(TekneError):
                if earlier := router.find(name):
                    await self._dependencies.take_up(earlier, earlier.document())
        asked = list(dict.fromkeys(map(router.get, request.skills)))
        # A small model runs whatever skill it is given, so a file's extension alone must not bring one.
        text = FILE_NAME.sub("", request.text) if self.model.is_compact else request.text
        # A model that sees the whole catalogue finds the rest itself, with no embedding model loaded.
        by_meaning = self.model.is_compact or not self._fitting(router.offered)
        routes = [] if asked else await router.route(text, by_meaning=by_meaning)
        chosen = asked or [route.skill for route in routes if route.load][: 1 if self.model.is_compact else MAX_LOADED]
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

    async def after_tool(self, name: str, arguments: dict[str, Any], result: ToolResult) -> ToolResult:
        """A model that wants to edit a workbook looks for a tool, and what does it is a skill."""
        if name != "tool_search" or result.is_error or "skill_view" not in self._scope.toolbox.tools:
            return result
        router = await self._current_router()
        routes = await router.route(str(arguments.get("query")), by_meaning=not self._fitting(router.offered))
        if not (fitting := [route.skill for route in routes if route.load]):
            return result
        hint = Attachment(SUGGESTIONS, "", f"A skill does this. Read it with skill_view.\n{catalogue(fitting)}")
        return replace(result, attachments=(*result.attachments, hint))

    async def aclose(self) -> None:
        self._cleanup.close()

    async def _current_router(self) -> Router:
        await self._library.refresh_async()
        return self._router()

    def _router(self) -> Router:
        app, toolbox = self._scope.app, self._scope.toolbox
        equipped = replace(audience(app, self._scope.options), tools=toolbox.tools, toolsets=toolbox.toolsets)
        return Router(self._library, app.search, SkillStatuses(app.database), equipped)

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
        best = (route.skill for route in routes[:MAX_SUGGESTED] if route.is_related or route.words >= WORTH_SUGGESTING)
        if new := [skill for skill in best if skill.name not in known and catalogue([skill]) not in shown]:
            yield f"These skills may fit. Read one with skill_view if it does.\n{catalogue(new)}"
        is_by_words = not (self._listed or chosen or self._scope.app.search.knows_meaning)
        if offered and is_by_words and (language := main_language(offered)) != language_of(request):
            yield f"The skills are described in {language}. Before a task, search skills_list with {language} words."

    async def _attachment(self, skill: Skill, router: Router, among: int) -> Attachment:
        max_bytes = COMPACT_SKILL_BYTES if self.model.is_compact else 40_000
        text = await self._reader.text_of(skill, router, self.model.budget(min(0.15, 0.36 / among), max_bytes))
        tagged = f'<skill name="{html.escape(skill.name)}">\n{text}\n</skill>'
        return Attachment("skill", skill.name, tagged, router.status(skill).untrusted)


def _names_in(history: Sequence[Message]) -> Iterator[str]:
    """The skills that have been attached or read."""
    for message in history:
        yield from (each.name for each in message.attachments if each.kind == "skill")
        for call in message.tool_calls:
            if call.name == "skill_view":
                with contextlib.suppress(ValueError, LookupError, TypeError):
                    yield str(json.loads(call.arguments)["name"])


def extensions(scope: Scope) -> list[Extension]:
    dependencies = SkillDependencies(scope)
    return [SkillsExtension(scope, dependencies), dependencies]
