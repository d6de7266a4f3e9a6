"""The page of an effect or a curve: the answer, then its balance and its overlap."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from .._core.types import Floats, Integers
from .._estimands.curve import DoseResponse
from .._figures.curves import dose_response
from .._figures.overlap import chances_by_arm, doses_against_expected
from .._figures.weights import balance
from .._figures.weights import weights as plot_weights
from .._inference.estimate import Estimate, rounded
from .._inference.outcome import MODEL_FOLDS, fold_numbers
from .._weights.features import Features
from .._weights.study import Study
from . import frame

DRAWN_ROWS = 20_000
SHOWN_COLUMNS = 20
PENALTY = 4.0  # on features that are scaled to share one


@dataclass(frozen=True)
class Overlap:
    """Some `rows`, their treatments, and what a model that has not seen them expects."""

    rows: Integers
    given: Floats
    expected: Floats

    @classmethod
    def measure(cls, treatment: pd.Series, covariates: pd.DataFrame, **options: Any) -> Self:
        study, rng = Study.encode(treatment, covariates, **options), np.random.default_rng(0)
        given, binary = study.treatment[:, 0], len(study.members) == 2
        # The rarer values come first, so that a small arm is drawn whole.
        _, values, counts = np.unique(given, return_inverse=True, return_counts=True)
        rows = np.argsort(rng.random(len(given)) * counts[values] ** binary)[:DRAWN_ROWS]
        sample, given = study.sample.take(rows), given[rows]
        features = Features.fit([sample], rng).matrix(sample.rows).astype(float)
        folds = PredefinedSplit(fold_numbers(sample, MODEL_FOLDS, rng, given))
        if binary:
            model = LogisticRegression(C=1 / PENALTY, solver="newton-cholesky")
            expected = cross_val_predict(model, features, given, cv=folds, method="predict_proba")
            expected = expected[:, 1]
        else:
            expected = cross_val_predict(Ridge(4 * PENALTY), features, given, cv=folds)
        return cls(np.flatnonzero(study.covariates.kept)[rows], given, expected)


def render(
    answer: Estimate | DoseResponse,
    overlap: Overlap,
    premises: list[str],
    warnings: list[str],
    notes: list[str],
) -> str:
    found = answer.diagnosis
    assert found is not None
    arms = None if found.arms is None else found.arms.reset_index().to_numpy().tolist()
    if arms is not None and len(arms) == 2:
        weights, names = answer.weights[overlap.rows], [arm[0] for arm in arms]
        treated = overlap.given == overlap.given.max()
        draw = partial(chances_by_arm, overlap.expected, treated, weights, names)
    else:
        draw = partial(doses_against_expected, overlap.given, overlap.expected)
    height = max(3.4, 1.4 + 0.22 * min(len(found.balance), SHOWN_COLUMNS))
    return frame.render(
        "effect.html",
        title=answer._lines()[0],
        notes=notes,
        premises=premises,
        warnings=warnings,
        found=found,
        arms=arms,
        effect=_figures(answer) if isinstance(answer, Estimate) else None,
        curve=_curve(answer) if isinstance(answer, DoseResponse) else None,
        balance_plot=frame.picture(
            partial(balance, found, max_columns=SHOWN_COLUMNS), (5.0, height)
        ),
        overlap_plot=frame.picture(draw),
        weights_plot=frame.picture(partial(plot_weights, answer.weights)),
    )


def _figures(effect: Estimate) -> dict[str, str]:
    numbers = effect.estimate, effect.standard_error, *effect.interval(), effect.unadjusted
    names = "estimate", "error", "low", "high", "unadjusted"
    return {n: rounded(x, effect.standard_error) for n, x in zip(names, numbers, strict=True)}


def _curve(curve: DoseResponse) -> dict[str, object]:
    return {"plot": frame.picture(partial(dose_response, curve)), "table": curve._table()}
