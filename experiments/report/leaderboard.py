"""Ranking the methods over many tasks, when not every method ran every task."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean
from typing import TypeAlias

import numpy as np

from .layout import APART, GAUSSIAN, UNWEIGHTED, WEIGHT_METRICS, in_table_order, leading_metrics
from .results import Case, Results
from .statistics import MARGIN, Effect, Outcome, compare

# Unweighted is the truth there, so no method could beat it.
UNRANKED_TASKS = ("no_shift",)

Shares: TypeAlias = dict[tuple[str, str], float]
"""How often the first of each pair loses on the samples that both met. A tie counts as half."""


@dataclass(frozen=True)
class Board:
    """The ranking on one kind of task. `ranks` has the best first."""

    name: str
    tasks: dict[str, list[Case]]
    ranks: dict[str, float]
    outcomes: dict[tuple[str, str], Outcome]  # of the better ranked against the worse
    upsets: dict[str, str]  # each task without which the first would not be first, and who would
    left_out: list[str]  # the tasks of this kind that cannot judge a ratio
    ranks_with_left_out: dict[str, float]
    ranks_not_gaussian: dict[str, float]  # empty unless there are tasks of both kinds

    @property
    def cases(self) -> list[Case]:
        return [case for cases in self.tasks.values() for case in cases]

    def groups(self) -> list[list[str]]:
        """Return the longest runs of neighbours in which none is shown to beat one below it."""
        order, groups, reached = list(self.ranks), [], 0
        for start in range(len(order)):
            end = start + 1
            while end < len(order) and all(
                self.outcomes[above, order[end]] is not Outcome.LOWER for above in order[start:end]
            ):
                end += 1
            if end > max(reached, start + 1):
                groups.append(order[start:end])
            reached = max(reached, end)
        return groups


def rank_methods(results: Results, left_out: Collection[str] = ()) -> list[Board]:
    """Rank on the tasks that score the ratio, and apart on those that use it as weights."""
    boards = [_board(name, own, results, left_out) for name, own in tasks_by_kind(results).items()]
    return [board for board in boards if len(board.ranks) > 1]


def tasks_by_kind(results: Results) -> dict[str, dict[str, list[Case]]]:
    kinds: dict[str, dict[str, list[Case]]] = {"Ratios": {}, "Weights": {}}
    measured = {(record.task, metric) for record in results.records for metric in record.metrics}
    for task, metric in leading_metrics(results.records).items():
        if task not in UNRANKED_TASKS and (task, metric) in measured:
            kind = "Weights" if metric in WEIGHT_METRICS else "Ratios"
            kinds[kind][task] = results.cases(task, metric)
    return kinds


def entrants(results: Results, cases: Sequence[Case]) -> list[str]:
    methods = {record.method for case in cases for record in results.of(case)}
    return in_table_order(
        method for method in methods if method == UNWEIGHTED or method not in APART
    )


def sat_out_some(results: Results, cases: Sequence[Case], method: str) -> bool:
    return any(all(record.method != method for record in results.of(case)) for case in cases)


def against_none(results: Results, cases: Sequence[Case]) -> dict[str, tuple[Effect, Outcome]]:
    """Compare each method with Unweighted, pooled over the settings of one task."""
    effects = {
        method: effect
        for method in entrants(results, cases)
        if method != UNWEIGHTED and (effect := results.pooled(cases, method, UNWEIGHTED))
    }
    return {method: (effects[method], outcome) for method, outcome in compare(effects).items()}


def place_on_task(results: Results, cases: Sequence[Case], method: str) -> tuple[int, int] | None:
    """Return the method's place on one task and the number of entrants, if it is one of them."""
    methods = entrants(results, cases)
    if method not in methods:
        return None
    ranks = _ranks(methods, [_shares_lost(results, cases, methods)])
    return 1 + sum(rank < ranks[method] - 1e-9 for rank in ranks.values()), len(methods)


def _board(
    name: str, every: dict[str, list[Case]], results: Results, left_out: Collection[str]
) -> Board:
    tasks = {task: cases for task, cases in every.items() if task not in left_out}
    entries = [method for cases in tasks.values() for method in entrants(results, cases)]
    methods = [
        method for method in in_table_order(entries) if entries.count(method) > len(tasks) / 2
    ]
    cases = [case for own in tasks.values() for case in own]
    lost = {task: _shares_lost(results, own, methods) for task, own in every.items()}
    ranks, upsets = _ranks(methods, [lost[task] for task in tasks]), {}
    for task in tasks if len(tasks) > 1 and methods else ():
        rest = _ranks(methods, [lost[other] for other in tasks if other != task])
        if rest[next(iter(ranks))] > min(rest.values()) + 1e-9:
            upsets[task] = next(iter(rest))
    effects = {pair: results.pooled(cases, *pair) for pair in combinations(ranks, 2)}
    omitted, with_omitted = [t for t in every if t not in tasks], _ranks(methods, [*lost.values()])
    not_gaussian = [lost[task] for task in tasks if task not in GAUSSIAN]
    elsewhere = _ranks(methods, not_gaussian) if 0 < len(not_gaussian) < len(tasks) else {}
    return Board(name, tasks, ranks, compare(effects), upsets, omitted, with_omitted, elsewhere)


def _ranks(methods: list[str], by_task: Sequence[Shares]) -> dict[str, float]:
    ranks = dict.fromkeys(methods, 1.0)
    for pair in combinations(methods, 2):
        share = fmean([shares[pair] for shares in by_task if pair in shares] or [0.5])
        ranks[pair[0]] += share
        ranks[pair[1]] += 1 - share
    return dict(sorted(ranks.items(), key=lambda item: round(item[1], 9)))


def _shares_lost(results: Results, cases: Sequence[Case], methods: list[str]) -> Shares:
    shares = {}
    for pair in combinations(methods, 2):
        gaps, weights = results.shared(cases, *pair)
        if len(gaps):
            lost = 0.5 + 0.5 * np.sign(gaps) * (np.abs(gaps) > MARGIN)
            shares[pair] = float(weights @ np.nanmean(lost, axis=1))
    return shares
