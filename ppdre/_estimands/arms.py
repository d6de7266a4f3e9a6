"""Each arm's mean over one population, in each subgroup."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.base import BaseEstimator
from sklearn.linear_model import LogisticRegression

from .._core.types import Floats, Integers
from .._inference.engine import Engine, Mean, Outcomes, Regression
from .._inference.folds import MIN_GROUPS, fold_numbers
from .._inference.own_model import OwnModel
from .._inference.quantities import Average
from .._inference.regression import N_FOLDS, PooledRidge
from .._inference.regressors import Regressors
from .._inference.unlearned import Unlearned
from .._inference.wild import pooled_excess
from .._tables.encoding import TableEncoder
from .._tables.encoding.problems import quoted
from .._weights.cells import log_odds, response_chances, standing_for, with_columns
from .._weights.features import Features, Kind
from .._weights.fitting import rows_needed
from .._weights.inputs import check_row_count
from .._weights.study import Study
from .._weights.weighting import FittedWeights, Weighting
from .labels import MIN_SUBGROUP_ROWS, Labels


@dataclass(frozen=True)
class ArmMeans:
    """`means[arm][subgroup]` are for the `engine`, and `weights` join all of theirs."""

    engine: Engine
    means: list[list[Mean]]
    weights: FittedWeights
    unlearned: Unlearned | None

    @classmethod
    def fit(
        cls,
        study: Study,
        values: Floats,
        weighting: Weighting,
        model: BaseEstimator | None,
        rng: np.random.Generator,
        *,
        over: int | str = "ate",
        subgroups: Integers | None = None,
    ) -> Self:
        """`over` is "ate", "overlap", or the number of the arm whose rows are the population."""
        assert study.arms is not None
        weighting.exact_columns(study.encoder)  # refuses unknown columns before any fit
        # Arms are fitted in the order in which they appear, so that their labels cannot matter.
        arms, order = pd.factorize(study.arms)
        members, seen = arms == np.arange(len(order))[:, None], ~np.isnan(values)
        subgroups = np.zeros(len(arms), int) if subgroups is None else subgroups
        within = subgroups == np.arange(subgroups.max() + 1)[:, None]
        sample = with_columns(study.sample, within.T[:, len(within) == 1 :])
        sides = (members & seen)[int(len(members) == 2 and seen.all()) :].astype(float)
        regressors = Regressors.of(Features.fit([sample], rng, study.encoder, sides.T), sample)
        matrix = regressors.matrix

        chances = _propensities(
            regressors, members, study.encoder, weighting, over == "overlap", rng
        )
        own = np.take_along_axis(chances, arms[None], axis=0)[0]
        if over == "overlap":
            plain = 1 / np.sum(1 / chances, axis=0) / own
            population = plain**2  # its conditional mean is e(1 − e), even if e is a little off
        elif isinstance(over, int):
            plain, population = chances[list(order).index(over)] / own, study.members[over]
        else:
            plain, population = 1 / own, np.ones(len(own))
        responding = sample if seen.all() else with_columns(sample, members.T)
        plain = (
            plain
            * sample.weights
            / response_chances(responding, seen, study.encoder, weighting, rng)
        )
        population = population * sample.weights

        balanced = np.zeros(len(arms))
        for arm in members:
            for rows in within:
                cell, wanted = arm & rows & seen, population * rows
                total = (sample.weights @ arm) * wanted.sum() / population.sum()
                plain[cell] *= total / plain[cell].sum()
                shares = standing_for(sample, study.encoder, weighting, matrix, cell, plain, wanted)
                balanced += total * shares
        final = weighting.adjusted(balanced, study.covariates)
        # The diagnosis of the weighted arms says more of their overlap than the ratio can.
        fitted = FittedWeights(weighting, (), 0.0, study.covariates, plain, balanced, final)

        outcomes = Outcomes(sample, arms, values)
        regression: Regression
        if model is None:
            folds = fold_numbers(sample, N_FOLDS, rng, (2 * arms + seen) * len(within) + subgroups)
            regressors = regressors.with_selections([*sides], folds)
            regression = PooledRidge.of(regressors, outcomes, folds).tamed(outcomes)
        else:
            regression = OwnModel.fit(model, outcomes, rng)
        means = [
            [Mean.of(arm, members[arm] & rows & seen, population * rows, final) for rows in within]
            for arm in np.argsort(order).tolist()
        ]
        engine = Engine(outcomes, regression)
        corrections = np.bincount(arms, final * engine.residuals) / np.bincount(arms, final)
        return cls(engine, means, fitted, Unlearned.measure(engine, corrections, rng))

    def averages(self) -> list[list[Average]]:
        """Estimate the `means`. A user's own regression gets the plain formula."""
        averages = [[self.engine.estimate(mean) for mean in row] for row in self.means]
        if not isinstance(self.engine.regression, PooledRidge):
            return averages
        shifts = np.array(
            [pooled_excess(self.engine, own) for own in zip(*self.means, strict=True)]
        ).T
        for row, means, own in zip(averages, self.means, shifts, strict=True):
            for j, doubts in enumerate(np.diag(own)):
                linear, arm = row[j].linear.moved(own[j], doubts), means[j].arm
                if self.unlearned:
                    linear = linear.moved(self.unlearned.shifts[arm], self.unlearned.doubts[arm])
                row[j] = replace(row[j], linear=linear)
        return averages

    def moved(self, mean: Mean) -> float:
        """How far clipping or tempering moved a mean."""
        before = self.weights.unadjusted * mean.seen
        return float((mean.weights - before / before.sum()) @ self.engine.residuals)


