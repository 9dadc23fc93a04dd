"""The overview: what changed, what waits, how it is going, and what is unwell."""

from collections.abc import Iterator, Sequence
from datetime import date, datetime, timedelta
from itertools import pairwise
from typing import Any

from tekne.contracts.errors import Check, TekneError
from tekne.contracts.text import counted, dollars
from tekne.features.chat_apps import service as chat_apps
from tekne.features.cron import service as cron
from tekne.features.learning.service import Estimate, Tally, intervals, records
from tekne.features.mcp import service as mcp
from tekne.models.choice import choose_endpoint
from tekne.runtime.app import App
from tekne.store.usage import Spending
from tekne.web.charts import Chart, Column
from tekne.web.site import Visit

COLUMNS = 12
MAX_WAITING = 10
MAX_CHANGES = 20
_DONE = {
    "create": "learned",
    "update": "updated",
    "note": "noted",
    "rollback": "rolled back",
    "withdraw": "withdrawn",
    "revert": "reverted",
    "archive": "archived",
    "restore": "restored",
    "delete": "deleted",
    "merge": "merged",
}


async def overview(visit: Visit) -> tuple[str, dict[str, Any]]:
    app, kept = visit.app, records(visit.app)
    span = 7 if visit["by"] == "week" else 1
    starts = [date.today() - timedelta(span * ago - 1) for ago in range(COLUMNS, 0, -1)]
    edges = [datetime.combine(day, datetime.min.time()).timestamp() for day in (*starts, date.today() + timedelta(1))]
    tallies = [kept.episodes.tally(start, end) for start, end in pairwise(edges)]
    spent, total = app.ledger.of_last_days(span * COLUMNS), kept.episodes.tally(edges[0], edges[-1])
    waiting = kept.proposals.pending()
    start = max(0, visit.number("page") - 1) * MAX_CHANGES
    changes = [
        (r.created_at, r.skill, _DONE.get(r.action, r.action), r.reason)
        for r in kept.revisions.recent(start + MAX_CHANGES + 1)
    ]
    proven = [(moment, name, "proven", "") for name, moment in kept.statuses.lately_proven(edges[0])]
    return "overview", {
        "days": span * COLUMNS,
        "total": total,
        "success": total.judged and intervals.wilson(total.successes, total.judged),
        "own_cost": _cost([each for each in spent if each.purpose == "chat"]),
        "background_cost": _cost([each for each in spent if each.purpose != "chat"]),
        "charts": [_success_chart(starts, tallies), _steps_chart(starts, tallies), _cost_chart(starts, span, spent)],
        "waiting": [(each, kept.proposals.diff(each)) for each in waiting[:MAX_WAITING]],
        "waiting_count": len(waiting),
        "lately": sorted([*changes, *proven], reverse=True)[start : start + MAX_CHANGES],
        "has_more": len(changes) + len(proven) > start + MAX_CHANGES,
        "health": await _health(app),
    }


def _success_chart(starts: Sequence[date], tallies: Sequence[Tally]) -> Chart:
    columns = [
        Column(
            _label(day),
            f"{each.successes} of {each.judged} judged runs succeeded",
            each.judged,
            intervals.wilson(each.successes, each.judged) if each.judged else None,
        )
        for day, each in zip(starts, tallies, strict=True)
    ]
    return Chart("Success", "Of runs with evidence, with 95% intervals and their count.", columns, "{:.0%}")


def _steps_chart(starts: Sequence[date], tallies: Sequence[Tally]) -> Chart:
    def estimate(steps: Sequence[int]) -> Estimate | None:
        return intervals.mean(steps) or (Estimate(steps[0], steps[0], steps[0]) if steps else None)

    columns = [
        Column(_label(day), f"{sum(t.steps)} steps in {counted(len(t.steps), 'run')}", len(t.steps), estimate(t.steps))
        for day, t in zip(starts, tallies, strict=True)
    ]
    return Chart("Steps", "Mean of runs that used tools, with 95% intervals and their count.", columns)


def _cost_chart(starts: Sequence[date], span: int, spent: Sequence[Spending]) -> Chart:
    """With no known price, or none to pay, it shows tokens."""
    is_priced = any(each.usage.cost_usd for each in spent)

    def amount(each: Spending) -> float:
        used = each.usage
        return (
            (used.cost_usd or 0) if is_priced else (used.input_tokens + used.cached_tokens + used.output_tokens) / 1000
        )

    def columns() -> Iterator[Column]:
        for day in starts:
            within = [each for each in spent if str(day) <= each.day < str(day + timedelta(span))]
            own = sum(amount(each) for each in within if each.purpose == "chat")
            rest = sum(amount(each) for each in within if each.purpose != "chat")
            amounts = (dollars(each) if is_priced else f"{each:,.0f}k tokens" for each in (own, rest))
            stack = [(kind, value) for kind, value in (("own", own), ("background", rest)) if value]
            yield Column(_label(day), "{} for your requests, {} in the background".format(*amounts), stack=stack)

    caption = "Your requests, with background work on top in a lighter shade."
    return Chart("Cost" if is_priced else "Tokens", caption, list(columns()), "${:g}" if is_priced else "{:g}k")


def _cost(spent: Sequence[Spending]) -> str:
    known = sum(each.usage.cost_usd or 0 for each in spent)
    if any(each.usage.cost_usd is None for each in spent):
        return f"over ${known:,.2f}" if known else "unknown"
    return f"${known:,.2f}"


async def _health(app: App) -> list[Check]:
    found = [_model_health(app)]
    for name, feature, absent in (
        ("mcp", mcp, "no servers"),
        ("gateway", chat_apps, "no chat apps"),
        ("jobs", cron, "none"),
    ):
        try:
            found += await feature.health_checks(app) or [Check(name, "ok", absent)]
        except TekneError as error:
            found.append(Check.failed(name, error))
    return found


def _model_health(app: App) -> Check:
    """From the last run, since asking the model on every visit would cost money."""
    try:
        name = choose_endpoint(app.config).name
    except TekneError as error:
        return Check.failed("model", error)
    if app.database.value("SELECT stop_reason FROM episodes ORDER BY id DESC LIMIT 1") == "error":
        return Check("model", "warning", f"{name}: the last run ended in an error.", "`tekne doctor` tests it.")
    return Check("model", "ok", name)


def _label(day: date) -> str:
    return f"{day:%b} {day.day}"


ROUTES = [("GET", "/overview", overview)]
