"""The IHDP children with the continuous treatment of Nie et al. (2021), and its truths."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.interpolate import CubicSpline
from scipy.optimize import brentq
from scipy.special import expit, logsumexp, ndtr
from scipy.stats import zscore

from ppdre.interface import Floats

from .catalogue import SHIPPED_FOLDER

IHDP_PATH = SHIPPED_FOLDER / "ihdp.csv"
_QUANTILE_NODES = 97


def dose_effect(doses: Floats) -> Floats:
    """How the dose acts on a child whose response is 1."""
    return np.sin(3 * np.pi * doses) / (1.2 - doses)


def dose_of_score(scores: Floats) -> Floats:
    return expit(2 * scores)


@dataclass(frozen=True)
class Children:
    """The population. A child's score is `propensity` plus normal noise, and sets the dose.

    The outcome is `level`, plus `response` times the dose's effect, plus normal noise.
    """

    covariates: Floats
    propensity: Floats
    response: Floats
    level: Floats

    @classmethod
    def load(cls, confounding: float = 0.0) -> Self:
        """`level` is `confounding` times the standardised propensity, and so has mean 0."""
        table = pd.read_csv(IHDP_PATH)
        table = (table - table.min()) / table.max()
        u1, u2, u3, u4, u5 = table[["bw", "b.head", "preterm", "nnhealth", "momage"]].to_numpy().T
        s1 = table[["birth.o", *table.loc[:, "sex":"booze"]]].to_numpy().mean(axis=1)
        s2 = table.loc[:, "drugs":"site7"].to_numpy().mean(axis=1)
        centre = s1.mean()  # Nie et al.'s code centres both on the first
        propensity = (
            u1 / (1 + u2)
            + np.max([u3, u4, u5], axis=0) / (0.2 + np.min([u3, u4, u5], axis=0))
            + np.tanh(5 * (s2 - centre))
            - 2
        )
        response = 1.5 * np.tanh(5 * (s1 - centre))
        response += 0.5 * np.exp(0.2 * (u1 - u5)) / (0.1 + np.min([u2, u3, u4], axis=0))
        return cls(table.to_numpy(), propensity, response, confounding * zscore(propensity))

    def log_weights(self, scores: Floats, own_propensity: Floats, noise_sd: float) -> Floats:
        """Return log f(t)/f(t | x). It is the same for the score, as the Jacobians cancel."""
        given_each = -0.5 * ((scores[:, None] - self.propensity) / noise_sd) ** 2
        marginal = logsumexp(given_each, axis=1) - np.log(len(self.propensity))
        return marginal + 0.5 * ((scores - own_propensity) / noise_sd) ** 2

    def curve(self, doses: Floats, quantile: float | None, noise_sd: float) -> Floats:
        """Return the outcome's mean, or a quantile, if every child were given each dose."""
        effects = dose_effect(doses)
        if quantile is None:
            return self.response.mean() * effects

        def mixture_quantile(effect: float) -> float:
            means = effect * self.response + self.level
            low, high = means.min() - 10 * noise_sd, means.max() + 10 * noise_sd
            return brentq(lambda y: ndtr((y - means) / noise_sd).mean() - quantile, low, high)

        # The quantile is smooth in the effect, which lies within ±5: solve at a few, interpolate.
        nodes = np.linspace(-5, 5, _QUANTILE_NODES)
        return CubicSpline(nodes, [mixture_quantile(node) for node in nodes])(effects)
