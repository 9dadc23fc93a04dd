"""One person's conversation in a chat, kept open between messages and found again after a restart.

The owners share one session in a chat and each guest has another, so what one person's tools returned is never in
another's context. They hear of each other only what was said in the chat.
"""

from dataclasses import replace

from tekne.contracts.events import Emit
from tekne.contracts.text import cut_middle
from tekne.contracts.user import User
from tekne.features.background.service import background_tasks
from tekne.features.goals.service import heartbeat_of
from tekne.gateway.payloads import Incoming
from tekne.people.rights import Rights
from tekne.runtime.app import App
from tekne.runtime.chat import Chat
from tekne.runtime.gate import choose_toolsets
from tekne.runtime.options import Options
from tekne.runtime.rights import rights_of
from tekne.store.rows import stored_message
from tekne.tools.toolsets import ToolsetChoice

MAX_OVERHEARD = 20
MAX_OVERHEARD_BYTES = 2000


class SessionBinding:
    def __init__(self, app: App, room: str, person: str, user: User, emit: Emit) -> None:
        self.chat: Chat | None = None
        self._app = app
        self._room = room
        self._user = user
        self._emit = emit
        self._row = f"{room} {person}".strip()
        self._rights = Rights()
        self._tools: ToolsetChoice | None = None
        self._saved: tuple[str, ...] = ()

    @property
    def is_outdated(self) -> bool:
        """It was opened under rights that have changed since."""
        return bool(self.chat and rights_of(self._app, self.chat.scope.workspace.options.caller) != self._rights)

    @property
    def has_running_commands(self) -> bool:
        """Or anything else that will want the chat to be open."""
        if not self.chat:
            return False
        jobs, session_id = self.chat.scope.workspace.jobs.all.values(), self.chat.transcript.id
        is_beating = (beat := heartbeat_of(self._app, session_id)) and beat.due_at
        return any(job.status == "running" for job in jobs) or bool(
            is_beating or background_tasks(self._app).running(session_id)
        )

    async def open_for(self, message: Incoming) -> Chat:
        rights = rights_of(self._app, message.caller)
        tools = choose_toolsets(self._app, message.address.platform, ())
        is_changed = self.chat and (self.chat.options.caller, self._tools) != (message.caller, tools)
        if not self.chat or self.is_outdated or (is_changed and self._app.live_config.error):
            await self.aclose()
            self.chat, self._rights = await self._open(message, rights), rights
            self.save()
        elif is_changed:
            await self.chat.reload(replace(self.chat.options, caller=message.caller))
        self._tools = tools
        return self.chat

    def save(self) -> None:
        """Commands such as /new and /model change what must be opened next time."""
        assert self.chat
        options, chooses = self.chat.options, self._rights.has("model")
        choice = (options.model, options.provider, options.reasoning_effort) if chooses else ("", "", "")
        if (state := (self._row, self.chat.transcript.id, *choice)) != self._saved:
            self._app.database.execute(
                """INSERT INTO gateway_rooms (room, session_id, model, provider, reasoning_effort)
                VALUES (?1, ?2, ?3, ?4, ?5)
                ON CONFLICT (room) DO UPDATE SET session_id = ?2, model = ?3, provider = ?4, reasoning_effort = ?5""",
                *state,
            )
            self._saved = state

    def begin_command(self, key: str) -> bool:
        """False if it was begun before a crash. /undo twice is not /undo once."""
        sql = "UPDATE gateway_rooms SET last_command = ?1 WHERE room = ?2 AND last_command != ?1"
        return bool(self._app.database.execute(sql, key, self._row).rowcount)

    def overheard(self) -> tuple[str, int]:
        """What the others in this group and the bot have said to each other since `heard`, and how far that goes."""
        assert self.chat
        sql = """SELECT messages.* FROM gateway_rooms JOIN messages USING (session_id)
            WHERE (room = ?1 OR room BETWEEN ?1 || ' ' AND ?1 || '!') AND room != ?2 AND state = 'live'
            AND role != 'tool' AND json_extract(details, '$.tool_calls') IS NULL
            AND (role = 'assistant' OR request_key IS NOT NULL)
            AND id > (SELECT heard_through FROM gateway_rooms WHERE room = ?2) ORDER BY id DESC LIMIT ?3"""
        said = [stored_message(row) for row in self._app.database.rows(sql, self._room, self._row, MAX_OVERHEARD)]
        lines = (
            "[You] " * (each.message.role == "assistant") + cut_middle(each.message.content, MAX_OVERHEARD_BYTES)
            for each in reversed(said)
        )
        text = cut_middle("\n".join(lines), self.chat.scope.model.info.budget(0.1, 12_000))
        return text, said[0].id if said else 0

    def heard(self, message_id: int) -> None:
        sql = "UPDATE gateway_rooms SET heard_through = ?1 WHERE room = ?2 AND heard_through < ?1"
        self._app.database.execute(sql, message_id, self._row)

    async def aclose(self) -> None:
        chat, self.chat = self.chat, None
        if chat:
            await chat.aclose()

    async def _open(self, message: Incoming, rights: Rights) -> Chat:
        session_id, *choice = self._stored(self._row)
        if not (rights.has("model") and any(choice)):
            _, *choice = self._stored(self._room)
        model, provider, effort = choice
        options = Options(
            model=model,
            provider=provider,
            reasoning_effort=effort,
            source=message.address.platform,
            caller=message.caller,
            in_group=not rights.is_personal,
            address=str(message.address),
        )
        chat = Chat(self._app, options, self._user, self._emit)
        await chat.open(self._app.sessions.get(session_id), session_id)
        if not rights.is_owner:
            chat.transcript.describe(prompt_key="")  # The stored prompt may show what they may no longer see.
        return chat

    def _stored(self, row: str) -> list[str]:
        sql = "SELECT session_id, model, provider, reasoning_effort FROM gateway_rooms WHERE room = ?"
        return list(next(iter(self._app.database.rows(sql, row)), [""] * 4))
