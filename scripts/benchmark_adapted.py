"""Measure ShiftAdapted on real tables, beside no weights and the default importance weights.

It was designed on other seeds, and without the classifiers' tables. The tables need `make data`.
"""

import warnings

import click
import numpy as np
import pandas as pd
from _measure import Part, output_option, part_option, report_parts
from sklearn.base import clone, is_classifier
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.utils.validation import has_fit_parameter

import ppdre
from ppdre.experiments.tasks import CovariateShift, MisspecifiedShift
from ppdre.experiments.tasks.catalogue import NATURAL_TABLES, TABLES, locate
from ppdre.experiments.tasks.kernel_ridge import TunedKernelRidge

SHIFTS = {
    "strong": CovariateShift,
    "along the outcome": lambda **options: MisspecifiedShift(outcome_share=0.8, **options),
}


def one_draw(learner, split, seed: int) -> dict[str, float]:
    X, y = split.training, split.training_target

    def loss(model) -> float:
        """The squared error, which for a probability is the Brier score."""
        if is_classifier(model):
            return np.mean((model.predict_proba(split.test)[:, 1] - split.test_target) ** 2)
        return np.mean((model.predict(split.test) - split.test_target) ** 2)

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ppdre.OverlapWarning)
        model = ppdre.ShiftAdapted(learner, random_state=seed).fit(X, y, target=split.test)
        plain = np.nan
        if has_fit_parameter(learner, "sample_weight"):
            weights = ppdre.importance_weights(X, split.test, random_state=seed)
            plain = loss(clone(learner).fit(X, y, sample_weight=weights))
    hindsight = isinstance(learner, Ridge)  # whose fit on the test rows no other line can beat
    (low, high), actual = model.interval(), loss(model)
    return {
        "none": loss(clone(learner).fit(X, y)),
        "plain": plain,
        "hindsight": loss(clone(learner).fit(split.test, split.test_target))
        if hindsight
        else np.nan,
        "adapted": actual,
        "weighted": model.power_ > 0,
        "covered": low <= actual <= high,
        "above": actual > high,
        "width": high / low,
        "warned": any(each.category is ppdre.OverlapWarning for each in caught),
    }


def measured(name: str, learner, shift: str, n_rows: int, n_seeds: int, tables=None) -> Part:
    """Losses are means over the seeds, as multiples of the mean loss without weights."""
    for table, source in (tables or {table: {"table": table} for table in TABLES}).items():
        task = SHIFTS[shift](n_rows=n_rows, **source)
        seeds = range(1000, 1000 + n_seeds)
        draws = pd.DataFrame(one_draw(learner, task.draw(seed), seed) for seed in seeds)
        yield {
            "learner": name,
            "shift": shift,
            "table": table,
            "rows": n_rows,
            "draws": n_seeds,
            "plain_weights": draws["plain"].mean() / draws["none"].mean(),
            "adapted": draws["adapted"].mean() / draws["none"].mean(),
            "fitted_on_the_test_rows": draws["hindsight"].mean() / draws["none"].mean(),
            "best_draw": (draws["adapted"] / draws["none"]).min(),
            "worst_draw": (draws["adapted"] / draws["none"]).max(),
            **draws[["weighted", "covered", "above", "warned"]].sum(),
            "missed_in_silence": (~draws["covered"] & ~draws["warned"]).sum(),
            "high_over_low": draws["width"].median(),
        }


def ridge() -> Part:
    yield from measured("ridge", Ridge(), "along the outcome", 2000, 10)
    yield from measured("ridge", Ridge(), "strong", 500, 6)


def kernel_ridge() -> Part:
    task = CovariateShift()
    learner = TunedKernelRidge(task.gammas, task.penalties, task.n_folds)
    yield from measured("kernel ridge", learner, "strong", 500, 6)


def flexible() -> Part:
    trees = HistGradientBoostingRegressor(max_iter=30, learning_rate=0.2, max_bins=63)
    yield from measured("boosted trees", trees, "along the outcome", 500, 6)
    yield from measured("nearest neighbours", KNeighborsRegressor(), "along the outcome", 500, 6)


def classifiers() -> Part:
    tables = {
        name: {
            "table": str(locate(name, NATURAL_TABLES)),
            "target": NATURAL_TABLES[name].target,
            "read": {"ignore": list(NATURAL_TABLES[name].identifiers)},
        }
        for name in ("employee_attrition", "nba", "spambase")
    }
    learners = {
        "logistic regression": LogisticRegression(max_iter=1000),
        "random forest": RandomForestClassifier(30, random_state=0),
    }
    for name, learner in learners.items():
        yield from measured(name, learner, "along the outcome", 500, 6, tables)


@click.command(help=__doc__)
@part_option(ridge, kernel_ridge, flexible, classifiers)
@output_option
def main(parts, output):
    report_parts(parts, output)


if __name__ == "__main__":
    main()
