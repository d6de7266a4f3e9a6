"""The ranked table of columns."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from .._core.types import Floats, Integers
from .causes import Search
from .columns import Column
from .evidence import ALONE, LEVEL, LINKED, CellTest, holm, needed
from .pool import Membership, Pool

SEPARATES, CAUSE, FOLLOWS, MOVED, STEADY = "separates", "cause", "follows", "moved", "steady"
APART = 0.98
SEARCHED_CELLS, SEARCHED_ROWS = 400_000, (3000, 20_000)  # for each table
MOSTLY_EXPLAINED = 0.25  # of a column's evidence is left


@dataclass(frozen=True)
class Ranking:
    """Everything that is known without the ratio. Arrays have an entry for each column.

    A column that is `apart` tells the tables apart alone, which would hide every other change.
    The `search` is among the `rest`.
    """

    columns: list[Column]
    evidence: Floats
    distances: Floats
    apart: Integers
    rest: Integers
    search: Search

    @classmethod
    def of(cls, columns: list[Column], pool: Pool, rng: np.random.Generator) -> Self:
        start = Membership.constant(pool)
        evidence = np.array([CellTest.of(c.cells, pool).evidence(start) for c in columns])
        distances = np.array([column.distance(pool) for column in columns])
        apart = (distances >= APART) & (holm(evidence, ALONE) <= LEVEL)
        rest = np.flatnonzero(~apart | apart.all())
        rows = pool.thinned(int(np.clip(SEARCHED_CELLS // len(rest), *SEARCHED_ROWS)), rng)
        search = Search([columns[j].take(rows) for j in rest], pool.take(rows))
        if holm(evidence[rest], ALONE).min() <= LEVEL:
            search.add_columns()
        search.add_links()
        return cls(columns, evidence, distances, np.flatnonzero(apart), rest, search)

    @property
    def pvalue(self) -> float:
        """For any change among the `rest`, in a column alone or in its relations."""
        alone = holm(self.evidence[self.rest], ALONE).min()
        linked = holm(self.search.first_links.evidence, LINKED).min()
        return float(min(alone, linked) if len(self.rest) > 1 else alone)

    def table(self, joint_gain: float = 0.0) -> pd.DataFrame:
        """`joint_gain` is the deviance for each row that another model is known to explain."""
        search, names = self.search, [column.name for column in self.columns]
        pvalues = holm(self.evidence, ALONE)
        roles = np.where(pvalues <= LEVEL, MOVED, STEADY).astype(object)
        own, related = np.zeros(len(names)), np.full(len(names), "", object)
        rivals: list[tuple[str, ...]] = [()] * len(names)
        gains = {j: cause.gain + cause.linked_gain for j, cause in search.causes.items()}
        diffuse = search.links.unexplained(search.model, search.inflations.max())
        total = max(sum(gains.values()) + diffuse, joint_gain * search.pool.weights.sum())
        for follower, leader in self._followers().items():
            roles[follower], related[follower] = FOLLOWS, names[leader]
        for j, cause in search.causes.items():
            place = self.rest[j]
            roles[place], own[place] = CAUSE, gains[j] / total
            rivals[place] = tuple(names[self.rest[k]] for k in cause.rivals)
            if cause.linked_gain > cause.gain:
                related[place] = names[self.rest[cause.partner]]
        roles[self.apart], own[self.apart], related[self.apart] = SEPARATES, 1.0, ""
        table = pd.DataFrame(
            {
                "role": roles,
                "own_share": own,
                "distance": self.distances,
                "pvalue": pvalues,
                "related": related,
                "rivals": rivals,
            },
            index=pd.Index(names, name="column"),
        )
        hints = self.evidence.copy()
        if len(self.rest) > 1:
            hinted = search.first_links.evidence + np.log(LINKED / ALONE)
            hints[self.rest] = np.logaddexp(hints[self.rest], hinted)
        hints = np.where(pvalues <= LEVEL, self.evidence, hints)
        tied = table.index.isin([name for names in rivals for name in names])
        return table.iloc[np.lexsort((-hints, pvalues > LEVEL, ~tied, -own, roles != SEPARATES))]

    def _followers(self) -> dict[int, int]:
        """Map each column whose move the causes explain to the cause that is closest to it."""
        search = self.search
        moved = np.flatnonzero(holm(self.evidence, ALONE)[self.rest] <= LEVEL)
        leaders = [j for j, cause in search.causes.items() if cause.gain > 0]
        if not leaders:
            return {}
        moved = np.setdiff1d(moved, list(search.causes))
        alone, left = search.alone[moved], search.left(moved)
        bar = np.clip(needed(len(self.rest), ALONE), MOSTLY_EXPLAINED * alone, alone / 2)
        pull = np.sqrt(search.alone[leaders])
        return {
            self.rest[j]: self.rest[leaders[np.argmax(search.links.closeness[j, leaders] * pull)]]
            for j in moved[left < bar]
        }
