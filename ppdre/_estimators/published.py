"""PPDRE, the published method: a thin shell over the grid search."""

from functools import partial
from itertools import product
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from .._core.checks import check_choice, check_flag, check_fraction, check_integer
from .._core.grid import (
    Grid,
    IntegerGrid,
    integer_grid,
    positive_grid,
    try_settings,
)
from .._core.losses import LOSSES
from .._core.ridges import RidgeProduct
from .._core.samples import SamplePair
from .._core.types import Seed
from .pursuit import PursuitEstimator
from .squared.factor import Setting
from .squared.path import fit_product, validate


class PPDRE(PursuitEstimator):
    """Projection pursuit density ratio estimation, as published.

    The ratio is a product of ridge factors, each a constant plus Gaussian bumps along one
    direction, added one at a time under the squared loss E_Q r² − 2 E_P r. A few rows rule that
    loss once ratios are large; `LogisticPPDRE` is then more accurate.

    Parameters
    ----------
    n_basis : int or sequence of int
        Bumps per factor. Here and in the next two, a sequence is a grid to search.
    penalty : float or sequence of float
        Ridge penalty on a factor's coefficients.
    learning_rate : float or sequence of float
        Adam's rate for the direction and the centres, at most 1.
    max_factors : int
        The most factors to try.
    max_steps : int
        The most Adam steps for one factor.
    floor : float
        The least value of a factor, below 1. It keeps the ratio positive.
    validation_loss : {"squared", "logistic"}
        The held-out loss that picks the setting and the number of factors. "squared" is the
        published rule; "logistic" is steadier when the ratio has heavy tails.
    binned : bool
        Whether to train on binned projections, which is many times faster and agrees with the
        exact loss to about three digits. Predictions are never binned.
    missing, identifiers : str
        What to do with missing values and identifier-like columns, as in `LogisticPPDRE`.
    cv, standardize, n_jobs, verbose, random_state
        As in `RatioEstimator`. The workers share out the settings of the grid.

    References
    ----------
    Wang, Huang, Gong and Zhang. Projection Pursuit Density Ratio Estimation. ICML 2025.

    Examples
    --------
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> numerator, denominator = rng.normal(1, 1, 500), rng.normal(0, 1, 500)
    >>> model = PPDRE(n_basis=20, random_state=0).fit(numerator, denominator)
    >>> (model.predict([-1.0, 2.0]) > 1).tolist()
    [False, True]
    """

    _saved_as = "PPDRE"

    def __init__(
        self,
        *,
        n_basis: IntegerGrid = (20, 50, 100),
        penalty: Grid = (0.01, 0.5, 5.0),
        learning_rate: Grid = (0.01, 0.1),
        max_factors: int = 15,
        max_steps: int = 500,
        floor: float = 0.01,
        validation_loss: str = "squared",
        binned: bool = True,
        missing: str = "raise",
        identifiers: str = "raise",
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
        self.n_basis = n_basis
        self.penalty = penalty
        self.learning_rate = learning_rate
        self.max_factors = max_factors
        self.max_steps = max_steps
        self.floor = floor
        self.validation_loss = validation_loss
        self.binned = binned
        self.missing = missing
        self.identifiers = identifiers

    def _check_params(self) -> None:
        super()._check_params()
        self._grid()
        check_integer("max_factors", self.max_factors, 1)
        check_integer("max_steps", self.max_steps, 1)
        check_choice("validation_loss", self.validation_loss, LOSSES)
        check_fraction("floor", self.floor)
        check_flag("binned", self.binned)

    def _grid(self) -> list[tuple[int, float, float]]:
        rates = positive_grid("learning_rate", self.learning_rate)
        if max(rates) > 1:
            raise ValueError(f"learning_rate must be at most 1, a bump's width; got {max(rates)}.")
        sizes = integer_grid("n_basis", self.n_basis)
        return list(product(sizes, positive_grid("penalty", self.penalty), rates))

    def _pursue(
        self, samples: SamplePair, rng: np.random.Generator
    ) -> tuple[RidgeProduct, dict[str, Any]]:
        folds = list(samples.folds(self.cv, rng))
        settings = [
            Setting(
                *point, self.max_steps, float(self.floor), self.binned, int(rng.integers(2**63))
            )
            for point in self._grid()
        ]
        trial = partial(
            validate, folds=folds, loss=self.validation_loss, max_factors=self.max_factors
        )
        results = try_settings(trial, settings, n_jobs=self.n_jobs, verbose=self.verbose)
        (loss, n_factors), best = min(zip(results, settings, strict=True), key=lambda pair: pair[0])
        with threadpool_limits(1):
            fitted = fit_product(samples, best, n_factors)
        return fitted, {
            "n_factors": len(fitted.curves),
            "n_basis": best.n_basis,
            "penalty": best.penalty,
            "learning_rate": best.learning_rate,
            "held_out_loss": loss,
        }
