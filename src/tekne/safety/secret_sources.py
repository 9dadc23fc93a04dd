"""Where secret values are kept, and telling them from the settings that are kept beside them."""

import contextlib
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tekne.config.files import read_text
from tekne.config.home import Home
from tekne.config.loading import VARIABLE, Config
from tekne.contracts.errors import TekneError
from tekne.safety.secret_shapes import looks_secret

Found = Iterator[tuple[str, str]]

MIN_NAMED_BYTES = 4
MIN_OTHER_BYTES = 6

_SECRET_NAME = re.compile(
    r"(?i)(key|token|secret|passw(or)?d|passphrase|credentials?|authorization|cookie|(^|[_-])(pass|pw|pin|pat))(_\d+)?$"
)
_SECRET_WORD = re.compile(r"(?i)(^|_)(secrets?|passw(or)?d|pwd|token|keys?|auth|salt|webhook|dsn|private|seed)(_|$)")
_SETTING_NAME = re.compile(
    r"(?i)^(TERMINAL_|LC_|LANG$|TZ$)|(^|_)(BASE_URL|API_URL|SEARXNG_URL|PROXY|HOST|PORT|PATH|DIR|HOME|CWD|MODELS?"
    r"|PROVIDER|MODE|POLICY|LEVEL|REGION|DOMAIN|TIMEOUT|TIMEZONE|ENV|USERS|CHATS|CHANNELS?|ROLES|CHANNEL_NAME"
    r"|THREAD_ID|ALLOW_BOTS)$"
)
_SERVICE_VARIABLE = re.compile(
    r"(PAPERCLIP|TELEGRAM|SLACK|DISCORD|WHATSAPP|FEISHU|HONCHO|TAVILY|BRAVE|EXA|ELEVENLABS|FAL"
    r"|MATRIX|EMAIL|MAILBOX|WEBHOOK|API_SERVER)_"
)
# What people type where a local server wants no key. Masking these would garble ordinary text.
_PLACEHOLDER = re.compile(
    r"(?i)true|false|none|null|empty|dummy|local|ollama|vllm|lm-?studio|not?[-_](key|needed).*|\$\{.*\}"
)
_PASSWORD_IN_URL = re.compile(r"://[^/\s:@]*:([^/\s]+)@")


def is_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.search(name))


class SecretSources:
    """`.env`, stored logins, webhooks' secrets, keys in config.yaml, SSH keys, and Tekne's own environment."""

    def __init__(self, home: Home, own_variables: frozenset[str]) -> None:
        self._home = home
        self._state: object = None
        self.withheld = set(own_variables)

    def read_if_changed(self) -> list[tuple[str, str]]:
        """Names and values. A file that cannot be read is passed over: whatever needs it reports that."""
        home = self._home
        logins = [
            home.path / "auth.json",
            home.path / "webhook_subscriptions.json",
            *home.path.glob("mcp-tokens/*.json"),
        ]
        state = [_stamp(path) for path in (home.dotenv, home.config, *logins, _ssh_folder())]
        if state == self._state:
            return []
        found: list[tuple[str, str]] = []
        sources = (self._in_dotenv(), self._in_config(), *map(_in_login, logins), self._in_environment(), _ssh_keys())
        for source in sources:
            with contextlib.suppress(TekneError, ValueError, RecursionError):
                found.extend(source)
        self._state = state
        return [(name, value) for name, value in found if not _PLACEHOLDER.fullmatch(value)]

    def _in_dotenv(self) -> Found:
        for name, value in Config.parse(self._home, "").dotenv.items():
            is_suspect = len(value.encode()) >= MIN_OTHER_BYTES and (_SECRET_WORD.search(name) or looks_secret(value))
            is_whole = is_suspect and not _SETTING_NAME.search(name) and not is_secret_name(name)
            if found := _whole(name, value) if is_whole else [*_if_secret(name, value)]:
                self.withheld.add(name)
                yield from found

    def _in_config(self) -> Found:
        for name, value in _strings(Config.load(self._home).written):
            named = [value] if name in ("key_env", "api_key_env") else VARIABLE.findall(value)
            self.withheld.update(each for each in named if each == value or is_secret_name(name))
            if not named:
                yield from _if_secret(name, value)

    def _in_environment(self) -> Found:
        for name, value in os.environ.items():
            if is_secret_name(name) and _SERVICE_VARIABLE.match(name):
                self.withheld.add(name)
            if name in self.withheld and len(value) >= MIN_OTHER_BYTES and not _SETTING_NAME.search(name):
                yield name, value
            elif len(value) >= 2 * MIN_NAMED_BYTES:
                yield from _if_secret(name, value)


def _whole(name: str, value: str) -> list[tuple[str, str]]:
    return [(name, value), *_if_secret(name, value)]


def _if_secret(name: str, value: str) -> Found:
    names_a_file = name.lower().endswith(("ssh_key", "client_key")) or (
        value.startswith(("/", "~")) and os.path.exists(os.path.expanduser(value))  # noqa: PTH110, PTH111
    )
    if is_secret_name(name) and len(value.encode(errors="replace")) >= MIN_NAMED_BYTES and not names_a_file:
        yield name, re.sub(r"(?i)^(bearer|basic) +", "", value)
    yield from ((name, password) for password in _PASSWORD_IN_URL.findall(value) if len(password) >= MIN_NAMED_BYTES)


def _ssh_folder() -> Path:
    return Path(os.path.expanduser("~"), ".ssh")  # noqa: PTH111  Path's own raises where there is no home.


def _ssh_keys() -> Found:
    """Known by value, so that a few lines from the middle of one are masked too."""
    for path in _ssh_folder().glob("id_*"):
        with contextlib.suppress(TekneError):
            if path.is_file() and "PRIVATE KEY-----" in (text := read_text(path)):
                yield "private-key", text.strip()


def _in_login(path: Path) -> Found:
    for name, value in _strings(json.loads(read_text(path))):
        yield from _if_secret(name, value)


def _strings(value: Any, name: str = "") -> Found:
    """Every string in a tree, with the key that it is under."""
    if isinstance(value, str):
        yield name, value
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _strings(item, str(key))
    elif isinstance(value, list):
        for item in value:
            yield from _strings(item, name.removesuffix("s"))


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size
