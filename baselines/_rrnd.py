"""RRND: regularised Radon-Nikodym differentiation, by iterated Lavrentiev regularisation."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.utils import gen_batches
from tqdm.auto import tqdm

from ppdre.interface import Floats, SamplePair, Seed, check_fraction, check_integer, squared_loss

from ._baseline import Baseline, floored_log
from ._kernels import gaussian_kernel

LARGEST_PENALTY, N_PENALTIES = 0.9, 9
# The kernel matrix has trace 2, so few eigenvalues exceed a penalty and Lanczos converges fast.
KRYLOV_SIZE = 60
BLOCK_ROWS = 256


class RRND(Baseline):
    """Iterated kernel regularisation, with the kernel 1 + exp(−‖x − x′‖² / 2).

    Quasi-optimality picks the penalty for each number of iterations, and the held-out squared
    loss picks that number. The bandwidth is fixed, so the estimate is constant in many dimensions.

    Parameters
    ----------
    max_iterations : int
        The most iterations to try.
    floor : float
        The least value of the ratio, whose estimate is often negative. `best_params_` records
        the share of the denominator's rows that it raises.
    max_rows : int
        The kernel matrix of the denominator takes 0.8 GB at 10,000 rows. More are refused.
    cv, standardize, n_jobs, verbose, random_state
        As in `RatioEstimator`. `n_jobs` sets the threads of the linear algebra.

    References
    ----------
    Nguyen, Zellinger and Pereverzyev. On Regularized Radon-Nikodym Differentiation.
    JMLR 25(266), 2024.
    """

    def __init__(
        self,
        *,
        max_iterations: int = 10,
        floor: float = 0.01,
        max_rows: int = 10_000,
        cv: int = 5,
        standardize: bool = True,
        n_jobs: int | None = None,
        verbose: bool = False,
        random_state: Seed = None,
    ) -> None:
        super().__init__(
            cv=cv,
            standardize=standardize,
            n_jobs=n_jobs,
            verbose=verbose,
            random_state=random_state,
        )
        self.max_iterations = max_iterations
        self.floor = floor
        self.max_rows = max_rows

    def _check_params(self) -> None:
        super()._check_params()
        check_integer("max_iterations", self.max_iterations, 1)
        check_fraction("floor", self.floor)
        check_integer("max_rows", self.max_rows, 1)

    def _tune(self, samples: SamplePair, rng: np.random.Generator) -> dict[str, Any]:
        if len(samples.denominator) > self.max_rows:
            raise ValueError(
                f"Too many rows for RRND: the denominator has {len(samples.denominator)}, and "
                f"its kernel matrix is square. Subsample to {self.max_rows} rows, "
                "or raise max_rows."
            )
        losses = np.zeros(self.max_iterations)
        folds = samples.folds(self.cv, rng)
        for training, validation in tqdm(folds, "Tuning", self.cv, disable=not self.verbose):
            iterates = self._iterate(training)
            logs = [floored_log(iterates(sample.rows), self.floor).T for sample in validation]
            losses += [squared_loss(*pair) for pair in zip(*logs, strict=True)]
        self._iterates, self._best = self._iterate(samples), int(losses.argmin())
        fitted = self._iterates(samples.denominator.rows)[:, self._best]
        chosen = {
            "n_iterations": self._best + 1,
            "penalty": float(self._iterates.penalties[self._best]),
            "floored_share": float(np.mean(fitted < self.floor)),
        }
        penalties = _penalties(samples)[1:]
        return self._chosen(chosen, n_iterations=(1, self.max_iterations), penalty=penalties)

    def _iterate(self, samples: SamplePair) -> "Iterates":
        numerator, denominator = samples
        return Iterates.fit(
            numerator.rows, denominator.rows, _penalties(samples), self.max_iterations
        )

    def _predict_log(self, rows: Floats) -> Floats:
        return floored_log(self._iterates(rows)[:, self._best], self.floor)


@dataclass(frozen=True)
class Iterates:
    """The estimates after 1, 2, ... iterations, each with its own penalty λ.

    r_k(x) = (k E_P K(x, ·) − E_Q[K(x, ·) Σ_{j≤k} βʲ]) / λ, and `sums` holds each Σ βʲ as a column.
    """

    numerator: Floats
    denominator: Floats
    penalties: Floats
    sums: Floats

    @classmethod
    def fit(
        cls, numerator: Floats, denominator: Floats, penalties: Floats, n_iterations: int
    ) -> Self:
        """Solve (λI + M) βᵏ = λ βᵏ⁻¹ + f. The first penalty only anchors quasi-optimality."""
        matrix = gaussian_kernel(denominator, denominator, 1.0)
        matrix += 1
        matrix /= len(denominator)
        target = _kernel_means(denominator, numerator, np.ones((len(numerator), 1)))[:, 0]
        values, vectors = _ritz_pairs(matrix, target)

        # The axes are iteration, penalty and eigenvalue.
        shifted = penalties[:, None] + values
        powers = (penalties[:, None] / shifted) ** np.arange(n_iterations)[:, None, None]
        solutions = np.cumsum(powers / shifted, axis=0) * (vectors @ target)
        chosen = 1 + np.linalg.norm(np.diff(solutions, axis=1), axis=2).argmin(axis=1)
        sums = np.cumsum(solutions, axis=0)[np.arange(n_iterations), chosen] @ vectors
        return cls(numerator, denominator, penalties[chosen], sums.T)

    def __call__(self, rows: Floats) -> Floats:
        """Return an array of shape (rows, iterations)."""
        counts = np.arange(1, len(self.penalties) + 1)
        means = _kernel_means(rows, self.numerator, np.ones((len(self.numerator), 1)))
        return (counts * means - _kernel_means(rows, self.denominator, self.sums)) / self.penalties


def _penalties(samples: SamplePair) -> Floats:
    last = sum(len(sample) ** -0.5 for sample in samples)
    return np.geomspace(LARGEST_PENALTY, last, N_PENALTIES + 1)


def _kernel_means(rows: Floats, centres: Floats, weights: Floats) -> Floats:
    """Return K(rows, centres) @ weights / len(centres), without ever holding the whole of K."""
    blocks = [
        gaussian_kernel(rows[block], centres, 1.0) @ weights
        for block in gen_batches(len(rows), BLOCK_ROWS)
    ]
    return np.vstack(blocks) / len(centres) + weights.mean(axis=0)


def _ritz_pairs(matrix: Floats, start: Floats) -> tuple[Floats, Floats]:
    """Return the eigenvalues and row eigenvectors of `matrix` within the Krylov space of `start`.

    They give a smooth function of the matrix times `start` in O(n²), where all of them take O(n³).
    """
    basis = start[None] / np.linalg.norm(start)
    images = basis @ matrix
    while len(basis) < min(KRYLOV_SIZE, len(start)):
        vector = images[-1]
        for _ in range(2):  # once leaves rounding errors that grow
            vector = vector - (basis @ vector) @ basis
        length = np.linalg.norm(vector)
        if length < 1e-13:
            break
        basis = np.vstack([basis, vector / length])
        images = np.vstack([images, matrix @ basis[-1]])
    values, vectors = np.linalg.eigh(basis @ images.T)
    return values, vectors.T @ basis
