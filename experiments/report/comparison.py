"""Comparing the methods in one column of a table."""

from collections import Counter
from dataclasses import dataclass, field

import pandas as pd

from ..sweep.record import Record
from .decisions import Finding, Outcome, compare, decide, lower
from .effects import Effect
from .layout import APART, UNWEIGHTED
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
    values = _competing(records, metric)
    if values.empty:
        return Standing()
    results, case = Results(records), Case(records[0].task, records[0].parameters, metric)
    leader, means = _lowest(values), values.mean()
    effects = {m: results.effect(case, m, leader) for m in means.index if m != leader}
    outcomes = compare(effects)
    (beats_none,) = decide([[lower(results.effect(case, leader, UNWEIGHTED))]])
    if beats_none not in (Finding.FOR, Finding.MISSING):
        return Standing({}, effects, outcomes, no_better_than_none=True)
    marks = {m: "tied" for m, outcome in outcomes.items() if outcome is Outcome.TIE}
    marks |= dict.fromkeys(means.index[means == means[leader]], "best")
    beaten = [*effects, *({UNWEIGHTED} & {record.method for record in records})]
    # Only the leader could win, and it must beat them all, so this needs no further correction.
    check = [lower(results.effect(case, leader, method)) for method in beaten]
    wins = bool(effects) and decide([check]) == [Finding.FOR]
    return Standing(marks, effects, outcomes, leader if wins else None)


def ranks(records: list[Record], metric: str) -> pd.Series:
    """Rank by the mean over the seeds that all have tried. Those that failed share last place."""
    rivals = [record for record in records if record.method not in APART]
    methods, tried = dict.fromkeys(r.method for r in rivals), {(r.method, r.seed) for r in rivals}
    values = _competing(records, metric)
    shared = [seed for seed in values.index if all((m, seed) in tried for m in methods)]
    means = values.loc[shared].mean().reindex(list(methods) if shared else [])
    return means.rank(na_option="bottom")


def _competing(records: list[Record], metric: str) -> pd.DataFrame:
    """Return the rivals' scores. One that failed more than another may lack the hard seeds."""
    rivals = [record for record in records if record.method not in APART]
    failures = Counter(record.method for record in rivals if not record.ok)
    values = scores(rivals, metric).dropna(axis="columns", how="all")
    fewest = min((failures[method] for method in values), default=0)
    return values[[method for method in values if failures[method] == fewest]]


def _lowest(values: pd.DataFrame) -> str:
    """A method with fewer seeds must have the lower mean on the seeds that it shares."""
    leader, *challengers = sorted(values, key=lambda method: -values[method].count())
    for challenger in challengers:
        means = values[[leader, challenger]].dropna().mean()
        if means[challenger] < means[leader]:
            leader = challenger
    return leader
