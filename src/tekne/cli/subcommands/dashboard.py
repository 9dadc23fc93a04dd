"""`tekne dashboard`"""

import re
import secrets
import socket
import threading
import webbrowser

import click

from tekne.console.io import open_app, print_result, say
from tekne.contracts.errors import MissingExtraError, TekneError


@click.command("dashboard")
@click.option("--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="By default, any that is free.")
@click.option("--no-open", is_flag=True, help="Print the URL, and do not open a browser.")
@click.option("--public-url", default="", metavar="URL", help="Also answer through the HTTPS proxy at this address.")
def command(port: int, no_open: bool, public_url: str) -> None:
    """Chat in a browser, and see what Tekne learned and whether it helped."""
    public_url = public_url.lower().removesuffix("/").removesuffix(":443")
    if public_url and not re.fullmatch(r"https://[\w.-]+(:\d+)?", public_url):
        raise TekneError(
            f"{public_url} is no HTTPS address without a path.", "Give one such as https://pc.example.ts.net."
        )
    try:
        from tekne.web.server import serve
    except ModuleNotFoundError:
        raise MissingExtraError("The dashboard", "dashboard") from None
    app, token = open_app(), secrets.token_urlsafe(24)
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise TekneError(f"Cannot listen on port {port}: {error.strerror}.", "Choose another with --port.") from None
    site, ticket = f"http://127.0.0.1:{listener.getsockname()[1]}", "" if no_open else secrets.token_urlsafe(24)
    print_result(f"{site}/{token}/")
    if public_url:
        print_result(f"{public_url}/{token}/")
    say("Whoever has that URL and can reach it can run commands as you. Ctrl-C stops it.")
    if ticket:
        # A text browser does not return until it is closed.
        threading.Thread(target=webbrowser.open, args=(f"{site}/{ticket}/",), daemon=True).start()
    serve(app, listener, token, ticket, public_url)
