"""Telling one conversation's plug-ins and shell hooks of an event, and gathering what they say."""

import asyncio
import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from tekne.contracts.errors import TekneError
from tekne.contracts.events import Notice
from tekne.contracts.text import one_line
from tekne.features.plugins.process import PluginProcess
from tekne.features.plugins.service import running
from tekne.features.plugins.settings import HookSettings, PluginSettings, ShellHook
from tekne.features.plugins.shell_hooks import Consents, accepts_all, matching, run_hook
from tekne.runtime.backends import RUN_BY_THE_AGENT
from tekne.runtime.scope import Scope

log = logging.getLogger(__name__)


class Dispatcher:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._app = scope.app
        self._failed: dict[str, TekneError] = {}
        self._warned: set[str] = set()

    @property
    def plugins(self) -> list[PluginProcess]:
        """Those that have loaded."""
        return [each for each in running(self._app).enabled() if each.name not in self._failed]

    async def start(self) -> None:
        await running(self._app).take_up_changes()
        await asyncio.gather(*map(self._load, running(self._app).enabled()))
        for event, hooks in self._app.config.read(HookSettings).hooks.items():
            for hook in hooks:
                await self._ask_consent(event, hook)

    def hears(self, event: str) -> bool:
        return bool(matching(self._app, event)) or any(event in each.registered.hooks for each in self.plugins)

    async def fire(self, event: str, **keywords: Any) -> list[Any]:
        """What the hooks returned. Plug-ins go first, so that shell hooks see `args` as they have edited it.

        A hook that fails is passed over with a warning, except that one for `pre_tool_call` refuses the call.
        """
        scope, results, arguments = self._scope, [], keywords.get("args")
        seconds = self._app.current_config().read(PluginSettings).hook_timeout
        session, model = scope.transcript.id, scope.model.info.name
        keywords = {
            "session_id": session,
            "task_id": session,
            "platform": scope.options.source,
            "model": model,
        } | keywords
        for plugin in (each for each in running(self._app).enabled() if event in each.registered.hooks):
            with self._failing(event, plugin.name, f"`tekne plugins disable {plugin.name}` turns it off."):
                if plugin.name in self._failed:
                    raise self._failed[plugin.name]
                answer = await plugin.ask("hook", seconds, event=event, keywords=keywords)
                results += answer["results"]
                if event == "pre_tool_call" and arguments is not None:
                    arguments.clear()
                    arguments.update(answer["args"])
        for hook in matching(self._app, event, keywords.get("tool_name", "")):
            with self._failing(event, hook.command, "`tekne hooks doctor` checks it."):
                if (state := self._consent(event, hook)) == "changed":
                    cause = (
                        f"The script of the {event} hook `{one_line(hook.command)}` has changed since it was accepted."
                    )
                    raise TekneError(cause, "`tekne hooks accept` accepts it again.")
                if state == "accepted":
                    results.append(await run_hook(self._app, event, hook, keywords, scope.workspace.started_in))
        return [each for each in results if each is not None]

    def warn(self, key: str, text: str) -> None:
        """Once for each key, and only to an owner: it may name their files."""
        if key not in self._warned:
            self._warned.add(key)
            log.warning("%s", text)
            if self._scope.rights.is_owner:
                self._scope.emit(Notice(text, "warning"))

    @contextmanager
    def _failing(self, event: str, name: str, fix: str) -> Iterator[None]:
        try:
            yield
        except TekneError as error:
            self.warn(name, f"{error} {'Tool calls are blocked while it fails. ' * (event == 'pre_tool_call')}{fix}")
            if event == "pre_tool_call":
                cause = error.cause if self._scope.rights.is_owner else "One of the owner's hooks failed."
                raise TekneError(
                    f"Blocked. {cause}", "Do not reach the same effect another way. Tell the user."
                ) from None

    async def _load(self, plugin: PluginProcess) -> None:
        try:
            await plugin.start()
        except TekneError as error:
            self._failed[plugin.name] = error
            guarded = "It guards tool calls, so they are blocked. " * ("pre_tool_call" in plugin.registered.hooks)
            self.warn(plugin.name, f"{error} {guarded}`tekne plugins disable {plugin.name}` turns it off.")

    def _consent(self, event: str, hook: ShellHook) -> str:
        if self._scope.options.accept_hooks or accepts_all(self._app):
            return "accepted"
        return Consents(self._app.home, self._scope.workspace.started_in).state(event, hook)

    async def _ask_consent(self, event: str, hook: ShellHook) -> None:
        scope = self._scope
        if (state := self._consent(event, hook)) == "accepted" or scope.options.is_subtask:
            return
        asks = scope.user and scope.options.source == "cli" and not os.environ.get(RUN_BY_THE_AGENT)
        reason = f"a {event} hook in config.yaml, which will run from now on without asking"
        if (
            asks
            and scope.user
            and await scope.user.approve(hook.command, [reason]) in ("once", "conversation", "always")
        ):
            Consents(self._app.home, scope.workspace.started_in).give(event, hook)
        elif state == "not accepted":
            self.warn(
                hook.command, f"The {event} hook `{one_line(hook.command)}` is off until you run `tekne hooks accept`."
            )


def said(results: Sequence[Any], *actions: str) -> list[str]:
    """The messages of those that ask for one of these actions, in Hermes's form or in Claude Code's."""
    asked = (each for each in results if isinstance(each, dict))
    chosen = (each for each in asked if str(each.get("action") or each.get("decision")).lower() in actions)
    return [str(each.get("message") or each.get("reason") or "It gave no reason.") for each in chosen]


def replacement(results: Sequence[Any]) -> str | None:
    return next((each for each in results if isinstance(each, str)), None)
