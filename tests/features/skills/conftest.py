import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.command import require_program, write
from tests.support.hub import Hub


@pytest.fixture
def hub(tekne):
    """Every source of skills, as a mock that the command is set up to use."""
    with closing(Hub()) as hub:
        tekne.configure(skills={"hub": hub.settings})
        yield hub


@pytest.fixture
def sh(tekne):
    """Run a script with its placeholders filled in. This Python has the skills' packages."""
    write(tekne.root / "user/.gitconfig", "[user]\nname = t\nemail = t@example.invalid\n[init]\ndefaultBranch = main\n")
    env = tekne.env | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{tekne.env['PATH']}", "PYTHONUTF8": "1"}

    def sh(script, code=0, **placeholders):
        for name, value in placeholders.items():
            script = script.replace(name, str(value))
        argv = [require_program("bash"), "-ec", script]
        done = subprocess.run(argv, cwd=tekne.work, env=env, capture_output=True, encoding="utf-8")
        assert done.returncode == code, done.stdout + done.stderr
        return done.stdout + done.stderr

    return sh
