"""Serving the pages, to the browser that was given the URL and no other."""

import secrets
import socket
from dataclasses import dataclass
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tekne.runtime.app import App
from tekne.web.pages import chat, jobs, memory, overview, sessions, skills
from tekne.web.rooms import rooms
from tekne.web.site import Site

_POLICY = (
    "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none';"
    " script-src 'self'; connect-src 'self'; frame-ancestors 'none'"
)

_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def serve(app: App, listener: socket.socket, token: str, ticket: str, public_origin: str) -> None:
    site = Site(app, f"/{token}")
    routes = [
        site.route(*each) for section in (chat, overview, skills, sessions, memory, jobs) for each in section.ROUTES
    ]
    static = Mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    pages = Starlette(
        routes=[Mount(site.root, routes=[*routes, static])],
        exception_handlers={404: site.not_found},
        lifespan=lambda _: rooms(app).tended(),
    )
    # No access log, since each line of one would hold the token.
    config = uvicorn.Config(
        TokenAuth(pages, token, ticket, public_origin),
        ws="none",
        log_config=None,
        access_log=False,
        timeout_graceful_shutdown=1,
    )
    uvicorn.Server(config).run([listener])


@dataclass
class TokenAuth:
    """The token starts every path. A cookie would be sent to every other server on this machine too."""

    site: ASGIApp
    token: str
    ticket: str
    """It leads to the token once. A browser is started with this, since other users can read its command line."""
    public_origin: str
    """That of a proxy in front, if the user has named one."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self.site(scope, receive, send)
            return

        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await (self._refusal(scope) or self.site)(scope, receive, send_with_policy)

    def _refusal(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        is_public = bool(host) and host == self.public_origin.partition("://")[2]
        # Any port will do, so that an ssh tunnel works.
        if not is_public and host.partition(":")[0] not in ("127.0.0.1", "localhost"):
            return PlainTextResponse("The dashboard answers only at 127.0.0.1, localhost or its --public-url.", 403)
        own = self.public_origin if is_public else f"http://{host}"
        if headers.get("origin", own) not in {own, self.public_origin or own}:
            return PlainTextResponse("The dashboard takes no requests from other pages.", 403)
        given = scope["path"][1:].partition("/")[0].encode()
        if self.ticket and secrets.compare_digest(given, self.ticket.encode()):
            self.ticket = ""
            return RedirectResponse(f"/{self.token}/", 303)
        if not secrets.compare_digest(given, self.token.encode()):
            return PlainTextResponse("Open the whole URL that `tekne dashboard` printed.", 401)
        return None
