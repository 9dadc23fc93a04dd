"""Durable queues on DBOS. No other module knows of DBOS.

A job runs at least once, after all earlier jobs of its lane. A job with an id that was seen before is dropped.
"""

import asyncio
import itertools
import logging
import sqlite3
import time
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Mapping
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from dbos import DBOS, DBOSConfig, DBOSPortableJSONSerializer, EnqueueOptions, WorkflowStatus
from sqlalchemy import URL

from tekne.contracts.errors import TekneError
from tekne.gateway.payloads import Payload

# DBOS recovers only work of its own version, and by default derives that from the code. Never change these two.
APPLICATION_VERSION = "1"
WORKFLOW = "job"

OUTBOX = "outbox"
KEEP_SECONDS = 7 * 24 * 3600
"""Finished jobs are kept for their ids, as long as any platform goes on offering a message."""
STOP_SECONDS = 5
_UNFINISHED = ["ENQUEUED", "PENDING"]

T = TypeVar("T")


def inbox(profile: str) -> str:
    return f"inbox:{profile}"


def urgent(profile: str) -> str:
    return f"urgent:{profile}"


@dataclass(frozen=True)
class Consumer:
    handle: Callable[[str, Payload], Awaitable[str]]
    """Given a job's id and the job. Returns what went wrong, or ""."""
    lanes_at_once: int | None = None


class Queues:
    def __init__(self) -> None:
        self._consumers: Mapping[str, Consumer] = {}
        self._running: set[asyncio.Task[Any]] = set()
        self._is_open = asyncio.Event()
        self._putting = asyncio.Lock()
        self._places = itertools.count(1)

    @asynccontextmanager
    async def running(self, url: str, executor: str, consumers: Mapping[str, Consumer]) -> AsyncIterator[None]:
        """Serve these queues, beginning with what was left unfinished. What is cut off at the end runs again."""
        self._consumers = consumers
        _configure(url, executor)
        DBOS.workflow(name=WORKFLOW, max_recovery_attempts=None)(self._workflow())
        DBOS.listen_queues(list(consumers))
        try:
            DBOS.launch()
            # One process wakes its own queues. Across machines only polling tells of new work.
            seconds = 1.0 if url.startswith("sqlite") else 0.2
            for name, consumer in consumers.items():
                await DBOS.register_queue_async(
                    name,
                    partition_concurrency=1,
                    worker_concurrency=consumer.lanes_at_once,
                    polling_interval_sec=seconds,
                    on_conflict="always_update",
                )
            await self._take_over(executor)
            self._is_open.set()
            yield
        finally:
            self._is_open.clear()
            await self._stop_running()
            DBOS.destroy(destroy_registry=True)

    async def put(self, queue: str, lane: str, job_id: str, job: Payload) -> None:
        """Returns once the job is on disk."""
        async with self._putting:
            options: EnqueueOptions = {
                "workflow_name": WORKFLOW,
                "app_version": APPLICATION_VERSION,
                "workflow_id": job_id,
                "queue_name": queue,
                "queue_partition_key": lane,
                # DBOS orders by priority, then by a time that SQLite before 3.42 keeps in whole seconds.
                "priority": next(self._places),
            }
            await _outside(DBOS.enqueue_workflow_with_options, options, queue, msgspec.json.encode(job).decode())
        self._wake(queue)

    async def waiting(self, queue: str, id_prefix: str) -> list[str]:
        """The ids of the jobs that have not begun, in order."""
        found = await _find(queue_name=queue, status="ENQUEUED", workflow_id_prefix=id_prefix)
        return [each.workflow_id for each in sorted(found, key=lambda each: each.priority or 0)]

    async def knows(self, job_id: str) -> bool:
        return bool(await _find(workflow_ids=[job_id]))

    async def read(self, job_id: str) -> Payload:
        [found] = await _outside(DBOS.list_workflows, workflow_ids=[job_id], load_output=False)
        assert found.input
        return _decode(found.input["args"][1])

    async def outcome(self, job_id: str) -> str:
        """Wait for a job to end, in whatever process. Returns what went wrong, or ""."""
        while True:
            [found] = await _outside(DBOS.list_workflows, workflow_ids=[job_id], load_input=False)
            if found.status not in _UNFINISHED:
                return str(found.error or found.output or "")
            await asyncio.sleep(0.5)

    async def step(self, work: Callable[[], Coroutine[Any, Any, T]]) -> T:
        """Within a job: do `work`, unless an earlier run of the job did, and return its result."""

        async def step() -> T:
            return await work()

        return await DBOS.run_step_async({"name": "step"}, step)

    async def lengths(self) -> dict[str, int]:
        return dict(Counter(each.queue_name or "" for each in await _find(status=_UNFINISHED)))

    async def prune(self) -> None:
        before = datetime.fromtimestamp(time.time() - KEEP_SECONDS, UTC).isoformat()
        while old := await _find(status=["SUCCESS", "ERROR"], completed_before=before, limit=500):
            await _outside(DBOS.delete_workflows, [each.workflow_id for each in old])

    def _workflow(self) -> Callable[[str, str], Coroutine[Any, Any, str]]:
        async def job(queue: str, encoded: str) -> str:
            await self._is_open.wait()
            task = asyncio.current_task()
            assert task and DBOS.workflow_id
            self._running.add(task)
            task.add_done_callback(self._running.discard)
            task.add_done_callback(lambda _: self._wake(queue))
            return await self._consumers[queue].handle(DBOS.workflow_id, _decode(encoded))

        return job

    def _wake(self, queue: str) -> None:
        if queue in self._consumers and self._is_open.is_set():
            DBOS.wake_queue(queue)

    async def _take_over(self, executor: str) -> None:
        """Queue behind what is there, and adopt what another executor left when a profile moved to this one."""
        unfinished = await _find(status=_UNFINISHED)
        self._places = itertools.count(max((each.priority or 0 for each in unfinished), default=0) + 1)
        for each in unfinished:
            if each.status == "PENDING" and each.executor_id != executor and each.queue_name in self._consumers:
                await _outside(DBOS.resume_workflow, each.workflow_id, queue_name=each.queue_name)

    async def _stop_running(self) -> None:
        if self._running:
            await asyncio.wait(self._running, timeout=STOP_SECONDS)
        for task in self._running:
            task.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)


