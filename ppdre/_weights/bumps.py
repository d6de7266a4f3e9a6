"""Nyström features of a Gaussian kernel."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.metrics.pairwise import euclidean_distances

from .._core.types import Floats


@dataclass(frozen=True)
class Bumps:
    """The broadest come first."""

    centres: Floats
    rate: float
    whitening: Floats

    @classmethod
    def around(cls, centres: Floats, width: float = 5.0) -> Self:
        """`width` is in squared distances from a centre to the next."""
        squares = euclidean_distances(centres.astype(float), squared=True)
        # Few columns put the centres close together, and then they can follow finer detail.
        nearest = np.where(squares > 1e-9, squares, np.inf).min(axis=1)
        rate = 1 / min(width * float(np.median(nearest)), float(squares.mean()) or 1.0)
        values, vectors = np.linalg.eigh(np.exp(-rate * squares))
        kept = np.flatnonzero(values > 1e-5 * values[-1])[::-1]
        return cls(centres, rate, (vectors[:, kept] / np.sqrt(values[kept])).astype(np.float32))

    def at(self, points: Floats) -> Floats:
        exponent = points @ (2 * self.rate * self.centres.T)
        exponent -= self.rate * np.sum(points**2, axis=1, keepdims=True)
        exponent -= self.rate * np.sum(self.centres**2, axis=1)
        return np.exp(exponent.clip(min=-40), out=exponent) @ self.whitening
