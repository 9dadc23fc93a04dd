"""The `execute_code` tool."""

import asyncio
import contextlib
import json
import secrets
import time
from importlib import resources
from typing import Any

import msgspec
from msgspec import Struct, field

from tekne.contracts.errors import TekneError
from tekne.contracts.messages import ToolCall
from tekne.contracts.tools import Tool, ToolResult, tool
from tekne.execution.child import Child
from tekne.execution.output import Spool
from tekne.features.workspace.settings import CodeSettings
from tekne.runtime.scope import Scope

MAX_CODE_BYTES = 200_000
MAX_CALL_BYTES = 10_000_000
_NOT_FOR_SCRIPTS = ("execute_code", "delegate_task", "clarify", "tool_call")
# `python -c` looks in the working folder first, where a project's own json.py must not replace the runner's.
_START = "import sys; sys.path[:] = filter(None, sys.path); exec(sys.argv.pop())"


class Code(Struct, frozen=True):
    scope: Scope

    def tools(self) -> list[Tool]:
        return [tool(self.execute_code, "code_execution", listed=False, bounded=True)]

    async def execute_code(self, code: str) -> ToolResult:
        """Run a Python script in the working folder, to do many steps in one call. Only what it prints comes back.
        It can call your tools: `from tekne_tools import terminal, read_file`. Each returns a dict: the tool's JSON,
        or {"content": text}, or {"error": text}."""
        if len(code.encode()) > MAX_CODE_BYTES:
            raise TekneError(f"The script is over {MAX_CODE_BYTES:,} bytes.", "Have it read its data from a file.")
        shell = self.scope.workspace.shell
        await self.scope.workspace.commands.require_code(code, shell.cwd)
        runner = resources.files("tekne.features.workspace").joinpath("script_runner.py").read_text(encoding="utf-8")
        spool, run = Spool(self.scope.limit), _Run(self.scope, self.scope.app.config.read(CodeSettings))
        write = shell.masking(spool.write)
        child = await shell.spawn([shell.backend.python, "-u", "-c", _START, runner], run.receive, write)
        try:
            problem = await run.serve(child, code)
        finally:
            await child.end()
            write(b"")
            output = spool.finish().replace("\r\n", "\n").rstrip()
        exit_code = 124 if problem else child.exited.result()
        result = {"output": output, "exit_code": exit_code, "error": problem or None, "tool_calls_made": run.calls}
        note = problem or (f"exit {exit_code}" if exit_code else "")
        return ToolResult(msgspec.json.encode(result).decode(), bool(exit_code), note, untrusted=run.untrusted)


class _Run(Struct):
    scope: Scope
    settings: CodeSettings
    calls: int = 0
    untrusted: bool = False
    _received: bytearray = field(default_factory=bytearray)
    _activity: asyncio.Event = field(default_factory=asyncio.Event)

    def receive(self, data: bytes) -> None:
        if len(self._received) <= MAX_CALL_BYTES:
            self._received += data
        self._activity.set()

    async def serve(self, child: Child, script: str) -> str:
        """Answer the script's calls until it exits. Returns why it has to be stopped, if it has."""
        offered = {name: each for name, each in self.scope.toolbox.tools.items() if name not in _NOT_FOR_SCRIPTS}
        parameters = {name: list(each.spec.parameters.get("properties", ())) for name, each in offered.items()}
        child.send(msgspec.json.encode({"code": script, "tools": parameters}) + b"\n")
        child.exited.add_done_callback(lambda _: self._activity.set())
        # Only the script's own time counts, not a tool's, nor the user's in approving one.
        seconds_left = float(self.settings.timeout)
        while not child.exited.done():
            started = time.monotonic()
            try:
                await asyncio.wait_for(self._activity.wait(), seconds_left)
            except TimeoutError:
                return f"Timed out after {self.settings.timeout} s."
            seconds_left -= time.monotonic() - started
            self._activity.clear()
            if len(self._received) > MAX_CALL_BYTES:
                return f"A tool call was over {MAX_CALL_BYTES:,} bytes."
            if self._received.endswith(b"\n"):
                if self.calls == self.settings.max_tool_calls:
                    return f"Stopped at the limit of {self.calls} tool calls for one script."
                # A login script on a remote host may have printed before the first call.
                line, self._received = self._received.splitlines()[-1], bytearray()
                with contextlib.suppress(msgspec.DecodeError):
                    name, arguments = msgspec.json.decode(line, type=tuple[str, msgspec.Raw])
                    child.send(msgspec.json.encode(await self._call(name, bytes(arguments).decode())) + b"\n")
        return ""

    async def _call(self, name: str, arguments: str) -> dict[str, Any]:
        self.calls += 1
        if (name not in self.scope.toolbox.tools and not name.startswith("mcp_")) or name in _NOT_FOR_SCRIPTS:
            return {"error": f"A script cannot call {name}."}
        call = ToolCall(f"call_{secrets.token_hex(6)}", name, arguments)
        result = await self.scope.toolbox.answer(call, self.scope.emit)
        self.untrusted |= result.untrusted
        if name == "read_file" and self.scope.app.secrets.mask_in(result.content):
            # The script could write the masks back with open(), where no check would see them.
            return {"error": "This file holds secrets, which read_file masks. Use open()."}
        if name != "read_file":
            with contextlib.suppress(ValueError, RecursionError):
                if isinstance(parsed := json.JSONDecoder().raw_decode(result.content)[0], dict):
                    return parsed
        return {"error": result.content} if result.is_error else {"content": result.content}
