"""Plug-ins and shell hooks in a conversation: their tools and skills, and Hermes's events from `Extension`'s."""

import contextlib
import json
import re
import secrets
import time
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec

from tekne.contracts.errors import TekneError
from tekne.contracts.events import TurnEnded
from tekne.contracts.extension import Extension, Request, Turn
from tekne.contracts.messages import Attachment, Message
from tekne.contracts.models import Model
from tekne.contracts.text import cut_middle, one_line
from tekne.contracts.tools import TOOL_NAME, Tool, ToolResult, ToolSpec, coerced
from tekne.contracts.user import Decision
from tekne.features.plugins.dispatch import Dispatcher, replacement, said
from tekne.features.plugins.model_hooks import WatchedModel
from tekne.features.plugins.process import EXIT_SECONDS, PluginProcess, PluginTool
from tekne.features.plugins.service import running, toolset_of
from tekne.features.plugins.settings import PluginSettings
from tekne.runtime.scope import Scope
from tekne.safety.approvals import Action

MAX_CONTEXT_BYTES = 10_000


@dataclass(frozen=True)
class _Call:
    id: str
    started: float
    is_edited: bool


class PluginExtension(Extension):
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._hooks = Dispatcher(scope)
        self._calls: dict[int, _Call] = {}
        self._changed_paths: list[str] = []
        self._objections = 0
        self._began = 0.0
        running(scope.app).sessions.append(scope.transcript.id)

    async def start(self) -> None:
        scope = self._scope
        await self._hooks.start()
        for plugin in self._hooks.plugins:
            for skill in plugin.registered.skills:
                folder = Path(skill.path) if Path(skill.path).is_dir() else Path(skill.path).parent
                scope.named_skills[f"{plugin.name}:{skill.name}"] = folder
        if not scope.workspace.is_borrowed:
            scope.workspace.approvals.watch = self._watch_approval
        if scope.replaces:
            await self._hooks.fire(
                "on_session_reset", old_session_id=scope.replaces, new_session_id=scope.transcript.id
            )

    def tools(self) -> Sequence[Tool]:
        registered = ((plugin, each) for plugin in self._hooks.plugins for each in plugin.registered.tools)
        return [
            self._tool(plugin, each)
            for plugin, each in registered
            if each.is_ready and re.fullmatch(TOOL_NAME, each.name)
        ]

    def wrap_model(self, model: Model) -> Model:
        self._model = WatchedModel(model, self._hooks)
        return self._model

    async def before_turn(self, request: Request, history: Sequence[Message]) -> Sequence[Attachment]:
        scope, fire = self._scope, self._hooks.fire
        self._model.calls, self._objections, self._changed_paths, self._began = 0, 0, [], time.monotonic()
        if scope.options.parent_session:
            await fire("subagent_start", **self._as_child, child_goal=request.text)
        if not history:
            await fire("on_session_start")
        who = {"sender_id": scope.options.caller.account.partition(":")[2], "is_first_turn": not history}
        results = await fire("pre_llm_call", user_message=request.text, conversation_history=_plain(history), **who)
        # What a plug-in knows is the owner's.
        if not (scope.rights.is_owner and scope.options.uses_memory):
            return ()
        found = (each.get("context") if isinstance(each, dict) else each for each in results)
        text = "\n\n".join(each for each in found if isinstance(each, str) and each.strip())
        return (
            [Attachment("context", "", cut_middle(text, scope.model.info.budget(0.1, MAX_CONTEXT_BYTES)))]
            if text
            else []
        )

    async def before_tool(self, tool: Tool, arguments: dict[str, Any]) -> None:
        name, asked, call_id = tool.spec.name, deepcopy(arguments), f"call_{secrets.token_hex(6)}"
        self._calls[id(arguments)] = _Call(call_id, time.monotonic(), False)
        results = await self._hooks.fire("pre_tool_call", tool_name=name, args=arguments, tool_call_id=call_id)
        if reasons := said(results, "block"):
            raise TekneError(f"Blocked by a hook: {' '.join(reasons)}", "Do not reach the same effect another way.")
        if reasons := said(results, "approve"):
            action = f"{name} {msgspec.json.encode(arguments).decode()}"
            await self._scope.workspace.approvals.require(
                action, [Action(action, f"a hook asks: {each}") for each in reasons]
            )
        self._calls[id(arguments)] = _Call(call_id, time.monotonic(), arguments != asked)

    async def after_tool(self, name: str, arguments: dict[str, Any], result: ToolResult) -> ToolResult:
        if not (call := self._calls.pop(id(arguments), None)):
            return result  # It was refused before any hook heard of it.
        if name in ("write_file", "patch") and not result.is_error:
            self._changed_paths += re.findall(r"(?m)^\+\+\+ (.+)", result.diff) or [str(arguments.get("path"))]
        text = self._scope.app.secrets.mask_result(result.text)
        about: dict[str, Any] = {"tool_name": name, "args": arguments, "tool_call_id": call.id}
        about |= {"status": "error" if result.is_error else "ok", "duration_ms": _milliseconds(call.started)}
        if name == "terminal":
            text = await self._terminal_result(str(arguments.get("command")), text)
        await self._hooks.fire("post_tool_call", **about, result=text)
        replaced = replacement(await self._hooks.fire("transform_tool_result", **about, result=text))
        ran_as = f"a hook made it: {one_line(str(arguments.get('command') or arguments), 200)}" * call.is_edited
        return replace(
            result, text=text if replaced is None else replaced, note="; ".join(filter(None, (result.note, ran_as)))
        )

    async def before_reply(self, reply: str) -> str:
        if not (paths := list(dict.fromkeys(self._changed_paths))):
            return ""
        results = await self._hooks.fire(
            "pre_verify", attempt=self._objections, final_response=reply, changed_paths=paths
        )
        self._objections += 1
        return " ".join(said(results, "continue", "block"))

    async def after_turn(self, turn: Turn) -> TurnEnded:
        fire, result = self._hooks.fire, turn.result
        if result.reply and result.stop_reason != "interrupted":
            history = _plain(self._scope.transcript.messages)
            await fire(
                "post_llm_call",
                user_message=turn.messages[0].content,
                assistant_response=result.reply,
                conversation_history=history,
            )
        await fire(
            "on_session_end",
            completed=result.stop_reason == "completed",
            interrupted=result.stop_reason == "interrupted",
        )
        if self._scope.options.parent_session:
            ending = {"child_summary": result.reply, "child_status": result.stop_reason}
            await fire("subagent_stop", **self._as_child, **ending, duration_ms=_milliseconds(self._began))
        return result

    async def aclose(self) -> None:
        shared, session = running(self._scope.app), self._scope.transcript.id
        try:
            # After a reload, the conversation lives on in another of these.
            if shared.sessions.count(session) == 1:
                await self._hooks.fire("on_session_finalize")
                for plugin in (each for each in self._hooks.plugins if each.is_running):
                    with contextlib.suppress(TekneError):
                        await plugin.ask("forget", EXIT_SECONDS, session_id=session)
        finally:
            await shared.leave(session)

    @property
    def _as_child(self) -> dict[str, str]:
        return {"parent_session_id": self._scope.options.parent_session, "child_session_id": self._scope.transcript.id}

    def _tool(self, plugin: PluginProcess, registered: PluginTool) -> Tool:
        app, session = self._scope.app, self._scope.transcript.id
        schema = {"type": "object", "properties": {}} | registered.parameters

        async def run(arguments: dict[str, Any]) -> ToolResult:
            if plugin not in self._hooks.plugins:
                raise TekneError(f"Refused: the user has turned the plug-in {plugin.name} off.")
            seconds, keywords = (
                app.config.read(PluginSettings).tool_timeout,
                {"task_id": session, "session_id": session},
            )
            value = await plugin.ask(
                "tool", seconds, name=registered.name, arguments=coerced(arguments, schema), keywords=keywords
            )
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            return ToolResult(text, is_error=bool(re.match(r'\{\s*"error":\s*"[^"]', text)), untrusted=True)

        spec = ToolSpec(registered.name, one_line(registered.description, 2000), schema)
        return Tool(spec, run, toolset_of(plugin.name, registered), listed=False, outward=True)

    async def _terminal_result(self, command: str, text: str) -> str:
        if not self._hooks.hears("transform_terminal_output") or not text.startswith('{"output":'):
            return text
        fields, end = json.JSONDecoder().raw_decode(text)
        about = {"command": command, "output": fields["output"], "returncode": fields["exit_code"]}
        if (output := replacement(await self._hooks.fire("transform_terminal_output", **about))) is None:
            return text
        return msgspec.json.encode(fields | {"output": output}).decode() + text[end:]

    async def _watch_approval(self, action: str, rules: Sequence[str], decision: Decision | None) -> None:
        about = {"command": action, "description": ", ".join(rules), "pattern_keys": list(rules)}
        if decision is None:
            await self._hooks.fire("pre_approval_request", **about)
        else:
            await self._hooks.fire(
                "post_approval_response", **about, choice=decision.replace("conversation", "session")
            )


def _plain(messages: Sequence[Message]) -> list[dict[str, str]]:
    return [{"role": each.role, "content": each.content} for each in messages]


def _milliseconds(since: float) -> int:
    return round((time.monotonic() - since) * 1000)
