"""Replaces a kernel model, which is a list of rows, by a sum of waves that predicts alike.

exp(−|x − c|²) is the bell exp(−|x|²) times a ridge function of c · x, so the waves lie under that
bell too. They start at random and learn the model's values between the rows. Each is a dense
mixture of many rows, and there are too few of them to span the rows.
"""

from typing import NamedTuple

import numpy as np
from sklearn.utils import gen_batches

from ..._core.types import Floats
from .kernel import KernelSum, bells, closeness, squared_lengths


class Student(NamedTuple):
    """`intercept` + exp(−|x|²) (`slope` · x + Σ `amplitudes` cos(`frequencies` · x + `phases`))."""

    intercept: float
    slope: Floats
    frequencies: Floats
    phases: Floats
    amplitudes: Floats


def distil(
    teacher: KernelSum, rows: Floats, rng: np.random.Generator, *, rows_per_wave: int = 4
) -> tuple[Student, Floats]:
    """Return the waves, and the mean square of the teacher's slope along each column.

    The `rows` are in random order.
    """
    n_rows = len(rows)
    points = _between(rows, int(np.clip(4 * n_rows, 3000, 30_000)), rng)
    targets, bell = teacher.at(points), bells(-squared_lengths(points))
    gradients = teacher.gradients(points[:512])
    slope = gradients.mean(axis=0)
    plain = np.column_stack([bell * (points @ slope), bell])
    line = plain @ _least_squares(plain, targets)[0]
    # The mean slope of a teacher that bends much is mostly noise, which waves would have to undo.
    rest = targets - line * (line.var() / (targets.var() or 1)) ** 3
    rest = (rest - rest.mean()) / (rest.std() or 1)

    n_waves = int(min(n_rows / rows_per_wave, 4 * n_rows**0.5, 320))
    frequencies = _mixtures(gradients - slope, points[:512], n_waves, rng)
    n_steps = int(max(14 * n_rows**0.5, 200))
    phases = _train(points, bell / bell.mean(), rest.astype(np.float32), frequencies, n_steps, rng)

    waves = bell[:, None] * np.cos(points @ frequencies.T + phases)
    weights, intercept = _least_squares(np.hstack([plain, waves]), targets)
    frequencies = np.vstack([0 * slope, frequencies])  # the bell itself is a wave that stands still
    student = Student(intercept, slope * weights[0], frequencies, np.append(0, phases), weights[1:])
    return student, np.mean(gradients.astype(float) ** 2, axis=0)


def _between(rows: Floats, n_points: int, rng: np.random.Generator, *, near: int = 16) -> Floats:
    """Return points that stand in for new rows: each on the line from a row to a neighbour."""
    some = rows[:2000]
    batches = (closeness(rows[part], some) for part in gen_batches(len(rows), 1024))
    nearest = np.vstack(
        [np.argpartition(each, -near, axis=1)[:, -near:].copy() for each in batches]
    )
    points = np.empty((n_points, rows.shape[1]), np.float32)
    for part in gen_batches(n_points, 256):
        turn = np.arange(part.start, part.stop) % len(rows)
        share = rng.uniform(-0.05, 1.05, (len(turn), 1)).astype(np.float32)
        neighbours = some[nearest[turn, rng.integers(near, size=len(turn))]]
        points[part] = neighbours + share * (rows[turn] - neighbours)
    return points


def _mixtures(gradients: Floats, points: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Return random frequencies, mostly in the directions along which the teacher bends."""
    mixed = rng.standard_normal((count, len(gradients)), np.float32) @ gradients
    mixed /= np.abs(mixed).max() or 1
    values, vectors = np.linalg.eigh(mixed @ mixed.T)
    # Halfway to orthogonal, so that weak directions get a start as well.
    mixed = (vectors * (values + 1e-3 * values.mean() + 1e-9) ** -0.25) @ (vectors.T @ mixed)
    return mixed * (2 / ((mixed @ points.T).std() or 1))


def _train(
    points: Floats,
    bell: Floats,
    targets: Floats,
    frequencies: Floats,
    n_steps: int,
    rng: np.random.Generator,
    *,
    batch_size: int = 128,
) -> Floats:
    """Lower the squared error by Adam. Move `frequencies` in place, and return the phases.

    A whole frequency shares one step size, so that it stays among the directions of the rows.
    """
    phases = rng.uniform(0, 2 * np.pi, len(frequencies)).astype(np.float32)
    amplitudes = rng.normal(0, 0.02, len(frequencies)).astype(np.float32)
    parameters = [frequencies, phases[:, None], amplitudes[:, None]]
    rates = [1.2 / float(np.sqrt(squared_lengths(points).mean())), 0.03, 0.002]
    momenta = [np.zeros_like(each) for each in parameters]
    squares = np.zeros((3, len(frequencies), 1), np.float32)
    for step in range(1, n_steps + 1):
        batch = rng.integers(len(points), size=batch_size)
        some = points[batch]
        angles = some @ frequencies.T + phases
        waves = np.cos(angles)
        errors = (waves @ amplitudes * bell[batch] - targets[batch]) * bell[batch]
        pulls = np.sin(angles) * errors[:, None] * -amplitudes
        gradients = [pulls.T @ some, pulls.sum(axis=0)[:, None], (errors @ waves)[:, None]]
        pace = min(1, step / 20, 2 * (1 - step / n_steps))
        frequencies *= 1 - 3 * pace / n_steps  # what is left of the random start would be noise
        for own, rate, gradient, momentum, square in zip(
            parameters, rates, gradients, momenta, squares, strict=True
        ):
            square += 0.02 * (squared_lengths(gradient)[:, None] - square)
            momentum *= 0.9
            momentum += gradient
            size = 0.1 * rate * pace / np.sqrt(square / (1 - 0.98**step) + 1e-20)
            own -= np.multiply(momentum, size, out=gradient)
    return phases


def _least_squares(design: Floats, targets: Floats) -> tuple[Floats, float]:
    """Return the weights and the intercept, with just enough penalty to keep the weights tame."""
    means, spreads = design.mean(axis=0), design.std(axis=0) + 1e-20
    scaled = (design - means) / spreads
    moments = scaled.T @ scaled + 1e-3 * len(design) * np.eye(len(means))
    weights = np.linalg.solve(moments, (targets - targets.mean()).astype(np.float32) @ scaled)
    return weights / spreads, float(targets.mean() - means @ (weights / spreads))
