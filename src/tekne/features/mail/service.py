"""What the gateway's email channel uses."""

from tekne.features.mail.account import Account, MailRefusedError, fetch, find
from tekne.features.mail.letters import Letter, as_reply, compose

__all__ = ["Account", "Letter", "MailRefusedError", "as_reply", "compose", "fetch", "find"]
