"""The estimator class: a thin shell over the search."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from threadpoolctl import threadpool_limits
from tqdm.auto import tqdm

from .._core.checks import check_flag
from .._core.ridges import RidgeProduct
from .._core.samples import SamplePair
from .._core.types import Seed
from .._engine.columns import ColumnMap
from .._engine.fit import fit
from .._engine.forest import Forest
from .._engine.settings import Settings
from .._engine.two_samples.boosting import can_boost
from .._engine.two_samples.search import Search
from .._engine.waves import Waves
from .._tables.encoding import TableEncoder
from .._tables.width import MAX_COLUMNS
from .naming import column_names
from .pursuit import PursuitEstimator


class LogisticPPDRE(PursuitEstimator):
    """A density ratio as a product of ridge functions, fitted under the logistic loss.

    log r(x) = c + Σ g_k(a_kᵀ t(x)) + trees(x) + waves(x), where t maps each column monotonically
    and may append 0/1 columns for rules such as ``[age > 40 & site=A]``. The number of factors,
    their smoothness and the map t are chosen from the data. The waves follow a shift that is spread
    thinly over many directions, as in embeddings. They and the boosted trees are added only where
    they lower the loss on held-out rows. Without evidence of a shift the ratio is exactly 1.

    Takes at most 5000 columns after encoding. Each factor is constant far from the rows that it was
    fitted on. The factors are in order of their shares, the largest first.

    Parameters
    ----------
    missing : {"raise", "indicator"}
        Whether missing values are an error, or are modelled with an indicator column.
    identifiers : {"raise", "drop"}
        Whether identifier-like columns are an error, or are left out.
    trees : bool
        Whether boosted trees and waves may be added. Without them the ratio is a product of its
        factors, which is less accurate on wide tables.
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
        The transform, the start and the numbers of factors, trees and waves that were chosen.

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
    _max_columns = MAX_COLUMNS
    _keeps_float32 = True
    _vectors: tuple[slice, ...] = ()  # for a caller that passes rows which it has encoded itself
    _settings = Settings()
    _shrinks = True
    _both_normal = False  # the fit is the plain ratio of two normals; not saved
    _scaled_by = ColumnMap
    _scaling: ColumnMap

    def __init__(
        self,
        *,
        missing: str = "raise",
        identifiers: str = "raise",
        trees: bool = True,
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
        self.trees = trees

    def _column_names(self, encoder: TableEncoder) -> list[str]:
        return column_names(encoder, self._scaling)

    def _check_params(self) -> None:
        super()._check_params()
        check_flag("trees", self.trees)

    def _scale(self, samples: SamplePair) -> SamplePair:
        return samples  # the search chooses the scaling

    def _fit_encoded(self, samples: SamplePair, rng: np.random.Generator) -> None:
        super()._fit_encoded(samples, rng)
        product, explanation = self._product, self._explanation
        order = np.argsort(-explanation.divergences, kind="stable")
        curves = tuple(product.curves[factor] for factor in order)
        self._product = RidgeProduct(product.directions[order], curves, product.intercept)
        self._explanation = explanation.reordered(order)

    def _pursue(
        self, samples: SamplePair, rng: np.random.Generator
    ) -> tuple[RidgeProduct, dict[str, Any]]:
        settings = self._settings
        if not self.trees:
            settings = replace(settings, trees=False, kernel=False)
        elif not can_boost():
            settings = replace(settings, trees=False)
        samples = replace(samples, vectors=(*self._vectors, *self._encoder.vectors))
        n_threads = effective_n_jobs(self.n_jobs)
        with (
            threadpool_limits(1, "blas"),
            ThreadPoolExecutor(n_threads) as threads,
            tqdm(desc="Pursuit", unit=" steps", disable=not self.verbose, leave=False) as progress,
        ):
            mapper = threads.map if n_threads > 1 else map
            search = Search(rng, settings, self.cv, mapper, partial(_show, progress))
            fitted = fit(samples, search, transform=self.standardize, shrink=self._shrinks)
        if (normal := fitted.solution.normal and not fitted.others) != self._both_normal:
            self._both_normal = normal
        self._scaling, self._other_terms = fitted.columns, dict(fitted.others)
        forest, waves = map(fitted.others.get, ("trees", "waves"))
        return fitted.product, {
            "transform": fitted.transform if self.standardize else "none",
            "start": "constant" if fitted.solution.quadratics is None else "gaussian",
            "n_factors": len(fitted.product.curves),
            "n_trees": len(forest.leaves) if isinstance(forest, Forest) else 0,
            "n_waves": len(waves.phases) if isinstance(waves, Waves) else 0,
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
