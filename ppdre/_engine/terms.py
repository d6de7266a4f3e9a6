"""The three kinds of term in the log ratio. Each is a ridge function with a Gaussian prior."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from math import lgamma, log
from typing import NamedTuple, Self

import numpy as np

from .._core.types import Floats, Integers
from . import basis
from .pool import Pool

MAX_VARIANCE = 100.0
HYPERPRIOR_WEIGHT = 0.1


@dataclass(frozen=True, kw_only=True, eq=False)
class Term(ABC):
    """`coefficients` have prior variance `variances[parts]`, which the fit learns."""

    coefficients: Floats
    variances: Floats

    @property
    def parts(self) -> Integers:
        return np.zeros(len(self.coefficients), dtype=np.intp)

    @property
    def parameters(self) -> Floats:
        """The coefficients, then any parameters whose prior is fixed."""
        return self.coefficients

    @property
    def precisions(self) -> Floats:
        return 1 / self.variances[self.parts]

    def moved(self, parameters: Floats) -> Self:
        return replace(self, coefficients=parameters)

    def retuned(self, parameters: Floats, freedom: Floats, floor: float) -> Self:
        """MacKay's update of the variances, held a little above zero so that they can recover."""
        own = slice(len(self.coefficients))
        squares = np.bincount(self.parts, parameters[own] ** 2) + HYPERPRIOR_WEIGHT * floor
        counts = np.bincount(self.parts, freedom[own]) + HYPERPRIOR_WEIGHT
        return replace(self, variances=np.minimum(squares / counts, MAX_VARIANCE))

    @abstractmethod
    def value(self, pool: Pool, transform: str, rows: slice) -> Floats: ...

    @abstractmethod
    def jacobian(self, pool: Pool, transform: str, rows: slice) -> list[Floats]:
        """Return the derivatives of `value` by the parameters, as blocks of rows."""

    @abstractmethod
    def search_cost(self, pool: Pool) -> float:
        """The nats that it takes to single out this term's structure among its alternatives."""


def support_cost(size: int, n_columns: int) -> float:
    """The nats that name `size` of the columns. Naming all of them is free."""
    choices = lgamma(n_columns + 1) - lgamma(size + 1) - lgamma(n_columns - size + 1)
    return 0.0 if size == n_columns else choices + log(size)


def _select(pool: Pool, transform: str, support: Integers, rows: slice) -> Floats:
    columns = pool.columns(transform)[:, rows]
    return columns if len(support) == pool.n_columns else columns[support]


@dataclass(frozen=True, kw_only=True, eq=False)
class Linear(Term):
    """A linear function of the columns in `support`, shrunk as in ridge regression."""

    support: Integers

    @classmethod
    def flat(cls, n_columns: int) -> Self:
        variances = np.full(1, 0.3 / n_columns)
        return cls(
            coefficients=np.zeros(n_columns), variances=variances, support=np.arange(n_columns)
        )

    def value(self, pool: Pool, transform: str, rows: slice) -> Floats:
        return self.coefficients.astype(np.float32) @ _select(pool, transform, self.support, rows)

    def jacobian(self, pool: Pool, transform: str, rows: slice) -> list[Floats]:
        return [_select(pool, transform, self.support, rows)]

    def search_cost(self, pool: Pool) -> float:
        return 1 + support_cost(len(self.support), pool.n_columns)


