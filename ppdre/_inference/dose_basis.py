"""The curves that a dose can follow: a spline, with a level of its own for each shared dose."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import eigh

from .._core.spline_basis import SplineBasis
from .._core.types import Floats
from .._weights.study import shared_doses


@dataclass(frozen=True)
class DoseBasis:
    """A curve has a height at each node of the `spline`, if any, and then at each of `levels`."""

    spline: SplineBasis | None
    levels: Floats

    @classmethod
    def over(cls, doses: Floats, n_knots: int) -> Self:
        levels = shared_doses(doses)
        return cls(SplineBasis.over(doses[~np.isin(doses, levels)], n_knots), levels)

    @property
    def points(self) -> Floats:
        return np.append(self.spline.nodes if self.spline else [], self.levels)

    def design(self, doses: Floats) -> Floats:
        """Return an array of shape (doses, heights). Straight lines join what lies apart."""
        points = self.points
        order = np.argsort(points, kind="stable")
        units = np.eye(len(points))[:, order]
        design = np.transpose([np.interp(doses, points[order], unit) for unit in units])
        if self.spline is not None:
            nodes = self.spline.nodes
            inside = (doses >= nodes[0]) & (doses <= nodes[-1]) & ~np.isin(doses, self.levels)
            design[inside] = np.pad(
                self.spline.design(doses[inside]), [(0, 0), (0, len(self.levels))]
            )
        return design


@dataclass(frozen=True)
class Shapes:
    """A constant, a line, a jump at each level, and then ever rougher curves, all of variance 1.

    `heights` has a column for each. `scales` are their sizes in a smooth curve, against the first
    that bends. The first `n_plain` do not bend.
    """

    heights: Floats
    scales: Floats
    n_plain: int

    @classmethod
    def of(cls, basis: DoseBasis, doses: Floats, weights: Floats) -> Self:
        spline, n_levels = basis.spline, len(basis.levels)
        assert spline is not None
        design, steps = spline.design(doses), np.diff(spline.nodes)
        steps = np.minimum(steps / np.median(steps), 3)  # smoothness means little across a gap
        slopes = np.diff(np.eye(len(spline.nodes)), axis=0) / steps[:, None]
        bends = np.diff(slopes, axis=0) / np.sqrt(steps[1:] + steps[:-1])[:, None]
        gram = (design.T * weights) @ design / weights.sum() + 1e-12 * np.eye(len(spline.nodes))
        roughness, smooth = eigh(bends.T @ bends, gram)
        line = np.append(0, steps.cumsum())
        line -= gram.sum(axis=0) @ line
        smooth[:, 0], smooth[:, 1] = 1, line / np.sqrt(line @ gram @ line)
        smooth = np.vstack([smooth, spline.design(basis.levels) @ smooth])
        shares = weights @ (doses[:, None] == basis.levels) / weights.sum()
        jumps = np.eye(len(smooth), n_levels, -len(line)) - shares
        jumps /= np.sqrt(shares * (1 - shares))
        scales = np.append(np.ones(2 + n_levels), np.sqrt(roughness[2:3] / roughness[2:]))
        return cls(np.hstack([smooth[:, :2], jumps, smooth[:, 2:]]), scales, 2 + n_levels)
