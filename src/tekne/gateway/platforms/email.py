"""Email, by polling IMAP. How far it has read is recorded only after each mail has been stored."""

import asyncio
import hashlib
import logging
import re
import secrets
import time
from collections.abc import Sequence
from email.utils import mktime_tz, parsedate_tz
from functools import partial

import msgspec
from msgspec import Struct

from tekne.config.loading import Config
from tekne.contracts.errors import TekneError
from tekne.contracts.text import one_line
from tekne.features.mail.account_service import Account, Letter, MailRefusedError, as_reply, compose, fetch, find
from tekne.gateway.payloads import Address, Button, File
from tekne.gateway.platforms.base import InboundMessage, Listener, Platform, PlatformRefusedError, RemoteFile
from tekne.gateway.platforms.email_senders import is_authentic, is_automatic
from tekne.people.roster import is_on

BATCH = 10
MAX_QUICK_REPLIES = 15
QUICK_SECONDS = 90
"""So many in a row, each so soon after Tekne's own, come from a responder that does not say that it is one."""

_AUTHSERV_IDS = {"imap.gmail.com": "mx.google.com"}
_OWN_ID = re.compile(r"<tekne\.([0-9a-f]{12})\.")
_ORIGINAL = re.compile(r"(?m)^(?:-{3,20} ?(?:Original Message|원본 메[^\n-]{1,5}|原始邮件) ?-{3}|_{20,80}$)")
_FORWARD = re.compile(r"(?i)(fwd?|전달|转发) ?[:：]")

log = logging.getLogger(__name__)


class _Position(Struct, frozen=True):
    validity: int
    uid: int
    at: float


class _Thread(Struct, frozen=True):
    subject: str
    references: list[str]


