"""One mail account, over IMAP and SMTP. Every call blocks, and every connection is encrypted."""

import contextlib
import imaplib
import re
import smtplib
import ssl
from collections.abc import Iterator
from dataclasses import dataclass
from email.message import EmailMessage

from imap_tools import BaseMailBox, ImapToolsError, MailBox, MailboxLoginError, MailBoxStartTls

from tekne.config.loading import Config
from tekne.contracts.errors import TekneError
from tekne.features.mail.letters import Letter

SECONDS = 60
MAX_LETTER_BYTES = 40_000_000


class MailRefusedError(TekneError):
    """The server will never take this message."""


@dataclass(frozen=True)
class Account:
    config: Config
    prefix: str
    """Of its variables."""

    @property
    def address(self) -> str:
        return self.variable("ADDRESS")

    def variable(self, name: str) -> str:
        return self.config.variable(f"{self.prefix}_{name}").strip()

    @contextlib.contextmanager
    def mailbox(self, folder: str = "INBOX") -> Iterator[BaseMailBox]:
        """Opened to read only, so nothing is marked as read."""
        host, port = self._server("IMAP", 993)
        with self._explained("IMAP"):
            kind = MailBoxStartTls if port == 143 else MailBox
            box = kind(host, port, SECONDS, ssl_context=ssl.create_default_context())
            try:
                box.login(*self._login, initial_folder=None)
                if "ID" in box.client.capabilities:  # NetEase opens no folder for a client that gives no name.
                    box.client.xatom("ID", '("name" "Tekne")')
                box.folder.set(folder, readonly=True)
                yield box
            finally:
                with contextlib.suppress(OSError, imaplib.IMAP4.error):
                    box.client.logout()

    def send(self, message: EmailMessage) -> list[str]:
        """Returns the recipients that the server turned down, if it took others."""
        (host, port), context = self._server("SMTP", 587), ssl.create_default_context()
        with self._explained("SMTP"):
            is_direct = port in (465, 994)
            server = (
                smtplib.SMTP_SSL(host, port, timeout=SECONDS, context=context)
                if is_direct
                else smtplib.SMTP(host, port, timeout=SECONDS)
            )
            with contextlib.closing(server):
                if not is_direct:
                    server.starttls(context=context)
                server.login(*self._login)
                return list(server.send_message(message))

    @property
    def _login(self) -> tuple[str, str]:
        return self.variable("USERNAME") or self.address, self.variable("PASSWORD")

    def _server(self, protocol: str, usual: int) -> tuple[str, int]:
        host, port = self.variable(f"{protocol}_HOST"), self.variable(f"{protocol}_PORT") or str(usual)
        if not (host and port.isdecimal()):
            raise TekneError(f"{self.prefix}_{protocol}_HOST or its port is missing or wrong.", "Correct it in .env.")
        return host, int(port)

    @contextlib.contextmanager
    def _explained(self, protocol: str) -> Iterator[None]:
        try:
            yield
        except (MailboxLoginError, smtplib.SMTPAuthenticationError, UnicodeEncodeError):
            fix = f"Check {self.prefix}_PASSWORD. Most providers want an app password there."
            raise TekneError(f"The {protocol} server rejected the login.", fix) from None
        except smtplib.SMTPRecipientsRefused as error:
            is_final = all(code >= 500 for code, _ in error.recipients.values())
            raise (MailRefusedError if is_final else TekneError)(f"The server refused {error.recipients}.") from None
        except (smtplib.SMTPDataError, smtplib.SMTPSenderRefused) as error:
            raise (MailRefusedError if error.smtp_code >= 500 else TekneError)(f"The server said {error}.") from None
        except (OSError, ImapToolsError, imaplib.IMAP4.error) as error:
            raise TekneError(f"{protocol} at {self.variable(f'{protocol}_HOST')} failed: {error}") from None


def find(box: BaseMailBox, criteria: str, field: str = "", words: str = "") -> list[int]:
    """The UIDs, oldest first. `words` go as a literal, so they stay text whatever they hold."""
    if words:
        box.client.literal = words.encode()  # type: ignore[assignment]
    status, found = box.client.uid("SEARCH", *(["CHARSET UTF-8", criteria, field] if words else [criteria]))
    if status != "OK":
        raise TekneError(f"The mail server refused the search: {found}")
    return sorted(map(int, (found[0] or b"").split()))


def fetch(box: BaseMailBox, uid: int, part: str = "") -> Letter | None:
    _, found = box.client.uid("FETCH", str(uid), f"(BODY.PEEK[{part}]<0.{MAX_LETTER_BYTES}>)")
    return next((Letter.parse(each[1]) for each in found if isinstance(each, tuple)), None)


def special_folder(box: BaseMailBox, use: str) -> str:
    """`use` is `Drafts` or `Sent`, whatever the folder is called in the user's language."""
    folders = box.folder.list()
    named = (each.name for each in folders if re.search(rf"(?i)\b{use}\b", each.name))
    return next((each.name for each in folders if f"\\{use}" in each.flags), next(named, ""))
