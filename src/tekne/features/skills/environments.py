"""A virtual environment for each skill that needs Python packages, made when they are first needed."""

import asyncio
import os
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from tekne.config.files import replace_file
from tekne.contracts.errors import TekneError
from tekne.execution.processes import kill_tree, own_group
from tekne.store.locks import holding

INSTALL_SECONDS = 900


@dataclass(frozen=True)
class Environment:
    folder: Path
    variables: Mapping[str, str]
    """For the programs that it runs."""

    def path(self, kind: str) -> str:
        return sysconfig.get_path(kind, "venv", dict.fromkeys(("base", "platbase"), str(self.folder)))

    def lacks(self, requirements: Sequence[str]) -> list[str]:
        installed = self._installed() or []
        return [each for each in dict.fromkeys(requirements) if each not in installed]

    async def provide(self, requirements: Sequence[str], *, may_build: bool) -> None:
        """Building a package from source runs its author's code, so without `may_build` only wheels will do."""
        async with holding(self.folder.with_name(f"{self.folder.name}.lock")):
            if (installed := self._installed()) is None:
                await self._create()
            if missing := self.lacks(requirements):
                options = ["--no-input", "--disable-pip-version-check", "--no-user", "--quiet"]
                options += [] if may_build else ["--only-binary=:all:"]
                await self._run(str(self._python), "-I", "-m", "pip", "install", *options, "--", *missing)
            replace_file(self._record, "".join(f"{each}\n" for each in (*(installed or ()), *missing)))

    async def usual_python_has(self, modules: Sequence[str]) -> bool:
        """Whether the `python` that a command would get anyway can import them."""
        probe = "import importlib.util, sys; sys.exit(not all(map(importlib.util.find_spec, sys.argv[1:])))"
        try:
            await self._run(shutil.which("python3") or "python", "-c", probe, *modules)
        except (TekneError, OSError):
            return False
        return True

    @property
    def _python(self) -> Path:
        return Path(self.path("scripts"), "python.exe" if sys.platform == "win32" else "python")

    @property
    def _record(self) -> Path:
        return self.folder / "installed.txt"

    def _installed(self) -> list[str] | None:
        """None until it has been made in full, and again once the Python under it is gone."""
        is_whole = self._record.exists() and self._python.exists()
        return self._record.read_text(encoding="utf-8").splitlines() if is_whole else None

    async def _create(self) -> None:
        await self._run(sys.executable, "-I", "-m", "venv", "--clear", str(self.folder))
        if sys.platform == "win32":  # Published skills say python3, which Windows does not have.
            shutil.copy(self._python, self._python.with_name("python3.exe"))

    async def _run(self, *argv: str) -> None:
        self.folder.parent.mkdir(parents=True, exist_ok=True)
        process = await asyncio.create_subprocess_exec(
            *argv,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            cwd=self.folder.parent,
            env={**self.variables, "PYTHONUTF8": "1"},
            **own_group(),
        )
        try:
            output, _ = await asyncio.wait_for(process.communicate(), INSTALL_SECONDS)
        except TimeoutError:
            output = b"It took over %d seconds." % INSTALL_SECONDS
        finally:
            if process.returncode is None:
                kill_tree(process.pid)
                await process.wait()
        if process.returncode:
            said = os.fsdecode(output[-600:]).strip()
            fix = "Tell the user. pip's own settings, such as PIP_INDEX_URL, choose a mirror."
            raise TekneError(f"The skill's Python packages could not be installed: {said}\n", fix)
