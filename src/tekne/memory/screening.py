"""Whether a text is fit to be kept and shown to a model. Notes get the scan that skills get."""

import contextlib
import hashlib
import sqlite3

from tekne import __version__
from tekne.safety.secrets import Secrets
from tekne.store.database import Database


def objection(secrets: Secrets, database: Database, text: str) -> str:
    """Why it is not, or ""."""
    if secrets.holds_secret(text):
        return "it holds a secret, which belongs in .env"
    data = text.encode(errors="replace")
    # Compiling the scan's patterns would be a fifth of a short run, so what has passed is remembered.
    digest = hashlib.sha256(__version__.encode() + data).digest()
    if database.value("SELECT 1 FROM screened_texts WHERE digest = ?", digest):
        return ""
    from tekne.safety.scan import scan_files

    if findings := scan_files({"note.md": data}).findings:
        return f"the scan flags it ({findings[0].rule})"
    with contextlib.suppress(sqlite3.OperationalError):  # On a full disk it is scanned again next time.
        database.execute("INSERT OR IGNORE INTO screened_texts VALUES (?)", digest)
    return ""
