"""The places where commands can run. A backend starts a program there; all else is built on that."""

import asyncio
import sys
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec import Struct

from tekne.contracts.errors import TekneError
from tekne.contracts.text import cut_middle
from tekne.execution.child import Child, Write
from tekne.execution.dialects import Dialect

MAX_STEP_SECONDS = 120


class Program(Struct, frozen=True):
    argv: Sequence[str]
    folder: Path
    variables: Mapping[str, str]
    """Added to the environment that the backend gives every program."""


class Backend(ABC):
    dialect: Dialect
    place = ""
    """What the model is told of it, as in "on the host db1"."""
    python = sys.executable
    has_network = True
    shares_paths = True
    """A path there names the same file as it does on this machine."""

    @abstractmethod
    async def start(self, program: Program, out: Write, err: Write) -> Child: ...

    async def aclose(self) -> None:  # noqa: B027
        pass

    async def sh(self, script: str, *arguments: str, out: Write | None = None, given: bytes = b"") -> bytes:
        """Run a POSIX script of Tekne's own. Returns what it printed, unless that went to `out`."""
        printed, errors = bytearray(), bytearray()

        def keep_errors(data: bytes) -> None:
            errors.extend(data[: max(0, 2000 - len(errors))])

        program = Program(["sh", "-c", script, "sh", *arguments], Path("/"), {})
        child = await self.start(program, out or printed.extend, keep_errors)
        try:
            child.send(given)
            child.close_input()
            in_time, _ = await asyncio.wait([child.exited], timeout=MAX_STEP_SECONDS)
        finally:
            await child.end()
        if not in_time or child.exited.result():
            said = cut_middle(errors.decode(errors="replace").strip(), 500) if in_time else "It took too long"
            raise TekneError(f"{said.rstrip('.') or 'It failed'}.", f"The tools work {self.place}.")
        return bytes(printed)


@dataclass
class Local(Backend):
    dialect: Dialect
    environment: Mapping[str, str]

    async def start(self, program: Program, out: Write, err: Write) -> Child:
        environment = {**self.environment, **program.variables, "PWD": str(program.folder)}
        return await Child.start(program.argv, out, err, environment, program.folder, ends_with_tekne=True)
