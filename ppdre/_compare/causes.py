"""Which columns cause the shift, and which only move with them.

Columns join a model of which table a row is from, one at a time, for as long as one adds something.
If rows were selected on a column, it explains more than any correlate can, and then they add
nothing. Changed relations between columns join last.
"""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from sklearn.tree import DecisionTreeClassifier

from .._core.types import Floats, Integers
from .columns import Column
from .evidence import LEVEL, LINKED, CellTest, needed
from .links import Links
from .pool import Membership, Pool

MAX_CAUSES, MAX_LINKED_CAUSES = 15, 4
MIN_SHARE = 0.02  # of what is explained so far
MIN_LINKED_SHARE = 0.05  # higher, since links also pick up the model's own roughness
N_RIVALS, RIVAL_EVIDENCE = 4, 0.6
TIE = 5.0  # in units of deviance
MAX_PIECES, CUT_GAIN = 5, 16.0


@dataclass
class Cause:
    """`gain` is the deviance that it explains. `rivals` would explain about as much of it."""

    gain: float = 0.0
    linked_gain: float = 0.0
    partner: int | None = None
    rivals: list[int] = field(default_factory=list)


class Search:
    """Holds the model as it grows. Columns are known by their positions."""

    def __init__(self, columns: list[Column], pool: Pool) -> None:
        self.columns, self.pool = columns, pool
        self.model = self.start = Membership.constant(pool)
        self.tests = [CellTest.of(column.cells, pool) for column in columns]
        self.inflations = np.array([test.inflation for test in self.tests])
        self.alone = self.left(np.arange(len(columns)))
        self.links = Links.of(columns, pool)
        self.first_links = self.links.examine(self.start, self.inflations)
        self.causes: dict[int, Cause] = {}

    @property
    def explained(self) -> float:
        return self.start.fair_deviance - self.model.fair_deviance

    def left(self, positions: Integers) -> Floats:
        """The evidence that these columns moved by more than the model explains."""
        return np.array([self.tests[j].evidence(self.model) for j in positions])

    def add_columns(self, bar: float, proven: NDArray[np.bool_]) -> None:
        """Only a column that moved may join: one that held still is not to blame for a gap.

        It moved if its evidence reaches the `bar`, or if another test has `proven` it.
        """
        self.alone[proven] = np.maximum(self.alone[proven], bar)
        places: dict[int, slice] = {}
        waiting = np.flatnonzero(self.alone > -np.log(LEVEL))
        evidence = self.alone[waiting]
        moved = self.alone >= bar
        # Those have passed the correction for the number of columns, and need not pass it twice.
        bar = min(needed(max(int(moved.sum()), 1), LINKED), bar)
        while len(places) < MAX_CAUSES and (evidence * moved[waiting]).max(initial=0) >= bar:
            if places:  # the first choice is open to close correlates that just missed the bar
                evidence = evidence * moved[waiting]
            order = np.argsort(-evidence, kind="stable")[:N_RIVALS]
            close = waiting[order[evidence[order] >= RIVAL_EVIDENCE * evidence.max()]].tolist()
            trials = {j: self.model.extended(self._features(j)) for j in close}
            costs = {j: self._cost(trial, j) for j, trial in trials.items()}
            best = min(close, key=costs.__getitem__)
            if places and self._gain(trials[best]) < MIN_SHARE * self.explained:
                break
            places[best] = slice(len(self.model.coefficients), len(trials[best].coefficients))
            self.model, waiting = trials[best], waiting[waiting != best]
            evidence = self.left(waiting)
            spent = waiting[evidence < bar]
            limit = costs[best] + TIE * self.inflations[best]
            self.causes[best] = Cause(rivals=[j for j in close if j in spent and costs[j] < limit])
        own = [max(-self._gain(self.model.without(place)), 0) + 1e-9 for place in places.values()]
        for position, gain in zip(places, own, strict=True):
            self.causes[position].gain = max(self.explained, 1e-9) * gain / sum(own)

    def add_links(self, bar: float) -> None:
        """A change must show both without the model and with it.

        Without it, any cause disturbs its correlates' relations. With it, a column that moved
        alone makes its correlates seem to have moved the other way.
        """
        taken = np.zeros(len(self.tests), bool)
        plain = self.first_links
        while taken.sum() < min(MAX_LINKED_CAUSES, len(taken) - 1):
            if not (possible := ~taken & (plain.evidence >= bar)).any():
                break
            found = plain.links.examine(self.model, self.inflations) if self.causes else plain
            if (evidence := found.evidence * possible).max() < bar:
                break
            suspect = evidence >= RIVAL_EVIDENCE * evidence.max()
            blame = np.where(suspect, found.blame + self.alone, -np.inf)
            best = int(np.argmax(blame))
            trial = self.model.extended(np.hstack([found.features(best), self._features(best)]))
            if (gain := self._gain(trial)) < max(MIN_LINKED_SHARE * self.explained, 1e-9):
                break
            partner = found.partner(best)
            tied = blame[best] - blame[partner] < TIE + np.sqrt(blame[best])
            cause = self.causes.setdefault(best, Cause(rivals=[partner] * bool(tied)))
            cause.linked_gain, cause.partner = gain, partner
            self.model, taken[[best, *cause.rivals]] = trial, True
            # Its partners' relations changed too. They are causes only if that holds without it.
            links = Links.of(self.columns, self.pool, np.flatnonzero(taken).tolist())
            plain = links.examine(self.start, self.inflations)

    def _gain(self, trial: Membership) -> float:
        return self.model.fair_deviance - trial.fair_deviance

    def _cost(self, trial: Membership, position: int) -> float:
        """Akaike's criterion, with noise as large as weights and groups make it."""
        freedom = trial.fair_deviance - trial.deviance
        return trial.deviance + 2 * float(self.inflations[position]) * freedom

    def _features(self, position: int) -> Floats:
        """The basis, with any abrupt steps, and any rare cell that stands out."""
        column, pool = self.columns[position], self.pool
        cells = column.cells
        odd = self.tests[position].by_cell(self.start) > needed(len(cells), 1)
        if not cells.ordered:
            odd &= ~cells.basis.any(axis=1)
            return np.hstack(
                [cells.basis[cells.codes], cells.codes[:, None] == np.flatnonzero(odd)]
            )
        steps = column.values[:, None] >= np.array([high for _, high in abrupt_steps(column, pool)])
        kept = np.arange(cells.basis.shape[1]) < (cells.basis.shape[1] if odd.any() else 3)
        kept[-1] |= column.part.indicator
        return np.hstack([cells.basis[:, kept][cells.codes], steps])


def abrupt_steps(column: Column, pool: Pool) -> list[tuple[float, float]]:
    """Return the neighbouring values between which the tables' shares change sharply."""
    present = ~np.isnan(column.values)
    distinct, ranks = np.unique(column.values[present], return_inverse=True)
    if len(distinct) < 3:
        return []
    weights = pool.weights[present]
    tree = DecisionTreeClassifier(
        criterion="entropy",
        max_leaf_nodes=MAX_PIECES,
        min_impurity_decrease=CUT_GAIN / (2 * np.log(2) * weights.sum()),
        random_state=0,
    )
    cuts = tree.fit(ranks[:, None], pool.is_target[present], weights).tree_.threshold
    below = np.sort(cuts[cuts >= 0]).astype(int)
    return list(zip(distinct[below].tolist(), distinct[below + 1].tolist(), strict=True))
