"""The shells that commands are written for.

Each wraps a command so that its last act is to write `REPORT`, the exit code and the working folder to stderr. If the
command changed the environment, that comes first: `EXPORTS`, the variables before, `EXPORTS`, and the variables after.
"""

import re
import shlex
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from tekne.contracts.errors import TekneError

REPORT = "tekne-ended:"
EXPORTS = "tekne-exports:"
EARLIER_EXPORTS = "TEKNE_EXPORTS"
"""The variable that brings them to the next command, as a script. An argument would show in `ps`."""
POWERSHELL = "PowerShell"
RUN_FIRST_LINE = 'IFS= read -r line; eval "$(printf %b "$line")"'

_KEEP_STDERR = "exec 8>&2 2>&1; "
_POSIX_RESTORING = f'eval "${{{EARLIER_EXPORTS}-}}" 2>/dev/null; unset {EARLIER_EXPORTS}; '
_POWERSHELL_RESTORING = (
    f"if ($env:{EARLIER_EXPORTS}) {{ iex $env:{EARLIER_EXPORTS} }}; $env:{EARLIER_EXPORTS} = $null; "
)
_POWERSHELL_LISTING = (
    "function TekneExports { [Environment]::GetEnvironmentVariables().GetEnumerator().ForEach({ "
    "'${env:' + $_.Key + '}=' + [char]39 + "
    "[Management.Automation.Language.CodeGeneration]::EscapeSingleQuotedStringContent($_.Value) + [char]39 "
    "}) -join ' ' }; "
)


def as_first_line(script: str) -> bytes:
    return script.replace("\\", "\\\\").replace("\n", "\\n").encode(errors="replace") + b"\n"


class Dialect(Struct, frozen=True):
    name: str
    arguments: tuple[str, ...]
    before: str
    after: str = ""
    reads_first_line: bool = False
    """It is given the command on stdin. As an argument, Git Bash would halve backslashes and cut it at 8,186."""

    def on_a_terminal(self, command: str) -> str:
        """There stderr is the terminal, so the caller leaves the real one open as descriptor 8."""
        return (_POWERSHELL_RESTORING if self.name == POWERSHELL else self.before.removeprefix(_KEEP_STDERR)) + command

    def argv(self, command: str) -> list[str]:
        return [*self.arguments, RUN_FIRST_LINE if self.reads_first_line else self.before + command + self.after]

    def first_input(self, command: str) -> bytes:
        return as_first_line(self.before + command + self.after) if self.reads_first_line else b""

    def join(self, words: Sequence[str]) -> str:
        """A command that runs these words as they are."""
        if self.name != POWERSHELL:
            return shlex.join(words)
        # It takes curly single quotes for straight ones.
        return " ".join(["&", *("'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", word) + "'" for word in words)])


def _posix_preamble(pwd: str = "$PWD") -> str:
    # Errors join the output in the order that they were written. The first stderr is kept for the report.
    report = (
        f'tekne_code=$?; tekne_after=$(export -p); [ "$tekne_after" = "$tekne_before" ] || '
        f'printf "{EXPORTS}%s" "$tekne_before" "$tekne_after"; printf "{REPORT}%s %s\\n" "$tekne_code" "{pwd}"'
    )
    noting = f"tekne_before=$(export -p); trap '{{ {report}; }} >&8 2>/dev/null' EXIT; "
    return _KEEP_STDERR + _POSIX_RESTORING + noting


FAR_BASH = Dialect("bash", ("sh", "-c", 'exec "$(command -v bash || echo sh)" -c "$0"'), _posix_preamble())
"""For a machine that has not been asked what it has."""


def find_dialect(wanted: str = "auto") -> Dialect:
    if wanted != "powershell" and sys.platform != "win32":
        program = shutil.which("bash") or "/bin/sh"
        return Dialect(Path(program).name, (program, "-c"), _posix_preamble())
    if wanted != "powershell" and (bash := git_bash()):
        # Windows's own programs write in the console's code page, which on a Korean or Chinese system is not UTF-8.
        before = f"chcp.com 65001 &>/dev/null </dev/null; {_posix_preamble('$(pwd -W)')}"
        return Dialect("Git Bash", (str(bash), "-c"), before, reads_first_line=True)
    if not (powershell := shutil.which("pwsh") or shutil.which("powershell")):
        raise TekneError("PowerShell is not on the PATH.", "Install it, or change terminal.shell.")
    return Dialect(
        POWERSHELL,
        (powershell, "-NoProfile", "-NonInteractive", "-Command"),
        "$OutputEncoding = [Console]::OutputEncoding = [Text.UTF8Encoding]::new(); "
        f"$ProgressPreference = 'SilentlyContinue'; {_POWERSHELL_RESTORING}{_POWERSHELL_LISTING}"
        "$tekneBefore = TekneExports; try {\n",
        "\nif (-not $?) { exit $(if ($LASTEXITCODE) { $LASTEXITCODE } else { 1 }) }"
        " } finally { $tekneAfter = TekneExports; if ($tekneAfter -cne $tekneBefore) "
        f"{{ [Console]::Error.Write('{EXPORTS}' + $tekneBefore + '{EXPORTS}' + $tekneAfter) }}; "
        f"[Console]::Error.WriteLine('{REPORT} ' + $PWD.ProviderPath) }}",
    )


def git_bash() -> Path | None:
    """The bash.exe on Windows's PATH is usually WSL's, which sees other files. Git's sits beside git."""
    beside_git = (folder / "bin" / "bash.exe" for folder in Path(shutil.which("git") or "").parents)
    return next((bash for bash in beside_git if bash.is_file()), None)
