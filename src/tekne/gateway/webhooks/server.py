"""Taking a webhook's request. It is on disk before the sender hears 202."""

import logging
import time
from collections import defaultdict, deque
from contextlib import AbstractAsyncContextManager
from typing import Any
from urllib.parse import parse_qsl
from uuid import uuid4

import msgspec
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from tekne.config.home import DEFAULT_PROFILE
from tekne.contracts.errors import TekneError
from tekne.gateway.http import HttpError, body_of, health, listening
from tekne.gateway.payloads import Trigger
from tekne.gateway.queues import Queues, inbox
from tekne.gateway.settings import WebhookSettings
from tekne.gateway.webhooks.routes import all_routes, filled, secret_of, target_of
from tekne.gateway.webhooks.signatures import is_signed
from tekne.runtime.app import App

_DELIVERY_HEADERS = (
    "svix-id",
    "webhook-id",
    "x-github-delivery",
    "idempotency-key",
    "x-gitlab-event-uuid",
    "x-request-id",
)

log = logging.getLogger(__name__)


def serving(app: App, queues: Queues) -> AbstractAsyncContextManager[None]:
    settings = WebhookSettings.of(app.config)
    routes = [Route("/health", health), Route("/webhooks/{name}", _Receiver(app, queues).take, methods=["POST"])]
    site = Starlette(routes=routes, exception_handlers={TekneError: _refusal})
    return listening(site, settings.host, settings.port, "WEBHOOK_PORT")


class _Receiver:
    def __init__(self, app: App, queues: Queues) -> None:
        self._app, self._queues = app, queues
        self._taken_at: defaultdict[str, deque[float]] = defaultdict(deque)

    async def take(self, request: Request) -> Response:
        config, name, headers = self._app.current_config(), request.path_params["name"], request.headers
        settings = WebhookSettings.of(config)
        if not (route := all_routes(config).get(name)):
            raise HttpError(404, "unknown", "There is no such route.")
        if not route.enabled:
            raise HttpError(403, "disabled", "The route is turned off.")
        if not is_signed(secret_of(config, route), headers, body := await body_of(request, settings.max_body_bytes)):
            raise HttpError(401, "unsigned", "The signature is missing, wrong or too old.")
        payload = _payload_of(body)
        in_body = payload.get("event_type") or payload.get("type") if isinstance(payload, dict) else ""
        event = str(headers.get("x-github-event") or headers.get("x-gitlab-event") or in_body or "unknown")
        if route.events and event not in route.events:
            return JSONResponse({"status": "ignored"})
        delivery = next((headers[each][:200] for each in _DELIVERY_HEADERS if headers.get(each)), uuid4().hex)
        if await self._queues.knows(job_id := f"webhook/{name}/{delivery}"):
            return JSONResponse({"status": "duplicate"})
        self._count(name, settings.rate_limit)
        prompt = filled(route.prompt, event, payload)
        trigger = Trigger(name, prompt, target_of(route), route.skills, route.toolsets, route.deliver_only)
        await self._queues.put(inbox(DEFAULT_PROFILE), f"webhook:{name}", job_id, trigger)
        return JSONResponse({"status": "accepted", "delivery_id": delivery}, 202)

    def _count(self, name: str, most: int) -> None:
        """Only signed requests count, so a stranger cannot use the allowance up."""
        times = self._taken_at[name]
        while times and times[0] < time.monotonic() - 60:
            times.popleft()
        if len(times) >= most:
            raise HttpError(429, "rate_limited", f"The route takes {most} requests a minute.")
        times.append(time.monotonic())


def _payload_of(body: bytes) -> Any:
    try:
        text = body.decode("utf-8-sig")
        if text.lstrip().startswith(("{", "[")):
            return msgspec.json.decode(text)
        form = dict(parse_qsl(text, strict_parsing=True))
        return msgspec.json.decode(form["payload"]) if form.keys() == {"payload"} else form
    except (ValueError, msgspec.DecodeError, RecursionError):
        raise HttpError(400, "invalid", "The body is neither JSON nor a form, in UTF-8.") from None


async def _refusal(request: Request, error: Exception) -> Response:
    if isinstance(error, HttpError):
        return JSONResponse(
            {"status": error.code, "error": str(error)},
            error.status,
            {"Retry-After": "60"} if error.status == 429 else {},
        )
    log.error("%s: %s", request.url.path, error)
    return JSONResponse({"status": "misconfigured", "error": "`tekne webhook list` says what is wrong."}, 403)
