"""`tekne dashboard`"""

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
def command(port: int, no_open: bool) -> None:
    """Open a local page that shows what Tekne learned, and whether it helped."""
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
    say("Anyone on this machine who has that URL can read and change this home. Ctrl-C stops it.")
    if ticket:
        # A text browser does not return until it is closed.
        threading.Thread(target=webbrowser.open, args=(f"{site}/{ticket}/",), daemon=True).start()
    serve(app, listener, token, ticket)
