"""The API's routes, its key and its errors."""

import hashlib
import re
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import aclosing, asynccontextmanager
from dataclasses import replace
from functools import partial

import msgspec
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route

from tekne.config.home import DEFAULT_PROFILE
from tekne.contracts.errors import TekneError
from tekne.gateway.api import chat_completions, responses
from tekne.gateway.api.conversations import Conversations
from tekne.gateway.api.wire import error_body
from tekne.gateway.http import HttpError, body_of, health, listening
from tekne.gateway.settings import ApiSettings
from tekne.runtime.app import App

MAX_BODY_BYTES = 10_000_000
LEAST_KEY_CHARACTERS = 16
SESSION_HEADER = "X-Hermes-Session-Id"


@asynccontextmanager
async def serving(app: App) -> AsyncIterator[Conversations]:
    settings, app.stays = ApiSettings.of(app.config), True
    if len(settings.key) < LEAST_KEY_CHARACTERS:
        cause = f"The API needs an API_SERVER_KEY of at least {LEAST_KEY_CHARACTERS} characters."
        raise TekneError(cause, f"Put one in {app.home.dotenv}, such as {secrets.token_urlsafe(24)}")
    async with aclosing(Conversations(app)) as conversations:
        site = CORSMiddleware(
            _Api(app, conversations).site(),
            allow_origins=settings.cors_origins,
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=[SESSION_HEADER],
        )
        async with listening(site, settings.host, settings.port, "API_SERVER_PORT"):
            yield conversations


class _Api:
    def __init__(self, app: App, conversations: Conversations) -> None:
        self._app, self._conversations = app, conversations

    def site(self) -> Starlette:
        def keyed(path: str, handler: Callable[[Request], Awaitable[Response]], *methods: str) -> Route:
            async def endpoint(request: Request) -> Response:
                self._require_key(request)
                return await handler(request)

            return Route(path, endpoint, methods=list(methods))

        routes = [
            Route("/health", health),
            Route("/v1/health", health),
            keyed("/v1/models", self._models, "GET"),
            keyed("/v1/chat/completions", partial(self._create, chat_completions.Body), "POST"),
            keyed("/v1/responses", partial(self._create, responses.Body), "POST"),
            keyed("/v1/responses/{id}", self._stored, "GET", "DELETE"),
        ]
        return Starlette(routes=routes, exception_handlers={TekneError: _refusal, HTTPException: _refusal})

    def _require_key(self, request: Request) -> None:
        """It is read anew each time, so that changing it needs no restart."""
        key, given = ApiSettings.of(self._app.current_config()).key, request.headers.get("authorization", "")
        if len(key) < LEAST_KEY_CHARACTERS or not secrets.compare_digest(given[7:].strip().encode(), key.encode()):
            raise HttpError(401, "invalid_api_key", "The key is wrong.", "Send API_SERVER_KEY as a bearer token.")

    @property
    def _name(self) -> str:
        profile = self._app.home.profile_name
        return ApiSettings.of(self._app.config).model_name or ("tekne" if profile == DEFAULT_PROFILE else profile)

    async def _models(self, request: Request) -> Response:
        names = (self._name, f"{self._name}-plain")
        data = [{"id": name, "object": "model", "created": 0, "owned_by": "tekne"} for name in names]
        return JSONResponse({"object": "list", "data": data})

    async def _create(self, kind: type[chat_completions.Body | responses.Body], request: Request) -> Response:
        written = await body_of(request, MAX_BODY_BYTES)
        try:
            body = msgspec.json.decode(written, type=kind)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise TekneError(f"The request is not valid: {error}.") from None
        session_id = _name_in(request, SESSION_HEADER)
        ask = replace(
            body.ask(),
            person=_person(request),
            session_id=session_id,
            idempotency_key=request.headers.get("idempotency-key", ""),
            fingerprint=hashlib.sha256(session_id.encode() + written).hexdigest(),
        )
        body.model = body.model or self._name
        answer = await self._conversations.answer(ask)
        if ask.is_streamed:
            headers = {SESSION_HEADER: answer.session_id, "Cache-Control": "no-store", "X-Accel-Buffering": "no"}
            return StreamingResponse(body.streamed(answer), headers=headers, media_type="text/event-stream")
        while not answer.outcome:
            if not await answer.wait(1) and await request.is_disconnected():
                answer.abandon()
        if answer.outcome.error:
            raise HttpError(502, "agent_incomplete", answer.outcome.error)
        return JSONResponse(body.whole(answer, answer.outcome), headers={SESSION_HEADER: answer.session_id})

    async def _stored(self, request: Request) -> Response:
        name, replies = request.path_params["id"], self._conversations.replies
        if not (reply := replies.stored(_person(request), name.removeprefix(responses.PREFIX))):
            raise HttpError(404, "response_not_found", "There is no such response.")
        if request.method == "DELETE":
            replies.delete(reply)
            return JSONResponse({"id": name, "object": "response", "deleted": True})
        answer = reply.as_answer()
        return JSONResponse(responses.Body("", self._name).whole(answer, answer.outcome))


def _person(request: Request) -> str:
    return f"api:{key}" if (key := _name_in(request, "X-Hermes-Session-Key")) else ""


def _name_in(request: Request, header: str) -> str:
    if not re.fullmatch(r"[\w.:@+-]{0,64}", name := request.headers.get(header, ""), re.ASCII):
        raise TekneError(f"{header} may have up to 64 letters, digits and `_.:@+-`.")
    return name


async def _refusal(request: Request, error: Exception) -> Response:
    status, code, text = 400, "invalid_request", str(error)
    if isinstance(error, HttpError):
        status, code = error.status, error.code
    elif isinstance(error, HTTPException):
        status, code, text = error.status_code, "unknown_url", f"{error.detail}: {request.method} {request.url.path}"
    # OpenAI's SDKs repeat a failed request unless told not to, and the tools would run again.
    headers = {"Retry-After": "1"} if status == 429 else {"X-Should-Retry": "false"}
    return JSONResponse(error_body(status, code, text), status, headers)
