"""The `terminal` and `process` tools."""

import contextlib
import json
import re
from collections.abc import Callable
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from tekne.contracts.errors import TekneError
from tekne.contracts.events import ToolFinished
from tekne.contracts.text import cut_middle
from tekne.contracts.tools import Tool, ToolResult, about, showing_only, tool
from tekne.contracts.user import User
from tekne.execution.jobs import BackgroundJob, BackgroundJobs
from tekne.execution.output import OutputLimit
from tekne.execution.shell import Shell
from tekne.safety.policies import CommandPolicy
from tekne.tools.foreground import as_displayed, run_watched

MAX_COMMAND_BYTES = 100_000
MAX_SECONDS = 3600
FIRST_LOOK_SECONDS = 0.3

_WANTED_INPUT = (
    r"(?i)terminal is required|not a (?:tty|terminal)|no tty|/dev/tty|terminal prompts disabled|EOF when reading a line"
)

Action = Literal["list", "poll", "log", "wait", "kill", "write", "submit", "close"]


class Terminal(Struct, frozen=True):
    shell: Shell
    jobs: BackgroundJobs
    policy: CommandPolicy
    limit: OutputLimit
    default_seconds: int
    user: User | None = None
    report_end: Callable[[BackgroundJob], None] | None = None
    """Set where the end of a job can wake the model."""

    def tools(self) -> list[Tool]:
        description = (
            f"Run a {self.shell.dialect.name} command {self.shell.backend.place}".rstrip()
            + ". `cd` and exported variables persist. There is no stdin, so use non-interactive flags."
        )
        terminal = tool(self.terminal, "terminal", description=description, bounded=True)
        return [
            showing_only(
                terminal,
                "command",
                "timeout",
                "workdir",
                "background",
                "pty",
                "watch_patterns",
                *["notify_on_complete"] * bool(self.report_end),
            ),
            tool(self.process, "terminal", listed=False, bounded=True),
        ]

    async def terminal(
        self,
        command: str,
        timeout: Annotated[float, about("Seconds")] = 0,
        workdir: Annotated[str, about("For this command only")] = "",
        background: Annotated[bool, about("For servers and long jobs")] = False,
        pty: Annotated[bool, about("Give it a terminal, where the user can type passwords")] = False,
        watch_patterns: Annotated[tuple[str, ...], about("Output that ends a wait for the job")] = (),
        notify_on_complete: Annotated[bool, about("Be woken when the job ends")] = False,
    ) -> ToolResult:
        if len(command.encode()) > MAX_COMMAND_BYTES:
            raise TekneError(f"The command is over {MAX_COMMAND_BYTES:,} bytes.", "Put it in a file with write_file.")
        await self.policy.require(command, self.shell.resolve(workdir))
        if background:
            job = BackgroundJob(command, watch_patterns)
            await self.jobs.start(self.shell, job, workdir, pty=pty)
            await job.wait(FIRST_LOOK_SECONDS)
            if notify_on_complete and self.report_end and job.status == "running":
                self.report_end(job)
                return self._state(job, hint="You will be woken when it ends, so you need not wait for it.")
            return self._state(job, hint="Follow it with process(action=poll, wait or kill, session_id).")

        seconds = self._seconds(timeout)
        before = self.shell.cwd
        code, output = await run_watched(self.shell, command, self.limit, seconds, workdir, user=self.user, pty=pty)
        result = {"output": output, "exit_code": 124 if code is None else code, "error": None}
        if code is None:
            result["error"] = (
                f"Timed out after {seconds:g} s, and all that it started was ended. "
                "Pass a longer timeout, or background=true."
            )
        elif code and self.user and not pty and re.search(_WANTED_INPUT, output[-1000:]):
            result["error"] = "It wanted input. Run it again with pty=true, and the user can answer it."
        if self.shell.cwd != before:
            result["cwd"] = str(self.shell.cwd)
        note = "timed out" if code is None else f"exit {code}" if code else ""
        return ToolResult(_json(result), is_error=code != 0, note=note)

    async def process(
        self,
        action: Action,
        session_id: str = "",
        data: Annotated[str, about("For write, and for submit, which adds Enter")] = "",
        timeout: Annotated[float, about("Seconds to wait")] = 0,
        offset: Annotated[int | None, about("For log: lines to skip. Default: show the last")] = None,
        limit: Annotated[int, Meta(ge=1), about("For log: lines")] = 200,
    ) -> ToolResult:
        """Follow background jobs started by terminal. poll and wait give new output; close ends a job's input."""
        if action == "list":
            jobs = [_summary(job) | {"command": job.command[:200]} for job in self.jobs.all.values()]
            return ToolResult(_json({"processes": jobs}))
        job = self.jobs.find(session_id)
        if action == "log":
            lines = job.kept.decode(errors="replace").splitlines()
            shown = "\n".join(lines[-limit:] if offset is None else lines[offset : offset + limit])
            log = {"output": cut_middle(shown, self.limit.max_bytes), "total_lines": len(lines)}
            return ToolResult(_json(_summary(job) | log | {"bytes_dropped": job.size - len(job.kept)}))
        if action == "wait":
            await job.wait(self._seconds(timeout))
        elif action == "kill":
            await job.kill()
        elif action != "poll":
            await self._give_input(job, None if action == "close" else data + "\n" * (action == "submit"))
        return self._state(job)

    async def _give_input(self, job: BackgroundJob, text: str | None) -> None:
        if text is None:
            job.running.child.close_input()
        else:
            await self.policy.require_input(job.command, job.typed_line + text)
            if job.status != "running" or not job.running.child.send(text.encode(errors="replace")):
                raise TekneError(f"{job.id} no longer takes input.", "See how it stands with action=poll.")
            job.typed_line = (job.typed_line + text).rpartition("\n")[2]
        await job.wait(FIRST_LOOK_SECONDS)

    def _state(self, job: BackgroundJob, **more: str) -> ToolResult:
        if job.status != "running":
            job.note_end_is_known()
        state = _summary(job) | {"output": job.unread(self.limit.max_bytes)} | more
        return ToolResult(_json(state), is_error=bool(job.exit_code), note=f"{job.id} {job.status}")

    def _seconds(self, asked: float) -> float:
        return min(asked, MAX_SECONDS) if asked > 0 else self.default_seconds


def printed_by(result: ToolFinished) -> str:
    """A command's own output, for people. Any other result comes back as it is."""
    with contextlib.suppress(ValueError, LookupError, TypeError):
        if result.name in ("terminal", "process"):
            return as_displayed(json.JSONDecoder().raw_decode(result.output)[0]["output"])
    return result.output


def _summary(job: BackgroundJob) -> dict[str, Any]:
    return {"session_id": job.id, "status": job.status, "exit_code": job.exit_code}


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
