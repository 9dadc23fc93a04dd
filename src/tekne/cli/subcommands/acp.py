"""`tekne acp`"""

import asyncio

import click

from tekne.console.io import open_app, print_result
from tekne.contracts.errors import MissingExtraError
from tekne.contracts.version import __version__
from tekne.models.choice import choose_endpoint


@click.command("acp")
@click.option("--check", is_flag=True, help="Say whether it could start, and exit.")
@click.version_option(__version__, "--version", message="tekne %(version)s")
def command(check: bool) -> None:
    """Serve an editor over the Agent Client Protocol, on stdin and stdout."""
    try:
        from tekne.acp.agent import serve
    except ModuleNotFoundError:
        raise MissingExtraError("ACP", "acp") from None
    app = open_app()
    if check:
        print_result(f"Ready, with the model {choose_endpoint(app.config).name}.")
    else:
        asyncio.run(serve(app))
