"""One simulated study of each kind. Each yields, for each interval, its kind and whether it holds.

Rows are drawn with replacement, so each is given a group of its own: copies are independent here.
"""

import numpy as np
import pandas as pd
from _populations import DOSE_LEVELS
from scipy.special import expit, softmax

import ppdre

SCALES = {
    "difference": lambda a, b: a - b,
    "ratio": lambda a, b: a / b,
    "odds_ratio": lambda a, b: a * (1 - b) / (b * (1 - a)),
}


def holding(kind, frame, truth):
    return [(kind, bool(held)) for held in (frame["low"] <= truth) & (truth <= frame["high"])]


def one(n_rows, rng):
    return {"groups": np.arange(n_rows), "random_state": rng}


def two(n_rows, rng):
    return {"groups": np.arange(2 * n_rows).reshape(2, -1), "random_state": rng}


def risks(population, mean):
    relative = expit(population.outcomes.clip(-3, 3) - 1)
    return mean * relative / relative.mean()


def effect(population, n_rows, rng):
    found = ppdre.treatment_effect(*population.trial(n_rows, rng), **one(n_rows, rng))
    yield from holding("effect", found.to_frame(), 0.5)


def curve(population, n_rows, rng):
    fitted = ppdre.dose_response(*population.dosed(n_rows, rng)[:3], **one(n_rows, rng))
    doses = np.quantile(np.random.default_rng(0).normal(population.logit / 2), DOSE_LEVELS)
    yield from holding("mean curve", fitted.to_frame(doses), np.sin(doses))


def quantiles(population, n_rows, rng):
    fitted = ppdre.dose_response(*population.dosed(n_rows, rng)[:3], 0.5, **one(n_rows, rng))
    doses = np.quantile(np.random.default_rng(0).normal(population.logit / 2), DOSE_LEVELS)
    outcomes = population.outcomes[:20_000] + np.outer(np.sin(doses), population.modifier[:20_000])
    for level in (0.1, 0.5, 0.9):
        frame, truth = fitted.with_quantile(level).to_frame(doses), np.quantile(outcomes, level, 1)
        yield from holding(f"curve of the {level} quantile", frame, truth)


def shared_dose(population, n_rows, rng):
    dosed, outcomes, rows = population.trial(n_rows, rng)
    fitted = ppdre.dose_response(
        dosed * rng.lognormal(size=n_rows), outcomes, rows, **one(n_rows, rng)
    )
    frame = fitted.to_frame([0, 0.2, 1])
    yield from holding("curve at and beside a shared dose", frame, np.array([0, 0.5, 0.5]))


def three_arms(population, n_rows, rng):
    """About 30% of the outcomes are missing, by the arm and a covariate."""
    drawn = rng.integers(len(population.rows), size=n_rows)
    chances = softmax(np.outer(population.logit[drawn], [-0.5, 0.5, 0]), axis=1)
    arms = np.sum(rng.random((n_rows, 1)) > chances.cumsum(axis=1)[:, :2], axis=1)
    outcomes = population.outcomes[drawn] + 0.5 * arms * population.modifier[drawn]
    outcomes[rng.logistic(2 * (population.modifier[drawn] - 1) + 0.3 * arms) > 1.2] = np.nan
    found = ppdre.treatment_effect(
        arms, outcomes, population.rows[drawn], missing_outcome="weight", **one(n_rows, rng)
    )
    yield from holding("three arms, 30% missing: contrasts", found.to_frame(), np.array([0.5, 1]))
    yield from holding("three arms, 30% missing: means", found.means, np.array([0, 0.5, 1]))


def subgroups(population, n_rows, rng):
    drawn = rng.integers(len(population.rows), size=n_rows)
    treated = rng.logistic(population.logit[drawn]) > 0
    by = np.digitize(rng.logistic(2 * (population.modifier[drawn] - 1)), [-0.8, 0.8])
    data = treated, population.outcomes[drawn] + 0.5 * treated, population.rows[drawn]
    found = ppdre.treatment_effect(*data, by=by, **one(n_rows, rng))
    yield from holding("effects in three subgroups", found.to_frame(), 0.5)
    yield "equal subgroups pass their test", found.heterogeneity_pvalue > 0.05


