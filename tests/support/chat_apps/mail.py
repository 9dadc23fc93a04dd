"""A real Dovecot and a real SMTP server, aiosmtpd, on loopback and with TLS.

Mail for the account is put in its inbox with the header that a receiving server would add.
"""

import contextlib
import email.policy
import grp
import imaplib
import itertools
import os
import pwd
import ssl
import subprocess
import tempfile
from email.message import EmailMessage
from pathlib import Path

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from tests.support.chat_apps.base import MockPlatform, Written
from tests.support.command import eventually, free_port, require_program, write

ADDRESS, PASSWORD = "tekne@example.org", "an-app-password"
PASSED = "mx.example.org; dkim=pass header.d=example.com; dmarc=pass (p=reject) header.from=example.com"

_DOVECOT = """
base_dir = {folder}/run
state_dir = {folder}/state
log_path = {folder}/log
protocols = imap
listen = 127.0.0.1
ssl = required
ssl_cert = <{folder}/cert.pem
ssl_key = <{folder}/key.pem
mail_location = maildir:{folder}/mail
first_valid_uid = 1
auth_failure_delay = 0
default_login_user = {user}
default_internal_user = {user}
default_internal_group = {group}
passdb {{
  driver = static
  args = password={password}
}}
userdb {{
  driver = static
  args = uid={user} gid={group} home={folder}/mail
}}
service anvil {{
  chroot =
}}
service imap-login {{
  chroot =
  inet_listener imap {{
    port = 0
  }}
  inet_listener imaps {{
    port = {port}
  }}
}}
namespace inbox {{
  inbox = yes
  mailbox "임시보관함" {{
    auto = create
    special_use = \\Drafts
  }}
}}
"""


class Mail(MockPlatform):
    name = "email"

    def __init__(self):
        self.letters, self._ids = [], itertools.count()
        self._folder = tempfile.TemporaryDirectory()
        folder, self._imap_port = Path(self._folder.name), free_port()
        self.certificate, key = folder / "cert.pem", folder / "key.pem"
        making = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
        subprocess.run([*making.split(), "-keyout", key, "-out", self.certificate], check=True, capture_output=True)
        super().__init__()
        self._dovecot = self._start_dovecot(folder)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.certificate, key)
        self._smtp = Controller(
            self,
            "127.0.0.1",
            free_port(),
            tls_context=context,
            require_starttls=True,
            auth_required=True,
            authenticator=lambda *given: AuthResult(success=given[-1].password == PASSWORD.encode(), handled=False),
        )
        self._smtp.start()
        self.variables = self.account("EMAIL") | {"EMAIL_AUTHSERV_ID": "mx.example.org", "EMAIL_POLL_INTERVAL": 0.3}

    def account(self, prefix):
        values = {"ADDRESS": ADDRESS, "PASSWORD": PASSWORD, "IMAP_PORT": self._imap_port, "SMTP_PORT": self._smtp.port}
        return {f"{prefix}_{k}": v for k, v in (values | {"IMAP_HOST": "127.0.0.1", "SMTP_HOST": "127.0.0.1"}).items()}

    def routes(self):
        return []

    def user(self, number):
        return f"u{number}@example.com"

    def write(self, user, text, *, thread=0, file=None, results=PASSED, **headers):
        """Its mails are one thread, unless the headers say otherwise."""
        message = EmailMessage()
        usual = {"From": self.user(user), "To": ADDRESS, "Subject": "Errand", "References": f"<{user}.{thread}@x>"}
        for name, value in (usual | {"Message-ID": f"<{next(self._ids)}@example.com>"} | headers).items():
            message[name] = value
        message.set_content(text)
        if file:
            message.add_attachment(file[1], "application", "octet-stream", filename=file[0])
        written = Written((self.user(user), ""), message, len(self.sent))
        self.put(message.as_bytes(), results)
        return written

    def put(self, raw, results=PASSED):
        with self.imap() as client:
            assert (
                client.append("INBOX", None, None, f"Authentication-Results: {results}\r\n".encode() + raw)[0] == "OK"
            )

    @contextlib.contextmanager
    def imap(self):
        context = ssl.create_default_context(cafile=self.certificate)
        with imaplib.IMAP4_SSL("127.0.0.1", self._imap_port, ssl_context=context) as client:
            client.login(ADDRESS, PASSWORD)
            yield client

    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        if trouble := self.next_trouble():
            return "550 No" if trouble == "refuse" else "451 Later"
        self.letters.append(letter := email.message_from_bytes(envelope.content, policy=email.policy.default))
        files = [(each.get_filename(), each.get_payload(decode=True)) for each in letter.iter_attachments()]
        text = letter.get_body(("plain",)).get_content().replace("\r\n", "\n").strip()
        self.record((", ".join(envelope.rcpt_tos), ""), text, file=files[0] if files else ()).id = letter["Message-ID"]
        return "250 OK"

    def close(self):
        self._smtp.stop()
        self._dovecot.terminate()
        self._dovecot.wait()
        super().close()
        self._folder.cleanup()

    def _start_dovecot(self, folder):
        """It serves no mail as root."""
        user = pwd.getpwuid(os.getuid()) if os.getuid() else pwd.getpwnam("nobody")
        folder.chmod(0o755)
        (folder / "mail").mkdir()
        os.chown(folder / "mail", user.pw_uid, user.pw_gid)
        names = {"user": user.pw_name, "group": grp.getgrgid(user.pw_gid).gr_name}
        settings = _DOVECOT.format(folder=folder, port=self._imap_port, password=PASSWORD, **names)
        process = subprocess.Popen([require_program("dovecot"), "-F", "-c", write(folder / "dovecot.conf", settings)])

        def is_up():
            assert process.poll() is None
            with contextlib.suppress(OSError), self.imap():
                return True

        eventually(is_up)
        return process
