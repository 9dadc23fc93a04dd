"""Starting and stopping a gateway from another process."""

import contextlib
import time
from pathlib import Path

import psutil
from filelock import BaseFileLock, FileLock, Timeout

from tekne.config.files import read_text
from tekne.contracts.errors import TekneError
from tekne.execution.processes import kill_tree
from tekne.features.chat_apps.service import last_report, lock_path
from tekne.gateway.system_service import service_for
from tekne.runtime.app import App
from tekne.store.locks import is_locked

START_SECONDS = 90
STOP_SECONDS = 30


def hold(path: Path, cause: str) -> BaseFileLock:
    lock = FileLock(path, thread_local=False)
    try:
        lock.acquire(timeout=1)  # `status` takes it for an instant, to see whether it is free.
    except Timeout:
        raise TekneError(cause, "Stop it first, as with `tekne gateway stop`.") from None
    return lock


def is_running(app: App) -> bool:
    return is_locked(lock_path(app.home))


def start(app: App) -> None:
    """Returns once each platform has connected or failed."""
    service, log, began = service_for(app.home), app.home.logs / "gateway.log", time.time()
    process = None
    if service.is_installed:
        service.start()
    else:
        process = app.launch(["tekne", "gateway", "run"], log)
    while time.time() - began < START_SECONDS:
        if process and process.poll() is not None:
            raise TekneError(f"The gateway did not start. {read_text(log).strip().removeprefix('Error: ')[-1000:]}")
        report = last_report(app.home)
        is_fresh = (report.reported_at or 0) > began and report.state == "running"
        if is_fresh and all(each.state != "connecting" for each in report.platforms):
            return
        time.sleep(0.1)
    if not is_running(app):
        raise TekneError("The gateway did not start.", "Run `tekne gateway run` to see why.")


def stop(app: App) -> bool:
    """Whether one was running."""
    was_running, service = is_running(app), service_for(app.home)
    if service.is_installed:
        with contextlib.nullcontext() if was_running else contextlib.suppress(TekneError):
            service.stop()
    deadline, asked = time.monotonic() + STOP_SECONDS, None
    while is_running(app):
        if (process := _process(app)) and process != asked:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.terminate()
            asked = process
        if time.monotonic() > deadline:
            if not process:
                raise TekneError("The gateway's process cannot be found.", "Stop it where it was started.")
            kill_tree(process.pid)
        time.sleep(0.1)
    return was_running


def _process(app: App) -> psutil.Process | None:
    report = last_report(app.home)
    with contextlib.suppress(psutil.Error):
        # A process that is younger than the report has only inherited its number.
        if report.pid and (process := psutil.Process(report.pid)).create_time() <= (report.reported_at or 0) + 2:
            return process
    return None
