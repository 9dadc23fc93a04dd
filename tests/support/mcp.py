"""Entries for `mcp_servers`: the awkward mock, and the real servers that tests/npm/package.json lists."""

import contextlib
import socket
import subprocess
import sys
from pathlib import Path

from tests.support.command import eventually, free_port, require_program

NPM = Path(__file__).parents[1] / "npm" / "node_modules" / ".bin"


def awkward(*arguments, **settings):
    script = Path(__file__).with_name("awkward_server.py")
    return {"command": sys.executable, "args": ["-S", "-X", "utf8", str(script), *arguments], **settings}


def starts(tekne):
    """How often an awkward server has been started."""
    log = tekne.work / "starts.log"
    return len(log.read_text().split()) if log.exists() else 0


def npm_program(name):
    require_program("node")
    return require_program(str(NPM / name))


def npm(name, *arguments, **settings):
    return {"command": npm_program(name), "args": [*map(str, arguments)], **settings}


def five_servers(tekne):
    servers = {name: npm(f"mcp-server-{name}") for name in ("everything", "github", "memory")}
    return servers | {"files": npm("mcp-server-filesystem", tekne.work), "kordoc": npm("kordoc", "mcp")}


@contextlib.contextmanager
def everything_over(transport, tekne, port=0):
    """The reference server on a port, with `streamableHttp` or `sse`. Yields the port."""
    port = port or free_port()
    command = [npm_program("mcp-server-everything"), transport]
    quiet = dict.fromkeys(("stdout", "stderr"), subprocess.DEVNULL)
    with subprocess.Popen(command, env=tekne.env | {"PORT": str(port)}, **quiet) as server:
        try:
            eventually(lambda: _listens(port))
            yield port
        finally:
            server.kill()


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
