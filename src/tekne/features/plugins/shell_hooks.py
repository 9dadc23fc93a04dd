"""Shell hooks: the user's consent to each, and running one."""

import asyncio
import contextlib
import hashlib
import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, Literal

import msgspec
from filelock import FileLock
from msgspec import Struct

from tekne.config.files import read_text, replace_file
from tekne.config.home import Home
from tekne.contracts.errors import TekneError
from tekne.contracts.text import one_line
from tekne.execution.processes import kill_tree, own_group
from tekne.features.plugins.settings import MAX_HOOK_SECONDS, HookSettings, ShellHook
from tekne.people.roster import is_on
from tekne.runtime.app import App

ALLOWLIST = "shell-hooks-allowlist.json"
MAX_OUTPUT_BYTES = 1_000_000
MAX_SCRIPT_BYTES = 1_000_000
_SCRIPTS = (".sh", ".bash", ".zsh", ".py", ".js", ".mjs", ".ts", ".rb", ".pl", ".ps1", ".cmd", ".bat")


class Consent(Struct, frozen=True):
    event: str
    command: str
    approved_at: str = ""
    script_sha256: str = ""


class _Allowlist(Struct):
    approvals: list[Consent] = []


@dataclass(frozen=True)
class Consents:
    """Each covers the hook's script as it was then, since the model may be able to edit that."""

    home: Home
    cwd: Path

    def state(self, event: str, hook: ShellHook) -> Literal["accepted", "changed", "not accepted"]:
        given = [each.script_sha256 for each in self._all() if (each.event, each.command) == (event, hook.command)]
        return "accepted" if self._digest(hook) in given else "changed" if given else "not accepted"

    def give(self, event: str, hook: ShellHook) -> None:
        consent = Consent(event, hook.command, datetime.now(UTC).isoformat(timespec="seconds"), self._digest(hook))
        with FileLock(self.home.locks / "hooks.lock"):
            self._save(
                [*(each for each in self._all() if (each.event, each.command) != (event, hook.command)), consent]
            )

    def revoke(self, command: str) -> int:
        with FileLock(self.home.locks / "hooks.lock"):
            before = self._all()
            self._save(kept := [each for each in before if each.command != command])
        return len(before) - len(kept)

    def _digest(self, hook: ShellHook) -> str:
        """Of the scripts among its words. An interpreter is left out, so upgrading it changes nothing."""
        digest = hashlib.sha256()
        for word in hook.words:
            with contextlib.suppress(OSError, ValueError):
                path = self.cwd / word
                is_script = word in hook.words[:1] or path.suffix.lower() in _SCRIPTS
                if is_script and path.is_file() and path.stat().st_size <= MAX_SCRIPT_BYTES:
                    digest.update(b"" if b"\0" in (data := path.read_bytes()) else data)
        return digest.hexdigest()

    def _all(self) -> list[Consent]:
        path = self.home.path / ALLOWLIST
        try:
            return msgspec.json.decode(read_text(path), type=_Allowlist).approvals if path.exists() else []
        except msgspec.DecodeError as error:
            raise TekneError(f"{path} cannot be read: {error}.", "Delete it, and run `tekne hooks accept`.") from None

    def _save(self, consents: list[Consent]) -> None:
        replace_file(
            self.home.path / ALLOWLIST, msgspec.json.format(msgspec.json.encode(_Allowlist(consents))), private=True
        )


def accepts_all(app: App) -> bool:
    return app.config.read(HookSettings).hooks_auto_accept or is_on(app.config.variable("HERMES_ACCEPT_HOOKS"))


def matching(app: App, event: str, tool_name: str = "") -> list[ShellHook]:
    hooks = app.config.read(HookSettings).hooks.get(event, ())
    return [each for each in hooks if not (each.matcher and tool_name) or re.fullmatch(each.matcher, tool_name)]


async def run_hook(app: App, event: str, hook: ShellHook, keywords: Mapping[str, Any], cwd: Path) -> object:
    """What it printed, if that is JSON. Raises if it cannot start, fails or takes too long."""
    extra = dict(keywords)
    named = {"tool_name": extra.pop("tool_name", None), "tool_input": extra.pop("args", None)}
    payload = {
        "hook_event_name": event,
        **named,
        "session_id": extra.pop("session_id", ""),
        "cwd": str(cwd),
        "extra": extra,
    }
    about, seconds = f"The {event} hook `{one_line(hook.command)}`", min(hook.timeout, MAX_HOOK_SECONDS)
    environment = {name: value for name, value in os.environ.items() if not app.secrets.is_withheld(name)}
    # Files, so that something which the hook leaves running holds nothing up.
    with TemporaryFile() as given, TemporaryFile() as output, TemporaryFile() as errors:
        given.write(json.dumps(payload, ensure_ascii=False).encode(errors="replace"))
        given.seek(0)
        try:
            streams: dict[str, Any] = {"stdin": given, "stdout": output, "stderr": errors}
            process = await asyncio.create_subprocess_exec(
                *hook.words, cwd=cwd, env=environment, **streams | own_group()
            )
        except OSError as error:
            raise TekneError(f"{about} cannot start: {error.strerror}.") from None
        try:
            code = await asyncio.wait_for(process.wait(), seconds)
        except TimeoutError:
            raise TekneError(f"{about} took over {seconds:g} s.") from None
        finally:
            if process.returncode is None:
                kill_tree(process.pid)
                await process.wait()
        printed, complaint = (_text_of(each) for each in (output, errors))
    if code:
        raise TekneError(f"{about} exited with {code}. {one_line(app.secrets.mask(complaint or printed), 500)}".strip())
    for text in (printed, printed.rpartition("\n")[2]):
        with contextlib.suppress(ValueError):
            return json.loads(text)
    if printed.startswith("{"):
        raise TekneError(f"{about} printed JSON that cannot be read.")
    return None


def _text_of(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read(MAX_OUTPUT_BYTES).decode("utf-8-sig", errors="replace").strip()
