"""Entropy balancing."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax

from ppdre.interface import Floats, check_positive

from ._weighter import MomentMatcher


@dataclass(kw_only=True)
class EntropyBalancing(MomentMatcher):
    """The weights of greatest entropy under which the columns' means are the target's.

    For a treatment, they keep the means of the treatment and of the covariates, and remove the
    covariances between the two.

    Parameters
    ----------
    penalty : float
        A ridge on the dual, so that a solution exists when no weights can match the means. It
        leaves each standardised mean off by `penalty` times its slope in the log weights.
    random_state : optional
        Unused: the weights are not random.

    References
    ----------
    Hainmueller. Entropy Balancing for Causal Effects. Political Analysis 20(1), 2012.
    Tübbicke. Entropy Balancing for Continuous Treatments. Journal of Econometric Methods, 2022.
    """

    penalty: float = 1e-3

    def __post_init__(self) -> None:
        check_positive("penalty", self.penalty)

    def _importance(self, source: Floats, target: Floats) -> Floats:
        return self._centre(source - target.mean(axis=0))

    def _stabilized(self, treatment: Floats, covariates: Floats) -> Floats:
        products = (treatment[:, :, None] * covariates[:, None, :]).reshape(len(treatment), -1)
        return self._centre(np.hstack([treatment, covariates, products]))

    def _centre(self, columns: Floats) -> Floats:
        """Return weights that give each column the mean 0."""

        def dual(slopes: Floats) -> tuple[float, Floats]:
            logits = columns @ slopes
            value = logsumexp(logits) + self.penalty * slopes @ slopes / 2
            return value, softmax(logits) @ columns + self.penalty * slopes

        start, options = np.zeros(columns.shape[1]), {"ftol": 1e-14, "gtol": 1e-7}
        slopes = minimize(dual, start, jac=True, method="L-BFGS-B", options=options).x
        return softmax(columns @ slopes)
