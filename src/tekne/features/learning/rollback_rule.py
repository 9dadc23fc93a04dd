"""The statistical rules that judge a revision by its outcomes. docs/learning.md gives their error rates."""

import math
from collections.abc import Sequence

from tekne.contracts.events import Outcome

Record = Sequence[Outcome]

# Before any evidence, a skill is expected to fail about one use in ten: a Beta(1, 9) prior.
PRIOR_SUCCESSES = 9
# "Worse" means that the new revision loses one of these shares of the old one's good runs.
LOSSES = (0.3, 0.55, 0.8)
ODDS_OVER_ALL_USES = 5
ODDS_OVER_JUDGED_USES = 25
FEWEST_FAILURES = 2
PROVEN_AT = 3
FAILING_AT = 3
RECENT_USES = 6

_FAILURE_RATES = [(step + 0.5) / 50 for step in range(50)]


def is_worse(new: Record, old: Record) -> bool:
    """People report failures more readily than successes, so a use that nobody faulted counts for a revision.

    The second test keeps a long run of such uses from drowning out a run of failed checks.
    """
    judged_new, judged_old = ([each for each in record if each != "unknown"] for record in (new, old))
    return new.count("failure") >= FEWEST_FAILURES and (
        _log_odds(new, old) >= math.log(ODDS_OVER_ALL_USES)
        or _log_odds(judged_new, judged_old) >= math.log(ODDS_OVER_JUDGED_USES)
    )


def is_proven(record: Record) -> bool:
    return record.count("success") >= max(PROVEN_AT, 2 * record.count("failure"))


def keeps_failing(record: Record) -> bool:
    """Several of its latest uses failed, with no success since."""
    recent = list(record[-RECENT_USES:])[::-1]
    return recent[: recent.index("success") if "success" in recent else None].count("failure") >= FAILING_AT


def _log_odds(new: Record, old: Record) -> float:
    """The Bayes factor of "worse" against "the same", with the old failure rate integrated out."""
    same, worse = [], []
    for rate in _FAILURE_RATES:
        belief = (PRIOR_SUCCESSES - 1) * math.log(1 - rate) + _log_chance(old, rate)
        same.append(belief + _log_chance(new, rate))
        worse += [belief + _log_chance(new, rate + (1 - rate) * loss) for loss in LOSSES]
    return _log_mean(worse) - _log_mean(same)


def _log_chance(record: Record, failure_rate: float) -> float:
    failures = record.count("failure")
    return failures * math.log(failure_rate) + (len(record) - failures) * math.log(1 - failure_rate)


def _log_mean(logarithms: list[float]) -> float:
    top = max(logarithms)
    return top + math.log(sum(math.exp(each - top) for each in logarithms) / len(logarithms))
