"""The settings in config.yaml that say where commands run."""

from typing import Annotated, Literal

from msgspec import Meta

from tekne.config.loading import Settings
from tekne.contracts.tools import about


class TerminalSettings(Settings, frozen=True):
    section = "terminal"

    backend: Annotated[str, about("`local`, `sandbox`, `docker` or `ssh`. Unset: `TERMINAL_ENV`, else `local`.")] = ""
    cwd: Annotated[str, about("The folder that a new conversation starts in. With `ssh`, on that host.")] = "."
    timeout: Annotated[int, Meta(ge=1), about("Seconds that a command may run unless the model asks for more.")] = 180
    shell: Annotated[Literal["auto", "powershell"], about("`auto` is bash; on Windows without Git, PowerShell.")] = (
        "auto"
    )
    env_passthrough: Annotated[tuple[str, ...], about("Variables that commands get, secret or not.")] = ()

    sandbox_network: Annotated[bool, about("Whether commands in the sandbox can use the network.")] = False
    sandbox_writable: Annotated[tuple[str, ...], about("Further folders that the sandbox may write to.")] = ()
    sandbox_hidden: Annotated[tuple[str, ...], about("Further files and folders that the sandbox cannot see.")] = ()

    ssh_host: Annotated[str, about("A host, or an alias from `~/.ssh/config`. Unset: `TERMINAL_SSH_HOST`.")] = ""
    ssh_user: Annotated[str, about("Unset: `TERMINAL_SSH_USER`.")] = ""
    ssh_port: Annotated[str, about("Unset: `TERMINAL_SSH_PORT`.")] = ""
    ssh_key: Annotated[str, about("The private key's file. Unset: `TERMINAL_SSH_KEY`.")] = ""
    ssh_extra_args: Annotated[tuple[str, ...], about("Further arguments for `ssh`.")] = ()

    docker_image: Annotated[str, about("The container's image.")] = "nikolaik/python-nodejs:python3.11-nodejs20"
    docker_mount_cwd_to_workspace: Annotated[bool, about("Whether /workspace is the working folder.")] = False
    docker_run_as_host_user: Annotated[bool, about("Commands run as you, so that their files are yours.")] = True
    docker_volumes: Annotated[tuple[str, ...], about("Further mounts, as `host:container[:ro]`.")] = ()
    docker_network: Annotated[bool, about("Whether the container can use the network.")] = True
    docker_env: Annotated[dict[str, str], about("Variables to set in the container.")] = {}
    docker_forward_env: Annotated[tuple[str, ...], about("Like `env_passthrough`, for the container only.")] = ()
    docker_extra_args: Annotated[tuple[str, ...], about("Further arguments for `docker run`.")] = ()
    container_cpu: Annotated[float, Meta(ge=0), about("The container's processors. 0 sets no limit.")] = 1
    container_memory: Annotated[int, Meta(ge=0), about("The container's memory in MB. 0 sets no limit.")] = 5120
