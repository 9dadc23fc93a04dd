"""Having the system start the gateway at login and after a crash: systemd, launchd or the Task Scheduler."""

import getpass
import hashlib
import os
import plistlib
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from xml.sax.saxutils import escape

from tekne.config.files import replace_file
from tekne.config.home import Home
from tekne.contracts.errors import TekneError
from tekne.contracts.text import one_line

Commands = tuple[tuple[str, ...], ...]
TEKNE = ("-P", "-m", "tekne")


@dataclass(frozen=True)
class SystemService:
    path: Path
    definition: bytes
    after_writing: Commands
    starting: Commands
    stopping: Commands
    before_removing: Commands
    advice: str = ""

    @property
    def is_installed(self) -> bool:
        return self.path.exists()

    def install(self) -> None:
        replace_file(self.path, self.definition)
        try:
            _run(self.after_writing)
        except TekneError:
            self.path.unlink()
            raise

    def uninstall(self) -> None:
        _run(self.before_removing)
        self.path.unlink()

    def start(self) -> None:
        _run(self.starting)

    def stop(self) -> None:
        _run(self.stopping)


def service_for(home: Home, system: str = sys.platform) -> SystemService:
    # Several homes may each have a gateway.
    name = f"tekne-gateway-{hashlib.sha256(os.fsencode(home.path.resolve())).hexdigest()[:8]}"
    return {"darwin": _launchd, "win32": _scheduled_task}.get(system, _systemd)(home, name)


def _command(home: Home) -> list[str]:
    """The profile is named, so that `tekne profile use` does not move the service to another."""
    return [sys.executable, *TEKNE, "--profile", home.profile_name, "gateway", "run"]


def _environment(home: Home) -> dict[str, str]:
    """A service starts with a bare PATH, on which the agent would miss the user's programs."""
    return {"TEKNE_HOME": str(home.path), "PATH": os.environ.get("PATH", os.defpath)}


def _systemd(home: Home, name: str) -> SystemService:
    def quoted(text: str) -> str:
        return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n").replace("%", "%%") + '"'

    variables = " ".join(quoted(f"{key}={value}") for key, value in _environment(home).items())
    unit = f"""[Unit]
Description=Tekne gateway
StartLimitIntervalSec=0

[Service]
ExecStart={" ".join(map(quoted, _command(home)))}
Environment={variables}
Restart=on-failure
RestartSec=5
KillMode=mixed

[Install]
WantedBy=default.target
"""
    folder = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "systemd" / "user"
    control = ("systemctl", "--user")
    return SystemService(
        folder / f"{name}.service",
        unit.encode(),
        after_writing=((*control, "daemon-reload"), (*control, "enable", name)),
        starting=((*control, "start", name),),
        stopping=((*control, "stop", name),),
        before_removing=((*control, "disable", name),),
        advice="To keep it running while you are logged out: loginctl enable-linger",
    )


def _launchd(home: Home, name: str) -> SystemService:
    agent = {
        "Label": name,
        "ProgramArguments": _command(home),
        "EnvironmentVariables": _environment(home),
        "WorkingDirectory": str(Path.home()),
        "RunAtLoad": True,
        "KeepAlive": {"SuccessfulExit": False},
        "StandardErrorPath": str(home.logs / "gateway.log"),
    }
    path = Path.home() / "Library" / "LaunchAgents" / f"{name}.plist"
    return SystemService(
        path,
        plistlib.dumps(agent),
        after_writing=(),
        starting=(("launchctl", "load", str(path)), ("launchctl", "start", name)),
        stopping=(("launchctl", "unload", str(path)),),
        before_removing=(),
    )


def _scheduled_task(home: Home, name: str) -> SystemService:
    user = escape(f"{os.environ.get('USERDOMAIN', '.')}\\{getpass.getuser()}")
    # A task has no environment of its own, and pythonw opens no window.
    arguments = subprocess.list2cmdline([*TEKNE, "gateway", "run", "--home", str(home.path)])
    task = f"""<?xml version="1.0" encoding="UTF-16"?>
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <Triggers><LogonTrigger><UserId>{user}</UserId></LogonTrigger></Triggers>
  <Principals>
    <Principal id="User"><UserId>{user}</UserId><LogonType>InteractiveToken</LogonType></Principal>
  </Principals>
  <Settings>
    <MultipleInstancesPolicy>IgnoreNew</MultipleInstancesPolicy>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
    <RestartOnFailure><Interval>PT1M</Interval><Count>255</Count></RestartOnFailure>
  </Settings>
  <Actions Context="User">
    <Exec>
      <Command>{escape(str(Path(sys.executable).with_name("pythonw.exe")))}</Command>
      <Arguments>{escape(arguments)}</Arguments>
      <WorkingDirectory>{escape(str(Path.home()))}</WorkingDirectory>
    </Exec>
  </Actions>
</Task>
"""
    path = home.path / "gateway" / f"{name}.xml"
    return SystemService(
        path,
        task.encode("utf-16"),
        after_writing=(("schtasks", "/Create", "/F", "/TN", name, "/XML", str(path)),),
        starting=(("schtasks", "/Run", "/TN", name),),
        stopping=(("schtasks", "/End", "/TN", name),),
        before_removing=(("schtasks", "/Delete", "/F", "/TN", name),),
    )


def _run(commands: Commands) -> None:
    fix = "Without a service manager, use `tekne gateway start`, or run `tekne gateway run` under your own."
    for command in commands:
        try:
            done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
        except FileNotFoundError:
            raise TekneError(f"There is no {command[0]} here.", fix) from None
        if done.returncode:
            raise TekneError(f"`{' '.join(command)}` failed: {one_line(done.stderr or done.stdout, 300)}", fix)
