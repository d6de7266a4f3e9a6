"""Proposes directions for a new ridge from the residuals of the current model."""

from functools import cached_property

import numpy as np

from .._core.types import Floats, Integers
from . import basis
from .newton import Model
from .normals import whitening
from .terms import Ridge, support_cost

N_CELLS = 64
CELL_SHAPES = basis.shapes((np.arange(N_CELLS) + 0.5) * 2 * basis.REACH / N_CELLS - basis.REACH)
# Prior variances of the line, the parabola and the waves under which a direction is screened.
SCREENING_VARIANCES = np.array(
    [[0.05, 1e-6, 1e-6], [1e-3, 0.05, 1e-6], [0.05, 0.02, 0.03], [1, 1, 2]]
)
MAX_AXES = 12
CLIMB_STEPS = 18
CLIMB_ROWS = 40_000
# Frequency and phase of each start's wave. Low even waves are the likeliest to find a way up.
CLIMB_WAVES = np.array([[1.4, 1.4, 1.4, 1.4, 1.2, 2.4, 2.4, 3.6], [0, 0, 0, 0, 1, 0, 1, 0.5]])


def screen(projections: Floats, residual: Floats, curvature: Floats) -> Floats:
    """Return the log evidence for a shape along each projection, by a binned score test."""
    centre, spread = basis.location_and_spread(projections)
    cells = (projections - centre) * (N_CELLS / (2 * basis.REACH) / spread) + N_CELLS / 2
    cells = np.clip(cells, 0, N_CELLS - 1, out=cells).astype(np.intp)
    residuals, curvatures = (
        np.array([np.bincount(row, weights, N_CELLS) for row in cells])
        for weights in (residual.astype(float), curvature.astype(float))
    )
    means = curvatures @ CELL_SHAPES.T / curvatures.sum(axis=1, keepdims=True)
    shapes = CELL_SHAPES - means[:, :, None]
    gradient = shapes @ residuals[:, :, None]
    hessian = (shapes * curvatures[:, None]) @ shapes.swapaxes(1, 2)
    evidence = []
    for variances in SCREENING_VARIANCES[:, np.minimum(basis.PARTS, 2)]:
        penalised = hessian + np.diag(1 / variances)
        fall = np.sum(gradient * np.linalg.solve(penalised, gradient), axis=(1, 2))
        evidence.append((fall - np.linalg.slogdet(penalised)[1] - np.log(variances).sum()) / 2)
    return np.max(evidence, axis=0)


