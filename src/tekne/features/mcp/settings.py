"""The `mcp_servers` section of config.yaml, in Hermes's spelling and in the guides'."""

from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct, field

from tekne.config.loading import VARIABLE, Config, Settings
from tekne.config.yaml_text import YamlError, line_of
from tekne.contracts.errors import TekneError
from tekne.contracts.tools import about

_SECONDS = Meta(gt=0, le=86_400)


class ToolFilter(Struct, frozen=True):
    include: Annotated[tuple[str, ...], about("Offer only these tools, by the server's names or by globs.")] = ()
    exclude: Annotated[tuple[str, ...], about("Leave these out. It is ignored when `include` is given.")] = ()
    resources: Annotated[bool, about("Offer `list_resources` and `read_resource`.")] = True
    prompts: Annotated[bool, about("Offer `list_prompts` and `get_prompt`.")] = True

    def admits(self, name: str) -> bool:
        return any(fnmatchcase(name, pattern) for pattern in self.include or self.exclude) == bool(self.include)


class OAuthSettings(Struct, frozen=True):
    client_id: Annotated[str, about("For a service that does not register clients by itself.")] = ""
    client_secret: Annotated[str, about("That client's secret, if it has one.")] = ""
    client_name: Annotated[str, about("The name that the consent page shows.")] = "Tekne"
    scope: Annotated[str, about("Scopes, with spaces between, instead of those that the server suggests.")] = ""
    redirect_port: Annotated[int, Meta(ge=0, le=65_535), about("Listen at `127.0.0.1:<port>/callback`.")] = 0
    redirect_uri: Annotated[str, about("Or the whole loopback URL, with its port.")] = ""


class ServerSettings(Struct, frozen=True):
    type: Annotated[Literal["", "stdio", "http", "sse"], about("By default, `command` or `url` decides.")] = ""
    command: Annotated[str, about("The program to start.")] = ""
    args: Annotated[tuple[str, ...], about("Its arguments.")] = ()
    env: Annotated[dict[str, str], about("Its variables, beside `PATH`, `HOME` and a few more.")] = {}
    cwd: Annotated[str, about("The folder to start it in.")] = ""
    url: Annotated[str, about("The URL of a server that is already running.")] = ""
    headers: Annotated[dict[str, str], about("Sent with every request.")] = {}
    ssl_verify: Annotated[bool | str, about("`false`, or the file of a certificate authority to trust.")] = True
    auth: Annotated[str, about("`oauth` has `tekne mcp add` log in. A server that asks for it needs no setting.")] = ""
    oauth: OAuthSettings = OAuthSettings()
    enabled: Annotated[bool, about("`false` keeps the entry and offers nothing of it.")] = True
    timeout: Annotated[float, _SECONDS, about("Seconds for one call.")] = 300
    connect_timeout: Annotated[float, _SECONDS, about("Seconds to start and list its tools.")] = 60
    tools: ToolFilter = ToolFilter()

    @property
    def is_remote(self) -> bool:
        return self.type != "stdio" and bool(self.url)


class McpSettings(Settings, frozen=True):
    section = ""

    mcp_servers: Annotated[dict[str, ServerSettings], about("MCP servers by name: see docs/mcp.md.")] = field(
        default_factory=dict
    )

    @classmethod
    def respell(cls, written: Any, whole: dict[str, Any]) -> Any:
        servers = _lowered(whole).get("mcp_servers")
        if isinstance(servers, dict):
            servers = {name: _respell_server(each or {}) for name, each in servers.items()}
        return {"mcp_servers": servers}


def read_servers(config: Config) -> dict[str, ServerSettings | TekneError]:
    """Each entry is read alone, so that a mistake in one costs only that server."""
    entries = config.lookup(["mcp_servers"]) or {}
    if not isinstance(entries, dict):
        fix = "Put each server under its name, as docs/mcp.md shows."
        line = line_of(config.text, ["mcp_servers"])
        return {"servers": YamlError(str(config.home.config), line, "`mcp_servers` is not a map of names", fix)}
    return {str(name): _read_server(config, str(name), entry) for name, entry in entries.items()}


def _read_server(config: Config, name: str, entry: Any) -> ServerSettings | TekneError:
    def invalid(problem: str, fix: str = "Correct it with `tekne config edit`; docs/mcp.md has examples.") -> YamlError:
        return YamlError(str(config.home.config), line_of(config.text, ["mcp_servers", name]), problem, fix)

    try:
        server = replace(config, written={"mcp_servers": {name: entry}}).read(McpSettings).mcp_servers[name]
    except YamlError as error:
        return invalid(error.problem.replace("`mcp_servers", f"`mcp_servers.{name}", 1))
    if not server.enabled:
        return server
    if unset := VARIABLE.search(msgspec.json.encode(server).decode()):
        cause = f"The MCP server {name} needs the variable {unset[1]}, which is not set."
        return TekneError(cause, f"Add it to {config.home.dotenv}.")
    if server.is_remote or server.type in ("http", "sse"):
        if not server.url.lower().startswith(("http://", "https://")):
            return invalid(f"{name} needs a `url` that starts with http:// or https://")
    elif not server.command.strip():
        return invalid(f"{name} needs a `command` or a `url`")
    return server


def _respell_server(written: Any) -> Any:
    if not isinstance(written, dict):
        return written
    server = _lowered(written)
    kind = str(server.get("transport") or server.get("type") or "").strip().lower()
    server["type"] = "http" if kind.startswith("streamable") else kind
    if server.get("disabled") is True:
        server["enabled"] = False
    tools = server.get("tools") or {}
    tools = _lowered(tools) if isinstance(tools, dict) else {"include": tools}
    for helpers in ("resources", "prompts"):
        if str(server.get(helpers)).lower() == "false":
            tools[helpers] = False
    return server | {"tools": tools}


def _lowered(mapping: dict[Any, Any]) -> dict[str, Any]:
    return {str(key).lower(): value for key, value in mapping.items()}
