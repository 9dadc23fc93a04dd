"""The record of past replies, by which a request finds the conversation that it continues."""

import hashlib
from dataclasses import dataclass

import msgspec
from msgspec import Struct

from tekne.contracts.messages import Message
from tekne.gateway.api.answers import Answer, Outcome
from tekne.gateway.api.asks import Ask, digest_of
from tekne.store.database import Database

KEPT = 10_000


class Reply(Struct, frozen=True):
    id: str
    session_id: str
    message_id: int
    instructions: str
    fingerprint: str
    created_at: float
    outcome: str | None

    def as_answer(self) -> Answer:
        cut_off = Outcome("", error="The gateway stopped during this request, and part of it may have been done.")
        outcome = msgspec.json.decode(self.outcome, type=Outcome) if self.outcome else cut_off
        return Answer(False, id=self.id, created_at=self.created_at, session_id=self.session_id, outcome=outcome)


def instructions_digest(ask: Ask) -> str:
    return hashlib.sha256(ask.instructions.encode()).hexdigest()


@dataclass(frozen=True)
class Replies:
    database: Database

    def begin(self, ask: Ask, answer: Answer) -> None:
        number = self.database.insert(
            "gateway_api_replies",
            id=answer.id,
            person=ask.person,
            session_id=answer.session_id,
            message_id=0,
            history="",
            conversation=ask.conversation,
            instructions=instructions_digest(ask),
            idempotency_key=ask.idempotency_key,
            fingerprint=ask.fingerprint,
            is_stored=ask.is_stored,
            created_at=answer.created_at,
        )
        if number % 100 == 0:
            self.database.execute("DELETE FROM gateway_api_replies WHERE rowid <= ?", number - KEPT)

    def end(self, ask: Ask, answer: Answer, outcome: Outcome, message_id: int) -> None:
        history = digest_of([*ask.messages, Message("assistant", outcome.text)]) if ask.sends_its_history else ""
        self.database.execute(
            "UPDATE gateway_api_replies SET session_id = ?, message_id = ?, history = ?, outcome = ? WHERE id = ?",
            *(answer.session_id, message_id, history, msgspec.json.encode(outcome).decode(), answer.id),
        )

    def before(self, ask: Ask) -> list[Reply]:
        """Those that it may follow, newest first. Chats that went alike so far have one each."""
        if ask.previous_id:
            return self._select("is_stored AND id = ?", ask.person, ask.previous_id)
        if ask.conversation:
            return self._select("outcome NOT NULL AND conversation = ?", ask.person, ask.conversation)[:1]
        if ask.session_id:
            return self._select("outcome NOT NULL AND session_id = ?", ask.person, ask.session_id)[:1]
        return self._select("history = ?", ask.person, digest_of(ask.messages[:-1]))

    def same_key(self, ask: Ask) -> Reply | None:
        found = self._select("idempotency_key = ?", ask.person, ask.idempotency_key) if ask.idempotency_key else []
        return next(iter(found), None)

    def stored(self, person: str, name: str) -> Reply | None:
        return next(iter(self._select("is_stored AND outcome NOT NULL AND id = ?", person, name)), None)

    def delete(self, reply: Reply) -> None:
        self.database.execute("DELETE FROM gateway_api_replies WHERE id = ?", reply.id)

    def _select(self, where: str, person: str, value: str) -> list[Reply]:
        sql = f"""SELECT {", ".join(Reply.__struct_fields__)} FROM gateway_api_replies
            WHERE person = ? AND {where} ORDER BY rowid DESC LIMIT 100"""
        return [Reply(**row) for row in self.database.rows(sql, person, value)]
