"""The estimator class: a thin shell over the search."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from threadpoolctl import threadpool_limits
from tqdm.auto import tqdm

from .._core.ridges import RidgeProduct
from .._core.samples import SamplePair
from .._core.types import Seed
from .._engine.settings import Settings
from .._engine.two_samples.search import search
from .explanation import Explanation
from .pursuit import PursuitEstimator


class LogisticPPDRE(PursuitEstimator):
    """A density ratio as a product of ridge functions, fitted under the logistic loss.

    log r(x) = c + Σ g_k(a_kᵀ t(x)), where t maps each column monotonically and may append 0/1
    columns for rules such as ``[age > 40 & site=A]``. The number of factors, their smoothness
    and the map t are chosen from the data. Without evidence of a shift the ratio is exactly 1.

    Takes at most 1000 columns after encoding. Each factor is constant far from the rows that
    it was fitted on. The factors are in order of their shares, the largest first.

    Parameters
    ----------
    missing : {"raise", "indicator"}
        Whether missing values are an error, or are modelled with an indicator column.
    identifiers : {"raise", "drop"}
        Whether identifier-like columns are an error, or are left out.
    cv : int
        Number of folds for the Gaussian start.
    standardize : bool
        Whether to transform the columns. Without it, `directions_` act on them as they are.
    n_jobs : int, optional
        Threads, which help from about 20,000 rows. The result does not depend on it.
    verbose : bool
        Whether to show progress.
    random_state : int or numpy.random.Generator, optional
        The only source of randomness.

    Attributes
    ----------
    best_params_ : dict
        The transform, the start and the number of factors that were chosen.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> p, q = rng.normal(size=(2, 2000, 5))
    >>> p[:, 2] += 1
    >>> model = LogisticPPDRE(random_state=0).fit(p, q)
    >>> int(np.argmax(np.abs(model.directions_[0])))
    2
    """

    _saved_as = "LogisticPPDRE"
    _max_columns = 1000
    _settings = Settings()
    _shrinks = True
    _both_normal = False  # the fit is the plain ratio of two normals; not saved

    def __init__(
        self,
        *,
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
        self.missing = missing
        self.identifiers = identifiers

    def _scale(self, samples: SamplePair) -> SamplePair:
        return samples  # the search chooses the scaling

    def _fit_encoded(self, samples: SamplePair, rng: np.random.Generator) -> None:
        super()._fit_encoded(samples, rng)
        product, explanation = self._product, self._explanation
        order = np.argsort(-explanation.divergences, kind="stable")
        curves = tuple(product.curves[factor] for factor in order)
        self._product = RidgeProduct(product.directions[order], curves, product.intercept)
        self._explanation = Explanation(explanation.divergences[order], explanation.ranges[order])

    def _pursue(
        self, samples: SamplePair, rng: np.random.Generator
    ) -> tuple[RidgeProduct, dict[str, Any]]:
        n_threads = effective_n_jobs(self.n_jobs)
        with (
            threadpool_limits(1, "blas"),
            ThreadPoolExecutor(n_threads) as threads,
            tqdm(desc="Pursuit", unit=" steps", disable=not self.verbose, leave=False) as progress,
        ):
            solution = search(
                samples,
                rng,
                self._settings,
                transform=self.standardize,
                n_folds=self.cv,
                mapper=threads.map if n_threads > 1 else map,
                on_step=partial(_show, progress),
            )
            if solution.normal != self._both_normal:
                self._both_normal = solution.normal
            solution = solution if self._shrinks else solution.unshrunk()
            product, self._scaling, transform = solution.export().finish(transform=self.standardize)
        return product, {
            "transform": transform if self.standardize else "none",
            "start": "constant" if solution.quadratics is None else "gaussian",
            "n_factors": len(product.curves),
        }


def _show(progress: tqdm, state: str) -> None:
    progress.set_postfix_str(state, refresh=False)
    progress.update()


class UnshrunkPPDRE(LogisticPPDRE):
    """For a mean held-out log ratio, when the two samples are of one size.

    Shrinkage improves the ratio at each row but lowers its mean. Without it, the errors of the
    two fitted normals cancel in that mean.
    """

    _shrinks = False
