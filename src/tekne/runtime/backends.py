"""Choosing where a conversation's commands run, from its options and the `terminal` settings."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import asdict, replace

from tekne.contracts.errors import TekneError
from tekne.execution.backends import Backend, Local
from tekne.execution.dialects import find_dialect
from tekne.execution.settings import TerminalSettings
from tekne.execution.shell import Shell
from tekne.runtime.app import App
from tekne.runtime.options import Options
from tekne.safety.secret_sources import is_secret_name

BACKENDS = ("local", "sandbox", "docker", "ssh")
RUN_BY_THE_AGENT = "TEKNE_AGENT"
"""Set for every command that the model runs."""
CONTAINER_FOLDER = Path("/workspace")


def backend_name(app: App, chosen: str = "") -> str:
    name = chosen or app.config.read(TerminalSettings).backend or app.config.variable("TERMINAL_ENV") or "local"
    if name.strip().lower() not in BACKENDS:
        fix = f"Set terminal.backend to one of: {', '.join(BACKENDS)}."
        raise TekneError(f"Tekne has no terminal backend `{name}`, and will not run commands here instead.", fix)
    return name.strip().lower()


class Placement(Struct, frozen=True):
    """What the settings say of where commands run, kept to tell when that has changed."""

    backend: str
    mounts: dict[str, object]
    passed: tuple[str, ...]
    """The variables that commands get."""


def placement(app: App, chosen: str) -> Placement:
    name, settings = backend_name(app, chosen), app.config.read(TerminalSettings)
    own = {"docker": ("docker_", "container_")}.get(name, (f"{name}_", "shell"))
    mounts = {key: value for key, value in asdict(settings).items() if key.startswith(own)}
    in_docker = (*settings.docker_forward_env, *settings.docker_env) if name == "docker" else ()
    return Placement(name, mounts | {"backend": name}, (*settings.env_passthrough, *in_docker))


def open_shell(
    app: App,
    options: Options,
    name: str,
    folder: Path,
    also_writable: Sequence[Path] = (),
    read_only: Sequence[Path] = (),
) -> Shell:
    """Nothing is connected to until the first command."""
    settings = app.config.read(TerminalSettings)
    if options.sealed:
        settings = replace(settings, sandbox_network=False, sandbox_writable=(), env_passthrough=())
    skills = [app.home.skills, *map(Path, options.skill_dirs)]
    environment = {key: value for key, value in os.environ.items() if not app.secrets.is_withheld(key)}
    environment |= {**app.home.variables, RUN_BY_THE_AGENT: "1"}
    named = [*settings.env_passthrough, *(settings.docker_forward_env if name == "docker" else ())]
    passed = {key: value for key in named if (value := app.config.variable(key))}
    backend: Backend
    if name == "sandbox":
        backend = _sandbox(app, settings, [folder, *also_writable], [*skills, *read_only], environment)
    elif name == "docker":
        backend = _docker(app, settings, folder, environment)
        folder, passed = CONTAINER_FOLDER, settings.docker_env | passed
    elif name == "ssh":
        backend = _ssh(app, settings, environment)
        folder = Path(settings.cwd) if settings.cwd.startswith("~") else Path("~", settings.cwd)
    else:
        backend = Local(find_dialect(settings.shell), environment)
    lent = [app.home.cache / "output", app.home.cache / "media", *skills]
    return Shell(backend, folder, app.secrets.masking, passed, lent=lent)


def open_read_only_shell(app: App, folder: Path) -> Shell:
    """In a sandbox with no network, whatever the settings say."""
    return open_shell(app, Options(sealed=True), "sandbox", folder, read_only=[folder])


def folder_worked_in(app: App, name: str, folder: Path) -> Path | None:
    """The folder of this machine that commands change, if there is one."""
    if name == "docker" and not app.config.read(TerminalSettings).docker_mount_cwd_to_workspace:
        return app.home.path / "sandboxes" / "docker" / "default" / "workspace"
    return None if name == "ssh" else folder


def sandbox_hides(app: App, path: Path) -> bool:
    """For what reads a file on the model's word from outside the sandbox. `path` has been resolved."""
    from tekne.execution.backends.sandbox import SandboxMounts

    settings = app.config.read(TerminalSettings)
    hidden = [Path(settings.cwd).expanduser() / Path(each).expanduser() for each in settings.sandbox_hidden]
    return any(
        access == "hide" and path.is_relative_to(place) for place, access in SandboxMounts(hidden=hidden).rules()
    )


def _sandbox(
    app: App, settings: TerminalSettings, writable: list[Path], readable: list[Path], environment: dict[str, str]
) -> Backend:
    from tekne.execution.backends.sandbox import Sandbox, SandboxMounts, sandbox_problem

    if problem := sandbox_problem():
        raise problem
    if writable[0].resolve() in (Path("/"), app.home.path.resolve(), app.home.root.path.resolve()):
        raise TekneError(
            f"The sandbox cannot have {writable[0]} as its working folder.", "Start in a project's folder."
        )
    # Tekne's own Python runs `execute_code`, and must be there even if it lies in something hidden.
    pythons = [Path(each) for each in (sys.prefix, sys.base_prefix)]
    mounts = SandboxMounts(
        writable=[*writable, *(Path(each).expanduser() for each in settings.sandbox_writable)],
        hidden=[
            app.home.root.path,
            app.home.path,
            *(writable[0] / Path(each).expanduser() for each in settings.sandbox_hidden),
        ],
        readable=[*readable, app.home.python_environments, *pythons],
        network=settings.sandbox_network,
    )
    return Sandbox(mounts, {key: value for key, value in environment.items() if not is_secret_name(key)})


def _docker(app: App, settings: TerminalSettings, folder: Path, environment: dict[str, str]) -> Backend:
    from tekne.execution.backends.remote import Docker

    mounted = folder_worked_in(app, "docker", folder) or folder
    mounted.mkdir(parents=True, exist_ok=True)
    volumes = [os.path.expanduser(each) for each in settings.docker_volumes]  # noqa: PTH111
    if not any(f":{CONTAINER_FOLDER.as_posix()}:" in f"{each}:" for each in volumes):
        volumes.append(f"{mounted}:{CONTAINER_FOLDER.as_posix()}")
    if app.home.skills.is_dir() and sys.platform != "win32":
        volumes.append(f"{app.home.skills}:{app.home.skills}:ro")
    limits = [f"--cpus={settings.container_cpu:g}", f"--memory={settings.container_memory}m", "--pids-limit=1024"]
    options = [*(f"--volume={each}" for each in volumes), *limits, *settings.docker_extra_args]
    return Docker(
        settings.docker_image,
        options,
        environment,
        network=settings.docker_network,
        as_owner=settings.docker_run_as_host_user,
    )


def _ssh(app: App, settings: TerminalSettings, environment: dict[str, str]) -> Backend:
    from tekne.execution.backends.remote import Ssh

    def given(name: str) -> str:
        return getattr(settings, f"ssh_{name}") or app.config.variable(f"TERMINAL_SSH_{name.upper()}")

    if not given("host"):
        raise TekneError("The ssh backend has no host.", "Set one: tekne config set terminal.ssh_host HOST")
    flags = {"-l": given("user"), "-p": given("port"), "-i": given("key")}
    options = [word for flag, value in flags.items() if value for word in (flag, value)]
    return Ssh(given("host"), [*options, *settings.ssh_extra_args], environment)
