"""`tekne learn` and `tekne feedback`"""

import asyncio

import click

from tekne.console.io import open_app, print_result, say
from tekne.contracts.text import counted
from tekne.features.learning.background import catch_up
from tekne.features.learning.records import records
from tekne.features.learning.service import give_verdict


@click.command("learn")
@click.option("--unattended", is_flag=True, hidden=True, help="Leave the news for someone who can read it.")
def learn(unattended: bool) -> int:
    """Run the reviews that are waiting, and tell what was learned."""
    app = open_app()
    errors = asyncio.run(catch_up(records(app)))
    if unattended:
        return 0
    notices = app.notifications.take()
    for notice in notices:
        print_result(notice.text)
    for message in dict.fromkeys(map(str, errors)):
        say(f"Error: a review did not finish. {message}")
    if not errors and (held := records(app).queue.waiting()):
        say(f"{counted(len(held), 'review')} must wait: see `learning.max_reviews_per_day` and `learning.review`.")
    elif not notices and not errors:
        say("Nothing new was learned, and no review is waiting.")
    return int(bool(errors))


@click.command("feedback")
@click.argument("session")
@click.argument("verdict", type=click.Choice(["good", "bad"], case_sensitive=False))
@click.argument("why", nargs=-1)
@click.option("--episode", type=click.IntRange(1), metavar="N", help="An earlier run, by its `episode_id`.")
def feedback(session: str, verdict: str, why: tuple[str, ...], episode: int | None) -> None:
    """Say how a session's last run went. `bad` takes back what it taught."""
    app = open_app()
    print_result(give_verdict(app, app.sessions.find(session).id, verdict == "good", " ".join(why), episode_id=episode))
