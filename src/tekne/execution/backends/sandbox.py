"""This machine, seen through bubblewrap on Linux or sandbox-exec on macOS."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from tekne.contracts.errors import TekneError
from tekne.contracts.text import one_line
from tekne.execution.backends import Backend, Program
from tekne.execution.child import Child, Write
from tekne.execution.dialects import find_dialect

Access = Literal["write", "read", "hide"]

# In the user's home folder.
_CREDENTIALS = """.ssh .gnupg .aws .azure .kube .docker .netrc .git-credentials .npmrc .pypirc .pgpass .password-store
    .hermes .tekne .claude .codex .bash_history .zsh_history .mozilla .cache/huggingface/token .cargo/credentials.toml
    .config/gh .config/gcloud .config/rclone .config/google-chrome .config/chromium .local/share/keyrings
    Library/Keychains Library/Cookies"""
# What is written to these is run later, outside the sandbox.
_RUN_BY_THE_USER = ".bashrc .bash_profile .profile .zshrc .zshenv .zprofile .gitconfig .config .local/bin"
_RUN_BY_GIT = ("hooks", "config", "worktrees/*/commondir")

_MAC_BASE = """(version 1)
(deny default)
(allow process-exec process-fork sysctl-read ipc-posix-sem ipc-posix-shm pseudo-tty file-read* file-ioctl)
(allow signal process-info* (target same-sandbox))
(allow file-write-data (literal "/dev/null" "/dev/ptmx") (regex #"^/dev/(fd/|ttys)"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
"""
_MAC_NETWORK = """(allow system-socket)
(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow network-inbound network-bind (local ip))
(allow mach-lookup (global-name "com.apple.trustd.agent" "com.apple.SystemConfiguration.configd"
  "com.apple.SystemConfiguration.DNSConfiguration"))
"""
_MAC_RULES: dict[Access, str] = {
    "write": "(allow file-read* file-read-data file-write* {0})",
    "read": "(allow file-read* file-read-data {0}) (deny file-write* {0})",
    "hide": "(deny file-read-data file-write* {0})",
}


@dataclass(frozen=True)
class SandboxMounts:
    writable: Sequence[Path] = ()
    hidden: Sequence[Path] = ()
    readable: Sequence[Path] = ()
    """Shown even if they lie inside something hidden."""
    network: bool = False

    def rules(self) -> list[tuple[Path, Access]]:
        """Outermost first, so that a later rule carves an exception out of an earlier one."""
        home = Path.home()
        repositories = [folder if folder.name == ".git" else folder / ".git" for folder in self.writable]
        run_later = [
            *(home / name for name in _RUN_BY_THE_USER.split()),
            *(path for each in repositories for name in _RUN_BY_GIT for path in each.glob(name)),
            *(each for each in repositories if each.is_file()),
        ]
        groups: dict[Access, Sequence[Path]] = {
            "write": self.writable,
            "read": [*self.readable, *run_later],
            "hide": [*self.hidden, *(home / name for name in _CREDENTIALS.split())],
        }
        rules = [(path.resolve(), access) for access, paths in groups.items() for path in paths if os.path.exists(path)]  # noqa: PTH110
        return sorted(rules, key=lambda rule: len(rule[0].parts))


class Sandbox(Backend):
    def __init__(self, mounts: SandboxMounts, environment: Mapping[str, str]) -> None:
        self.dialect = find_dialect()
        self.has_network = mounts.network
        network = "" if mounts.network else ", and there is no network"
        self.place = f"in a sandbox: only {mounts.writable[0]} and $TMPDIR can be written to{network}"
        self._mounts, self._environment = mounts, environment
        self._scratch = tempfile.TemporaryDirectory(prefix="tekne-sandbox-", ignore_cleanup_errors=True)

    async def start(self, program: Program, out: Write, err: Write) -> Child:
        scratch = Path(self._scratch.name).resolve()
        is_mac = sys.platform == "darwin"
        environment = {**self._environment, **program.variables, "TMPDIR": str(scratch) if is_mac else "/tmp"}
        if is_mac:
            environment["PATH"] = f"{mktemp_shim(scratch)}:{environment.get('PATH', os.defpath)}"
        entered = ["sh", "-c", 'cd "$0" && exec "$@"', str(program.folder), *program.argv]
        argv = [*confining(self._mounts, scratch), *entered]
        return await Child.start(argv, out, err, environment, Path("/"), ends_with_tekne=is_mac)

    async def aclose(self) -> None:
        self._scratch.cleanup()


def mktemp_shim(scratch: Path) -> Path:
    """A folder for the front of the PATH. It is made only once, since a command may have put a link in its place."""
    folder = scratch / ".tekne-bin"
    if not os.path.lexists(folder):
        folder.mkdir()
        shutil.copyfile(Path(__file__).with_name("mktemp.sh"), folder / "mktemp")
        (folder / "mktemp").chmod(0o755)
    return folder


def sandbox_problem() -> TekneError | None:
    """Why no sandbox works on this machine, found by starting one; None if it does."""
    if sys.platform == "win32":
        return TekneError("Windows has no sandbox that Tekne can use.", "Use the docker backend, or run Tekne in WSL.")
    with tempfile.TemporaryDirectory() as scratch:
        argv = [*confining(SandboxMounts(), Path(scratch).resolve()), "sh", "-c", ":"]
        if not shutil.which(argv[0]):
            return TekneError(f"The sandbox needs {argv[0]}.", "Install it, as with `apt install bubblewrap`.")
        tried = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, cwd="/", check=False)
    if tried.returncode:
        cause = f"The sandbox cannot start here ({one_line(tried.stderr.decode(errors='replace'), 200)})."
        return TekneError(cause, "Allow unprivileged user namespaces, or use the docker backend.")
    return None


def confining(mounts: SandboxMounts, scratch: Path) -> list[str]:
    """The words to put before a program's own."""
    return list((seatbelt if sys.platform == "darwin" else bubblewrap)(mounts, scratch))


def bubblewrap(mounts: SandboxMounts, scratch: Path) -> Iterator[str]:
    yield from ("bwrap", "--unshare-all", "--die-with-parent", "--cap-drop", "ALL")
    yield from ("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc")
    # /tmp and /run hold the sockets of Docker, D-Bus and ssh-agent, each of which is a way out.
    yield from ("--bind", str(scratch), "/tmp", "--tmpfs", "/run")
    if mounts.network:
        resolver = str(Path("/etc/resolv.conf").resolve())
        yield from ("--share-net", "--ro-bind-try", resolver, resolver)
    for path, access in mounts.rules():
        if access == "hide":
            yield from ("--tmpfs", str(path)) if path.is_dir() else ("--ro-bind", "/dev/null", str(path))
        else:
            yield from ("--bind" if access == "write" else "--ro-bind", str(path), str(path))
    yield "--"


def seatbelt(mounts: SandboxMounts, scratch: Path) -> Iterator[str]:
    """Paths go in as parameters, so that no folder's name can be read as part of the profile."""
    rules: list[tuple[Path, Access]] = [(scratch, "write"), *mounts.rules()]
    lines = [_MAC_RULES[access].format(f'(subpath (param "P{n}"))') for n, (_, access) in enumerate(rules)]
    yield from ("/usr/bin/sandbox-exec", "-p", _MAC_BASE + _MAC_NETWORK * mounts.network + "\n".join(lines))
    yield from (f"-DP{n}={path}" for n, (path, _) in enumerate(rules))
    yield "--"
