"""Keeping a profile told of who is let in, when it cannot read the gateway's settings."""

import time
from collections.abc import Callable
from uuid import uuid4

import msgspec

from tekne.config.files import replace_file
from tekne.config.home import DEFAULT_PROFILE
from tekne.gateway.access import Access
from tekne.gateway.payloads import RosterUpdate
from tekne.gateway.queues import Queues, urgent
from tekne.people.roster import Roster, sent_path
from tekne.runtime.app import App
from tekne.runtime.rights import directory


class RosterSender:
    def __init__(self, queues: Queues, access: Callable[[], Access]) -> None:
        self._queues = queues
        self._access = access
        self._has_workers = bool(access().settings.database_url)
        self._latest: dict[str, Roster] = {}
        self._sent: dict[str, Roster] = {}

    def latest(self, profile: str) -> Roster | None:
        """None for the gateway's own home."""
        if profile == DEFAULT_PROFILE and not self._has_workers:
            return None
        now, before = self._access().roster(profile), self._latest.get(profile)
        if not before or msgspec.structs.replace(before, sent_at=0) != now:
            self._latest[profile] = msgspec.structs.replace(now, sent_at=time.time())
        return self._latest[profile]

    async def send_changes(self) -> None:
        """Also to a profile that nobody is mapped to any more, since its jobs go on."""
        for profile in {*self._access().profiles, *self._sent}:
            if (roster := self.latest(profile)) and roster is not self._sent.get(profile):
                await self._queues.put(urgent(profile), "roster", uuid4().hex, RosterUpdate(roster))
                self._sent[profile] = roster


def keep_if_newer(app: App, roster: Roster) -> None:
    """One that waited in the inbox must not bring back someone who has been shut out since."""
    if roster.sent_at > directory(app).roster(app.current_config()).sent_at:
        replace_file(sent_path(app.home), msgspec.json.encode(roster))
