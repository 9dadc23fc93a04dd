"""What the gateway's email channel uses. It needs an extra, which a `service` module must not."""

from tekne.features.mail.account import Account, MailRefusedError, fetch, find
from tekne.features.mail.letters import Letter, as_reply, compose

__all__ = ["Account", "Letter", "MailRefusedError", "as_reply", "compose", "fetch", "find"]
