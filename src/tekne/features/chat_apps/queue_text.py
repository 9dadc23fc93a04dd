"""Erasing what the gateway's finished jobs carried. Their ids stay, so that no message is answered twice.

It works on DBOS's tables directly: the gateway may not be running, and DBOS can only delete a job whole.
"""

import sqlite3
from contextlib import closing
from pathlib import Path

from tekne.contracts.errors import TekneError
from tekne.contracts.text import one_line

WAIT_SECONDS = 10

_ERASE = """DELETE FROM {schema}workflow_input WHERE workflow_uuid IN
    (SELECT workflow_uuid FROM {schema}workflow_status WHERE status IN ('SUCCESS', 'ERROR'))"""


def erase_in_sqlite(path: Path) -> None:
    if not path.exists():
        return
    with closing(sqlite3.connect(path, timeout=WAIT_SECONDS, isolation_level=None)) as connection:
        if connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'workflow_input'").fetchall():
            # DBOS does not ask for secure deletion, so old copies of rows lie in the file's free space too.
            connection.executescript(f"{_ERASE.format(schema='')}; VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")


def erase_in_postgres(url: str) -> None:
    import psycopg

    try:
        with psycopg.connect(url, autocommit=True, connect_timeout=WAIT_SECONDS) as connection:
            connection.execute(_ERASE.format(schema="dbos.").encode())
    except psycopg.errors.UndefinedTable:
        return
    except psycopg.Error as error:
        # Other errors quote the address, password and all.
        reason = one_line(str(error), 200) if isinstance(error, psycopg.OperationalError) else "the address is wrong"
        raise TekneError(f"Cannot reach PostgreSQL: {reason}.") from None
