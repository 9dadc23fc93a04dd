"""`tekne worker`"""

import click

from tekne.cli.subcommands.gateway import require_extra, serve_until_stopped, show_log
from tekne.console.io import open_app


@click.command("worker")
@click.argument("profiles", nargs=-1)
def command(profiles: tuple[str, ...]) -> None:
    """Answer for profiles whose homes are here, for a gateway that runs elsewhere.

    Without PROFILES it serves every named profile on this machine, or `default` if there is none.
    """
    require_extra()
    from tekne.gateway.serve import run_worker

    app = open_app()
    default, *named = app.home.profile_names()
    held = [app.home.profile_name] if app.home != app.home.root else named or [default]
    serve_until_stopped(run_worker(app, sorted({name.lower() for name in profiles} or held), show_log))
