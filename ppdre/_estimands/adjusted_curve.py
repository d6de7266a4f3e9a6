"""Fitting a curve with covariates: as arms if there are a few doses, and else as a spline."""

import numpy as np
from sklearn.base import BaseEstimator

from .._core.types import Floats
from .._inference.dose_basis import DoseBasis
from .._inference.folds import MIN_GROUPS
from .._inference.influence import covariance, group_totals
from .._inference.quantile_curve import RobustQuantiles, Warp
from .._inference.regressors import Regressors
from .._inference.robust_curve import Heights, RowCurves, model_curve
from .._weights.fitting import rows_needed
from .._weights.stabilized import fit_stabilized
from .._weights.study import Study
from .._weights.weighting import FittedWeights, Weighting
from .arms import ArmMeans
from .curve import Fitted


def adjusted_curve(
    study: Study,
    outcomes: Floats,
    warp: Warp | None,
    weighting: Weighting,
    model: BaseEstimator | None,
    n_knots: int | None,
    rng: np.random.Generator,
) -> tuple[DoseBasis, Fitted, FittedWeights]:
    """With a `warp`, fit the quantiles of the warped outcomes."""
    sample, doses = study.sample, study.treatment[:, 0]
    values = outcomes if warp is None else warp(outcomes)
    if _has_arms(study, weighting.cross_fit) and len(study.members) <= (n_knots or 10) + 2:
        basis = DoseBasis(None, np.unique(doses))
        arms = ArmMeans.fit(study, values, weighting, model, rng)
        fitted, means = arms.weights, [row[0].linear for row in arms.averages()]
        levels, freedom = np.transpose([(mean.value, mean.freedom) for mean in means])
        if warp is None:
            return basis, Heights(levels, covariance(means), freedom), fitted
        heights = arms.engine.predictions[[row[0].arm for row in arms.means]].T
        averaged = sample.weights[:, None] * (heights - levels) / len(sample)
        totals = group_totals(averaged, sample.groups)
        rows = RowCurves(
            heights, arms.engine.residuals, Heights(levels, totals.T @ totals, freedom)
        )
    else:
        # A continuous dose's ratio has so heavy a tail that balancing does better from its root.
        fitted = fit_stabilized(study, weighting, rng, 0.5 if study.arms is None else 1)
        # The default regression has a penalty to do the smoothing, so it can take more knots.
        basis = DoseBasis.over(doses, n_knots or round(len(doses) ** 0.2) + 2 + 4 * (model is None))
        if model is not None:
            return (
                basis,
                model_curve(model, basis, doses, values, sample, fitted.weights, rng),
                fitted,
            )
        rows = RowCurves.fit(basis, doses, values, Regressors.of(study.features(rng), sample), rng)
    if warp is None:
        return basis, rows.mean_curve(basis.design(doses), sample, fitted.weights), fitted
    rows = rows.recalibrated(values, basis.design(doses), sample)
    return basis, RobustQuantiles(rows, basis, doses, values, sample, fitted.weights), fitted


def _has_arms(study: Study, cross_fit: int | None) -> bool:
    groups = np.arange(len(study.sample)) if study.sample.groups is None else study.sample.groups
    return bool(study.members) and all(
        arm.sum() >= rows_needed(cross_fit) and len(np.unique(groups[arm])) >= MIN_GROUPS
        for arm in study.members
    )
