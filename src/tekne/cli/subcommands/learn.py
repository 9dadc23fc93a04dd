"""`tekne learn`"""

import asyncio

import click

from tekne.app.learning import catch_up, records
from tekne.console.io import open_app, print_result, say
from tekne.contracts.text import counted


@click.command("learn")
@click.option("--unattended", is_flag=True, hidden=True, help="Leave the news for someone who can read it.")
def command(unattended: bool) -> int:
    """Run the reviews that are waiting, and tell what was learned."""
    app = open_app()
    errors = asyncio.run(catch_up(app))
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
