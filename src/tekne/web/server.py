"""Putting the pages together, and serving them."""

import socket
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles

from tekne.runtime.app import App
from tekne.web.auth import TokenAuth
from tekne.web.pages import jobs, memory, overview, sessions, skills
from tekne.web.site import Site


def serve(app: App, listener: socket.socket, token: str, ticket: str) -> None:
    site = Site(app, f"/{token}")
    routes = [site.route(*each) for section in (overview, skills, sessions, memory, jobs) for each in section.ROUTES]
    static = Mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    pages = Starlette(routes=[Mount(site.root, routes=[*routes, static])], exception_handlers={404: site.not_found})
    # No access log, since each line of one would hold the token.
    config = uvicorn.Config(
        TokenAuth(pages, token, ticket), lifespan="off", ws="none", log_config=None, access_log=False
    )
    uvicorn.Server(config).run([listener])