def binary(population, n_rows, rng, risk=0.2, name="20%"):
    drawn, chances = rng.integers(len(population.rows), size=n_rows), risks(population, risk)
    treated = rng.logistic(population.logit[drawn]) > 0
    events = rng.random(n_rows) < chances[drawn] * (1 + 0.4 * treated)
    found = ppdre.treatment_effect(treated, events, population.rows[drawn], **one(n_rows, rng))
    for scale, contrast in SCALES.items():
        kind = f"{scale.replace('_', ' ')} at a risk of {name}"
        yield from holding(kind, found.with_scale(scale).to_frame(), contrast(1.4 * risk, risk))


def rare_effect(population, n_rows, rng):
    yield from binary(population, n_rows, rng, 0.015, "1.5%")


def means(population, n_rows, rng):
    source, target = population.two_samples(n_rows, rng)
    chances = np.transpose([risks(population, risk) for risk in (0.005, 0.02)])
    values = np.column_stack(
        [population.outcomes[source], rng.random((n_rows, 2)) < chances[source]]
    )
    data = values, population.rows[source], population.rows[target]
    frame = ppdre.target_mean(*data, **two(n_rows, rng)).to_frame()
    truth = np.average(chances, axis=0, weights=expit(population.logit))
    yield from holding("mean", frame[:1], population.target_mean)
    yield from holding("means at risks of 0.5 and 2%", frame[1:], truth)


def rare_change(population, n_rows, rng):
    """The columns explain the whole change in a risk of about 1%."""
    chances = risks(population, 0.01)
    tables = [
        pd.DataFrame(population.rows[own])
        .add_prefix("x")
        .assign(y=1.0 * (rng.random(n_rows) < chances[own]))
        for own in population.two_samples(n_rows, rng)
    ]
    found = ppdre.compare(*tables, outcome="y", **two(n_rows, rng)).outcome
    before, after = (np.average(chances, weights=expit(s * population.logit)) for s in (-1, 1))
    for name, truth in {"expected": after, "explained": after - before, "unexplained": 0}.items():
        yield from holding(
            f"compare at a risk of 1%: {name}", getattr(found, name).to_frame(), truth
        )


def labels(population, n_rows, rng):
    source, target = population.two_samples(n_rows, rng)
    bands, by = np.digitize(population.outcomes, [-0.4, 0.4]), population.modifier > 1
    shares = pd.crosstab(bands, by, expit(population.logit), aggfunc="sum", normalize="columns")
    data = bands[source].astype(str), population.rows[source], population.rows[target]
    found = ppdre.target_mean(*data, by=(by[source], by[target]), **two(n_rows, rng))
    yield from holding("shares of labels in subgroups", found.to_frame(), shares.to_numpy().ravel())


def margins(population, n_rows, rng):
    """The truth is the mean of the whole source population, raked to the same margins."""
    some = slice(20_000)
    table = pd.DataFrame({"z": population.logit, "high": population.modifier > 1})[some]
    outcomes, source = population.outcomes[some], expit(-table["z"])
    goals = {name: np.average(column, weights=1 - source) for name, column in table.items()}
    truth = np.average(
        outcomes, weights=ppdre.calibration_weights(table, goals, source_weight=source)
    )
    drawn = rng.choice(len(table), n_rows, p=source / source.sum())
    found = ppdre.target_mean(outcomes[drawn], table.iloc[drawn], goals)
    yield from holding("mean over margins", found.to_frame(), truth)


CASES = [means, effect, curve, quantiles, shared_dose, three_arms, subgroups, binary]
CASES += [rare_effect, rare_change, labels, margins]
