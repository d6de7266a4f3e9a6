"""Comparing the methods in one column of a table."""

from dataclasses import dataclass, field

import pandas as pd

from ..sweep.record import REFERENCE_METHODS, Record
from .decisions import Finding, Outcome, compare, decide, lower
from .effects import Effect
from .layout import UNWEIGHTED
from .results import Case, Results, scores


@dataclass(frozen=True)
class Standing:
    """`effects` and `outcomes` set each method against the one of lowest mean."""

    marks: dict[str, str] = field(default_factory=dict)
    effects: dict[str, Effect | None] = field(default_factory=dict)
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    winner: str | None = None
    no_better_than_none: bool = False


def judge_column(records: list[Record], metric: str) -> Standing:
    """Mark the lowest mean "best" and its ties "tied", unless it fails to beat Unweighted."""
    means = _comparable_means(records, metric).dropna()
    if means.empty:
        return Standing()
    results, case = Results(records), Case(records[0].task, records[0].parameters, metric)
    leader = means.idxmin()
    effects = {m: results.effect(case, m, leader) for m in means.index if m != leader}
    outcomes = compare(effects)
    (beats_none,) = decide([[lower(results.effect(case, leader, UNWEIGHTED))]])
    if beats_none not in (Finding.FOR, Finding.MISSING):
        return Standing({}, effects, outcomes, no_better_than_none=True)
    marks = {m: "tied" for m, outcome in outcomes.items() if outcome is Outcome.TIE}
    marks |= dict.fromkeys(means.index[means == means.min()], "best")
    beaten = [*effects, *({UNWEIGHTED} & {record.method for record in records})]
    # Only the leader could win, and it must beat them all, so this needs no further correction.
    check = [lower(results.effect(case, leader, method)) for method in beaten]
    wins = bool(effects) and decide([check]) == [Finding.FOR]
    return Standing(marks, effects, outcomes, leader if wins else None)


def ranks(records: list[Record], metric: str) -> pd.Series:
    """Rank the methods by mean, 1 for the lowest. Those that failed share the last places."""
    return _comparable_means(records, metric).rank(na_option="bottom")


def _comparable_means(records: list[Record], metric: str) -> pd.Series:
    """Return the rivals' means over the seeds that all have tried.

    A method that finished fewer of them than another has NaN, since it may lack the hard ones.
    """
    rivals = [record for record in records if record.method not in REFERENCE_METHODS]
    methods, tried = {r.method for r in rivals}, {(r.method, r.seed) for r in rivals}
    values = scores([r for r in rivals if all((m, r.seed) in tried for m in methods)], metric)
    counts = values.count()
    return values.mean().where(counts == counts.max())
