"""Another machine or a container, reached through a program that relays: `ssh` or `docker`.

One relay, the anchor, stays open from first use. When its input closes, as it does however Tekne ends, it kills
the commands that are still running there.
"""

import asyncio
import contextlib
import re
import secrets
import shlex
import shutil
import sys
import tempfile
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path

from tekne.contracts.errors import TekneError
from tekne.contracts.text import one_line
from tekne.execution.backends import Backend, Program
from tekne.execution.child import Child, Write
from tekne.execution.dialects import FAR_BASH, RUN_FIRST_LINE, as_first_line

# Scripts go as the first line of input, so that no secret shows in `ps` and no login shell has to parse them.
_RUN_FIRST_LINE = ("sh", "-c", RUN_FIRST_LINE)
_KILL = (
    'for file in {}; do read -r id <"$file" && {{ kill -s KILL -- "-$id" || kill -s KILL "$id"; }}; rm "$file"; done'
)
_ANCHOR = (
    'trap "" HUP PIPE; echo "tekne-ready:$owner $ids"; cat >/dev/null; '
    + _KILL.format('"$ids"/*')
    + ' 2>/dev/null; rmdir "$ids"'
)
_NEW_IDS = "ids=$(mktemp -d) || exit; owner=; "
# Asked inside, since under rootless Docker and Docker Desktop the user has another number there, often 0.
_TO_THE_FOLDERS_OWNER = (
    '[ "$(id -u)" = 0 ] && owner=$(stat -c %u:%g /workspace) && chown "$owner" "$ids" 2>/dev/null || owner=; '
)
CLOSING_SECONDS = 5


def quoted(path: Path) -> str:
    """For a POSIX shell, which is left to fill in `~`."""
    first, slash, rest = path.as_posix().partition("/")
    return f'"$HOME"{shlex.quote(slash + rest)}' if first == "~" else shlex.quote(path.as_posix())


class Remote(Backend):
    dialect = FAR_BASH
    python = "python3"
    shares_paths = False
    connecting_seconds = 60
    fix: str
    """What to try when it cannot be reached."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        self._environment = environment
        self._anchor: Child | None = None
        self._ids = ""
        """The folder there that holds each running command's process id."""
        self._connecting = asyncio.Lock()
        self._setup = _NEW_IDS
        self._owner = ""
        """Who commands run as, if the set-up has chosen someone."""

    @abstractmethod
    def relay(self, argv: Sequence[str], *, anchor: bool) -> list[str]:
        """The program on this machine that runs `argv` there."""

    async def start(self, program: Program, out: Write, err: Write) -> Child:
        await self._connect()
        id_file = shlex.quote(f"{self._ids}/{secrets.token_hex(6)}")
        exports = "".join(f"export {shlex.quote(f'{name}={value}')}; " for name, value in program.variables.items())
        run = f"{exports}cd {quoted(program.folder)} && {shlex.join(program.argv)}"
        child = await self._run(f"echo $$ >{id_file}; {run}; code=$?; rm -f {id_file}; exit $code", out, err)

        async def kill() -> None:
            await _see_out(await self._run(_KILL.format(id_file), _discard, _discard))

        child.kill_far_end = kill
        return child

    async def aclose(self) -> None:
        if self._anchor:
            await _see_out(self._anchor)

    async def _run(self, script: str, out: Write, err: Write, *, anchor: bool = False) -> Child:
        argv = self.relay(_RUN_FIRST_LINE, anchor=anchor)
        if not shutil.which(argv[0]):
            raise TekneError(f"The {argv[0]} backend needs `{argv[0]}` on the PATH.", "Install it.")
        child = await Child.start(argv, out, err, self._environment)
        child.send(as_first_line(script))
        return child

    async def _connect(self) -> None:
        async with self._connecting:
            if self._anchor and not self._anchor.exited.done():
                return
            await self.aclose()
            said = bytearray()
            ready: asyncio.Future[bytes] = asyncio.get_running_loop().create_future()

            def listen(data: bytes) -> None:
                said[:] = (said + data)[-4000:]
                if not ready.done() and (found := re.search(rb"tekne-ready:(.* .+)\n", said)):
                    ready.set_result(found[1])

            self._anchor = anchor = await self._run(self._setup + _ANCHOR, listen, listen, anchor=True)
            either: list[asyncio.Future[bytes] | asyncio.Future[int]] = [ready, anchor.exited]
            try:
                await asyncio.wait(either, timeout=self.connecting_seconds, return_when=asyncio.FIRST_COMPLETED)
            finally:
                if not ready.done():
                    await anchor.end()
            if not ready.done():
                reason = one_line(said[-400:].decode(errors="replace"), 400) or "no answer"
                raise TekneError(f"Nothing can be run {self.place} ({reason}).", self.fix)
            self._owner, _, self._ids = ready.result().decode().partition(" ")


class Ssh(Remote):
    def __init__(self, host: str, options: Sequence[str], environment: Mapping[str, str]) -> None:
        super().__init__(environment)
        self.place = f"on the host {host}"
        self.fix = f"See that `{shlex.join(['ssh', *options, host])}` logs in without asking anything."
        self._host, self._options = host, options
        self._sockets = tempfile.TemporaryDirectory(prefix="tekne-")

    def relay(self, argv: Sequence[str], *, anchor: bool) -> list[str]:
        settings = ["BatchMode=yes", "ConnectTimeout=15", "ServerAliveInterval=15", "LogLevel=ERROR"]
        if sys.platform != "win32":  # OpenSSH for Windows cannot share a connection.
            master = "auto" if anchor else "no"
            settings += [f"ControlMaster={master}", f"ControlPath={self._sockets.name}/ssh", "ControlPersist=no"]
        options = [*self._options, *(f"-o{each}" for each in settings)]
        return ["ssh", "-T", *options, "--", self._host, f"exec {shlex.join(argv)}"]

    async def aclose(self) -> None:
        await super().aclose()
        with contextlib.suppress(OSError):
            Path(self._sockets.name, "ssh").unlink()


class Docker(Remote):
    connecting_seconds = 900  # The first start downloads the image.
    fix = "See that `docker run` works for you, and check terminal.docker_image."

    def __init__(
        self, image: str, options: Sequence[str], environment: Mapping[str, str], *, network: bool, as_owner: bool
    ) -> None:
        """With `as_owner`, commands run as whoever owns /workspace, so that their files are the user's."""
        super().__init__(environment)
        self._setup += _TO_THE_FOLDERS_OWNER * as_owner
        self.has_network = network
        self.place = f"in a container of {image}{'' if network else ', with no network'}"
        self._image, self._options = image, [*options, *([] if network else ["--network=none"])]
        self._name = ""

    def relay(self, argv: Sequence[str], *, anchor: bool) -> list[str]:
        if not anchor:
            user = [] if self._owner.partition(":")[0] in ("", "0") else [f"--user={self._owner}", "--env=HOME=/tmp"]
            return ["docker", "exec", "-i", *user, self._name, *argv]
        self._name = f"tekne-{secrets.token_hex(6)}"
        own = ["--rm", "-i", "--init", "--security-opt=no-new-privileges", f"--name={self._name}"]
        return ["docker", "run", *own, *self._options, f"--entrypoint={argv[0]}", self._image, *argv[1:]]


async def _see_out(child: Child) -> None:
    try:
        child.close_input()
        await asyncio.wait([child.exited], timeout=CLOSING_SECONDS)
    finally:
        await child.end()


def _discard(data: bytes) -> None:
    pass
