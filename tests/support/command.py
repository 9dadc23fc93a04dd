"""The installed `tekne` command, with a home and a working folder of its own."""

import contextlib
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
import yaml

from tekne.config.files import replace_file

PROGRAM = shutil.which("tekne", path=Path(sys.executable).parent)
PNG = bytes.fromhex(
    "89504e470d0a1a0a0000000d4948445200000001000000010802000000907753de"
    "0000000c49444154789c63f8cfc0000003010100c9fe92ef0000000049454e44ae426082"
)
_INHERITED = ("PATH", "LANG", "TMPDIR", "TEMP", "SYSTEMROOT", "LOCALAPPDATA")


class Tekne:
    def __init__(self, root):
        self.root = root
        self.home, self.work = root / "home", root / "work"
        for folder in (self.home, self.work, root / "user"):
            folder.mkdir(parents=True)
        # Set-up looks for these servers in their usual places, and a test must reach only what it started.
        nobody = f"http://127.0.0.1:{free_port()}/v1"
        self.env = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        self.env |= dict.fromkeys(("OLLAMA_BASE_URL", "LLAMACPP_BASE_URL", "LM_BASE_URL", "HF_ENDPOINT"), nobody)
        self.env |= {"TEKNE_HOME": str(self.home), "HOME": str(root / "user"), "USERPROFILE": str(root / "user")}

    def configure(self, **sections):
        """Merge these into config.yaml, one level deep."""
        path = self.home / "config.yaml"
        config = yaml.safe_load(path.read_bytes()) if path.exists() else {}
        for name, value in sections.items():
            config[name] = config.get(name, {}) | value if isinstance(value, dict) else value
        replace_file(path, yaml.safe_dump(config, allow_unicode=True))

    def add_skill(self, name, description, body="Do it well.", folder=None):
        text = f"---\nname: {name}\ndescription: {description}\n---\n\n{body}\n"
        return write(self.home / "skills" / (folder or name) / "SKILL.md", text)

    def start(self, *arguments, **options):
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        options = {"cwd": self.work, "env": self.env, "encoding": "utf-8"} | streams | options
        return subprocess.Popen([PROGRAM, *map(str, arguments)], **options)

    def run(self, *arguments, input="", code=0, **options):
        """Checks the exit code, unless `code` is None, and that no traceback was shown."""
        process = self.start(*arguments, **options)
        stdout, stderr = process.communicate(input)
        assert "Traceback (most recent call last)" not in stderr, stderr
        assert code in (None, process.returncode), f"exit {process.returncode}\n{stdout}\n{stderr}"
        return subprocess.CompletedProcess(arguments, process.returncode, stdout, stderr)

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def ask(self, text, *flags, **options):
        return self.run("chat", "-Q", "-q", text, *flags, **options)

    def events(self, text, *flags, **options):
        stdout = self.run("chat", "--json", "-q", text, *flags, **options).stdout
        return [json.loads(line) for line in stdout.split("\n") if line]

    def processes(self):
        """Every live process that was started for this home, however it was detached.

        Read their `info`: by the time a method is called, one may have gone.
        """
        found = []
        for process in psutil.process_iter(["name", "ppid", "cmdline"]):
            with contextlib.suppress(psutil.Error):
                if process.environ().get("HOME") == self.env["HOME"] and process.status() != psutil.STATUS_ZOMBIE:
                    found.append(process)
        return found

    def sleepers(self):
        return [each for each in self.processes() if each.info["name"] == "sleep"]

    def close(self):
        for process in self.processes():
            with contextlib.suppress(psutil.Error):
                process.kill()


def session_of(run):
    return re.search(r"^session_id: (\S+)$", run.stderr, re.MULTILINE)[1]


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def eventually(condition, seconds=60):
    """The first true value of `condition()`. The limit is for hangs, and measures nothing."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return value


def require_program(name):
    """Its path. Without it the test is skipped on a developer's machine, and fails in CI."""
    if not (path := shutil.which(name)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed; see .ci/run")
    return path
