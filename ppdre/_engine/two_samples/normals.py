"""Two normal laws, in the coordinates where both are uncorrelated."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ..._core.types import Floats
from ..export import Export
from ..residuals import whitening
from ..settings import Settings

ROUNDING_VARIANCE = 1e-13  # below it, float32 columns do not show whether a sample varies at all
STAND_IN_VARIANCE = 1e-4  # for a direction in which a sample does not vary
N_NODES = 513
CROWDED_WIDTHS = 2.0


@dataclass(frozen=True)
class Quadratics:
    """A log ratio: one curved factor along each direction, plus `slope` · x + `constant`.

    A curved factor is the log ratio of two normals or, with an `excess` of kurtosis, of two
    Student laws that share it. It then levels off in the tails, where a parabola would soar.
    `sample_variances` are the `variances` before any shrinkage. `normal` says that both samples
    look normal.
    """

    directions: Floats
    centres: Floats
    variances: Floats
    sample_variances: Floats
    excess: Floats
    slope: Floats
    constant: float
    normal: bool = False

    def curves(self, projections: Floats) -> Floats:
        """Return each curved factor at its own row of `projections`."""
        centres, variances = (
            a.astype(projections.dtype)[..., None] for a in (self.centres, self.variances)
        )
        squares = (projections - centres) ** 2 / variances
        if self.excess.any():
            freedom = 4 + 6 / self.excess.astype(np.float32).clip(1e-4)[:, None]
            squares = (freedom + 1) * np.log1p(squares / (freedom - 2))
        return (squares[1] - squares[0] + np.log(variances[1] / variances[0])) / 2

    def log_ratio(self, columns: Floats, projections: Floats) -> Floats:
        """`projections` are those of `columns` on the directions, and perhaps on more."""
        curved = self.curves(projections[: len(self.directions)]).sum(axis=0)
        return curved + self.slope.astype(np.float32) @ columns + self.constant

    def export(self, into: Export) -> None:
        def nodes_along(direction: Floats, n_nodes: int) -> Floats:
            low, high = into.seen_range(direction)
            spare = (high - low) * into.data.settings.gaussian_reach
            return np.linspace(low - spare, high + spare, n_nodes)

        ranges = np.array([nodes_along(a, 2) for a in self.directions]).reshape(-1, 2)
        narrower = np.argmin(self.variances, axis=0), np.arange(len(ranges))
        centres, widths = self.centres[narrower][:, None], self.variances[narrower][:, None] ** 0.5
        # The nodes crowd round the narrower law, however narrow it is.
        low, high = np.arcsinh((ranges - centres) / (CROWDED_WIDTHS * widths)).T
        nodes = centres + CROWDED_WIDTHS * widths * np.sinh(np.linspace(low, high, N_NODES, axis=1))
        for factor in zip(self.directions, nodes, self.curves(nodes), strict=True):
            into.add_offset(*factor)
        if self.slope.any():
            ends = nodes_along(self.slope, 2)
            into.add_offset(self.slope, ends, ends)
        into.intercept += self.constant


class Simplification(NamedTuple):
    """Only `n_curved` directions keep unequal variances, and `spread` of their scatter."""

    n_curved: int
    spread: float = 1.0


def simplifications(n_columns: int, settings: Settings) -> list[Simplification]:
    counts = np.unique(np.rint([0, *np.geomspace(1, n_columns, settings.curved_counts)]))
    shrunk = [Simplification(n_columns, spread) for spread in settings.variance_spreads]
    return [Simplification(int(count)) for count in counts] + shrunk


@dataclass(frozen=True)
class NormalPair:
    """Each sample's `centres` and `variances` along `directions`, the most unequal first.

    The pooled variance is 1 along each.
    """

    directions: Floats
    centres: Floats
    variances: Floats

    @classmethod
    def fit(cls, sums: Floats) -> Self:
        """`sums` holds Σ w x xᵀ of each sample, for x = (1, columns)."""
        sizes = sums[:, 0, 0]
        means = sums[:, 0, 1:] / sizes[:, None]
        covariances = sums[:, 1:, 1:] / sizes[:, None, None] - means[:, :, None] * means[:, None]
        white = whitening(np.average(covariances, axis=0, weights=sizes))
        directions = np.linalg.eigh(white @ covariances[0] @ white.T)[1].T @ white
        variances = np.sum((directions @ covariances) * directions, axis=2)
        variances[variances < ROUNDING_VARIANCE] = STAND_IN_VARIANCE
        order = np.argsort(-np.abs(np.log(variances[0] / variances[1])))
        directions, variances = directions[order], variances[:, order]
        centres = means @ directions.T
        # James-Stein: much of a small gap between the means is noise.
        # The mean that is known better moves less, or a narrow law would be moved off its rows.
        precisions = sizes[:, None] / variances
        middle = np.sum(centres * precisions, axis=0) / precisions.sum(axis=0)
        noise, gap = np.sum(variances / sizes[:, None]), np.sum((centres[0] - centres[1]) ** 2)
        kept = 1 - noise / gap if gap > noise else 0.0
        return cls(directions, middle + kept * (centres - middle), variances)

    @property
    def degenerate(self) -> bool:
        """Whether one sample is constant along a direction in which the other varies."""
        return bool(np.any(self.variances == STAND_IN_VARIANCE))

    def project(self, columns: Floats) -> Floats:
        return self.directions.astype(np.float32) @ columns

    def quadratics(self, simplification: Simplification, excess: Floats) -> Quadratics:
        count = simplification.n_curved
        first, second = self.centres[:, count:]
        return Quadratics(
            self.directions[:count],
            self.centres[:, :count],
            self._variances([simplification])[:, 0, :count],
            self.variances[:, :count],
            excess[:count],
            (first - second) @ self.directions[count:],
            float(second @ second - first @ first) / 2,
        )

    def log_likelihoods(self, sums: Floats, candidates: list[Simplification]) -> Floats:
        """Return each candidate's, up to a constant, for the rows behind `sums`."""
        total = np.zeros(len(candidates))
        for moment, centre, variances in zip(
            sums, self.centres, self._variances(candidates), strict=True
        ):
            padded = np.column_stack([-centre, self.directions])
            squares = np.sum((padded @ moment) * padded, axis=1)
            total -= np.sum(squares / variances + moment[0, 0] * np.log(variances), axis=1) / 2
        return total

    def _variances(self, candidates: list[Simplification]) -> Floats:
        """Return an array of shape (samples, candidates, directions)."""
        n_curved, spread = np.array(candidates).T[:, :, None]
        variances = self.variances[:, None]
        mean = variances.sum(axis=2, keepdims=True) / max(len(self.directions), 1)
        curved = np.arange(len(self.directions)) < n_curved
        return np.where(curved, mean + spread * (variances - mean), 1.0)
