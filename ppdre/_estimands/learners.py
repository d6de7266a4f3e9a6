"""Fitting any scikit-learn learner with weights, and its loss at each row."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.base import BaseEstimator, clone, is_classifier, is_regressor
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, get_tags
from sklearn.utils.validation import has_fit_parameter

from .._core.types import Floats, Integers, Table


@dataclass(frozen=True)
class Learner:
    """An unfitted estimator, every copy of which makes the same random choices."""

    estimator: BaseEstimator
    seed: int

    @classmethod
    def of(cls, estimator: BaseEstimator, rng: np.random.Generator) -> Self:
        if not _predicts(estimator):
            raise ValueError(
                f"estimator must be a scikit-learn regressor or classifier; got {estimator!r}."
            )
        if get_tags(estimator).input_tags.pairwise:
            raise ValueError("estimator must take columns, not a precomputed kernel or distances.")
        seed = int(rng.integers(2**31))
        seeds = {
            name: seed
            for name, value in estimator.get_params().items()
            if name.split("__")[-1] == "random_state" and value is None
        }
        return cls(clone(estimator).set_params(**seeds), seed)

    def fit(self, X: Table, y: NDArray[Any], weights: Floats) -> BaseEstimator:
        """Return a fitted copy."""
        # With routing on, every step would have to ask for weights that the user never passed.
        with config_context(enable_metadata_routing=False):
            model = clone(self.estimator)
            return model.fit(X, y) if (weights == 1).all() else self._weighted(model, X, y, weights)

    def _weighted(
        self, model: BaseEstimator, X: Table, y: NDArray[Any], weights: Floats
    ) -> BaseEstimator:
        if keyword := _weight_keyword(model):
            return model.fit(X, y, **{keyword: weights})
        if isinstance(model, Pipeline) and len(model) > 1:
            # The earlier steps see every row, so that an encoder loses no category.
            head = model[:-1]
            self._weighted(model[-1], head.fit_transform(X, y), y, weights)
            model.steps[:-1] = head.steps
            return model
        rows = self._resample(y, weights)
        return model.fit(_safe_indexing(X, rows), y[rows])

    def _resample(self, y: NDArray[Any], weights: Floats) -> Integers:
        """Repeat each row as often as its weight says, rounded up or down at random."""
        start = np.random.default_rng(self.seed).random()
        counts = np.diff(np.floor(start + np.cumsum(weights / weights.mean())), prepend=0)
        if is_classifier(self.estimator) and y.ndim == 1:
            for label in np.setdiff1d(y, y[counts > 0]):  # no class may drop out
                counts[np.argmax(np.where(y == label, weights, -1))] = 1
        return np.repeat(np.arange(len(y)), counts.astype(int))


def default_losses(model: BaseEstimator, X: Table, y: NDArray[Any]) -> Floats:
    """Return each row's squared error, or its Brier score on a scale from 0 to 1.

    That score, unlike the log loss, is finite for a tree, and is the error rate of plain labels.
    """
    if is_classifier(model) and hasattr(model, "predict_proba") and y.ndim == 1:
        truth = y[:, None] == np.asarray(model.classes_)
        unseen = ~truth.any(axis=1)
        return (np.sum((model.predict_proba(X) - truth) ** 2, axis=1) + unseen) / 2
    predicted, wanted = (np.reshape(np.asarray(v), (len(y), -1)) for v in (model.predict(X), y))
    errors = predicted != wanted if is_classifier(model) else predicted - wanted.astype(float)
    return np.mean(errors**2, axis=1)


def _predicts(part: object) -> bool:
    is_estimator = hasattr(part, "__sklearn_tags__") and not isinstance(part, type)
    return is_estimator and (is_regressor(part) or is_classifier(part))


def _weight_keyword(model: BaseEstimator) -> str | None:
    """Name the argument of `fit` by which weights reach every learner in the model, if one does."""
    if isinstance(model, Pipeline):
        name, last = model.steps[-1]
        keyword = _weight_keyword(last)
        return keyword and f"{name}__{keyword}"
    inner = [_weight_keyword(part) for part in model.get_params().values() if _predicts(part)]
    if has_fit_parameter(model, "sample_weight"):
        return "sample_weight" if set(inner) <= {"sample_weight"} else None
    # A search, like a transformed target, hands its arguments on to the one model that it wraps.
    if isinstance(model, TransformedTargetRegressor) and model.regressor is not None:
        return _weight_keyword(model.regressor)
    is_search = hasattr(model, "param_grid") or hasattr(model, "param_distributions")
    return _weight_keyword(model.estimator) if is_search else None
