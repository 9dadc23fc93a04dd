"""What the gateway remembers of the chats that it serves."""

import time
from collections.abc import Collection

import msgspec

from tekne.gateway.payloads import Address, ReplyOrigin
from tekne.store.database import Database

DAY = 24 * 3600
CATCH_UP_DAYS = 30
MAX_CAUGHT_UP = 50
VERDICT_DAYS = 30
GROUP_HOME = "group-home"


class ChatDirectory:
    def __init__(self, database: Database) -> None:
        self._database = database

    def knows(self, address: Address) -> bool:
        return bool(self._database.value("SELECT 1 FROM gateway_places WHERE address = ?", str(address)))

    def heard(self, address: Address, message_id: str, direct_with: str) -> None:
        """A thread's chat is noted with it, since new threads begin there. A direct chat stays its person's."""
        sql = """INSERT INTO gateway_places VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT (address)
            DO UPDATE SET direct_with = iif(?3 = '', direct_with, ?3), last_message_id = ?4, updated_at = ?5"""
        for each in dict.fromkeys((str(address), address.place)):
            self._database.execute(sql, each, address.platform, direct_with, message_id, time.time())

    def passed_over(self, address: Address, message_id: str) -> None:
        """So that catching up does not bring the message back."""
        sql = "UPDATE gateway_places SET last_message_id = ? WHERE address IN (?, ?)"
        self._database.execute(sql, message_id, str(address), address.place)

    def last_heard(self, platform: str) -> list[tuple[Address, str]]:
        sql = "SELECT * FROM gateway_places WHERE platform = ? AND updated_at > ? ORDER BY updated_at DESC LIMIT ?"
        rows = self._database.rows(sql, platform, time.time() - CATCH_UP_DAYS * DAY, MAX_CAUGHT_UP)
        return [(Address.parse(row["address"]), row["last_message_id"]) for row in rows]

    def direct_chat(self, people: Collection[str]) -> Address | None:
        """Where one of these people last wrote to the bot alone."""
        sql = """SELECT address FROM gateway_places WHERE direct_with IN (SELECT value FROM json_each(?))
            ORDER BY updated_at DESC LIMIT 1"""
        address = self._database.value(sql, msgspec.json.encode(list(people)).decode())
        return Address.parse(address) if address else None

    def direct_with(self, address: Address) -> str:
        """The person whose direct chat it is or was, if anyone."""
        return self._database.value("SELECT direct_with FROM gateway_places WHERE address = ?", address.place) or ""

    def made_home(self, address: Address, *, in_group: bool) -> None:
        self.remember(address.platform, GROUP_HOME, address.place * in_group)

    def is_group_home(self, address: Address) -> bool:
        """An owner chose it for jobs' results, when it was a group already."""
        return self.recall(address.platform, GROUP_HOME) == address.place

    def replied(self, address: Address, message_id: str, origin: ReplyOrigin) -> None:
        values = (address.platform, message_id, str(address), msgspec.json.encode(origin).decode(), time.time())
        self._database.execute("INSERT OR REPLACE INTO gateway_replies VALUES (?, ?, ?, ?, ?)", *values)

    def reply(self, platform: str, message_id: str) -> tuple[Address, ReplyOrigin] | None:
        sql = "SELECT * FROM gateway_replies WHERE platform = ? AND message_id = ?"
        for row in self._database.rows(sql, platform, message_id):
            return Address.parse(row["address"]), msgspec.json.decode(row["origin"], type=ReplyOrigin)
        return None

    def recall(self, platform: str, name: str) -> str:
        return (
            self._database.value("SELECT value FROM gateway_memos WHERE platform = ? AND name = ?", platform, name)
            or ""
        )

    def remember(self, platform: str, name: str, value: str) -> None:
        self._database.execute("REPLACE INTO gateway_memos VALUES (?, ?, ?, ?)", platform, name, value, time.time())

    def prune(self) -> None:
        sql = "DELETE FROM gateway_memos WHERE written_at < ? AND name NOT LIKE 'position/%' AND name != ?"
        self._database.execute(sql, time.time() - 365 * DAY, GROUP_HOME)
        self._database.execute("DELETE FROM gateway_replies WHERE sent_at < ?", time.time() - VERDICT_DAYS * DAY)
