"""Tests of whether a column's cells tell the tables apart, beyond what a model already does.

Evidence is minus the logarithm of a p-value, which still ranks columns when p rounds to 0.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import linalg, sparse, special

from .._core.types import Floats, Integers
from .cells import Cells
from .pool import Membership, Pool

LEVEL = 0.05
N_PERMUTATIONS = 9999
SMALLEST_PVALUE = 1 / (1 + N_PERMUTATIONS)
# What the kernel tests leave of the chance of a false alarm is divided between three kinds of test.
ALONE, LINKED, JOINT = 0.6, 0.2, 0.2
# Within a column, it is divided between place, place with spread, any shape, and single cells.
SMOOTH_SHARES, CELL_SHARE = np.array([0.45, 0.2, 0.15]), 0.2


@dataclass(frozen=True)
class CellTest:
    """Score tests on the first `sizes` functions of the basis, and a binomial test of each cell.

    `counts` is the weight of each cell, and `found` the target's part of it. With no shift, a score
    statistic is about `scales` times a chi-squared variable with `freedoms` degrees of freedom.
    `inflations` is how much weights and groups add to a cell's variance.
    """

    cells: Cells
    members: sparse.csr_array
    counts: Floats
    found: Floats
    sizes: Integers
    scales: Floats
    freedoms: Floats
    inflations: Floats

    @classmethod
    def of(cls, cells: Cells, pool: Pool) -> Self:
        n_rows, width = len(pool), cells.basis.shape[1]
        members = sparse.csr_array(
            (np.ones(n_rows), (cells.codes, np.arange(n_rows))), (len(cells), n_rows)
        )
        sizes = np.minimum([1, 2, width] if cells.ordered else [width] * 3, width)
        counts = cells.totals(pool.weights)
        shares = counts / counts.sum()
        basis = cells.basis - shares @ cells.basis
        variances = counts * pool.target_share * (1 - pool.target_share)
        root = _damped_root((basis.T * variances) @ basis, pool)
        whitened = linalg.solve_triangular(root, basis.T, lower=True)
        spreads, inflations = [(whitened * variances) @ whitened.T], np.ones(len(cells))
        for totals, sums in () if pool.is_plain else _unit_totals(cells, pool):
            products = whitened @ (totals.T @ totals)
            spreads.append(products @ whitened.T)
            squares = totals.power(2).sum(axis=0) - 2 * shares * (sums @ totals)
            squares += shares**2 * (sums @ sums)
            inflations = np.maximum(inflations, squares / (variances * (1 - shares) + 1e-9))
        widest = [max((spread[:size, :size] for spread in spreads), key=np.trace) for size in sizes]
        traces = np.array([np.trace(spread) for spread in widest]) + 1e-12
        scales = np.array([np.sum(spread**2) for spread in widest]) / traces + 1e-12
        found = cells.totals(pool.weights * pool.is_target)
        return cls(cells, members, counts, found, sizes, scales, traces / scales, inflations)

    @property
    def inflation(self) -> float:
        return max(float(self.scales.max()), 1.0)

    def evidence(self, model: Membership) -> float:
        """Combine the tests by the weighted harmonic mean of their p-values."""
        cells, basis, pool = self.cells, self.cells.basis, model.pool
        residuals = cells.totals(model.residuals)
        absorbed = basis.T @ (self.members @ model.absorbed)
        covariance = (basis.T * cells.totals(model.variances)) @ basis - absorbed @ absorbed.T
        root = _damped_root(covariance, pool)
        scores = linalg.solve_triangular(root, residuals @ basis, lower=True, check_finite=False)
        statistics = np.cumsum(scores**2)[self.sizes - 1] / self.scales
        smooth = chi_squared_evidence(statistics, np.maximum(self.freedoms, 1))
        single = self.by_cell(model).max() + np.log(CELL_SHARE / np.count_nonzero(self.counts))
        return max(float(np.logaddexp.reduce([*(smooth + np.log(SMOOTH_SHARES)), single])), 0.0)

    def by_cell(self, model: Membership) -> Floats:
        """The evidence that each cell's share of target rows is not the model's."""
        expected = self.found - self.cells.totals(model.residuals)
        counts = (self.found, expected, self.counts + 1e-12)
        return binomial_evidence(*(values / self.inflations for values in counts))


def chi_squared_evidence(statistics: Floats, freedoms: Floats | float) -> Floats:
    tail = special.chdtrc(freedoms, statistics)
    half, shape = np.maximum(statistics / 2, 1), freedoms / 2
    far = half - (shape - 1) * np.log(half) + special.gammaln(shape)
    return np.where(tail > 1e-300, -np.log(np.maximum(tail, 1e-300)), far)


def binomial_evidence(found: Floats, expected: Floats, counts: Floats) -> Floats:
    """Two-sided, against finding so many of `counts` rows in the target. None need be whole."""
    chance = np.clip(expected / counts, 1e-12, 1 - 1e-12)
    high = found > expected
    hits = np.clip(np.where(high, found, counts - found), 1e-12, counts)
    chance = np.where(high, chance, 1 - chance)
    tail = np.minimum(2 * special.betainc(hits, counts - hits + 1, chance), 1)
    far = special.rel_entr(hits, counts * chance)
    far += special.rel_entr(counts - hits, counts * (1 - chance))
    return np.where(tail > 1e-300, -np.log(np.maximum(tail, 1e-300)), far)


def needed(n_tests: float, share: float) -> float:
    """The evidence at which one of `n_tests` is significant."""
    return float(np.log(n_tests / (share * LEVEL)))


def holm(evidence: Floats, share: float) -> Floats:
    """Return p-values corrected for their number, and for their `share` of the level."""
    order = np.argsort(-evidence, kind="stable")
    stepped = np.exp(-evidence[order]) * np.arange(len(order), 0, -1) / share
    return np.minimum(np.maximum.accumulate(stepped), 1)[np.argsort(order)]


def _damped_root(covariance: Floats, pool: Pool) -> Floats:
    """A score that rests on a few rows is far from normal, most of all if one table is small."""
    damping = 0.1 + 3 * abs(1 - 2 * pool.target_share)
    return np.linalg.cholesky(covariance + damping * np.eye(len(covariance)))


def _unit_totals(cells: Cells, pool: Pool) -> list[tuple[sparse.csr_array, Floats]]:
    """Return two versions of each independent unit's residuals, by cell and in all.

    The first is as observed. It understates the variance when a table's few units happen to be
    alike, so the second gives every unit the residual that it would have on average.
    """
    share, rows = pool.target_share, np.arange(len(pool))
    units = rows if pool.groups is None else pool.groups
    residuals = pool.weights * (pool.is_target - share)
    apart = 2 * units + pool.is_target
    sizes = np.bincount(apart, pool.weights)[apart]
    scale = np.sum(np.bincount(apart, residuals) ** 2) / pool.weights.sum()
    versions = (units, residuals), (apart, pool.weights * np.sqrt(scale / sizes))
    totals = [
        sparse.csr_array((values, (unit, cells.codes)), (unit.max() + 1, len(cells)))
        for unit, values in versions
    ]
    return [(total, total.sum(axis=1)) for total in totals]
