"""Letting a stranger in: they are sent a code, and the owner approves it at the command line."""

import hashlib
import secrets
import time
from typing import Literal

import msgspec
from filelock import FileLock

from tekne.config.files import replace_file
from tekne.contracts.errors import TekneError
from tekne.contracts.text import one_line
from tekne.gateway.platforms.catalog import PLATFORM_SPECS, PlatformSpec
from tekne.people.directory import Paired, paired, pairing_path
from tekne.runtime.app import App

CODE_SECONDS = 3600
ASK_AGAIN_SECONDS = 600
MAX_WAITING = 10
# Without the characters that are taken for one another: 0 and O, 1 and I.
_ALPHABET = "23456789ABCDEFGHJKLMNPQRSTUVWXYZ"


class Account(msgspec.Struct, frozen=True):
    platform: str
    user: str
    user_name: str
    state: Literal["waiting", "approved"]
    since: float


class Pairing:
    def __init__(self, app: App) -> None:
        self._home = app.home
        self._database = app.database

    def all(self) -> list[Account]:
        sql = "SELECT * FROM pairing_requests WHERE created_at > ? ORDER BY created_at"
        waiting = [
            Account(row["platform"], row["user"], row["user_name"], "waiting", row["created_at"])
            for row in self._database.rows(sql, time.time() - CODE_SECONDS)
        ]
        return waiting + [
            Account(spec.name, user, entry.get("user_name") or "", "approved", entry.get("approved_at") or 0)
            for spec in PLATFORM_SPECS
            for user, entry in self.approved(spec).items()
        ]

    def approved(self, spec: PlatformSpec) -> Paired:
        return paired(self._home, spec.name)

    def request(self, spec: PlatformSpec, user: str, user_name: str) -> str:
        """A new code, or "" if this user had one lately or too many others are waiting."""
        now, database = time.time(), self._database
        with database.transaction():
            database.execute("DELETE FROM pairing_requests WHERE created_at < ?", now - CODE_SECONDS)
            rows = database.rows("SELECT user, created_at FROM pairing_requests WHERE platform = ?", spec.name)
            asked = {row["user"]: row["created_at"] for row in rows}
            if now - asked.pop(user, 0) < ASK_AGAIN_SECONDS or len(asked) >= MAX_WAITING:
                return ""
            code = "".join(secrets.choice(_ALPHABET) for _ in range(8))
            values = (spec.name, user, one_line(user_name, 60), _hashed(code), now)
            database.execute("INSERT OR REPLACE INTO pairing_requests VALUES (?, ?, ?, ?, ?)", *values)
        return code

    def approve(self, spec: PlatformSpec, code: str) -> Account:
        wanted, values = "WHERE platform = ? AND code_hash = ?", (spec.name, _hashed(code))
        sql = f"SELECT * FROM pairing_requests {wanted} AND created_at > ?"
        if not (rows := self._database.rows(sql, *values, time.time() - CODE_SECONDS)):
            cause = f"Nobody on {spec.title} is waiting with the code {code}."
            raise TekneError(cause, "A code lasts an hour. Have them write to the bot again for a new one.")
        account = Account(spec.name, rows[0]["user"], rows[0]["user_name"], "approved", time.time())
        with FileLock(self._home.locks / "pairing.lock"):
            entry = {"user_name": account.user_name, "approved_at": account.since}
            self._save(spec, self.approved(spec) | {account.user: entry})
        self._database.execute(f"DELETE FROM pairing_requests {wanted}", *values)
        return account

    def revoke(self, spec: PlatformSpec, user: str) -> None:
        with FileLock(self._home.locks / "pairing.lock"):
            approved = self.approved(spec)
            if approved.pop(user, None) is None:
                raise TekneError(f"{user} is not paired on {spec.title}.", "`tekne pairing list` shows who is.")
            self._save(spec, approved)

    def clear_waiting(self) -> int:
        return self._database.execute("DELETE FROM pairing_requests").rowcount

    def _save(self, spec: PlatformSpec, approved: Paired) -> None:
        text = msgspec.json.format(msgspec.json.encode(approved))
        replace_file(pairing_path(self._home, spec.name), text, private=True)


def _hashed(code: str) -> str:
    return hashlib.sha256(code.strip().upper().encode(errors="replace")).hexdigest()
