"""`tekne feedback`"""

import click

from tekne.app.learning import give_verdict
from tekne.console.io import open_app, print_result


@click.command("feedback")
@click.argument("session")
@click.argument("verdict", type=click.Choice(["good", "bad"], case_sensitive=False))
@click.argument("why", nargs=-1)
@click.option("--episode", type=click.IntRange(1), metavar="N", help="An earlier run, by its `episode_id`.")
def command(session: str, verdict: str, why: tuple[str, ...], episode: int | None) -> None:
    """Say how a session's last run went. `bad` takes back what it taught."""
    app = open_app()
    print_result(give_verdict(app, app.sessions.find(session).id, verdict == "good", " ".join(why), episode_id=episode))
