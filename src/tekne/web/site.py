"""What every page shares: reading a request, rendering a template, and telling the result of an action."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl, quote, urlencode

from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from tekne.contracts.errors import TekneError
from tekne.runtime.app import App
from tekne.web.rendering import environment

PAGE_SIZE = 50
MAX_FORM_BYTES = 1_000_000


@dataclass(frozen=True)
class Visit:
    app: App
    values: Mapping[str, str]
    """From the path, the query and the form."""
    tasks: set[asyncio.Task[Any]]
    """Work that goes on after the answer."""

    def __getitem__(self, name: str) -> str:
        return self.values.get(name, "").replace("\r\n", "\n").strip()

    def number(self, name: str) -> int:
        """0 when it is missing or no number."""
        return int(self[name]) if self[name].isdecimal() and len(self[name]) < 12 else 0

    @property
    def offset(self) -> int:
        return max(0, self.number("page") - 1) * PAGE_SIZE


Page = Callable[[Visit], Awaitable[tuple[str, dict[str, Any]]]]
"""Returns a template's name and its values."""
Action = Callable[[Visit], str]
"""Returns what to tell the user, on the page that they came from."""


class Site:
    def __init__(self, app: App, root: str) -> None:
        self.root = root
        self._app = app
        self._templates = environment()
        self._told: list[tuple[str, str]] = []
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
            return self._render(request, *await page(self._visit(request, {})))
        except TekneError as error:
            return self._render(request, "problem", {"error": error}, 404)

    async def _act(self, request: Request, action: Action) -> Response:
        if int(request.headers.get("content-length", MAX_FORM_BYTES)) >= MAX_FORM_BYTES:
            return self._render(request, "problem", {"error": TekneError("That is too long.", "Shorten it.")}, 413)
        visit = self._visit(request, dict(parse_qsl((await request.body()).decode(errors="replace"))))
        try:
            self._told.append(("done", action(visit)))
        except TekneError as error:
            self._told.append(("failed", str(error)))
        return RedirectResponse(f"{self.root}/{visit['back'].lstrip('/')}", 303)

    def _visit(self, request: Request, form: dict[str, str]) -> Visit:
        return Visit(self._app, {**request.query_params, **form, **request.path_params}, self._tasks)

    def _render(self, request: Request, name: str, values: dict[str, Any], status: int = 200) -> Response:
        def link(*parts: object, **query: object) -> str:
            path = "/".join([self.root, *(quote(str(part), safe="") for part in parts or [""])])
            return f"{path}?{urlencode(given)}" if (given := {k: v for k, v in query.items() if v}) else path

        told, self._told = self._told, []
        path, visit = request.scope["path"].removeprefix(self.root), self._visit(request, {})
        shared = {
            "link": link,
            "told": told,
            "section": path.split("/")[1] if "/" in path else "",
            "here": f"{quote(path)}?{request.url.query}".rstrip("?"),
            "query": dict(request.query_params),
            "page": visit.offset // PAGE_SIZE + 1,
            "page_size": PAGE_SIZE,
            "profile": self._app.home.profile_name,
        }
        return HTMLResponse(self._templates.get_template(f"{name}.html").render(shared | values), status)
