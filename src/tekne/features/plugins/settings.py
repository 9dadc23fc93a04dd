"""The settings in config.yaml for plug-ins and shell hooks."""

import os
import re
import shlex
import sys
from typing import Annotated, Any

from msgspec import Meta, Struct

from tekne.config.loading import Settings, spelling_in
from tekne.contracts.tools import about

_EVENTS = """pre_tool_call post_tool_call transform_tool_result transform_terminal_output pre_llm_call post_llm_call
    transform_llm_output pre_verify pre_api_request post_api_request api_request_error on_session_start on_session_end
    on_session_finalize on_session_reset subagent_start subagent_stop pre_approval_request post_approval_response"""
EVENTS = tuple(_EVENTS.split())
MAX_HOOK_SECONDS = 300

Seconds = Annotated[float, Meta(gt=0)]


class PluginSettings(Settings, frozen=True):
    section = "plugins"

    enabled: Annotated[tuple[str, ...], about("The plug-ins that load, in the order that their hooks run.")] = ()
    disabled: Annotated[tuple[str, ...], about("These do not load, even if `enabled` lists them.")] = ()
    hook_timeout: Annotated[Seconds, about("Seconds for a plug-in to load, and for each of its hooks.")] = 60
    tool_timeout: Annotated[Seconds, about("Seconds for each of its tools and commands.")] = 600

    @property
    def active(self) -> list[str]:
        return [name for name in dict.fromkeys(self.enabled) if name not in self.disabled]


class ShellHook(Struct, frozen=True):
    command: Annotated[str, about("A program and its arguments. No shell reads it.")]
    matcher: Annotated[str, about("A regular expression for the whole name of the tool.")] = ""
    timeout: Annotated[Seconds, about(f"Seconds, up to {MAX_HOOK_SECONDS}.")] = 60

    def __post_init__(self) -> None:
        try:
            re.compile(self.matcher)
        except re.error as error:
            raise ValueError(f"Its matcher is no regular expression ({error})") from None
        if not self.words:
            raise ValueError("Its command is empty")

    @property
    def words(self) -> list[str]:
        # Backslashes separate the parts of a Windows path.
        words = shlex.split(self.command.replace("\\", "\\\\") if sys.platform == "win32" else self.command)
        return [os.path.expanduser(word) for word in words]  # noqa: PTH111


class HookSettings(Settings, frozen=True):
    section = ""

    hooks: Annotated[dict[str, tuple[ShellHook, ...]], about("The shell hooks of each event.")] = {}
    hooks_auto_accept: Annotated[bool, about("Run shell hooks without asking first.")] = False

    @classmethod
    def respell(cls, written: Any, whole: dict[str, Any]) -> Any:
        hooks = whole.get(spelling_in(whole, "hooks")) or {}
        if isinstance(hooks, dict):
            # Hermes keeps settings of its own there too, and has events that Tekne lacks.
            events = {str(name).lower(): each for name, each in hooks.items() if str(name).lower() in EVENTS and each}
            listed = {name: each if isinstance(each, list) else [each] for name, each in events.items()}
            hooks = {
                name: [{"command": one} if isinstance(one, str) else one for one in each]
                for name, each in listed.items()
            }
        return {"hooks": hooks, "hooks_auto_accept": whole.get(spelling_in(whole, "hooks_auto_accept"))}
