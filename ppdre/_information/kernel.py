"""The principal components of a Gaussian kernel, found without regard to a row's sample."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import linalg

from .._core.types import Floats


@dataclass(frozen=True)
class Kernel:
    """exp(−squared distance / its median) to some `landmarks`, which stand for all rows (Nyström).

    The components are `(similarities − mean) @ projection`. They have unit variance, and come in
    order of the `variances` that they have in the kernel.
    """

    centre: Floats
    scale: Floats
    landmarks: Floats
    mean: Floats
    projection: Floats
    variances: Floats

    @classmethod
    def fit(cls, rows: Floats, is_vector: bool, most: int = 1000) -> tuple[Self, Floats]:
        """Also return the similarities of the `rows`, which must come in a random order."""
        some = rows[: np.clip(10 * rows.shape[1], most // 5, most)].astype(float)
        centre, scale = some.mean(axis=0), _scale(some, is_vector)
        landmarks = (some - centre) / scale
        distances = _squared_distances(landmarks, landmarks)
        apart = distances[distances > 1e-9 * distances.max()]
        width = float(np.median(apart)) if len(apart) else 1.0
        landmarks, unknown = (landmarks / np.sqrt(width)).astype(np.float32), np.empty(0)
        kernel = cls(centre, scale * np.sqrt(width), landmarks, unknown, unknown, unknown)
        similarities = kernel.similarities(rows)
        mean = similarities.mean(axis=0)
        root = np.linalg.cholesky(np.exp(-distances / width) + 1e-4 * np.eye(len(some)))
        whitening = linalg.solve_triangular(root, np.eye(len(some)), lower=True).T
        features = (similarities - mean) @ whitening.astype(np.float32)
        variances, axes = np.linalg.eigh(features.T @ features / len(rows))
        kept = np.flatnonzero(variances > 1e-5 * variances[-1] + 1e-12)[::-1]
        projection = (whitening @ axes[:, kept] / np.sqrt(variances[kept])).astype(np.float32)
        fitted = replace(kernel, mean=mean, projection=projection, variances=variances[kept])
        return fitted, similarities

    def similarities(self, rows: Floats) -> Floats:
        batches = np.array_split(rows, 1 + len(rows) // len(self.landmarks))
        # The bound keeps the square of a wild value within float32.
        scaled = (((b - self.centre) / self.scale).clip(-1e6, 1e6) for b in batches)
        return np.vstack(
            [np.exp(-_squared_distances(b.astype(np.float32), self.landmarks)) for b in scaled]
        )

    def damping(self, n_components: int) -> Floats:
        """Weights that make about so many components count alike, and the others for less."""
        return np.asarray(self.variances / (self.variances + self.variances[:n_components][-1]))


def _scale(rows: Floats, is_vector: bool, fewest: int = 10) -> Floats:
    """Columns keep their relative sizes, as pixels should, unless under `fewest` would dominate."""
    spreads = rows.std(axis=0) * (np.ptp(rows, axis=0) > 0)
    if not spreads.any():
        return np.ones(len(spreads))
    variances = (spreads / spreads.max()) ** 2
    if is_vector or variances.sum() ** 2 >= fewest * (variances @ variances):
        return np.full(len(spreads), spreads.max())
    binary = ((rows == 0) | (rows == 1)).all(axis=0)  # a rare level must not be blown up
    return np.where(binary, 0.5, np.where(spreads > 0, spreads, np.inf))


def _squared_distances(first: Floats, second: Floats) -> Floats:
    squares = np.sum(first**2, axis=1)[:, None] + np.sum(second**2, axis=1)
    return np.asarray(np.maximum(squares - 2 * first @ second.T, 0))
