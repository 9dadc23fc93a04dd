"""The places that commands can run in: a real sandbox, a real sshd, and a mock for the `docker` program."""

import getpass
import os
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from tests.support.command import eventually, free_port, require_program, write

# No engine runs where these tests do. This does what `run` and `exec` are documented to do, with bubblewrap.
_DOCKER = """#!{python} -IS
import json, os, sys
verb, *words = sys.argv[1:]
log = {log!r}
if verb == "run":
    options = [word for word in words[: words.index("-c") - 1]]
    json.dump(words, open(log, "w"))
    argv = [next(word for word in options if word.startswith("--entrypoint="))[13:], *words[len(options) + 1 :]]
else:
    json.dump(words, open(log + ".exec", "w"))
    name, *argv = words[next(at for at, word in enumerate(words) if word[0] != "-") :]
    options = json.load(open(log))
    assert "--name=" + name in options
system = [w for n in ("usr", "bin", "lib", "lib64", "etc") for w in ("--ro-bind-try", "/" + n, "/" + n)]
mounts = [w for word in options if word.startswith("--volume=") for w in ("--bind", *word[9:].split(":")[:2])]
box = ["bwrap", "--new-session", *system, "--dev", "/dev", "--bind", {tmp!r}, "/tmp", *mounts, *argv]
os.execvpe("bwrap", box, {{"PATH": "/tmp/bin:/usr/bin:/bin", "HOME": os.environ["HOME"]}})
"""


def use_docker_stand_in(tekne):
    """Returns the file that holds the arguments of `docker run`."""
    require_program("bwrap")
    log, tmp = tekne.root / "docker-run.json", tekne.root / "container-tmp"
    tmp.mkdir()
    program = write(tekne.root / "bin/docker", _DOCKER.format(python=sys.executable, log=str(log), tmp=str(tmp)))
    program.chmod(0o755)
    tekne.env["PATH"] = f"{program.parent}{os.pathsep}{tekne.env['PATH']}"
    tekne.configure(terminal={"backend": "docker", "docker_mount_cwd_to_workspace": True})
    return log


@contextmanager
def ssh_server(tekne, folder):
    """A real sshd on loopback that logs in with a key made here. Commands start in `folder`."""
    keys, port = tekne.root / "keys", free_port()
    keys.mkdir()
    for name in ("host", "user"):
        subprocess.run([require_program("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", keys / name], check=True)
    known = write(keys / "known", f"[127.0.0.1]:{port} {(keys / 'host.pub').read_text()}")
    config = write(
        keys / "sshd_config",
        f"ListenAddress 127.0.0.1:{port}\nHostKey {keys}/host\nAuthorizedKeysFile {keys}/user.pub\nPidFile none\n"
        f"StrictModes no\nUsePAM no\nSetEnv HOME={tekne.env['HOME']}\n",
    )
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)
    ssh = {"ssh_host": "127.0.0.1", "ssh_port": port, "ssh_user": getpass.getuser(), "ssh_key": str(keys / "user")}
    arguments = ["-F", "none", f"-oUserKnownHostsFile={known}", "-oIdentitiesOnly=yes"]
    tekne.configure(terminal={"backend": "ssh", "cwd": str(folder), "ssh_extra_args": arguments} | ssh)

    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([require_program("/usr/sbin/sshd"), "-D", "-f", config]) as server:
        try:
            eventually(is_listening)
            yield
        finally:
            server.terminate()