class Email(Platform):
    message_limit = 200_000

    def __init__(self, config: Config, listener: Listener, pulse: float) -> None:
        super().__init__(config, listener, pulse)
        self._account = Account(config, "EMAIL")
        self._sent_at: dict[str, float] = {}
        self._quick: dict[str, int] = {}

    async def run(self) -> None:
        variable = self._account.variable
        if not (self._authserv_id or is_on(variable("TRUST_FROM_HEADER"))):
            fix = "Set it to the first word of Authentication-Results in a mail that this address has received."
            raise TekneError("Without EMAIL_AUTHSERV_ID, anyone could write as you.", fix)
        name = f"position/{self._account.address}"
        while True:
            stored = self.listener.recall(name)
            found = await asyncio.to_thread(self._poll, msgspec.json.decode(stored, type=_Position) if stored else None)
            for position, letter in found:
                if letter:
                    await self._on_letter(letter, position)
                self.listener.remember(name, msgspec.json.encode(position).decode())
            self.listener.contact()
            if len(found) < BATCH:
                await asyncio.sleep(min(float(variable("POLL_INTERVAL") or 15), 2 * self.pulse))

    def render(self, markdown: str) -> str:
        return markdown

    async def send(self, address: Address, text: str, buttons: Sequence[Button] = ()) -> str:
        return await self._post(address, text)

    async def send_file(self, address: Address, file: File) -> str:
        return await self._post(address, file.name, (file.name, file.data))

    async def show_typing(self, address: Address, message_id: str) -> None:
        """Mail has no such thing."""

    async def show_progress(self, address: Address, text: str, shown: str) -> str:
        return ""

    def classify(self, failure: Exception) -> Exception:
        return PlatformRefusedError(failure) if isinstance(failure, MailRefusedError | ValueError) else failure

    @property
    def _authserv_id(self) -> str:
        return self._account.variable("AUTHSERV_ID") or _AUTHSERV_IDS.get(self._account.variable("IMAP_HOST"), "")

    def _poll(self, last: _Position | None) -> list[tuple[_Position, Letter | None]]:
        with self._account.mailbox() as box:
            validity, now = box.folder.status(options=["UIDVALIDITY"])["UIDVALIDITY"], time.time()
            if last and last.validity == validity:
                new = [uid for uid in find(box, f"UID {last.uid + 1}:*") if uid > last.uid]
                return [(_Position(validity, uid, now), fetch(box, uid)) for uid in new[:BATCH]]
            # What was there before is not answered. If the server has renumbered, dates tell how far that goes.
            old = find(box, "ALL")
            while last and old and (letter := fetch(box, old[-1], "HEADER")) and _date_of(letter) > last.at:
                old.pop()
            return [(_Position(validity, max(old, default=0), now), None)]

    async def _on_letter(self, letter: Letter, position: _Position) -> None:
        senders = letter.addresses("From")
        if len(senders) != 1 or not self._is_to_be_answered(letter, sender := senders[0]):
            return
        try:
            text, files = await asyncio.to_thread(lambda: (letter.text, letter.files))
        except RecursionError:
            self.listener.warn(f"A mail from {sender} is nested too deeply to read.")
            return
        chain, subject = letter.ids("References", "In-Reply-To", "Message-ID"), letter.header("Subject")
        name = "".join(letter.ids("Message-ID")[:1]) or f"{position.validity}.{position.uid}"
        own = _OWN_ID.search(" ".join(chain))
        thread = own[1] if own else _short(chain[0] if chain else name)
        is_forwarded = bool(_FORWARD.match(subject) or (not own and re.search(r"(?m)^>", text)))
        if own and not is_forwarded:
            text = _without_quote(text)
        if text.startswith("/"):
            text = text.partition("\n")[0]  # The rest is a signature.
        elif subject and not own:
            text = f"[Subject: {subject}]\n{text}"
        self.listener.remember(f"thread/{sender}/{thread}", msgspec.json.encode(_Thread(subject, chain)).decode())
        heard = InboundMessage(
            Address("email", sender, thread),
            _short(name),
            sender,
            letter.header("From"),
            text,
            min(_date_of(letter), time.time()) or time.time(),
            files=[RemoteFile(name, len(data), partial(_at_hand, data)) for name, data in files],
            is_forwarded=is_forwarded,
            replies_to="".join(letter.ids("In-Reply-To")[:1]),
        )
        await self.listener.message(heard)

    def _is_to_be_answered(self, letter: Letter, sender: str) -> bool:
        """A stranger gets no pairing code, since the address that it would go to may be forged."""
        if sender == self._account.address.lower() or is_automatic(letter, sender) or not self.listener.admits(sender):
            log.info("email: ignored %s", one_line(sender, 100))
            return False
        if not (is_on(self._account.variable("TRUST_FROM_HEADER")) or is_authentic(letter, sender, self._authserv_id)):
            self.listener.warn(
                f"A mail in the name of {sender} was ignored, as {self._authserv_id} did not vouch for it."
            )
            return False
        is_quick = time.time() - self._sent_at.pop(sender, 0) < QUICK_SECONDS
        self._quick[sender] = self._quick.get(sender, 0) + 1 if is_quick else 0
        if self._quick[sender] > MAX_QUICK_REPLIES:
            self.listener.warn(
                f"A mail from {sender} was not answered, since it looks like a loop of automatic replies."
            )
        return self._quick[sender] <= MAX_QUICK_REPLIES

    async def _post(self, address: Address, text: str, *files: tuple[str, bytes]) -> str:
        sender = self._account.address
        if stored := self.listener.recall(f"thread/{address.chat}/{address.thread}"):
            thread = msgspec.json.decode(stored, type=_Thread)
            message = compose(
                sender, address.chat, as_reply(thread.subject), text, references=thread.references, files=files
            )
        else:
            subject = one_line(text.partition("\n")[0].strip("*# "), 70)
            message = compose(sender, address.chat, subject, text, files=files)
        # The id names the thread, so that any reply finds it.
        name = f"<tekne.{address.thread or secrets.token_hex(6)}.{secrets.token_hex(8)}@{sender.rpartition('@')[2]}>"
        message.replace_header("Message-ID", name)
        message["Auto-Submitted"] = "auto-replied" if stored else "auto-generated"
        message["X-Auto-Response-Suppress"] = "All"
        await asyncio.to_thread(self._account.send, message)
        self._sent_at[address.chat] = time.time()
        return name


async def _at_hand(data: bytes) -> bytes:
    return data


def _without_quote(text: str) -> str:
    """Less the copy, at its end, of the mail that it answers. Quotes between its own lines stay."""
    lines = _ORIGINAL.split(text, maxsplit=1)[0].rstrip().split("\n")
    if lines[-1].startswith(">"):
        while lines and lines[-1].strip()[:1] in ("", ">"):
            lines.pop()
        if len(lines) > 1 and lines[-1].rstrip().endswith((":", "：")):
            lines.pop()
    return "\n".join(lines).strip() or text


def _short(message_id: str) -> str:
    return hashlib.sha256(message_id.encode()).hexdigest()[:12]


def _date_of(letter: Letter) -> float:
    try:
        return mktime_tz(parts) if (parts := parsedate_tz(letter.header("Date"))) else 0
    except (ValueError, OverflowError):
        return 0
