"""Ratios that are products of a few ridge functions along unknown directions."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import stats

from ppdre.interface import Floats, check_integer

from ._arguments import check_number, data_generator
from .ratio import RatioProblem, RatioTask


class _Law(Protocol):
    """The part of a frozen scipy distribution that is used here."""

    def rvs(self, size: int, random_state: np.random.Generator) -> Floats: ...

    def logpdf(self, x: Floats) -> Floats: ...


@dataclass(frozen=True)
class _EvenMixture:
    """Two normals of equal weight."""

    means: tuple[float, float]
    sds: tuple[float, float]

    def rvs(self, size: int, random_state: np.random.Generator) -> Floats:
        part = random_state.integers(2, size=size)
        return random_state.normal(np.take(self.means, part), np.take(self.sds, part))

    def logpdf(self, x: Floats) -> Floats:
        parts = stats.norm.logpdf(x[:, None], self.means, self.sds)
        return np.logaddexp.reduce(parts, axis=1) - np.log(2)


@dataclass(frozen=True, kw_only=True)
class _RotatedTask(RatioTask):
    """q = N(0, I), and p departs from it along a few random orthogonal directions.

    Scored on p.
    """

    d: int = 10

    @abstractmethod
    def _laws(self) -> list[_Law]:
        """Return the law of p along each direction."""

    def directions(self, seed: int) -> Floats:
        """Return the true directions of `seed`, one unit vector to a row."""
        return self._draw_directions(data_generator(seed))

    def draw(self, seed: int) -> RatioProblem:
        rng = data_generator(seed)
        directions = self._draw_directions(rng)
        numerator = self._draw_numerator(self.n_rows, directions, rng)
        denominator = rng.standard_normal((self.n_rows, self.d))
        evaluation = self._draw_numerator(self.n_evaluation, directions, rng)
        log_factors = [
            law.logpdf(along) - stats.norm.logpdf(along)
            for law, along in zip(self._laws(), directions @ evaluation.T, strict=True)
        ]
        return RatioProblem(numerator, denominator, evaluation, np.sum(log_factors, axis=0))

    def _draw_directions(self, rng: np.random.Generator) -> Floats:
        return stats.ortho_group.rvs(self.d, random_state=rng)[: len(self._laws())]

    def _draw_numerator(self, n_rows: int, directions: Floats, rng: np.random.Generator) -> Floats:
        rows = rng.standard_normal((n_rows, self.d))
        along = np.column_stack([law.rvs(size=n_rows, random_state=rng) for law in self._laws()])
        rows += (along - rows @ directions.T) @ directions
        return rows


@dataclass(frozen=True, kw_only=True)
class HiddenRidges(_RotatedTask):
    """Three hidden directions: one bimodal, one skewed and one peaked."""

    mode: float = 0.9
    mode_variance: float = 0.19
    skew_shape: float = 4.0
    skew_location: float = -0.9
    skew_scale: float = 1.1
    peak_sd: float = 0.35

    def __post_init__(self) -> None:
        super().__post_init__()
        check_integer("d", self.d, 3)
        for name in ("mode", "skew_shape", "skew_location"):
            check_number(name, getattr(self, name))
        for name in ("mode_variance", "skew_scale", "peak_sd"):
            check_number(name, getattr(self, name), above=0)

    def _laws(self) -> list[_Law]:
        mode_sd = self.mode_variance**0.5
        return [
            _EvenMixture((-self.mode, self.mode), (mode_sd, mode_sd)),
            stats.skewnorm(self.skew_shape, self.skew_location, self.skew_scale),
            _EvenMixture((0, 0), (self.peak_sd, 1)),
        ]


@dataclass(frozen=True, kw_only=True)
class TwoFactors(_RotatedTask):
    """A smooth, bounded ratio of two factors, for measuring rates of convergence.

    Along one direction p is a narrower normal off the centre. Along the other it has two modes.
    """

    shift: float = 0.5
    shift_sd: float = 0.7
    mode: float = 0.7
    mode_sd: float = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        check_integer("d", self.d, 2)
        for name in ("shift", "mode"):
            check_number(name, getattr(self, name))
        for name in ("shift_sd", "mode_sd"):
            check_number(name, getattr(self, name), above=0, below=1)

    def _laws(self) -> list[_Law]:
        return [
            stats.norm(self.shift, self.shift_sd),
            _EvenMixture((-self.mode, self.mode), (self.mode_sd, self.mode_sd)),
        ]
