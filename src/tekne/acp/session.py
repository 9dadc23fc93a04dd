"""One conversation in an editor. It has an app of its own, since it brings its own MCP servers."""

import asyncio
import base64
import contextlib
from collections.abc import Iterable, Sequence
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname
from uuid import uuid4

from acp import Client, RequestError, schema

from tekne.acp.updates import Update, Updates
from tekne.config.media import as_image
from tekne.contracts.errors import TekneError
from tekne.contracts.events import Event, Notice, StopReason, TextDelta
from tekne.contracts.extension import Request
from tekne.contracts.messages import ATTACHED_FILE, Attachment
from tekne.contracts.text import cut_middle
from tekne.contracts.user import Decision
from tekne.runtime.app import App
from tekne.runtime.chat import Chat
from tekne.runtime.exchange import respond
from tekne.runtime.options import Options
from tekne.runtime.references import with_references
from tekne.runtime.rights import take_notices
from tekne.runtime.shared_files import receive
from tekne.runtime.slash import all_commands, command_in

_EDITORS_OWN = ("new", "branch")
"""Commands that would leave the session that the editor knows."""
_DECISIONS: dict[str, Decision] = {"allow_once": "once", "allow_session": "conversation", "allow_always": "always"}
_OPTIONS = [
    schema.PermissionOption(option_id="allow_once", name="Allow once", kind="allow_once"),
    schema.PermissionOption(option_id="allow_session", name="Allow in this conversation", kind="allow_always"),
    schema.PermissionOption(option_id="allow_always", name="Always allow", kind="allow_always"),
    schema.PermissionOption(option_id="deny", name="Deny", kind="reject_once"),
]


class EditorSession:
    """It is also the chat's `User`."""

    def __init__(self, app: App, editor: Client, cwd: str, session_id: str) -> None:
        options = Options(source="acp", one_shot=True, cwd=cwd, restore_cwd=False)
        self.chat = Chat(app, options, self, self._show)
        self._id = session_id
        self._editor = editor
        self._updates = Updates()
        self._unsent: asyncio.Queue[Update] = asyncio.Queue()
        self._sender = asyncio.create_task(self._send_in_order())
        self._work: asyncio.Task[StopReason] | None = None

    async def open(self) -> None:
        chat = self.chat
        await chat.open(chat.app.sessions.get(self._id), self._id)

    async def replay(self) -> None:
        messages = [each.message for each in self.chat.app.sessions.messages(self._id)]
        self._queue(self._updates.replayed(messages, self.chat.scope.workspace.folder))
        await self._unsent.join()

    def announce_commands(self) -> None:
        commands = [
            schema.AvailableCommand(
                name=each.name,
                description=each.summary,
                input=schema.AvailableCommandInput(schema.UnstructuredCommandInput(hint=each.usage))
                if each.usage
                else None,
            )
            for each in all_commands(self.chat.app, in_terminal=False)
            if " " not in each.name and each.name not in _EDITORS_OWN
        ]
        self._queue([schema.AvailableCommandsUpdate(available_commands=commands)])

    async def prompt(self, blocks: Sequence[Any]) -> StopReason:
        if self._work:
            raise TekneError("This conversation is still at work.", "Wait for it, or cancel it.")
        self._work = work = asyncio.create_task(self._respond(blocks))
        try:
            await asyncio.wait([work])
            await self._unsent.join()
            return "interrupted" if work.cancelled() else work.result()
        finally:
            self._work = None
            work.cancel()

    def cancel(self) -> None:
        if self._work and not self.chat.interrupt():
            self._work.cancel()

    async def aclose(self) -> None:
        self.cancel()
        if self._work:
            await asyncio.wait([self._work])
        self._sender.cancel()
        await self.chat.aclose()
        self.chat.app.close()

    async def approve(self, action: str, reasons: Sequence[str]) -> Decision:
        return _DECISIONS.get(await self._choose(f"{action} ({', '.join(reasons)})", _OPTIONS), "deny")

    async def ask(self, question: str, choices: Sequence[str]) -> str:
        """The protocol's only question is a choice. Any other, the model asks in its reply."""
        options = [schema.PermissionOption(option_id=each, name=each, kind="allow_once") for each in choices]
        skip = schema.PermissionOption(option_id="", name="None of these", kind="reject_once")
        return await self._choose(question, [*options, skip]) if choices else ""

    async def secret(self, question: str) -> str:
        return ""

    async def _choose(self, title: str, options: list[schema.PermissionOption]) -> str:
        await self._unsent.join()
        call = next(reversed(self._updates.running.values()), uuid4().hex)
        about = schema.ToolCallUpdate(tool_call_id=call, title=self.chat.app.secrets.mask(title))
        try:
            outcome = (await self._editor.request_permission(self._id, about, options)).outcome
        except (RequestError, ConnectionError):
            return ""
        return outcome.option_id if isinstance(outcome, schema.AllowedOutcome) else ""

    async def _respond(self, blocks: Sequence[Any]) -> StopReason:
        chat = self.chat
        for notice in take_notices(chat.app, chat.options.caller, self._id):
            self._show(notice)
        request = await self._request(blocks)
        if (command := command_in(chat.app, request.text)[0]) and command.name in _EDITORS_OWN:
            self._show(TextDelta("Start a new conversation in the editor."))
            return "completed"
        result = await respond(chat, request)
        if result.stop_reason == "error":
            raise TekneError(result.error)
        if result.error:
            self._show(Notice(result.error, "warning"))
        return result.stop_reason

    async def _request(self, blocks: Sequence[Any]) -> Request:
        words, images, attachments = [], [], []
        for block in blocks:
            match block:
                case schema.TextContentBlock(text=text):
                    words.append(text)
                case schema.ImageContentBlock(data=data):
                    images.append(as_image(base64.b64decode(data), "The image"))
                case schema.ResourceContentBlock(uri=uri):
                    words.append(f' @"{url2pathname(urlsplit(uri).path)}" ' if uri.startswith("file:") else f" {uri} ")
                case schema.EmbeddedResourceContentBlock(resource=schema.TextResourceContents(uri=uri, text=text)):
                    room = self.chat.scope.model.info.budget(0.4, 400_000) // len(blocks)
                    shown = self.chat.app.secrets.mask_result(cut_middle(text, room))
                    attachments.append(Attachment(ATTACHED_FILE, uri, f"[Attached by the user: {uri}]\n{shown}"))
                case schema.EmbeddedResourceContentBlock(resource=schema.BlobResourceContents(uri=uri, blob=blob)):
                    words.append(f' @"{receive(self.chat.app, uri.rpartition("/")[2], base64.b64decode(blob))}" ')
                case _:
                    raise TekneError("Only text, images and files can be sent.")
        request = Request("".join(words).strip(), images=tuple(images), attachments=tuple(attachments))
        return await with_references(self.chat.scope, request, request.text)

    def _show(self, event: Event) -> None:
        folder = self.chat.scope.workspace.shell.cwd if hasattr(self.chat, "scope") else self.chat.app.home.path
        self._queue(self._updates.of(event, folder))

    def _queue(self, updates: Iterable[Update]) -> None:
        for update in updates:
            self._unsent.put_nowait(update)

    async def _send_in_order(self) -> None:
        while True:
            update = await self._unsent.get()
            with contextlib.suppress(OSError):
                await self._editor.session_update(self._id, update)
            self._unsent.task_done()
