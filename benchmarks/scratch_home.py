"""The real command, with your model settings, in a home that is thrown away."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tekne.config.editing import update_config
from tekne.config.home import Home


@dataclass(frozen=True)
class Answer:
    reply: str
    calls: list[str]
    seconds: float
    completed: bool = True
    session: str = ""
    tokens: int = 0


@dataclass(frozen=True)
class ScratchHome:
    home: Home
    flags: Sequence[str]

    def configure(self, values: dict[str, Any]) -> None:
        update_config(self.home, values)

    def tekne(self, *arguments: str, folder: Path | None = None) -> str:
        command, environment = [sys.executable, "-m", "tekne", *arguments], {"TEKNE_HOME": str(self.home.path)}
        run = subprocess.run(command, cwd=folder, env=os.environ | environment, input=b"", capture_output=True)
        if run.returncode and not run.stdout and arguments[0] == "chat":
            sys.exit(run.stderr.decode())
        return run.stdout.decode()

    def ask(self, text: str, folder: Path, *flags: str) -> Answer:
        """The time is that of the whole process."""
        started = time.monotonic()
        lines = self.tekne("chat", "--json", "-q", text, *self.flags, *flags, folder=folder).split("\n")
        *events, result = map(json.loads, filter(None, lines))
        if result["stop_reason"] == "error" and not any(event["type"] in ("text", "status") for event in events):
            sys.exit(result["error"])
        return Answer(
            result["reply"],
            [event["summary"] or event["name"] for event in events if event["type"] == "tool_call"],
            time.monotonic() - started,
            result["stop_reason"] == "completed",
            result["session_id"],
            sum(count for name, count in result["usage"].items() if name.endswith("_tokens")),
        )

    def forget(self) -> None:
        """Back to a home that has learned nothing. An embedded model stays loaded."""
        for path in self.home.path.glob("state.db*"):
            path.unlink()
        for name in ("memories", "skills"):
            shutil.rmtree(self.home.path / name, ignore_errors=True)


@contextmanager
def scratch_home(flags: Sequence[str] = ()) -> Iterator[ScratchHome]:
    """Deleting it also stops its embedded model."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        scratch, own = ScratchHome(Home(Path(name)), flags), Home.locate()
        for path in filter(Path.exists, (own.config, own.dotenv)):
            shutil.copy(path, name)
        for shared in filter(Path.exists, (own.models, own.cache / "prompts")):
            link = Path(name, shared.relative_to(own.path))
            link.parent.mkdir(exist_ok=True)
            link.symlink_to(shared)
        scratch.configure({"skills.external_dirs": None, "mcp_servers": None})
        yield scratch
