"""A conversation as front ends hold it: opened, switched and rebuilt, with the features plugged in."""

import time
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from functools import partial
from typing import TypeVar

from tekne.agent.conversation import Conversation
from tekne.agent.prompt import system_prompt
from tekne.agent.settings import AgentSettings, CompressionSettings
from tekne.agent.tokens import tokens_of
from tekne.agent.window import Window
from tekne.contracts.errors import TekneError
from tekne.contracts.events import Emit, Event, Notice, TurnEnded, ignore
from tekne.contracts.extension import Extension, Inbox, Request
from tekne.contracts.messages import Usage
from tekne.contracts.text import cut_middle, dollars
from tekne.contracts.user import User
from tekne.runtime.app import App
from tekne.runtime.models import open_model
from tekne.runtime.options import Options
from tekne.runtime.scope import Scope
from tekne.runtime.tally import Tally
from tekne.runtime.toolbox import build_toolbox, output_limit
from tekne.runtime.workspace import Workspace, open_workspace
from tekne.store.sessions import Session, new_session_id
from tekne.store.transcript import Transcript

E = TypeVar("E", bound=Extension)


class Chat:
    """Call `open` before anything else, and `aclose` at the end. A change that fails leaves it as it was."""

    scope: Scope
    conversation: Conversation

    def __init__(self, app: App, options: Options, user: User | None = None, emit: Emit = ignore) -> None:
        self.app = app
        self.options = options
        self.emit = emit
        self.last_sent_at = 0.0
        self._user = user
        self._tally = Tally()
        self._session = AsyncExitStack()
        self._parts = AsyncExitStack()

    @property
    def transcript(self) -> Transcript:
        return self.scope.transcript

    async def open(
        self, session: Session | None = None, session_id: str = "", workspace: Workspace | None = None
    ) -> None:
        """Resume `session`, or start a new one, under `session_id` and in `workspace` if those are given."""
        async with AsyncExitStack() as opened:
            session_id = session.id if session else session_id or new_session_id()
            transcript = Transcript(self.app.sessions, session_id, self.options.source, self.options.person)
            opened.callback(transcript.close)
            last_cwd = session.cwd if session else ""
            workspace = workspace or await open_workspace(self.app, self.options, self._user, last_cwd, self.emit)
            opened.push_async_callback(workspace.aclose)
            transcript.cwd = lambda: str(workspace.folder)
            await self._build(self.options, transcript, workspace)
            previous, self._session = self._session, opened.pop_all()
        await previous.aclose()

    async def reload(self, options: Options | None = None) -> None:
        """Read the settings again, and rebuild the model, the tools and the system prompt."""
        self.app.reload_config()
        await self._build(options or self.options, self.transcript, self.scope.workspace)
        self.transcript.describe(prompt_key="")

    async def send(self, request: Request, inbox: Inbox | None = None) -> TurnEnded:
        first, self.last_sent_at = self.options, time.time()
        request = replace(request, skills=(*first.skills, *request.skills), images=(*first.images, *request.images))
        result = await self.conversation.send(request, self.emit, inbox)
        self.options = replace(self.options, skills=(), images=())
        return result

    def follow_up(self) -> str:
        """What to send now, though the user has said nothing; usually empty."""
        return next(filter(None, (extension.follow_up() for extension in self.conversation.extensions)), "")

    def status_line(self) -> str:
        info, (count, tokens) = self.scope.model.info, self.transcript.measured
        used = (tokens + tokens_of(self.transcript.messages[count:])) / info.context_length
        cost = sum((each.usage for each in self.app.ledger.of_session(self.transcript.id)), Usage()).cost_usd
        return f"{info.name} · context {min(1, used):.0%}" + f" · {dollars(cost)}" * bool(cost)

    @classmethod
    async def beside(cls, scope: Scope, options: Options, workspace: Workspace | None = None) -> "Chat":
        """A new one in the same folder, of which only the warnings are shown there.

        With no `workspace` it has its own, and so can outlast that conversation.
        """

        def pass_on_warnings(event: Event) -> None:
            if isinstance(event, Notice) and event.level == "warning":
                scope.emit(event)

        chat = cls(
            scope.app, replace(options, cwd=str(scope.workspace.folder), worktree=False), scope.user, pass_on_warnings
        )
        await chat.open(workspace=workspace)
        chat.scope.workspace.approvals.injection_seen = scope.workspace.approvals.injection_seen
        return chat

    async def warm_up(self) -> None:
        for extension in self.conversation.extensions:
            # Whatever goes wrong here will go wrong again, and be reported, when there is a request.
            with suppress(TekneError):
                await extension.warm_up()

    def interrupt(self) -> bool:
        """Stop the running turn, if there is one."""
        return hasattr(self, "conversation") and self.conversation.interrupt()

    def extension(self, kind: type[E]) -> E:
        return next(each for each in self.conversation.extensions if isinstance(each, kind))

    async def aclose(self) -> None:
        async with self._session:
            await self._parts.aclose()

    async def _build(self, options: Options, transcript: Transcript, workspace: Workspace) -> None:
        app = self.app
        async with AsyncExitStack() as built:
            model = await open_model(app, options, transcript.id, options.purpose, self._tally.add_step)
            built.push_async_callback(model.aclose)
            limit = output_limit(app, model.info)
            scope = Scope(app, options, self._user, transcript, workspace, model, limit, self.emit, self._tally)
            if hasattr(self, "scope") and self.transcript is not transcript:
                scope.replaces = self.transcript.id
            built_in = app.features.collect("extension", "extensions", scope)
            for extension in built_in:
                built.push_async_callback(extension.aclose)
            extensions = [*built_in, *app.extensions]
            for extension in extensions:
                await extension.start()
            scope.toolbox = toolbox = build_toolbox(scope, extensions)

            def build_prompt(emit: Emit) -> str:
                sections = [extension.instructions() for extension in extensions]
                sections += [] if model.info.is_compact else [toolbox.instructions()]
                sections.append(cut_middle(options.instructions, model.info.budget(0.1, 20_000)))
                return app.secrets.mask(system_prompt(app.home, scope.project, model.info, sections, emit))

            for extension in reversed(extensions):
                model = extension.wrap_model(model)
            max_turns = options.max_turns or app.config.read(AgentSettings).max_turns
            window = Window(
                transcript,
                model,
                partial(scope.open_side_model, "compression"),
                lambda: "\n\n".join(filter(None, (extension.reminder() for extension in extensions))),
                app.config.read(CompressionSettings),
            )
            self.conversation = Conversation(
                transcript,
                model,
                toolbox,
                extensions,
                build_prompt,
                max_turns,
                window,
                app.secrets.mask,
                self._tally.take_side_usage,
            )
            self.scope, self.options = scope, options
            previous, self._parts = self._parts, built.pop_all()
        await previous.aclose()
