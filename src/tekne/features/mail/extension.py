"""A home with no mailbox imports nothing more of the feature than this."""

from importlib.util import find_spec

from tekne.contracts.errors import MissingExtraError, TekneError
from tekne.contracts.extension import Extension
from tekne.runtime.app import App
from tekne.runtime.scope import Scope


def extensions(scope: Scope) -> list[Extension]:
    if missing(scope.app):
        return []
    from tekne.features.mail.toolset import MailExtension

    return [MailExtension(scope)]


def missing(app: App) -> dict[str, TekneError]:
    if not app.config.variable("MAILBOX_ADDRESS"):
        fix = "Put MAILBOX_ADDRESS, MAILBOX_PASSWORD, MAILBOX_IMAP_HOST and MAILBOX_SMTP_HOST in .env."
        return {"email": TekneError("No mailbox is connected.", fix)}
    return {} if find_spec("imap_tools") else {"email": MissingExtraError("Email", "email")}
