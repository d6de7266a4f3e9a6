"""A smooth curve of the distance from a centre."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self
from weakref import WeakKeyDictionary

import numpy as np

from ..._core.types import Floats, Integers
from .. import basis
from ..data import Data
from ..export import Export
from ..radius import Radius
from ..residuals import Residuals
from ..term import Proposal, Scope, Term
from .ellipses import ellipses
from .support import support_cost

# The flat terms of each set of rows. They do not depend on the residuals, so they are found once.
_ELLIPTICAL: "WeakKeyDictionary[Data, list[Radial]]" = WeakKeyDictionary()


@dataclass(frozen=True, kw_only=True, eq=False)
class Radial(Term):
    """A smooth shape of (`radius` − `middle`) / `spread`. Newton steps move only the shape."""

    radius: Radius
    middle: float
    spread: float
    form_cost: float
    located: "WeakKeyDictionary[Data, Integers]" = field(default_factory=WeakKeyDictionary)

    follows_transform = False

    @classmethod
    def flat(cls, data: Data, radius: Radius, form_cost: float) -> Self:
        radii = _radii(data, radius)
        centre, spread = (a.item() for a in basis.location_and_spread(radii))
        # A narrow peak lies far from the other rows, and must stay within the shapes' reach.
        spread = max(spread, (centre - radii.min()) / 3)
        term = cls(
            coefficients=np.zeros(basis.N_SHAPES),
            variances=np.full(basis.N_PARTS, data.settings.radial_variance),
            radius=radius,
            middle=centre,
            spread=spread,
            form_cost=form_cost + support_cost(len(radius.support), data.n_columns),
        )
        term.located[data] = basis.locate((radii - centre) / spread)[0]
        return term

    @classmethod
    def propose(cls, residuals: Residuals, terms: Sequence[Term], scope: Scope) -> list[Proposal]:
        data = residuals.data
        if scope is not Scope.ALL or not data.settings.ellipses or cls.among(terms):
            return []
        if data not in _ELLIPTICAL:
            _ELLIPTICAL[data] = [cls.flat(data, *ellipse) for ellipse in ellipses(data)]
        flat = _ELLIPTICAL[data]
        cost = sum(term.search_cost(data) for term in flat)
        return [Proposal(tuple(flat), turns=True)] if flat and _gain(flat, residuals) > cost else []

    @property
    def parts(self) -> Integers:
        return basis.PARTS

    def value(self, data: Data, transform: str, rows: slice) -> Floats:
        return basis.tabulate(self.coefficients)[0][self.nodes(data)[rows]]

    def jacobian(self, data: Data, transform: str, rows: slice) -> list[Floats]:
        return [basis.TABLE.take(self.nodes(data)[rows], axis=1, mode="clip")]

    def nodes(self, data: Data) -> Integers:
        """Return each row's nearest node of the shapes' table."""
        if data not in self.located:
            position = (_radii(data, self.radius) - self.middle) / self.spread
            self.located[data] = basis.locate(position)[0]
        return self.located[data]

    def search_cost(self, data: Data) -> float:
        return data.settings.ridge_cost + self.form_cost

    def describe(self) -> str:
        return f"a curve of the radius in {len(self.radius.support)} of the columns"

    def export(self, into: Export) -> None:
        seen = self.nodes(into.data)
        nodes = np.linspace(basis.GRID[seen.min()], basis.GRID[seen.max()], basis.N_NODES // 3)
        heights = self.coefficients @ basis.shapes(nodes)
        into.radii.append((self.radius, self.middle + self.spread * nodes, heights))


def _radii(data: Data, radius: Radius) -> Floats:
    size = data.settings.chunk_rows
    chunks = (block[i : i + size] for block in data.blocks for i in range(0, len(block), size))
    return np.concatenate([radius.apply(chunk) for chunk in chunks])


def _gain(terms: Sequence[Radial], residuals: Residuals) -> float:
    """A score test of a line and a parabola in each radius, all together."""
    shapes = np.vstack([basis.TABLE[:2, term.nodes(residuals.data)] for term in terms])
    shapes -= (shapes @ residuals.curvature / residuals.total_curvature)[:, None]
    gradient, hessian = shapes @ residuals.values, (shapes * residuals.curvature) @ shapes.T
    return float(gradient @ np.linalg.solve(hessian + np.eye(len(hessian)), gradient) / 2)
