"""What the mocks for chat apps share. Each is a loopback server written from its platform's documentation."""

import asyncio
import itertools
import threading
import time
from collections import deque
from dataclasses import dataclass, field

from aiohttp import web

from tests.support.command import eventually


@dataclass(frozen=True)
class Written:
    """A person's message. `where` is the chat and thread in which its reply belongs."""

    where: tuple
    event: dict
    after: int
    """How many messages the bot had sent before it."""


@dataclass
class Sent:
    """A message of the bot's."""

    id: str
    where: tuple
    text: str = ""
    buttons: dict = field(default_factory=dict)
    file: tuple = ()
    pings_everyone: bool = False
    at: float = field(default_factory=time.monotonic)


class MockPlatform:
    """People, groups and threads are numbers here. Each platform turns them into ids of its own kind."""

    name: str
    limit: int
    has_groups = can_edit = True
    bold = "**{}**"

    def __init__(self):
        self.sent = []
        self.typing = 0
        self.trouble = deque()
        """How to fail the next attempts to send: "throttle" (for a second), "outage" or "refuse"."""
        self.failed_at = []
        self.files = {}
        self.numbers = itertools.count(1000)
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        self.call(self._start())

    def user(self, number):
        return str(number)

    def write(self, user, text, *, group=0, thread=0, mention=False, file=None):
        """`file` is a name and its bytes."""
        after = len(self.sent)
        where, event = self.compose(user, text, group, thread, mention, file)
        self.call(self.deliver(event))
        return Written(where, event, after)

    def repeat(self, written):
        """Offer the message again, as a platform does that missed the acknowledgement."""
        self.call(self.deliver(written.event))

    def press(self, user, sent, label):
        self.call(self.deliver(self.compose_press(user, sent, label)))

    def react(self, user, sent, good):
        self.call(self.deliver(self.compose_reaction(user, sent, good)))

    def replies(self, written):
        return [each for each in self.sent[written.after :] if each.where == written.where]

    def reply(self, written, containing=""):
        """Wait for the first reply with these words."""
        return eventually(lambda: next((each for each in self.replies(written) if containing in each.text), None))

    def ask(self, user, text, containing="", **how):
        return self.reply(self.write(user, text, **how), containing)

    def record(self, where, text="", **more):
        self.sent.append(sent := Sent(self.message_id(), where, text, **more))
        return sent

    def message_id(self):
        return str(next(self.numbers))

    def edit(self, message_id, text):
        next(each for each in self.sent if each.id == message_id).text = text

    def next_trouble(self):
        if self.trouble:
            self.failed_at.append(time.monotonic())
            return self.trouble.popleft()
        return None

    def call(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    def close(self):
        self.call(self._stop())
        self._loop.call_soon_threadsafe(self._loop.stop)

    async def _start(self):
        application = web.Application(client_max_size=2**27)
        application.add_routes(self.routes())
        self._runner = web.AppRunner(application, access_log=None, handler_cancellation=True, shutdown_timeout=0.01)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"

    async def _stop(self):
        await self._runner.cleanup()
        for task in asyncio.all_tasks() - {asyncio.current_task()}:
            task.cancel()


def utf16_length(text):
    return len(text.encode("utf-16-le")) // 2
