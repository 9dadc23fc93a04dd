"""`tekne usage`"""

import click

from tekne.console.io import json_option, open_app, print_json, print_table
from tekne.contracts.messages import Usage
from tekne.contracts.text import dollars
from tekne.store.usage import Spending


@click.command("usage")
@click.option("--days", type=click.IntRange(1, 36_500), default=30, show_default=True, help="How far back to look.")
@click.option("--session", metavar="ID", help="Show one session instead.")
@json_option
def command(days: int, session: str | None, as_json: bool) -> None:
    """Show tokens and cost, with background work apart."""
    app = open_app()
    spent = app.ledger.of_session(app.sessions.find(session).id) if session else app.ledger.of_last_days(days)
    if as_json:
        print_json(spent)
        return
    rows = [(each.day, each.purpose, each.model, *_figures([each])) for each in spent]
    for purpose in dict.fromkeys(each.purpose for each in spent if len(spent) > 1):
        rows.append(("Total", purpose, "", *_figures([each for each in spent if each.purpose == purpose])))
    headings = ("Day", "For", "Model", "Calls", "Fresh", "Cached", "Output", "Cost")
    print_table(headings, rows, "No model has been called in that time.")


def _figures(spent: list[Spending]) -> tuple[str, ...]:
    used = sum((each.usage for each in spent), Usage())
    counts = (sum(each.calls for each in spent), used.input_tokens, used.cached_tokens, used.output_tokens)
    known = sum(each.usage.cost_usd or 0 for each in spent)
    cost = f"{dollars(known)} and some unknown" if known and used.cost_usd is None else dollars(used.cost_usd)
    return (*(f"{count:,}" for count in counts), cost)