def sqlite_url(path: Path) -> str:
    path.parent.mkdir(exist_ok=True)
    # DBOS would leave a rollback journal, under which its polls and its writes wait for each other.
    try:
        with closing(sqlite3.connect(path, timeout=30)) as connection:
            connection.execute("PRAGMA journal_mode = WAL")
    except sqlite3.DatabaseError as error:
        fix = "If it is damaged, move it away. Only the messages that were waiting in it are lost."
        raise TekneError(f"Cannot open {path}: {error}.", fix) from None
    return URL.create("sqlite", database=str(path)).render_as_string()


def _configure(url: str, executor: str) -> None:
    logger = logging.getLogger("dbos")
    logger.addHandler(logging.NullHandler())  # With a handler in place DBOS adds none, and logs to Tekne's file.
    config: DBOSConfig = {
        "name": "tekne",
        "system_database_url": url,
        "application_version": APPLICATION_VERSION,
        "executor_id": executor,
        # The default is pickle, which would let whoever can write to the database run code on every machine.
        "serializer": DBOSPortableJSONSerializer(),
        "sys_db_pool_size": 6,
        "log_level": "WARNING",
    }
    DBOS(config=config)


def _decode(encoded: str) -> Payload:
    job: Payload = msgspec.json.decode(encoded, type=Payload)
    return job


async def _find(**filters: Any) -> list[WorkflowStatus]:
    return await _outside(DBOS.list_workflows, load_input=False, load_output=False, **filters)


async def _outside(function: Callable[..., T], *arguments: Any, **options: Any) -> T:
    """In a thread that does not inherit the running job, or DBOS would expect the same calls when it runs again."""
    return await asyncio.get_running_loop().run_in_executor(None, partial(function, *arguments, **options))
