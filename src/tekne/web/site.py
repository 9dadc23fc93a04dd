"""What every page shares: reading a request, rendering a template, and telling the result of an action."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl, quote, urlencode

from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route

from tekne.contracts.errors import TekneError
from tekne.runtime.app import App
from tekne.web.rendering import environment
from tekne.web.transcript import Piece

PAGE_SIZE = 50
MAX_FORM_BYTES = 10_000_000


@dataclass(frozen=True)
class Visit:
    app: App
    request: Request
    values: Mapping[str, str]
    """From the path, the query and the form."""
    tasks: set[asyncio.Task[Any]]
    """Work that goes on after the answer."""
    draw: Callable[[Piece, str], str]
    """A piece of the conversation with that id, as HTML."""

    def __getitem__(self, name: str) -> str:
        return self.values.get(name, "").replace("\r\n", "\n").strip()

    def number(self, name: str) -> int:
        """0 when it is missing or no number."""
        return int(self[name]) if self[name].isdecimal() and len(self[name]) < 12 else 0

    @property
    def offset(self) -> int:
        return max(0, self.number("page") - 1) * PAGE_SIZE


Page = Callable[[Visit], Awaitable[tuple[str, dict[str, Any]] | Response]]
"""Returns a template's name and its values, or a whole response."""
Action = Callable[[Visit], str | Awaitable[str]]
"""Returns what to tell the user, on the page that they came from."""


class Site:
    def __init__(self, app: App, root: str) -> None:
        self.root = root
        self._app = app
        self._templates = environment()
        self._templates.globals["link"] = self._link
        self._told: list[tuple[str, str]] = []
        self._refused: Mapping[str, str] = {}
        """The form that was last turned down, so that what was typed in it is shown again."""
        self._tasks: set[asyncio.Task[Any]] = set()

    def route(self, method: str, path: str, handler: Any) -> Route:
        # Handlers run on the event loop's thread, which is the one that owns the database connection.
        async def endpoint(request: Request) -> Response:
            return await (self._act if method == "POST" else self._show)(request, handler)

        return Route(path, endpoint, methods=[method])

    async def not_found(self, request: Request, error: Exception) -> Response:
        return self._render(request, "problem", {"error": TekneError("There is no such page.")}, 404)

    async def _show(self, request: Request, page: Page) -> Response:
        try:
            self._app.reload_config()
            shown = await page(self._visit(request, {}))
            return shown if isinstance(shown, Response) else self._render(request, *shown)
        except TekneError as error:
            return self._render(request, "problem", {"error": error}, 404)

    async def _act(self, request: Request, action: Action) -> Response:
        """A script is sent the result. A plain form is sent back to its page, which shows it."""
        if int(request.headers.get("content-length", MAX_FORM_BYTES)) >= MAX_FORM_BYTES:
            return PlainTextResponse("That is too long. Shorten it, or attach it as a file.", 413)
        visit = self._visit(request, dict(parse_qsl((await request.body()).decode(errors="replace"))))
        try:
            result = action(visit)
            text, is_refused = await result if inspect.isawaitable(result) else result, False
        except TekneError as error:
            text, is_refused = str(error), True
        if request.headers.get("accept") == "text/plain":
            return PlainTextResponse(text, 409 if is_refused else 200)
        self._told.append(("failed" if is_refused else "done", text))
        self._refused = visit.values if is_refused else {}
        return RedirectResponse(f"{self.root}/{visit['back'].lstrip('/')}", 303)

    def _visit(self, request: Request, form: dict[str, str]) -> Visit:
        values = {**request.query_params, **form, **request.path_params}
        return Visit(self._app, request, values, self._tasks, self._draw)

    def _link(self, *parts: object, **query: object) -> str:
        path = "/".join([self.root, *(quote(str(part), safe="") for part in parts or [""])])
        return f"{path}?{urlencode(given)}" if (given := {k: v for k, v in query.items() if v}) else path

    def _draw(self, piece: Piece, session_id: str) -> str:
        return self._templates.get_template("piece.html").render(piece=piece, session_id=session_id, here="")

    def _render(self, request: Request, name: str, values: dict[str, Any], status: int = 200) -> Response:
        told, refused, self._told, self._refused = self._told, self._refused, [], {}
        path, visit = request.scope["path"].removeprefix(self.root), self._visit(request, {})
        shared = {
            "told": told,
            "refused": refused,
            "section": path.split("/")[1] if "/" in path else "",
            "here": f"{quote(path)}?{request.url.query}".rstrip("?"),
            "query": dict(request.query_params),
            "page": visit.offset // PAGE_SIZE + 1,
            "page_size": PAGE_SIZE,
            "profile": self._app.home.profile_name,
        }
        return HTMLResponse(self._templates.get_template(f"{name}.html").render(shared | values), status)