@dataclass(frozen=True, kw_only=True, eq=False)
class Ridge(Term):
    """A smooth shape of `loadings · columns[support] − centre`.

    The loading at `pivot` is held, which fixes the scale; with one column nothing else moves.
    """

    support: Integers
    loadings: Floats
    centre: float
    pivot: int
    loading_precision: float

    @classmethod
    def along(cls, pool: Pool, transform: str, support: Integers, loadings: Floats) -> Self:
        """Return a flat ridge whose projection is standardised."""
        columns = _select(pool, transform, support, slice(None))
        centre, spread = basis.location_and_spread(loadings.astype(np.float32) @ columns)
        loadings = loadings / spread.item()
        return cls(
            coefficients=np.zeros(basis.N_SHAPES),
            variances=basis.FIRST_VARIANCES,
            support=support,
            loadings=loadings,
            centre=(centre / spread).item(),
            pivot=int(np.argmax(np.abs(loadings))),
            loading_precision=len(support) / float(loadings @ loadings),
        )

    def redirected(self, pool: Pool, transform: str, support: Integers, loadings: Floats) -> Self:
        """Keep the shape as well as possible along new loadings, standardised afresh."""
        ridge = self.along(pool, transform, support, loadings)
        stretch = loadings[ridge.pivot] / ridge.loadings[ridge.pivot]
        grid = np.linspace(-4, 4, 81)
        before = np.clip((grid + ridge.centre) * stretch - self.centre, -basis.REACH, basis.REACH)
        height = self.coefficients @ basis.shapes(before)
        density = np.exp(-(grid**2) / 4)
        design = np.vstack([basis.shapes(grid), np.ones_like(grid)])
        penalty = np.diag(np.append(1e-4 / self.variances[self.parts], 0))
        solved = np.linalg.solve(
            (design * density) @ design.T + penalty, design @ (density * height)
        )
        return replace(ridge, coefficients=solved[:-1], variances=self.variances)

    @property
    def parts(self) -> Integers:
        return basis.PARTS

    @property
    def parameters(self) -> Floats:
        return np.concatenate(
            [self.coefficients, self.loadings[: self.pivot], self.loadings[self.pivot + 1 :]]
        )

    @property
    def precisions(self) -> Floats:
        fixed = np.full(len(self.support) - 1, self.loading_precision)
        return np.concatenate([super().precisions, fixed])

    def moved(self, parameters: Floats) -> Self:
        free, pivot = parameters[basis.N_SHAPES :], self.pivot
        loadings = np.concatenate([free[:pivot], self.loadings[pivot : pivot + 1], free[pivot:]])
        return replace(self, coefficients=parameters[: basis.N_SHAPES], loadings=loadings)

    def value(self, pool: Pool, transform: str, rows: slice) -> Floats:
        node, offset = self._locate(_select(pool, transform, self.support, rows))
        height, slope = basis.tabulate(self.coefficients)
        return height[node] + slope[node] * offset

    def jacobian(self, pool: Pool, transform: str, rows: slice) -> list[Floats]:
        columns = _select(pool, transform, self.support, rows)
        node, _ = self._locate(columns)
        slope = basis.tabulate(self.coefficients)[1][node]
        return [
            basis.TABLE.take(node, axis=1, mode="clip"),
            columns[: self.pivot] * slope,
            columns[self.pivot + 1 :] * slope,
        ]

    def search_cost(self, pool: Pool) -> float:
        return 2 + support_cost(len(self.support), pool.n_columns)

    def steepness(self, pool: Pool, transform: str, curvature: Floats) -> Floats:
        """Return S such that cᵀ S c is proportional to Σ curvature · slope² for coefficients c."""
        rows = slice(None, None, 1 + pool.n_rows // 20_000)
        node, _ = self._locate(_select(pool, transform, self.support, rows))
        mass = np.bincount(node // basis.COARSENING, curvature[rows], basis.SLOPES.shape[1])
        return (basis.SLOPES * mass) @ basis.SLOPES.T

    def _locate(self, columns: Floats) -> tuple[Integers, Floats]:
        return basis.locate(np.dot(self.loadings.astype(np.float32), columns) - self.centre)


class Cut(NamedTuple):
    """A column lies above its cut point number `position`, or not."""

    column: int
    position: int
    above: bool


def inside(pool: Pool, cuts: tuple[Cut, ...], rows: slice = slice(None)) -> Floats:
    """Return 1 for the rows that meet every cut, and 0 for the others."""
    mask = np.ones(len(pool.label[rows]), dtype=bool)
    for column, position, above in cuts:
        mask &= (pool.bins[column, rows] > position) == above
    return mask.astype(np.float32)


def cut_cost(pool: Pool, column: int) -> float:
    # Neighbouring cut points are nearly the same choice, so they count for less than one each.
    return log(pool.n_columns) + 0.75 * log(max(len(pool.margins.cuts[column]), 1)) + 1


@dataclass(frozen=True, kw_only=True, eq=False)
class Rule(Term):
    """A constant on the rows that meet every cut: a step, or a product of steps."""

    cuts: tuple[Cut, ...]

    @classmethod
    def of(cls, cuts: tuple[Cut, ...]) -> Self:
        return cls(coefficients=np.zeros(1), variances=np.ones(1), cuts=cuts)

    def value(self, pool: Pool, transform: str, rows: slice) -> Floats:
        return inside(pool, self.cuts, rows) * float(self.coefficients[0])

    def jacobian(self, pool: Pool, transform: str, rows: slice) -> list[Floats]:
        return [inside(pool, self.cuts, rows)[None]]

    def search_cost(self, pool: Pool) -> float:
        return sum(cut_cost(pool, cut.column) for cut in self.cuts)
