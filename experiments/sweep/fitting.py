"""Building a cell's task and method, and running one on the other."""

import inspect
import random
import sys
import warnings
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from hydra.utils import instantiate

from ppdre.interface import Floats, RatioEstimator, SamplePair, Seed

from ..tasks.base import Method, Outcome, Reference, Task, Weighter

Config = Mapping[str, Any]


class ForeignEstimator(RatioEstimator):
    """Gives the estimator contract to a class with `fit(numerator, denominator)` and `predict`."""

    def __init__(self, *, config: Config, random_state: Seed = None) -> None:
        super().__init__(standardize=False, random_state=random_state)
        self.config = config

    def _fit(self, samples: SamplePair, rng: np.random.Generator) -> dict[str, Any]:
        self.model_ = instantiate(self.config, _convert_="all")
        if hasattr(self.model_, "random_state"):
            self.model_.random_state = int(rng.integers(2**31))
        numerator, denominator = samples
        extras = {}
        if (
            numerator.groups is not None
            and "groups" in inspect.signature(self.model_.fit).parameters
        ):
            extras["groups"] = (numerator.groups, denominator.groups)
        self.model_.fit(numerator.rows, denominator.rows, **extras)
        return dict(getattr(self.model_, "best_params_", {}))

    def _predict_log(self, rows: Floats) -> Floats:
        if hasattr(self.model_, "predict_log"):
            return np.ravel(self.model_.predict_log(rows))
        # Kernel estimates are often zero or negative; the metrics floor at the same value.
        return np.log(np.maximum(np.ravel(self.model_.predict(rows)), 1e-12))


def build_task(sampler: Config) -> Task:
    task = instantiate(sampler, _convert_="all")
    if not isinstance(task, Task):
        raise TypeError(f"{type(task).__name__} is not a ppdre.experiments.tasks.Task.")
    return task


def build_method(estimator: Config, seed: int) -> Method:
    """Return the seeded method, refusing bad arguments."""
    method = instantiate(estimator, _convert_="all")
    if isinstance(method, Reference):
        return method
    if isinstance(method, Weighter):
        method.random_state = seed
        return method
    if not isinstance(method, RatioEstimator):
        if not hasattr(method, "fit") or not {"predict", "predict_log"} & set(dir(method)):
            raise TypeError(
                f"{type(method).__name__} needs fit(numerator, denominator), "
                "and predict or predict_log."
            )
        method = ForeignEstimator(config=estimator)
    method.random_state = seed
    method._check_params()
    return method


def fit_and_score(sampler: Config, estimator: Config, seed: int, warm_up: Config | None) -> Outcome:
    """Run one cell. A tiny fit of `warm_up` first pays for lazy imports and compilation."""
    if warm_up is not None:
        first, second = np.random.default_rng(0).normal(size=(2, 100, 2))
        method = build_method(warm_up, seed)
        assert isinstance(method, RatioEstimator)
        with suppress(Exception), warnings.catch_warnings(action="ignore"):  # it is not the cell
            method.fit(first + 1, second)
    # A user's estimator may draw from the global generators, whose state is the worker's.
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    if "torch" in sys.modules:
        sys.modules["torch"].default_generator.manual_seed(seed)
    return build_task(sampler).run(build_method(estimator, seed), seed)