class Directions:
    """Flat ridges that are worth fitting next, from cheap sources to dear ones."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.columns = model.pool.columns(model.transform)
        self.residual, self.curvature = model.residuals
        self.total = float(self.curvature.sum())

    def axes(self) -> list[Ridge]:
        """The best single column, and any that are nearly as good and unrelated, to add together.

        A column with two values is left to the rules.
        """
        taken = {
            t.support[0] for t in self.model.terms if isinstance(t, Ridge) and len(t.support) == 1
        }
        cuts = self.model.pool.margins.cuts
        open_axes = [j for j in range(len(cuts)) if len(cuts[j]) > 1 and j not in taken]
        if not open_axes:
            return []
        evidence = screen(self.columns[open_axes], self.residual, self.curvature)
        bar = max(evidence.max() / 3, support_cost(1, len(cuts)) + 6)
        first, *others = np.argsort(-evidence, kind="stable")[:MAX_AXES]
        chosen = [open_axes[first]]
        for column in (open_axes[other] for other in others if evidence[other] > bar):
            correlations = self.columns[chosen] @ self.columns[column] / len(self.residual)
            if np.abs(correlations).max() < 0.2:
                chosen.append(column)
        return [self._ridge(np.array([column]), np.ones(1)) for column in chosen]

    def pairs(self) -> list[Ridge]:
        """The sum or the difference of the two columns whose product the residuals follow most."""
        if len(self.columns) < 3:
            return []
        squares = self._centred**2
        noise = np.sqrt((squares * self.curvature) @ squares.T + 1)
        strength = np.triu(np.abs(self._residual_moment) / noise, 1)
        support = np.array(np.unravel_index(np.argmax(strength), strength.shape))
        return self._best(np.array([[1.0, 1.0], [1.0, -1.0]]), support, 1)

    def moments(self) -> list[Ridge]:
        """Where the residuals' mean points, and the extremes of their second moment."""
        white = self._whitening
        if len(white) < 2:
            return []
        vectors = np.linalg.eigh(white @ self._residual_moment @ white.T)[1].T
        proposed = np.vstack([white @ (self._centred @ self.residual), vectors[[0, -1]]])
        return self._best(proposed @ white, np.arange(len(self.columns)), 1)

    def waves(self, rng: np.random.Generator) -> list[Ridge]:
        """Peaks of a Fourier index, which sees shapes that two moments miss."""
        white = self._whitening
        if len(white) < 2:
            return []
        stride = slice(None, None, 1 + len(self.residual) // CLIMB_ROWS)
        whitened = white.astype(np.float32) @ self._centred[:, stride]
        n_starts = 8 * min(2 + len(white) // 3, 12)
        starts = rng.standard_normal((n_starts, len(self.columns))) @ np.linalg.pinv(white)
        peaks = climb(whitened, self.residual[stride], starts)
        return self._best(peaks @ white, np.arange(len(self.columns)), 2)

    @cached_property
    def _centred(self) -> Floats:
        return self.columns - (self.columns @ self.curvature / self.total)[:, None]

    @cached_property
    def _residual_moment(self) -> Floats:
        return (self._centred * self.residual) @ self._centred.T

    @cached_property
    def _whitening(self) -> Floats:
        scaled = self._centred * np.sqrt(self.curvature / self.total)
        return whitening(scaled @ scaled.T, ridge=1 / self.total)

    def _best(self, proposed: Floats, support: Integers, count: int) -> list[Ridge]:
        proposed = proposed[np.linalg.norm(proposed, axis=1) > 0]
        columns = self.columns if len(support) == len(self.columns) else self.columns[support]
        projections = proposed.astype(np.float32) @ columns
        evidence = screen(projections, self.residual, self.curvature)
        lengths = np.linalg.norm(projections, axis=1)
        ridges: list[Ridge] = []
        while len(ridges) < count and np.isfinite(evidence).any():
            best = np.argmax(evidence)
            ridges.append(self._ridge(support, proposed[best]))
            evidence[
                np.abs(projections @ projections[best]) >= 0.9 * lengths * lengths[best]
            ] = -np.inf
        return ridges

    def _ridge(self, support: Integers, loadings: Floats) -> Ridge:
        return Ridge.along(self.model.pool, self.model.transform, support, loadings)


def climb(whitened: Floats, residual: Floats, starts: Floats) -> Floats:
    """Move each start to a stationary point of Σ residual · cos(ω z − φ) on the unit sphere.

    The step is Newton's with the Hessian taken as isotropic, as in FastICA. The wave's linear
    and quadratic parts are taken out, since the moments cover them and here they are only noise.
    """
    frequency, quarter_turns = (
        np.resize(CLIMB_WAVES.T, (len(starts), 2)).T[:, :, None].astype(np.float32)
    )
    phase = quarter_turns * np.float32(np.pi / 2)
    damping = np.exp(-(frequency**2) / 2)
    weighted = whitened * residual
    first, second = weighted.sum(axis=1), weighted @ whitened.T
    directions = starts.astype(np.float32)
    for _ in range(CLIMB_STEPS):
        directions /= np.linalg.norm(directions, axis=1, keepdims=True) + 1e-20
        angle = (frequency * directions) @ whitened
        angle -= phase
        height = np.cos(angle) @ residual
        slope = np.sin(angle, out=angle) @ weighted.T
        low_orders = np.cos(phase) * frequency * (directions @ second) - np.sin(phase) * first
        directions = frequency * height[:, None] * directions - slope + damping * low_orders
    return directions.astype(float)
