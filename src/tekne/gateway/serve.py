"""The two long-running processes: the gateway and a worker."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, closing
from functools import partial
from typing import Protocol
from uuid import uuid4

from tekne.config.files import read_text, replace_file
from tekne.config.home import DEFAULT_PROFILE
from tekne.config.logs import start_logging
from tekne.contracts.errors import TekneError
from tekne.features.chat_apps.service import lock_path
from tekne.gateway import postgres
from tekne.gateway.control import hold
from tekne.gateway.heap import Heap
from tekne.gateway.ingress import Ingress
from tekne.gateway.queues import Queues, sqlite_url
from tekne.gateway.settings import ApiSettings, GatewaySettings, WebhookSettings
from tekne.gateway.worker import ProfileWorker
from tekne.runtime.app import App

TICK_SECONDS = 1

log = logging.getLogger(__name__)

Started = Callable[[], object]


class _Ticking(Protocol):
    async def tick(self) -> None: ...


_Listen = Callable[[AsyncExitStack], Awaitable[list[_Ticking]]]


async def run_gateway(app: App, started: Started) -> None:
    """Until it is cancelled."""
    async with AsyncExitStack() as stack:
        stack.callback(hold(lock_path(app.home), "A gateway is already running for this home.").release)
        queues = Queues()
        ingress = Ingress(app, queues)
        if url := ingress.access().settings.database_url:
            url, apps = postgres.checked(url), {}
        else:
            url = sqlite_url(app.home.path / "gateway" / "queues.db")
            apps = {DEFAULT_PROFILE: app} | _open(stack, app, set(ingress.access().profiles) - {DEFAULT_PROFILE})
        workers = [
            ProfileWorker(each, name, queues, is_gateways_own=name == DEFAULT_PROFILE) for name, each in apps.items()
        ]
        started()
        log.info("the gateway is starting with %s", ", ".join(ingress.connections) or "no platform")
        await _serve(queues, url, "gateway", workers, ingress, partial(_listen, app, queues, ingress))


async def run_worker(app: App, profiles: Sequence[str], started: Started) -> None:
    """Until it is cancelled."""
    if not (url := app.config.read(GatewaySettings).database_url):
        raise TekneError("A worker needs the gateway's database.", "Set gateway.database_url, as on the gateway.")
    async with AsyncExitStack() as stack:
        url, queues = postgres.checked(url), Queues()
        apps = _open(stack, app, set(profiles))
        stack.enter_context(postgres.claiming(url, profiles))
        started()
        log.info("a worker is starting for %s", ", ".join(apps))
        await _serve(queues, url, _worker_id(app), [ProfileWorker(each, name, queues) for name, each in apps.items()])


async def _serve(
    queues: Queues,
    url: str,
    executor: str,
    workers: Sequence[ProfileWorker],
    ingress: Ingress | None = None,
    listen: _Listen | None = None,
) -> None:
    heap = Heap()
    parts: list[Ingress | ProfileWorker] = [*workers, ingress] if ingress else [*workers]
    consumers = {name: consumer for part in parts for name, consumer in part.consumers().items()}
    async with AsyncExitStack() as stack:
        for worker in workers:
            await stack.enter_async_context(worker.serving())
        await stack.enter_async_context(queues.running(url, executor, consumers))
        served = await listen(stack) if listen else []
        async with asyncio.TaskGroup() as group:
            for connection in ingress.connections.values() if ingress else ():
                group.create_task(connection.run())
            for each in (*parts, *served, heap):
                group.create_task(_tick(each))


async def _listen(app: App, queues: Queues, ingress: Ingress, stack: AsyncExitStack) -> list[_Ticking]:
    """Start the HTTP servers that are turned on."""
    if WebhookSettings.is_on(app.config):
        from tekne.gateway.webhooks import server

        await stack.enter_async_context(server.serving(app, queues))
        ingress.listeners.append("webhook")
    if not ApiSettings.is_on(app.config):
        return []
    from tekne.gateway.api.server import serving

    ingress.listeners.append("api")
    return [await stack.enter_async_context(serving(app))]


async def _tick(part: _Ticking) -> None:
    last_error = ""
    while True:
        try:
            await part.tick()
            last_error = ""
        except Exception as error:
            if repr(error) != last_error:
                log.exception("a periodic task failed, and is being tried again")
            last_error = repr(error)
        await asyncio.sleep(TICK_SECONDS)


def _open(stack: AsyncExitStack, app: App, profiles: set[str]) -> dict[str, App]:
    homes = {name: app.home.profile(name) for name in sorted(profiles)}
    apps = {
        name: app if home == app.home else stack.enter_context(closing(App(home, app.features)))
        for name, home in homes.items()
    }

    def mask(text: str) -> str:
        for each in {app, *apps.values()}:
            text = each.secrets.mask(text)
        return text

    start_logging(app.home, mask)  # The one log must hide every profile's secrets.
    return apps


def _worker_id(app: App) -> str:
    """DBOS gives unfinished work back to the executor that began it, so the name must outlast the process."""
    path = app.home.path / "gateway" / "worker-id"
    if not path.exists():
        replace_file(path, f"worker-{uuid4().hex[:12]}\n")
    return read_text(path).strip()
