"""An agent's settings in Paperclip, under the Hermes adapter's names."""

import re
import shlex
from typing import Any

import msgspec
from msgspec import Struct

from tekne.contracts.errors import TekneError

_OTHER_NAMES = {
    "maxIterations": "maxTurnsPerRun",
    "toolsets": "enabledToolsets",
    "thinkingEffort": "reasoningEffort",
    "modelReasoningEffort": "reasoningEffort",
    "effort": "reasoningEffort",
    "yolo": "skipApprovals",
}


class ManagedSkill(Struct, frozen=True, rename="camel"):
    key: str
    runtime_name: str | None = None
    source: str = ""


class AgentConfig(Struct, frozen=True, rename="camel"):
    model: str = ""
    provider: str = ""
    reasoning_effort: str = ""
    max_turns_per_run: int = 0
    enabled_toolsets: str | list[str] = []
    allowed_commands: str | list[str] = []
    skip_approvals: bool = False
    persist_session: bool = True
    worktree_mode: bool = False
    checkpoints: bool = False
    extra_args: str | list[str] = []
    cwd: str = ""
    profile: str = ""
    prompt_template: str = ""
    instructions_file_path: str = ""
    paperclip_runtime_skills: list[ManagedSkill] = []
    paperclip_skill_sync: dict[str, Any] = {}

    @classmethod
    def read(cls, written: dict[str, Any]) -> "AgentConfig":
        given = {name: value for name, value in written.items() if value not in (None, "", "auto", [])}
        others = {usual: given[other] for other, usual in _OTHER_NAMES.items() if other in given}
        try:
            return msgspec.convert(others | given, cls, strict=False)
        except msgspec.ValidationError as error:
            raise TekneError(f"A setting of this agent is not valid: {error}.", "Correct it in Paperclip.") from None

    def chat_arguments(self) -> list[str]:
        """As options of `tekne chat`, so that they mean exactly what those do. `extraArgs` come last, and win."""
        valued = [
            ("model", self.model),
            ("provider", self.provider),
            ("reasoning-effort", self.reasoning_effort),
            ("max-turns", self.max_turns_per_run),
            *(("toolsets", name) for name in _lines(self.enabled_toolsets)),
            *(("allow", command) for command in _lines(self.allowed_commands)),
        ]
        switches = {"yolo": self.skip_approvals, "worktree": self.worktree_mode, "checkpoints": self.checkpoints}
        own = [f"--{name}={value}" for name, value in valued if value] + [f"--{n}" for n, on in switches.items() if on]
        return [*own, *self._extra()[1]]

    def chosen_profile(self) -> str:
        return self._extra()[0] or self.profile

    def _extra(self) -> tuple[str, list[str]]:
        """The profile among `extraArgs`, and the rest."""
        try:
            words = shlex.split(self.extra_args) if isinstance(self.extra_args, str) else self.extra_args
        except ValueError as error:
            raise TekneError(f"extraArgs cannot be read: {error}.", "Correct it in Paperclip.") from None
        # The form may keep an option and its value as one item.
        words = [part for word in words for part in (re.split("[ =]", word, maxsplit=1) if word[:1] == "-" else [word])]
        at = next((at for at, word in enumerate(words[:-1]) if word in ("-p", "--profile")), None)
        return ("", words) if at is None else (words[at + 1], words[:at] + words[at + 2 :])


def _lines(value: str | list[str]) -> list[str]:
    return [line.strip() for line in (value.splitlines() if isinstance(value, str) else value) if line.strip()]
