"""Gaussian kernels, and the ratios made of them."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import pdist

from ppdre.interface import Floats, Grid, SamplePair, positive_grid

from ._baseline import pooled_rows

MEDIAN_ROWS = 1000


@dataclass(frozen=True)
class KernelSum:
    """x ↦ Σ coefficients[l] exp(−‖x − centres[l]‖² / 2 bandwidth²)."""

    centres: Floats
    coefficients: Floats
    bandwidth: float

    def __call__(self, rows: Floats) -> Floats:
        return gaussian_kernel(rows, self.centres, self.bandwidth) @ self.coefficients


def squared_distances(rows: Floats, centres: Floats, scale: float = 1.0) -> Floats:
    """Return scale ‖row − centre‖² for every pair, by one matrix product."""
    origin = centres.mean(axis=0)  # far from the origin, the expanded square would cancel
    rows, centres = rows - origin, centres - origin
    left = np.column_stack([rows, (rows**2).sum(axis=1), np.ones(len(rows))])
    right = np.column_stack([-2 * centres, np.ones(len(centres)), (centres**2).sum(axis=1)])
    return left @ (scale * right.T)


def gaussian_kernel(rows: Floats, centres: Floats, bandwidth: float) -> Floats:
    exponents = squared_distances(rows, centres, -0.5 / bandwidth**2)
    return np.exp(exponents, out=exponents)


def median_distance(rows: Floats) -> float:
    """Return the median distance between unequal rows, among some spread evenly over them."""
    distances = pdist(rows[:: -(-len(rows) // MEDIAN_ROWS)])
    return float(np.median(distances[distances > 0])) if distances.any() else 1.0


def bandwidth_grid(samples: SamplePair, relative_bandwidth: Grid) -> list[float]:
    """Return multiples of the median distance between pooled rows."""
    median = median_distance(pooled_rows(samples))
    return [median * each for each in positive_grid("relative_bandwidth", relative_bandwidth)]


def draw_centres(samples: SamplePair, n_centres: int, rng: np.random.Generator) -> Floats:
    """Draw rows of the numerator. A fold draws its own, or held-out rows would sit on theirs."""
    rows = samples.numerator.rows
    return rng.choice(rows, min(n_centres, len(rows)), replace=False)


def ridge_path(gram: Floats, target: Floats, penalties: Floats) -> Floats:
    """Return (gram + λI)⁻¹ target, with a column for each penalty λ."""
    values, vectors = np.linalg.eigh(gram)
    return vectors @ ((target @ vectors) / (values + penalties[:, None])).T
