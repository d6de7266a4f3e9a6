"""The search for the subspace in which two samples differ most, by uLSIF's divergence."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import expm, solve

from ppdre.interface import Floats, SamplePair

from ._kernels import gaussian_kernel, ridge_path, squared_distances

RELATIVE_BANDWIDTHS = np.array([0.75, 1.0, 1.25])
PENALTIES = np.logspace(-3, 1, 9)
MEDIAN_ROWS = 200
STEPS_PER_SELECTION = 10
LARGEST_ANGLE, SMALLEST_ANGLE = 1.0, 1e-3
RELATIVE_TOLERANCE = 1e-5

Splits = list[tuple[SamplePair, SamplePair]]


@dataclass(frozen=True)
class Candidate:
    """A subspace, as orthonormal rows, with the σ and λ of lowest held-out loss in it."""

    loss: float
    basis: Floats
    bandwidth: float
    penalty: float
    relative_bandwidth: float


@dataclass(frozen=True)
class SubspaceFit:
    """uLSIF on projected rows. `kernels` holds the numerator's, then the denominator's."""

    basis: Floats
    kernels: list[Floats]
    coefficients: Floats
    objective: float

    @classmethod
    def solve(
        cls, samples: SamplePair, centres: Floats, basis: Floats, bandwidth: float, penalty: float
    ) -> Self:
        kernels = _kernels(samples, centres, basis, bandwidth)
        target, gram = _moments(kernels)
        coefficients = solve(gram + penalty * np.eye(len(gram)), target, assume_a="pos")
        return cls(basis, kernels, coefficients, 0.5 * float(target @ coefficients))

    def gradient(self, samples: SamplePair, centres: Floats, bandwidth: float) -> Floats:
        """Return the objective's gradient in the basis, without forming any (x − c)(x − c)ᵀ."""
        numerator, denominator = self.kernels
        row_weights = (
            np.full(len(numerator), 1 / len(numerator)),
            -(denominator @ self.coefficients) / len(denominator),
        )
        gradient = np.zeros_like(self.basis)
        projected_centres = self.basis @ centres.T
        for sample, kernel, weights in zip(samples, self.kernels, row_weights, strict=True):
            projected = self.basis @ sample.rows.T
            # Σ_l w_il U(x_i − c_l) for each row, and Σ_i w_il U(x_i − c_l) for each centre.
            by_row = projected * (kernel @ self.coefficients)
            by_row -= (projected_centres * self.coefficients) @ kernel.T
            by_centre = (projected * weights) @ kernel - projected_centres * (weights @ kernel)
            gradient += (by_row * weights) @ sample.rows - (by_centre * self.coefficients) @ centres
        return -gradient / bandwidth**2


def search_subspace(
    samples: SamplePair,
    splits: Splits,
    centres: Floats,
    start: Floats,
    max_steps: int,
    floor: float,
) -> Candidate:
    """Climb on `samples`, reselecting σ and λ on `splits`; return the best candidate met."""
    best = current = _select(splits, centres, start, floor)
    if len(start) == samples.n_columns:  # distances do not change under a rotation
        return best
    for done in range(0, max_steps, STEPS_PER_SELECTION):
        n_steps = min(STEPS_PER_SELECTION, max_steps - done)
        basis = _climb(samples, centres, current, n_steps)
        if basis is current.basis:
            break
        current = _select(splits, centres, basis, floor)
        best = min(best, current, key=lambda candidate: candidate.loss)
    return best


def _climb(samples: SamplePair, centres: Floats, start: Candidate, n_steps: int) -> Floats:
    """Rotate the basis along the gradient, with a backtracking search for each angle."""
    fit = SubspaceFit.solve(samples, centres, start.basis, start.bandwidth, start.penalty)
    angle = LARGEST_ANGLE / 4
    for _ in range(n_steps):
        skew = fit.basis.T @ fit.gradient(samples, centres, start.bandwidth)
        skew = skew - skew.T
        skew /= np.linalg.norm(skew) or 1.0
        while True:
            basis = fit.basis @ expm(angle * skew)
            trial = SubspaceFit.solve(samples, centres, basis, start.bandwidth, start.penalty)
            if trial.objective > fit.objective * (1 + RELATIVE_TOLERANCE):
                break
            angle /= 2
            if angle < SMALLEST_ANGLE:
                return fit.basis
        fit, angle = trial, min(1.5 * angle, LARGEST_ANGLE)
    return fit.basis


def _select(splits: Splits, centres: Floats, basis: Floats, floor: float) -> Candidate:
    bandwidths = RELATIVE_BANDWIDTHS * _typical_bandwidth(splits[0][0], centres, basis)
    losses = np.zeros((len(bandwidths), len(PENALTIES)))
    for training, validation in splits:
        for row, bandwidth in zip(losses, bandwidths, strict=True):
            target, gram = _moments(_kernels(training, centres, basis, bandwidth))
            coefficients = np.maximum(ridge_path(gram, target, PENALTIES), 0)
            numerator, denominator = (
                np.maximum(kernel @ coefficients, floor)
                for kernel in _kernels(validation, centres, basis, bandwidth)
            )
            row += ((denominator**2).mean(axis=0) - 2 * numerator.mean(axis=0)) / len(splits)
    i, j = np.unravel_index(losses.argmin(), losses.shape)
    chosen = map(float, (bandwidths[i], PENALTIES[j], RELATIVE_BANDWIDTHS[i]))
    return Candidate(float(losses[i, j]), basis, *chosen)


def _typical_bandwidth(samples: SamplePair, centres: Floats, basis: Floats) -> float:
    """Return √(½ median squared projected distance), from rows to centres that differ."""
    rows = np.vstack([sample.rows[:: -(-len(sample) // MEDIAN_ROWS)] for sample in samples])
    squares = squared_distances(rows @ basis.T, centres @ basis.T)
    squares = squares[squares > 1e-12 * squares.mean()]
    return float(np.sqrt(np.median(squares) / 2)) if len(squares) else 1.0


def _kernels(samples: SamplePair, centres: Floats, basis: Floats, bandwidth: float) -> list[Floats]:
    return [gaussian_kernel(s.rows @ basis.T, centres @ basis.T, bandwidth) for s in samples]


def _moments(kernels: list[Floats]) -> tuple[Floats, Floats]:
    """Return h = E_P ψ and H = E_Q ψψᵀ."""
    numerator, denominator = kernels
    return numerator.mean(axis=0), denominator.T @ denominator / len(denominator)
