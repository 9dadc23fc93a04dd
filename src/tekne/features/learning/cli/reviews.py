"""`tekne learn` and `tekne feedback`"""

import asyncio
import math

import click

from tekne.console.io import open_app, print_result, say
from tekne.contracts.text import counted
from tekne.features.learning import decisions
from tekne.features.learning.background import catch_up
from tekne.features.learning.records import records
from tekne.features.learning.service import give_verdict, rules


@click.command("learn")
@click.option("--unattended", is_flag=True, hidden=True, help="Leave the news for someone who can read it.")
@click.option("--approve", type=click.IntRange(1), metavar="RULE", help="Let this rule's check run.")
@click.option("--retire", type=click.IntRange(1), metavar="RULE", help="Stop checking this rule.")
def learn(unattended: bool, approve: int | None, retire: int | None) -> int:
    """Run the reviews that are waiting, tell what was learned, and list the rules that are checked."""
    app = open_app()
    if approve or retire:
        for number, decide in ((approve, decisions.approve_rule), (retire, decisions.retire_rule)):
            if number:
                say(decide(records(app), number))
        return 0
    errors = asyncio.run(catch_up(records(app), None if unattended else math.inf))
    if unattended:
        return 0
    notices = app.notifications.take()
    for notice in notices:
        print_result(notice.text)
    for rule in rules(app):
        print_result("\n  ".join([f"Rule {rule.id}: {rule.lines()[0]}", *rule.lines()[1:], *rule.command.split("\n")]))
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
