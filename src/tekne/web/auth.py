"""Letting in only the browser that was given the address."""

import secrets
from dataclasses import dataclass

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_POLICY = (
    "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


@dataclass
class TokenAuth:
    """The token starts every path. A cookie would be sent to every other server on this machine too."""

    site: ASGIApp
    token: str
    ticket: str
    """It leads to the token once. A browser is started with this, since other users can read its command line."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await (self._refusal(scope) or self.site)(scope, receive, send_with_policy)

    def _refusal(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        # Any port will do, so that an ssh tunnel works.
        if host.partition(":")[0] not in ("127.0.0.1", "localhost"):
            return PlainTextResponse("The dashboard answers only at 127.0.0.1 or localhost.", 403)
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return PlainTextResponse("The dashboard takes no requests from other pages.", 403)
        given = scope["path"][1:].partition("/")[0].encode()
        if self.ticket and secrets.compare_digest(given, self.ticket.encode()):
            self.ticket = ""
            return RedirectResponse(f"/{self.token}/", 303)
        if not secrets.compare_digest(given, self.token.encode()):
            return PlainTextResponse("Open the whole address that `tekne dashboard` printed.", 401)
        return None
