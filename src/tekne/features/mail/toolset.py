"""The tools for the user's own mailbox. Nothing is marked as read, and nothing is sent without approval."""

import asyncio
import contextlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from email.message import EmailMessage
from typing import Annotated, Literal

from imap_tools import AND
from msgspec import Meta

from tekne.contracts.errors import TekneError
from tekne.contracts.extension import Extension
from tekne.contracts.tools import Tool, ToolResult, about, tool
from tekne.features.mail.account import Account, fetch, find, special_folder
from tekne.features.mail.letters import Letter, as_reply, compose
from tekne.runtime.scope import Scope
from tekne.runtime.shared_files import read_to_send, receive
from tekne.safety.approvals import Action

ReplyTo = Annotated[int, about("The number of the message that it answers")]
Paths = Annotated[tuple[str, ...], about("Files to attach")]


@dataclass
class MailExtension(Extension):
    scope: Scope

    def tools(self) -> Sequence[Tool]:
        return [
            tool(self.email_search, "email", read_only=True, listed=False),
            tool(self.email_read, "email", read_only=True, listed=False),
            tool(self.email_draft, "email", listed=False),
            tool(self.email_send, "email", listed=False, outward=True),
        ]

    @property
    def _account(self) -> Account:
        return Account(self.scope.app.current_config(), "MAILBOX")

    async def email_search(
        self,
        words: str = "",
        within: Literal["text", "from", "to", "subject"] = "text",
        since: Annotated[str, about("YYYY-MM-DD")] = "",
        unread: bool = False,
        folder: str = "INBOX",
        limit: Annotated[int, Meta(ge=1, le=100)] = 20,
    ) -> ToolResult:
        """Search the user's email inbox, or list the newest mail."""
        try:
            criteria = str(AND(all=True, date_gte=date.fromisoformat(since) if since else None)) + " UNSEEN" * unread
        except ValueError:
            raise TekneError("`since` is no date.", "Write it as 2030-01-31.") from None
        account = self._account

        def search() -> str:
            with account.mailbox(folder) as box:
                uids = find(box, criteria, within.upper(), words)
                newest = ((uid, fetch(box, uid, "HEADER")) for uid in uids[::-1][:limit])
                lines = [
                    f"{uid}. {' · '.join(map(it.header, ('Date', 'From', 'Subject')))}" for uid, it in newest if it
                ]
                folders = ", ".join(each.name for each in box.folder.list()[:50])
            return "\n".join([f"{len(lines)} of {len(uids):,} in {folder}. The folders are {folders}.", *lines])

        return ToolResult(await asyncio.to_thread(search), untrusted=True)

    async def email_read(self, number: int, folder: str = "INBOX") -> ToolResult:
        """Read an email, and save its attachments. It stays unread."""
        letter = await self._letter(number, folder)

        def shown() -> str:
            lines = [
                f"{name}: {text}" for name in ("From", "To", "Cc", "Date", "Subject") if (text := letter.header(name))
            ]
            lines += [f"[Attached: {receive(self.scope.app, name, data)}]" for name, data in letter.files]
            return "\n".join([*lines, "", letter.text])

        return ToolResult(await asyncio.to_thread(shown), untrusted=True)

    async def email_draft(
        self,
        body: str,
        to: str = "",
        subject: str = "",
        reply_to: ReplyTo = 0,
        folder: str = "INBOX",
        files: Paths = (),
    ) -> str:
        """Save an email or a reply among the user's drafts, without sending it."""
        message = await self._composed(body, to, subject, reply_to, folder, files)
        return f"Saved in {await asyncio.to_thread(_keep, self._account, message, 'Drafts')}. It has not been sent."

    async def email_send(
        self,
        body: str,
        to: str = "",
        subject: str = "",
        reply_to: ReplyTo = 0,
        folder: str = "INBOX",
        files: Paths = (),
    ) -> str:
        """Send an email or a reply as the user, who is asked to approve it."""
        message, account = await self._composed(body, to, subject, reply_to, folder, files), self._account
        lines = [f"To: {message['To']}", f"Subject: {message['Subject']}", *(f"Attached: {each}" for each in files)]
        action = "\n".join([*lines, "", body])
        await self.scope.workspace.approvals.require(action, [Action(action, "send an email")])
        refused = await asyncio.to_thread(account.send, message)
        with contextlib.suppress(TekneError):  # It has gone, and an error would have it sent again.
            await asyncio.to_thread(_keep, account, message, "Sent")
        return f"Sent, but not to {', '.join(refused)}." if refused else f"Sent to {message['To']}."

    async def _letter(self, number: int, folder: str) -> Letter:
        account = self._account

        def read() -> Letter | None:
            with account.mailbox(folder) as box:
                return fetch(box, number)

        if letter := await asyncio.to_thread(read):
            return letter
        raise TekneError(f"There is no message {number} in {folder}.", "email_search gives their numbers.")

    async def _composed(
        self, body: str, to: str, subject: str, reply_to: int, folder: str, paths: Sequence[str]
    ) -> EmailMessage:
        scope, references = self.scope, []
        if reply_to:
            letter = await self._letter(reply_to, folder)
            to = to or ", ".join(letter.addresses("Reply-To") or letter.addresses("From"))
            subject, references = subject or as_reply(letter.header("Subject")), letter.ids("References", "Message-ID")
        if "@" not in to:
            raise TekneError("There is no recipient.", "Give `to`, or `reply_to`.")
        files: list[tuple[str, bytes]] = []
        for path in (scope.workspace.shell.resolve(each).resolve() for each in paths):
            try:
                sent = sum(len(data) for _, data in files)
                files.append((path.name, read_to_send(scope.app, path, scope.toolbox.toolsets, scope.rights, sent)))
            except TekneError as error:
                raise TekneError(f"{path.name} cannot be attached: {error}") from None
        return compose(self._account.address, to, subject, body, references=references, files=files)


def _keep(account: Account, message: EmailMessage, use: str) -> str:
    """Some servers file what is sent by themselves."""
    with account.mailbox() as box:
        if not (folder := special_folder(box, use)):
            box.folder.create(folder := use)
        box.folder.set(folder, readonly=True)
        if not find(box, "ALL", "HEADER Message-ID", message["Message-ID"]):
            box.append(message.as_bytes(), folder, flag_set=["\\Seen", *["\\Draft"] * (use == "Drafts")])
    return folder