def check_cells(
    study: Study, values: Floats, cross_fit: int | None, subgroups: Labels | None = None
) -> None:
    for role, rows, minimum in _cells(study, cross_fit, subgroups):
        seen, groups = rows & ~np.isnan(values), study.sample.groups
        role += ", counting rows with an outcome," * bool((seen != rows).any())
        check_row_count(role, seen.sum(), minimum)
        if groups is not None and (n_groups := len(np.unique(groups[seen]))) < MIN_GROUPS:
            raise ValueError(
                f"Too few groups: {role} has {n_groups}; at least {MIN_GROUPS} needed."
            )


def _cells(
    study: Study, cross_fit: int | None, subgroups: Labels | None
) -> Iterator[tuple[str, NDArray[np.bool_], int]]:
    for name, arm in zip(study.arm_names, study.members, strict=True):
        role = f"the arm with the treatment {quoted(name)}"
        yield role, arm, rows_needed(cross_fit)
        if subgroups is not None:
            codes = subgroups.codes[study.covariates.kept]
            for number, label in enumerate(subgroups.names):
                yield (
                    f"{role} in the subgroup {quoted(label)}",
                    arm & (codes == number),
                    MIN_SUBGROUP_ROWS,
                )


def _propensities(
    regressors: Regressors,
    members: NDArray[np.bool_],
    encoder: TableEncoder,
    weighting: Weighting,
    defining: bool,
    rng: np.random.Generator,
) -> Floats:
    """Return a row of chances for each arm, from its ratio against the rest."""
    sample = regressors.sample
    odds = [log_odds(sample, arm, encoder, weighting, rng) for arm in members[len(members) == 2 :]]
    if defining:  # of the estimand, so add the slopes that the ratio found too weak to keep
        linear = regressors.matrix[:, regressors.blocks == Kind.COLUMN]
        columns = np.column_stack([10 * np.transpose(odds), linear])
        model = LogisticRegression(max_iter=1000, solver="newton-cholesky")
        model.fit(columns, members.argmax(axis=0), sample.weights)
        return model.predict_proba(columns).T.clip(1e-13)
    chances = expit([-odds[0], odds[0]] if len(odds) == 1 else odds)
    return chances / chances.sum(axis=0)
