"""The shapes on which recent papers try their estimators, each against a standard normal."""

from dataclasses import dataclass

import numpy as np
from scipy import stats
from scipy.spatial.distance import cdist
from scipy.special import logsumexp

from ppdre.interface import Floats, check_choice, check_integer

from ._arguments import data_generator
from .ratio import RatioProblem, RatioTask

SHAPES = ("eight_gaussians", "checkerboard", "two_spirals", "mixture")


@dataclass(frozen=True)
class _Mixture:
    """Round normals of equal weight and size."""

    means: Floats
    sd: float

    @property
    def width(self) -> int:
        return int(self.means.shape[1])

    def draw(self, n_rows: int, rng: np.random.Generator) -> Floats:
        return rng.normal(rng.choice(self.means, n_rows), self.sd)

    def log_density(self, rows: Floats) -> Floats:
        exponents = -cdist(rows, self.means, "sqeuclidean") / (2 * self.sd**2)
        height = -self.width * np.log(self.sd * np.sqrt(2 * np.pi))
        return logsumexp(exponents, axis=1, b=1 / len(self.means)) + height


class _Checkerboard:
    """Uniform on the eight dark unit squares of the board from −2 to 2."""

    width = 2

    def draw(self, n_rows: int, rng: np.random.Generator) -> Floats:
        corners = [(i, j) for i in range(-2, 2) for j in range(-2, 2) if (i + j) % 2 == 0]
        return rng.choice(corners, n_rows) + rng.random((n_rows, 2))

    def log_density(self, rows: Floats) -> Floats:
        """Return it at rows of the dark squares, which are the only ones scored."""
        return np.full(len(rows), -np.log(8))


@dataclass(frozen=True, kw_only=True)
class Shapes(RatioTask):
    """q = N(0, I), and p has a shape. Scored on p.

    "eight_gaussians", "checkerboard" and "two_spirals" lie in a random plane, and p is standard
    normal across it. "mixture" has five normals with random means in all `d` dimensions.
    """

    shape: str = "eight_gaussians"
    d: int = 2

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("shape", self.shape, SHAPES)
        check_integer("d", self.d, 2)

    def draw(self, seed: int) -> RatioProblem:
        rng = data_generator(seed)
        law = self._law(rng)
        rows = rng.standard_normal((self.n_rows + self.n_evaluation, self.d))
        rows[:, : law.width] = law.draw(len(rows), rng)
        shaped = rows[self.n_rows :, : law.width]
        log_ratio = law.log_density(shaped) - stats.norm.logpdf(shaped).sum(axis=1)
        if self.d > law.width:
            rows = rows @ stats.ortho_group.rvs(self.d, random_state=rng)
        denominator = rng.standard_normal((self.n_rows, self.d))
        return RatioProblem(rows[: self.n_rows], denominator, rows[self.n_rows :], log_ratio)

    def _law(self, rng: np.random.Generator) -> _Mixture | _Checkerboard:
        """Each has a variance near 1, so that the samples overlap."""
        if self.shape == "checkerboard":
            return _Checkerboard()
        if self.shape == "mixture":
            return _Mixture(rng.normal(0, 0.6, (5, self.d)), 0.8)
        if self.shape == "eight_gaussians":
            return _Mixture(_plane(1.4 * np.exp(2j * np.pi * np.arange(8) / 8)), 0.175)
        # Arms of one and a half turns, along which the points are evenly spread.
        share = np.sqrt((np.arange(300) + 0.5) / 300)
        arm = 2 * share * np.exp(3j * np.pi * share)
        return _Mixture(_plane(np.concatenate([arm, -arm])), 0.1)


def _plane(points: Floats) -> Floats:
    return np.column_stack([points.real, points.imag])
