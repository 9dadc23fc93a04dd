"""One home, opened. Each part is built when it is first wanted, so a command pays only for what it uses."""

import re
import subprocess
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar, cast

from tekne.config.home import Home
from tekne.config.live import LiveConfig
from tekne.config.loading import Config
from tekne.contracts.errors import TekneError
from tekne.contracts.extension import Extension
from tekne.execution.processes import launch_detached
from tekne.models.providers import PROVIDERS
from tekne.runtime.features import Features
from tekne.safety.secrets import Secrets
from tekne.search.service import Search
from tekne.store.database import Database, keep_reserve
from tekne.store.notifications import Notifications
from tekne.store.sessions import Sessions
from tekne.store.usage import Ledger

Part = TypeVar("Part")


class App:
    def __init__(
        self,
        home: Home,
        features: Features,
        extensions: Sequence[Extension] = (),
        *,
        is_brief: bool = False,
        added: Mapping[str, dict[str, Any]] | None = None,
    ) -> None:
        """`extensions` are the caller's own, and join every conversation, sub-agents and jobs included.

        `is_brief` is for a command that ends at once, and so may keep others out to work on a full disk. `added` has
        entries for sections of config.yaml, where the file's own win.
        """
        home.create()
        self._is_brief = is_brief
        self._added = added or {}
        self._as_written: Config | None = None
        self.stays = False
        """Set by a server, which outlives its conversations and so can finish their background work itself."""
        self.home = home
        self.features = features
        self.extensions = extensions
        self.secrets = Secrets(home, (name for provider in PROVIDERS for name in provider.key_variables))
        self.cleanup = ExitStack()
        self.parts: dict[Callable[[App], Any], Any] = {}

    @cached_property
    def config(self) -> Config:
        """The settings as they were last read. A guard asks `current_config` instead."""
        return self.current_config()

    @cached_property
    def live_config(self) -> LiveConfig:
        return LiveConfig(self.home)

    def current_config(self) -> Config:
        """The settings as they are now, or the last good ones. Cheap enough to ask before every call."""
        if (config := self.live_config.current()) is not self._as_written:
            more = {name: entries | (config.lookup([name]) or {}) for name, entries in self._added.items()}
            self._as_written, self.config = config, replace(config, written=config.written | more) if more else config
        return self.config

    @cached_property
    def database(self) -> Database:
        database = Database(self.home.database, alone_if_full=self._is_brief)
        self.cleanup.callback(database.close)
        keep_reserve(self.home.reserve)
        return database

    @cached_property
    def search(self) -> Search:
        return Search(self.home, lambda: self.config, self.launch, self.secrets.mask, self.cleanup)

    @property
    def sessions(self) -> Sessions:
        return Sessions(self.database, self.home.locks)

    @property
    def notifications(self) -> Notifications:
        return Notifications(self.database)

    @property
    def ledger(self) -> Ledger:
        return Ledger(self.database)

    def reload_config(self) -> None:
        """Like `current_config`, but it raises for a mistake in the files."""
        self.current_config()
        if self.live_config.error:
            raise TekneError(self.live_config.error)

    def launch(self, module_and_arguments: list[str], log: Path) -> subprocess.Popen[bytes]:
        return launch_detached(module_and_arguments, log, self.home)

    def close(self) -> None:
        self.cleanup.close()


def per_app(build: Callable[[App], Part]) -> Callable[[App], Part]:
    """Has `build` called once for each app, whose conversations then share the result."""

    def shared(app: App) -> Part:
        if build not in app.parts:
            app.parts[build] = build(app)
        return cast(Part, app.parts[build])

    return shared


def is_tekne_key(name: str) -> bool:
    """Whether Tekne itself signs in with this variable."""
    chat_app = r"(TELEGRAM|SLACK|DISCORD|WHATSAPP|FEISHU|MATRIX)_\w*(BOT_TOKEN|APP_TOKEN|ACCESS_TOKEN|SECRET)"
    chat_app += "|(EMAIL|MAILBOX|MATRIX)_PASSWORD|API_SERVER_KEY|WEBHOOK_SECRET"
    return bool(re.fullmatch(chat_app, name)) or any(name in provider.key_variables for provider in PROVIDERS)
