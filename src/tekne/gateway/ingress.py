"""The half that faces the platforms: it receives, sends, and reports on both."""

import os
import time

import msgspec

from tekne.config.files import replace_file
from tekne.features.chat_apps.service import REPORT_SECONDS, GatewayStatus, PlatformStatus, report_path
from tekne.gateway.access import Access
from tekne.gateway.connection import PlatformConnection
from tekne.gateway.delivery import OutboxSender
from tekne.gateway.intake import Intake
from tekne.gateway.platforms.catalog import PLATFORM_SPECS
from tekne.gateway.queues import OUTBOX, Consumer, Queues
from tekne.gateway.rosters import RosterSender
from tekne.runtime.app import App
from tekne.runtime.rights import directory

PRUNE_SECONDS = 3600


class Ingress:
    def __init__(self, app: App, queues: Queues) -> None:
        self._app = app
        self._queues = queues
        self._access = Access(app.current_config(), directory(app))
        self._access.check()
        self._rosters = RosterSender(queues, self.access)
        self._intake = Intake(app, queues, self.access, self._rosters)
        specs = (spec for spec in PLATFORM_SPECS if spec.is_configured(app.config))
        self.connections = {
            spec.name: PlatformConnection(spec, self._intake, self.access, app.secrets.mask) for spec in specs
        }
        self.listeners: list[str] = []
        """The HTTP servers that run beside the platforms."""
        self._reported = GatewayStatus()
        self._reported_at = self._pruned_at = 0.0
        self._report(GatewayStatus("starting", os.getpid()))

    def access(self) -> Access:
        """As the settings stand now, so that removing someone needs no restart."""
        if (config := self._app.current_config()) is not self._access.config:
            self._access = Access(config, self._access.directory)
        return self._access

    def consumers(self) -> dict[str, Consumer]:
        sender = OutboxSender(self._queues, self.connections, self._intake.chats, self.access, self._intake.warn)
        return {OUTBOX: Consumer(sender.handle)}

    async def tick(self) -> None:
        await self._rosters.send_changes()
        queues = await self._queues.lengths()
        listening = (PlatformStatus(name, "connected") for name in self.listeners)
        platforms = (*(connection.status for connection in self.connections.values()), *listening)
        self._report(GatewayStatus("running", os.getpid(), None, platforms, queues, tuple(self._warnings())))
        if time.time() - self._pruned_at > PRUNE_SECONDS:
            self._pruned_at = time.time()
            self._intake.chats.prune()
            await self._queues.prune()

    def _report(self, status: GatewayStatus) -> None:
        if status != self._reported or time.time() - self._reported_at > REPORT_SECONDS:
            self._reported, self._reported_at = status, time.time()
            stamped = msgspec.structs.replace(status, reported_at=self._reported_at)
            replace_file(report_path(self._app.home), msgspec.json.encode(stamped))

    def _warnings(self) -> list[str]:
        access, error = self.access(), self._app.live_config.error
        warnings, roster = [f"The settings from before are in use. {error}"] if error else [], access.roster()
        for spec in PLATFORM_SPECS:
            if spec.name not in self.connections:
                warnings += [f"Restart the gateway to connect {spec.title}."] * spec.is_configured(access.config)
            elif f"{spec.name}:*" in roster.users:
                warnings.append(f"Anyone on {spec.title} can use this agent.")
            elif not any(each.startswith(spec.name) for each in roster.owners):
                warnings.append(f"Nobody on {spec.title} is an owner. Add `{spec.name}:YOUR_ID` to gateway.owners.")
        return warnings
