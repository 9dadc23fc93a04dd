"""Settings for a process that outlives edits to them."""

import logging
import time
from collections.abc import Callable
from pathlib import Path

from tekne.config import half_saved
from tekne.config.files import read_text, version_of
from tekne.config.home import Home
from tekne.config.loading import Config
from tekne.contracts.errors import TekneError

log = logging.getLogger(__name__)


class LiveConfig:
    def __init__(self, home: Home, check: Callable[[Config], object] = lambda config: None) -> None:
        """Raises if the settings are not valid now. A later mistake leaves the last good ones in use."""
        self.error = ""
        """Why the files as they stand are not in use, or ""."""
        self._home = home
        self._check = check
        self._seen = self._versions()
        self._seen_at = time.monotonic()
        self._is_settled = True
        self._config = Config.load(home)
        check(self._config)

    def current(self) -> Config:
        """Costs two `stat` calls, and returns the same object until a file changes."""
        if (versions := self._versions()) != self._seen:
            self._seen, self._seen_at, self._is_settled = versions, time.monotonic(), False
        if not self._is_settled:
            try:
                self._is_settled = self._take_if_whole()
            except TekneError as error:
                log.error("%s", error)
                self.error, self._is_settled = str(error), True
        return self._config

    def _take_if_whole(self) -> bool:
        home, last = self._home, self._config
        text, dotenv_text = self._whole(home.config, last.text), self._whole(home.dotenv, last.dotenv_text)
        config = Config.parse(
            home, last.text if text is None else text, last.dotenv_text if dotenv_text is None else dotenv_text
        )
        if (config.text, config.dotenv_text) != (last.text, last.dotenv_text):
            if last.written and not config.written and not half_saved.is_own(home, home.config, config.text):
                cause = f"{home.config} is empty or missing."
                raise TekneError(cause, "Put the settings back, or restart Tekne to go on without any.")
            for kind in last.kinds_read:
                config.read(kind)
            self._check(config)
            self._config = config
        self.error = ""
        return text is not None and dotenv_text is not None

    def _whole(self, path: Path, earlier: str) -> str | None:
        """None while the rest of it may be on its way."""
        text = read_text(path) if path.exists() else ""
        if half_saved.looks_cut(text, earlier) and not half_saved.is_own(self._home, path, text):
            waited = max(half_saved.age_of(path), time.monotonic() - self._seen_at)
            return text if waited >= half_saved.SETTLE_SECONDS and self._versions() == self._seen else None
        return text

    def _versions(self) -> list[object]:
        return [version_of(self._home.config), version_of(self._home.dotenv)]
