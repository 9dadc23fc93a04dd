"""What is done for Git Bash and macOS, run here with Linux's own programs."""

import asyncio
import os
import shutil
import subprocess

import msgspec
import pytest

from tekne.execution.backends import Local
from tekne.execution.backends.sandbox import mktemp_shim
from tekne.execution.dialects import find_dialect
from tekne.execution.output import OutputLimit, Spool
from tekne.execution.shell import Shell
from tests.support.command import require_program
from tests.support.scripted import shell


def test_a_command_on_stdin_arrives_whole_and_leaves_its_input_alone(tmp_path):
    dialect = msgspec.structs.replace(find_dialect(), reads_first_line=True)
    text = "C:\\\\Users\\new 100% 한글 $HOME\n" * 1000
    command = f"cat >a <<'END'\n{text}END\ncat; mkdir b; cd b; exit 3"
    shell = Shell(Local(dialect, dict(os.environ)), tmp_path, lambda write: write)
    assert asyncio.run(shell.run(command, Spool(OutputLimit(1000, tmp_path)), 60)) == 3
    assert (tmp_path / "a").read_text() == text and shell.cwd.name == "b" and "Users" not in str(dialect.argv(command))


@pytest.mark.parametrize(
    ("arguments", "start"),
    [("", "scratch/tmp."), ("-d", "scratch/tmp."), ("-dt job", "scratch/job."), ("own.XXX", "own.")],
)
def test_mktemp_is_given_a_template_in_the_sandboxes_own_folder(tmp_path, arguments, start):
    (scratch := tmp_path / "scratch").mkdir()
    program = shutil.which("mktemp", path=mktemp_shim(scratch))
    made = subprocess.check_output([program, *arguments.split()], cwd=tmp_path, env={"TMPDIR": "scratch"}, text=True)
    assert made.startswith(start) and (tmp_path / made.strip()).is_dir() == arguments.startswith("-d")


@pytest.mark.external
def test_powershell_keeps_exported_variables(tekne, use):
    require_program("pwsh")
    tekne.env |= {name: value for name, value in os.environ.items() if name == "DOTNET_ROOT"}
    tekne.configure(terminal={"shell": "powershell"})
    *_, shown = use(shell("$env:A = 'it''s 한 $x'; $env:B = 1"), shell("$env:B = $null"), shell('"$env:A|$env:B|"'))
    assert "it's 한 $x||" in shown
