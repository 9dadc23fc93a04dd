"""One chat or thread. Its messages come one at a time, and may come again after a crash."""

import asyncio
import dataclasses
import logging
import time
from uuid import uuid4

from msgspec.structs import replace

from tekne.contracts.errors import TekneError
from tekne.contracts.events import Event, TurnEnded
from tekne.contracts.extension import Request
from tekne.contracts.text import is_silent
from tekne.features.background.service import background_tasks
from tekne.features.cron.service import take_remark
from tekne.gateway import attachments, voice
from tekne.gateway.binding import SessionBinding
from tekne.gateway.heartbeats import note_asker
from tekne.gateway.payloads import Activity, Button, File, Incoming, Outgoing, ReplyOrigin
from tekne.gateway.progress import ProgressMessage
from tekne.gateway.questions import ChatUser
from tekne.gateway.queues import OUTBOX, Queues, inbox
from tekne.gateway.requests import as_request, run_command, with_overheard
from tekne.gateway.settings import GatewaySettings
from tekne.people.rights import ANYONE
from tekne.runtime.app import App
from tekne.runtime.chat import Chat
from tekne.runtime.rights import rights_of, take_notices

WATCH_SECONDS = 0.4

log = logging.getLogger(__name__)


class ChatHandler:
    def __init__(self, app: App, profile: str, queues: Queues, first: Incoming) -> None:
        self.used_at = time.monotonic()
        self._app = app
        self._profile = profile
        self._queues = queues
        self._message = first
        self._work: asyncio.Task[None] | None = None
        self._progress = ProgressMessage(app.secrets.mask)
        self._user = ChatUser(self._ask, self._read_ahead, app.current_config().read(GatewaySettings).answer_timeout)
        self._bindings: dict[str, SessionBinding] = {}
        """By person."""
        self._followed_up = ""
        self._reading_ahead = asyncio.Lock()
        self._taken: set[str] = set()
        """Waiting messages that the running turn has been given."""
        self._held_back: set[str] = set()
        """Waiting messages that need a turn of their own."""
        self._overtaken: set[str] = set()
        """Those that need one too, and that later messages may pass."""

    @property
    def is_busy(self) -> bool:
        return self._work is not None

    @property
    def held_messages(self) -> int:
        return sum(len(each.chat.transcript.messages) for each in self._bindings.values() if each.chat)

    @property
    def has_running_commands(self) -> bool:
        return any(binding.has_running_commands for binding in self._bindings.values())

    @property
    def _binding(self) -> SessionBinding:
        """That of the latest message's sender."""
        if (person := self._message.caller.person) not in self._bindings:
            self._bindings[person] = SessionBinding(self._app, self._message.room, person, self._user, self._note)
        return self._bindings[person]

    async def answer(self, message: Incoming) -> None:
        if message.key in self._taken:
            self._taken.remove(message.key)
            return
        self._message, self._progress, self._held_back = message, ProgressMessage(self._app.secrets.mask), set()
        self._overtaken.clear()
        self._work = work = asyncio.create_task(self._respond(message))
        try:
            while not (await asyncio.wait([work], timeout=WATCH_SECONDS))[0]:
                if not rights_of(self._app, message.caller).has(ANYONE):
                    work.cancel()
                await self._read_ahead()
                await self._show_activity(work)
        finally:
            work.cancel()
            await asyncio.wait([work])
            self._work, self.used_at = None, time.monotonic()
        if ending := "Stopped." if work.cancelled() else _explained(work.exception()):
            await self._say(f"{message.key}/ending", ending)
        else:
            await self._follow_up()

    def act_at_once(self, message: Incoming) -> str:
        """On /stop, /approve or /deny. Returns what to tell the sender."""
        name, _ = message.command
        rights = rights_of(self._app, message.caller)
        if not rights.has_command(name):
            return f"Only an owner can use /{name}."
        if self._work and not rights.is_owner and message.sender != self._message.sender:
            return "Only the person who asked, or an owner, can do that."
        if name != "stop":
            return self._user.decide(message)
        chat, is_theirs = self._binding.chat, rights.is_owner or message.sender == self._message.sender
        stopped = background_tasks(self._app).stop_agents(chat.transcript.id) if chat and is_theirs else ""
        if not self._work:
            return stopped or "Nothing is running."
        if not (self._binding.chat and self._binding.chat.conversation.interrupt()):
            self._work.cancel()
        return ""

    async def tell_news(self) -> None:
        if self.is_busy:
            return
        session_id = chat.transcript.id if (chat := self._binding.chat) else ""
        if news := take_notices(self._app, self._message.caller, session_id):
            await self._say(uuid4().hex, "\n\n".join(notice.text for notice in news))
        await self._follow_up()

    async def _follow_up(self) -> None:
        """It goes through the queue, so that it keeps its place among messages and outlasts a restart."""
        if not (chat := self._binding.chat) or not chat.follow_up():
            return
        name = f"follow-up/{chat.transcript.id}/{max(chat.transcript.message_ids, default=0)}/{int(time.time() // 60)}"
        if name != self._followed_up:
            self._followed_up, message = name, self._message.followed_up(name)
            await self._queues.put(inbox(self._profile), str(message.address), message.key, message)

    async def aclose(self) -> None:
        await asyncio.gather(*(binding.aclose() for binding in self._bindings.values()))

    async def close_outdated(self) -> None:
        """That ends the background commands of someone who has lost the right to them."""
        for binding in list(self._bindings.values()):
            if binding.is_outdated and not (self.is_busy and binding is self._binding):
                await binding.aclose()

    async def _respond(self, message: Incoming) -> None:
        for person, binding in list(self._bindings.items()):
            if person not in ("", message.caller.person) and not binding.has_running_commands:
                await self._bindings.pop(person).aclose()  # A group may have any number of guests.
        chat = await self._binding.open_for(message)
        if message.is_follow_up:
            if (text := chat.follow_up()) or chat.transcript.holds(message.key):
                await self._report(chat, message, await chat.send(Request(text, key=message.key, is_unprompted=True)))
            return
        meant: object = Request(message.text)
        is_new = not chat.transcript.holds(message.key)
        if is_new and voice.is_voice_note(self._app, message):
            words, echo = await voice.hear(chat, message, self._progress.add)
            meant = Request(words)
            if echo:
                await self._say(f"{message.key}/heard", echo)
        elif is_new and message.command[0]:
            if not self._binding.begin_command(message.key):
                raise TekneError(f"I was restarted during /{message.command[0]}.", "Send it again if need be.")
            try:
                meant = await run_command(chat, message)
            finally:
                self._binding.save()
                note_asker(self._app, chat.transcript.id, message.followed_up(""))
        if isinstance(meant, Request):
            overheard, through = self._binding.overheard() if message.in_group else ("", 0)
            if message.delivery_id and not (message.is_forwarded or message.command[0]):
                told = take_remark(self._app, message.delivery_id, message.caller.person, meant.text)
                meant = dataclasses.replace(meant, briefing=told, untrusted=bool(told))
            result = await chat.send(with_overheard(as_request(self._app, message, meant), overheard))
            self._binding.heard(through)
            await self._report(chat, message, result)
        else:
            await self._reply(f"{message.key}/ending", "\n\n".join([*self._progress.warnings, str(meant)]))

    async def _report(self, chat: Chat, message: Incoming, result: TurnEnded) -> None:
        """Replies are read from the transcript and named after their rows, so a second run sends none twice."""
        session, episode = chat.transcript.id, result.episode_id
        origin = (
            ReplyOrigin(self._profile, session, episode, message.sender, message.roles, in_group=message.in_group)
            if episode
            else None
        )
        toolsets, rights = chat.scope.toolbox.toolsets, chat.scope.rights
        rights.require("this chat", ANYONE)
        for stored in chat.transcript.stored_since(chat.transcript.holds(message.key) or 2**62):
            if stored.message.role == "assistant" and not stored.message.tool_calls:
                if message.is_follow_up and is_silent(stored.message.content):
                    continue
                text, files = attachments.extract(self._app, stored.message.content, toolsets, rights)
                try:
                    files = await voice.voiced(chat, message, text, files)
                except TekneError as error:
                    self._progress.warnings.append(f"I could not say that aloud. {error}")
                text = text.replace(voice.AS_VOICE, "").strip()
                await self._reply(f"{self._profile}/{session}/{stored.id}", text, files=files, origin=origin)
        ending = "Stopped." if result.stop_reason == "interrupted" else result.error
        if notes := [*dict.fromkeys(self._progress.warnings), *filter(None, [ending])]:
            await self._reply(f"{message.key}/ending", "\n\n".join(notes))

    async def _read_ahead(self) -> None:
        """Give the running turn what has been written since. It stays queued, in case the turn is cut off."""
        async with self._reading_ahead:
            for key in await self._queues.waiting(inbox(self._profile), f"{self._message.address}/"):
                if key not in {*self._taken, *self._held_back, *self._overtaken}:
                    message = await self._queues.read(key)
                    assert isinstance(message, Incoming)
                    if not (chat := self._binding.chat) or not chat.transcript.holds(self._message.key):
                        return
                    if message.is_follow_up or message.command[0] in ("queue", "q"):
                        self._overtaken.add(key)
                    else:
                        (self._taken if self._pass_on(chat, message) else self._held_back).add(key)

    def _pass_on(self, chat: Chat, message: Incoming) -> bool:
        running = self._message
        if message.command[0] == "steer" and message.command[1]:
            message = replace(message, text=message.command[1])
        if (message.room, message.sender) != (running.room, running.sender) or message.command[0]:
            return False
        if not message.files and self._user.take_answer(message.text):
            return True
        if self._held_back or message.files or message.delivery_id:
            return False
        request = as_request(self._app, message, Request(message.text))
        if is_read := chat.conversation.steer(request.text, request.key, untrusted=request.untrusted):
            self._progress.add(f"noted: {message.text}")
        return is_read

    async def _show_activity(self, work: asyncio.Task[None]) -> None:
        if (
            not (work.done() or self._user.is_waiting or self._message.is_follow_up)
            and (progress := self._progress.due()) is not None
        ):
            address = self._message.address
            activity = Activity(address, self._message.id, time.time(), progress, self._message.in_group)
            await self._queues.put(OUTBOX, str(address), uuid4().hex, activity)

    def _note(self, event: Event) -> None:
        self._progress.note(event)

    async def _ask(self, markdown: str, buttons: tuple[Button, ...]) -> None:
        await self._say(uuid4().hex, markdown, buttons=buttons)

    async def _reply(
        self, job_id: str, markdown: str, *, files: tuple[File, ...] = (), origin: ReplyOrigin | None = None
    ) -> None:
        self._progress.end()  # Progress that was queued while this is stored would arrive after it.
        await self._say(job_id, markdown, files=files, origin=origin)

    async def _say(
        self,
        job_id: str,
        markdown: str,
        *,
        files: tuple[File, ...] = (),
        buttons: tuple[Button, ...] = (),
        origin: ReplyOrigin | None = None,
    ) -> None:
        address = self._message.address
        outgoing = Outgoing(address, self._app.secrets.mask(markdown), files, buttons, origin, self._message.in_group)
        await self._queues.put(OUTBOX, str(address), job_id, outgoing)


def _explained(error: BaseException | None) -> str:
    if error is None or isinstance(error, TekneError):
        return str(error or "")
    log.error("a message could not be answered", exc_info=error)
    return f"Something went wrong ({type(error).__name__}). `tekne logs` has the details."
