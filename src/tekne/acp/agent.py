"""The requests that an editor makes."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import aclosing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal, cast

import acp
from acp import RequestError, schema

from tekne.acp.session import EditorSession
from tekne.contracts.errors import TekneError
from tekne.contracts.version import __version__
from tekne.runtime.app import App
from tekne.store.sessions import new_session_id

MAX_LISTED = 200
ANNOUNCE_SECONDS = 0.05
"""An editor drops updates about a session until it has had the response that names it."""

_STOP_REASONS: dict[str, Literal["cancelled", "max_turn_requests"]] = {
    "interrupted": "cancelled",
    "max_turns": "max_turn_requests",
}


async def serve(app: App) -> None:
    """On stdin and stdout, until the editor closes them."""
    async with aclosing(Agent(app)) as agent:
        await acp.run_agent(cast(acp.Agent, agent))


class Agent:
    def __init__(self, app: App) -> None:
        self._app = app
        self._sessions: dict[str, EditorSession] = {}

    def on_connect(self, editor: acp.Client) -> None:
        self._editor = editor

    async def initialize(self, protocol_version: int, **_: Any) -> schema.InitializeResponse:
        return schema.InitializeResponse(
            protocol_version=acp.PROTOCOL_VERSION,
            agent_info=schema.Implementation(name="tekne", title="Tekne", version=__version__),
            agent_capabilities=schema.AgentCapabilities(
                load_session=True,
                prompt_capabilities=schema.PromptCapabilities(image=True, embedded_context=True),
                mcp_capabilities=schema.McpCapabilities(http=True, sse=True),
                session_capabilities=schema.SessionCapabilities(
                    list=schema.SessionListCapabilities(), close=schema.SessionCloseCapabilities()
                ),
            ),
        )

    async def new_session(self, cwd: str, mcp_servers: list[Any] | None = None, **_: Any) -> schema.NewSessionResponse:
        await self._open(session_id := new_session_id(), cwd, mcp_servers or ())
        return schema.NewSessionResponse(session_id=session_id)

    async def load_session(
        self, cwd: str, session_id: str, mcp_servers: list[Any] | None = None, **_: Any
    ) -> schema.LoadSessionResponse:
        if not self._app.sessions.belongs(session_id, ""):
            raise RequestError.session_not_found(session_id)
        await self.close_session(session_id)
        await (await self._open(session_id, cwd, mcp_servers or ())).replay()
        return schema.LoadSessionResponse()

    async def list_sessions(self, cwd: str | None = None, **_: Any) -> schema.ListSessionsResponse:
        found = [
            each for each in self._app.sessions.recent(MAX_LISTED, person="") if each.cwd and cwd in (None, each.cwd)
        ]
        return schema.ListSessionsResponse(
            sessions=[
                schema.SessionInfo(
                    session_id=each.id,
                    cwd=each.cwd,
                    title=each.title,
                    updated_at=datetime.fromtimestamp(each.updated_at, UTC).isoformat(),
                )
                for each in found
            ]
        )

    async def close_session(self, session_id: str, **_: Any) -> None:
        if session := self._sessions.pop(session_id, None):
            await session.aclose()

    async def prompt(self, session_id: str, prompt: list[Any], **_: Any) -> schema.PromptResponse:
        if session_id not in self._sessions:
            raise RequestError.session_not_found(session_id)
        with _explained():
            reason = await self._sessions[session_id].prompt(prompt)
        return schema.PromptResponse(stop_reason=_STOP_REASONS.get(reason, "end_turn"))

    async def cancel(self, session_id: str, **_: Any) -> None:
        if session := self._sessions.get(session_id):
            session.cancel()

    async def aclose(self) -> None:
        await asyncio.gather(*map(self.close_session, list(self._sessions)))

    async def _open(self, session_id: str, cwd: str, servers: Sequence[Any]) -> EditorSession:
        if not (Path(cwd).is_absolute() and Path(cwd).is_dir()):
            raise RequestError(-32602, f"{cwd} is not the whole path of a folder.")
        added = {"mcp_servers": {each.name: _server_settings(each) for each in servers}} if servers else None
        session = EditorSession(App(self._app.home, self._app.features, added=added), self._editor, cwd, session_id)
        with _explained():
            try:
                await session.open()
            except TekneError:
                await session.aclose()
                raise
        self._sessions[session_id] = session
        asyncio.get_running_loop().call_later(ANNOUNCE_SECONDS, session.announce_commands)
        return session


def _server_settings(server: Any) -> dict[str, Any]:
    if isinstance(server, schema.McpServerStdio):
        return {"command": server.command, "args": server.args, "env": {each.name: each.value for each in server.env}}
    return {"type": server.type, "url": server.url, "headers": {each.name: each.value for each in server.headers}}


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except TekneError as error:
        raise RequestError(-32603, str(error)) from None
