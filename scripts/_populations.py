"""Populations with a known selection and known answers, for the benchmark of weights and answers.

A run draws its rows from one. Outcomes have standard deviation 1.
"""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np
import pandas as pd
from scipy.special import expit, logsumexp
from scipy.stats import rankdata, zscore

from ppdre.experiments.tasks.ihdp import Children
from ppdre.experiments.tasks.regression import RegressionTable

SIMULATED_ROWS = 200_000
NOISE_SD = 0.3  # of a simulated outcome, against its signal
LOGIT_LIMIT = 3.5
NHEFS_COVARIATES = [
    "sex",
    "race",
    "age",
    "education",
    "smokeintensity",
    "smokeyrs",
    "exercise",
    "active",
    "wt71",
]


def causal_table(name):
    return pd.read_stata(files("causaldata") / name / f"{name}.dta")


@dataclass(frozen=True)
class Population:
    """`logit` selects rows for the target or the treatment, or sets the expected dose."""

    rows: np.ndarray
    outcomes: np.ndarray
    logit: np.ndarray
    modifier: np.ndarray

    def two_samples(self, n_rows, rng):
        """Return the positions of a source and of a target."""
        odds = (expit(-self.logit), expit(self.logit))
        return [rng.choice(len(self.rows), n_rows, p=each / each.sum()) for each in odds]

    def split(self, n_rows, rng):
        """Like `two_samples`, but no row is drawn twice, so a small table gives fewer."""
        drawn = rng.permutation(len(self.rows))[: 2 * n_rows]
        joins = rng.random(len(drawn)) < expit(self.logit[drawn])
        return drawn[~joins], drawn[joins]

    @property
    def target_mean(self):
        return np.average(self.outcomes, weights=expit(self.logit))

    def trial(self, n_rows, rng):
        """Return a treatment, outcomes and covariates. The average effect is 0.5."""
        drawn = rng.integers(len(self.rows), size=n_rows)
        treated = rng.random(n_rows) < expit(self.logit[drawn])
        return (
            treated,
            self.outcomes[drawn] + treated * 0.5 * self.modifier[drawn],
            self.rows[drawn],
        )

    def dosed(self, n_rows, rng):
        """Return doses, outcomes, covariates and true weights. The mean curve is sin(dose)."""
        drawn, expected = rng.integers(len(self.rows), size=n_rows), self.logit / 2
        doses = rng.normal(expected[drawn])
        others = np.quantile(expected, (np.arange(200) + 0.5) / 200)
        log_weights = logsumexp(-((doses[:, None] - others) ** 2) / 2, axis=1)
        log_weights += (doses - expected[drawn]) ** 2 / 2
        outcomes = self.outcomes[drawn] + np.sin(doses) * self.modifier[drawn]
        return doses, outcomes, self.rows[drawn], np.exp(log_weights)


@dataclass(frozen=True)
class Problem:
    covariates: str
    outcome: str  # real, rate (the real one's top fifth), linear or curved
    shift: str  # linear, folded or steps
    strength: float  # the standard deviation of the logit
    n_rows: int

    def describe(self):
        return {
            "covariates": self.covariates,
            "outcome": self.outcome,
            "shift": self.shift,
            "strength": self.strength,
        }

    @cache  # noqa: B019
    def population(self):
        rng = np.random.default_rng(list(repr(self).encode()))
        rows, causes, real = _covariates(self.covariates, rng)
        index = zscore(causes @ rng.uniform(0.2, 1, causes.shape[1]))
        first, second, third = causes[:, np.argsort(-_distinct(causes), kind="stable")[:3]].T
        selection = {
            "linear": index,
            "folded": np.abs(index) + 0.3 * first,
            "steps": (first > 0) + 1.0 * (second > 0) * (third > 0),
        }[self.shift]
        signal = {
            "linear": index,
            "curved": index + np.sin(2 * first) + second * third + np.abs(index),
        }.get(self.outcome)
        outcomes = real if signal is None else rng.normal(zscore(signal), NOISE_SD)
        if self.outcome == "rate":
            outcomes = 1.0 * (real > np.quantile(real, 0.8))
        logit = (self.strength * zscore(selection)).clip(-LOGIT_LIMIT, LOGIT_LIMIT)
        return Population(rows, zscore(outcomes), logit, 1 + 0.3 * zscore(first))


def _distinct(rows):
    return np.array([len(np.unique(column)) for column in rows.T])


def _covariates(name, rng):
    """Return the columns that are seen, those that act, and a real outcome if there is one."""
    if name.startswith("normal"):
        rows = rng.normal(size=(SIMULATED_ROWS, int(name.split()[1])))
        return rows, rows, None
    if name == "distorted":  # the covariates of Kang and Schafer (2007)
        a, b, c, d = causes = rng.normal(size=(4, SIMULATED_ROWS))
        seen = np.exp(a / 2), b / (1 + np.exp(a)) + 10, (a * c / 25 + 0.6) ** 3, (b + d + 20) ** 2
        return np.transpose(seen), causes.T, None
    if name == "ihdp":
        rows, real = Children.load().covariates, None
    elif name == "nhefs":
        table = causal_table("nhefs_complete")
        rows, real = table[NHEFS_COVARIATES].to_numpy(float), table["wt82"].to_numpy(float)
    else:
        rows, real = RegressionTable(name).load()
    return rows, zscore(rankdata(rows, axis=0)).clip(-3, 3), real


DOSE_LEVELS = np.linspace(0.05, 0.95, 10)  # the quantiles of the dose at which a band is checked
PROBLEMS = [
    Problem("normal 10", "linear", "linear", 0.4, 500),
    Problem("normal 5", "curved", "linear", 1.2, 2000),
    Problem("normal 10", "curved", "folded", 1.0, 1000),
    Problem("distorted", "linear", "linear", 1.0, 1000),
    Problem("ihdp", "curved", "steps", 0.5, 300),
    Problem("billboard_spotify", "curved", "folded", 1.2, 5000),
    Problem("abalone", "real", "linear", 1.2, 1000),
    Problem("abalone", "real", "folded", 0.5, 300),
    Problem("nhefs", "real", "steps", 1.0, 1000),
    Problem("diamond_prices", "real", "steps", 1.2, 2000),
    Problem("computer_activity", "real", "folded", 1.2, 3000),
    Problem("cancer_mortality", "real", "linear", 0.5, 1000),
    Problem("abalone", "rate", "steps", 1.0, 1000),
]
