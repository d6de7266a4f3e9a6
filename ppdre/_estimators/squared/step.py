"""One evaluation of a factor's profiled loss and its gradient.

The coefficients are optimal, so the gradient needs no derivative through the solve.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg.blas import dsyrk
from scipy.linalg.lapack import dposv

from ..._core.types import Floats
from .curve import BUMP_REACH, gaussian_bumps

# The nodes per unit bump width. Binning errs by the square of their spacing.
NODES_PER_UNIT = 16


@dataclass(frozen=True)
class FactorProblem:
    """Minimise Σ_Q mass f(aᵀx)² − 2 Σ_P mass f(aᵀx) + penalty ‖β‖² over a factor f.

    `columns` has shape (columns, rows), the numerator's rows first. A row's mass is its share
    of its sample times the ratio so far, which is squared in the denominator.
    """

    columns: Floats
    masses: Floats
    n_numerator: int
    penalty: float


class Step(NamedTuple):
    """`coefficients` holds the bumps' heights, then the constant."""

    loss: float
    coefficients: Floats
    direction_gradient: Floats
    centre_gradient: Floats


def exact_step(problem: FactorProblem, direction: Floats, centres: Floats) -> Step:
    """Evaluate every bump at every row: O(nd + nJ²)."""
    in_numerator = np.arange(len(problem.masses)) < problem.n_numerator
    masses = problem.masses * np.array([in_numerator, ~in_numerator])
    loss, coefficients, slopes, centre_gradient = _solve(
        direction @ problem.columns, masses, centres, problem.penalty
    )
    return Step(loss, coefficients, problem.columns @ (masses * slopes).sum(0), centre_gradient)


def binned_step(problem: FactorProblem, direction: Floats, centres: Floats) -> Step:
    """Share each row's mass between its two nearest of G nodes: O(nd + GJ²)."""
    position = (NODES_PER_UNIT * direction) @ problem.columns
    # Beyond the bumps' reach f is constant, so outliers can sit at the edge of a fine grid.
    reach = (
        NODES_PER_UNIT * (centres.min() - BUMP_REACH),
        NODES_PER_UNIT * (centres.max() + BUMP_REACH),
    )
    low, high = position.min(), position.max()
    if low < reach[0] or high > reach[1]:
        position.clip(*reach, out=position)
        low, high = position.min(), position.max()
    first = int(np.floor(low))
    n_nodes = int(high - first) + 3
    position -= first
    # One histogram serves both samples: the denominator's nodes follow the numerator's.
    position[problem.n_numerator :] += n_nodes
    node = position.astype(np.intp)
    upper_mass = np.subtract(position, node, out=position)
    upper_mass *= problem.masses
    upper = np.bincount(node, upper_mass, 2 * n_nodes)
    masses = np.subtract(np.bincount(node, problem.masses, 2 * n_nodes), upper, dtype=float)
    masses[1:] += upper[:-1]

    nodes = np.arange(first, first + n_nodes) / NODES_PER_UNIT
    loss, coefficients, slopes, centre_gradient = _solve(
        nodes, masses.reshape(2, -1), centres, problem.penalty
    )
    slopes = slopes.ravel()
    upper_mass *= (slopes[1:] - slopes[:-1]).take(node)
    pull = slopes.take(node)
    pull *= problem.masses
    pull += upper_mass
    return Step(loss, coefficients, problem.columns @ pull, centre_gradient)


def _solve(
    points: Floats, masses: Floats, centres: Floats, penalty: float
) -> tuple[float, Floats, Floats, Floats]:
    """Fit f to the numerator's and the denominator's masses at some points.

    Return the loss, the coefficients, the loss's slope in the position of a unit of each
    sample's mass at each point, and its gradient in the centres.
    """
    numerator_mass, denominator_mass = masses
    basis = np.empty((len(centres) + 1, len(points)))
    bumps = gaussian_bumps(points, centres, out=basis[:-1])
    basis[-1] = 1.0
    target = basis @ numerator_mass
    gram = dsyrk(1.0, (basis * np.sqrt(np.abs(denominator_mass))).T, trans=1, lower=1)
    gram.flat[:: len(gram) + 1] += penalty
    _, coefficients, failed = dposv(gram, target, lower=1, overwrite_a=1)
    if failed:
        raise np.linalg.LinAlgError(f"penalty={penalty:g} is too small to solve for a factor.")

    heights = coefficients[:-1]
    value = coefficients @ basis
    slope = (heights * centres) @ bumps - points * (value - coefficients[-1])
    residual = 2 * (denominator_mass * value - numerator_mass)
    centre_gradient = heights * (bumps @ (residual * points) - centres * (bumps @ residual))
    slopes = np.array([-2 * slope, 2 * value * slope])
    return -float(target @ coefficients), coefficients, slopes, centre_gradient
