"""The gateway's health as it last reported it, and the copies of messages in its queue."""

import sqlite3
import time
from contextlib import closing
from pathlib import Path
from typing import Literal

import msgspec

from tekne.config.home import Home
from tekne.contracts.errors import Check, TekneError
from tekne.contracts.text import one_line
from tekne.features.cron.service import job_store
from tekne.runtime.app import App
from tekne.store.database import full_disk
from tekne.store.locks import is_locked

REPORT_SECONDS = 30
"""A running gateway reports at least this often."""

WAIT_SECONDS = 10

_ERASE = """DELETE FROM {schema}workflow_input WHERE workflow_uuid IN
    (SELECT workflow_uuid FROM {schema}workflow_status WHERE status IN ('SUCCESS', 'ERROR'))"""


class PlatformStatus(msgspec.Struct, frozen=True):
    name: str
    state: Literal["connecting", "connected", "failing", "stopped"]
    last_contact: float | None = None
    error: str = ""
    delivery_error: str = ""
    """Why the latest attempt to send failed."""


class NextJob(msgspec.Struct, frozen=True):
    id: str
    name: str
    at: float


class GatewayStatus(msgspec.Struct, frozen=True):
    state: Literal["starting", "running", "stuck", "stopped"] = "stopped"
    pid: int | None = None
    reported_at: float | None = None
    platforms: tuple[PlatformStatus, ...] = ()
    queues: dict[str, int] = {}
    """The unfinished jobs of each queue that has any, as last reported."""
    warnings: tuple[str, ...] = ()
    next_job: NextJob | None = None


def lock_path(home: Home) -> Path:
    return home.locks / "gateway.lock"


def report_path(home: Home) -> Path:
    return home.path / "gateway" / "status.json"


def last_report(home: Home) -> GatewayStatus:
    try:
        return msgspec.json.decode(report_path(home).read_bytes(), type=GatewayStatus)
    except (FileNotFoundError, msgspec.DecodeError):
        return GatewayStatus()


def status(app: App) -> GatewayStatus:
    """The gateway's last report, believed only if the gateway is alive and the report is fresh."""

    replace, job = msgspec.structs.replace, job_store(app).next_due()
    found = replace(last_report(app.home), next_job=job and NextJob(job.id, job.name, job.next_run_at or 0))
    if not is_locked(lock_path(app.home)):
        stopped = tuple(PlatformStatus(each.name, "stopped", each.last_contact) for each in found.platforms)
        return replace(found, state="stopped", pid=None, platforms=stopped, warnings=())
    if time.time() - (found.reported_at or time.time()) > 3 * REPORT_SECONDS:
        cause = "The gateway has stopped reporting."
        failing = tuple(PlatformStatus(each.name, "failing", each.last_contact, cause) for each in found.platforms)
        return replace(found, state="stuck", platforms=failing)
    return found


async def health_checks(app: App) -> list[Check]:
    found = status(app)
    if found.state == "stopped":
        return [Check("gateway", "warning", "It is not running.", "Run `tekne gateway start`.")] * bool(found.platforms)
    fix = "`tekne gateway status` and `tekne logs` tell more."
    return [
        *(
            Check(each.name, "failed", each.error, fix) if each.error else Check(each.name, "ok", each.state)
            for each in found.platforms
        ),
        *(Check("gateway", "warning", warning) for warning in found.warnings),
    ]


def after_erasing(app: App) -> list[str]:
    """Erase what the gateway's finished jobs carried. Their ids stay, so that no message is answered twice."""
    try:
        erase_in_sqlite(app.home.root.path / "gateway" / "queues.db")
        if url := app.config.expand(app.config.lookup(["gateway", "database_url"])):
            erase_in_postgres(str(url))
    except (TekneError, ImportError, sqlite3.DatabaseError) as error:
        reason = full_disk(error, app.home.path) or error
        return [f"The gateway's queue may keep a copy for up to seven days. {reason}"]
    return []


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
        # Other errors quote the URL, password and all.
        reason = one_line(str(error), 200) if isinstance(error, psycopg.OperationalError) else "the URL is wrong"
        raise TekneError(f"Cannot reach PostgreSQL: {reason}.") from None
