"""Measure effects where the confounding is hard: ACIC 2016, many columns, and embeddings.

It needs `pip install causallib DoubleML`. The part `embeddings` reads each `--embedding`, an .npz
file with the arrays X and label.
"""

import warnings
from importlib.metadata import distribution
from pathlib import Path

import click
import numpy as np
import pandas as pd
from _measure import output_option, part_option, report_parts, timed
from scipy.special import expit
from scipy.stats import zscore
from threadpoolctl import threadpool_limits

import ppdre

EMBEDDINGS = []


def double_machine_learning(treated, outcomes, covariates, learners, **options):
    from doubleml import DoubleMLData, DoubleMLIRM

    np.random.seed(0)  # noqa: NPY002  # it draws its folds from the global generator
    data = DoubleMLData.from_arrays(covariates, outcomes, treated.astype(int))
    return DoubleMLIRM(data, *learners, **options).fit()


def acic():
    """Errors of the effect on the treated, in the outcome's standard deviations."""
    from lightgbm import LGBMClassifier, LGBMRegressor

    folder = distribution("causallib").locate_file("causallib/datasets/data/acic_challenge_2016")
    table = pd.read_csv(folder / "x.csv")
    settings = {"num_leaves": 6, "n_estimators": 300, "learning_rate": 0.05, "n_jobs": 1}
    trees = [kind(verbose=-1, **settings) for kind in (LGBMRegressor, LGBMClassifier)]
    for number in range(1, 11):
        draw = pd.read_csv(folder / f"zymu_{number}.csv")
        treated = draw["z"].to_numpy() == 1
        data = treated, np.where(treated, draw["y1"], draw["y0"])
        truth, scale = (draw["mu1"] - draw["mu0"])[treated].mean(), data[1].std()
        ours, seconds = timed(
            lambda data=data: ppdre.treatment_effect(*data, table, estimand="att", random_state=0)
        )
        dummies = pd.get_dummies(table).to_numpy(float)
        rival, rival_seconds = timed(
            lambda data=(*data, dummies): double_machine_learning(*data, trees, score="ATTE")
        )
        low, high = ours.interval()
        yield {
            "draw": number,
            "ppdre": (ours.estimate - truth) / scale,
            "covers": bool(low <= truth <= high),
            "seconds": seconds,
            "DoubleML": (rival.coef[0] - truth) / scale,
            "DoubleML, seconds": rival_seconds,
        }


def sensitivity():
    """DoubleML gets the right models, so that only the bounds' arithmetic can differ."""
    from sklearn.linear_model import LinearRegression, LogisticRegression

    for seed, slope in enumerate((0.0, 0.3, 0.6)):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=(4000, 4))
        treated = rng.logistic(slope * x.sum(axis=1)) > 0
        data = treated, rng.normal(0.5 * treated + x.sum(axis=1)), x
        ours = ppdre.treatment_effect(*data, random_state=0).sensitivity()
        rival = double_machine_learning(*data, (LinearRegression(), LogisticRegression()))
        theirs = rival.sensitivity_analysis(cf_y=0.1, cf_d=0.1).sensitivity_params
        yield {
            "slope": slope,
            "robustness": ours.robustness,
            "DoubleML's robustness": theirs["rv"][0],
            "width of the bounds": np.ptp(ours.bounds(0.1, 0.1)),
            "DoubleML's width": (theirs["theta"]["upper"] - theirs["theta"]["lower"])[0],
        }


def judged(draw, seeds):
    """The effect is 1."""
    runs = []
    for seed in seeds:
        rng = np.random.default_rng(seed)
        confounder, covariates = draw(rng)
        treated = rng.random(len(confounder)) < expit(confounder)
        outcomes = rng.normal(treated + 2 * confounder)
        effect = ppdre.treatment_effect(treated, outcomes, covariates, random_state=0)
        low, high = effect.interval()
        figures = effect.unadjusted - 1, effect.estimate - 1, effect.standard_error
        runs.append([*figures, low <= 1 <= high, bool(effect.diagnosis.warnings)])
    names = ["unadjusted bias", "bias", "standard error", "coverage", "warned"]
    return {"runs": len(seeds), **dict(zip(names, np.mean(runs, axis=0), strict=True))}


def products():
    """Eight products of columns confound, among 1000 rows."""
    for n_columns in (16, 17, 100):

        def draw(rng, n_columns=n_columns):
            x = rng.normal(size=(1000, n_columns))
            return 0.25 * np.sum(x[:, 0:16:2] * x[:, 1:16:2], axis=1), x

        yield {"columns": n_columns, **judged(draw, range(7000, 7008))}


def embeddings():
    """The confounder is a line, a sum of four sines, or a number for each label, in 1200 rows."""
    for path in EMBEDDINGS:
        stored = dict(np.load(path))
        for shape in ("linear", "sines", "labels"):

            def draw(rng, stored=stored, shape=shape):
                rows = rng.permutation(len(stored["X"]))[:1200]
                x, labels = stored["X"][rows], pd.factorize(stored["label"][rows])[0]
                lines = zscore(x @ rng.normal(size=(x.shape[1], 4)))
                values = {
                    "linear": lines[:, 0],
                    "sines": np.sin(1.5 * lines).sum(axis=1),
                    "labels": rng.normal(size=labels.max() + 1)[labels],
                }
                return zscore(values[shape]).clip(-3, 3), x

            yield {"embedding": path.stem, "confounder": shape, **judged(draw, range(7000, 7005))}


@click.command(help=__doc__)
@part_option(acic, sensitivity, products, embeddings)
@click.option("--embedding", "paths", multiple=True, type=click.Path(exists=True, path_type=Path))
@output_option
def main(parts, paths, output):
    warnings.simplefilter("ignore")
    EMBEDDINGS.extend(paths)
    with threadpool_limits(1):
        report_parts(parts, output)


if __name__ == "__main__":
    main()
