"""This library's default weights, as a row of the benchmark."""

from dataclasses import dataclass

from ppdre import importance_weights, stabilized_weights
from ppdre.interface import Floats, Seed, Table


@dataclass(kw_only=True)
class BalancedWeights:
    """`ppdre.importance_weights` and `ppdre.stabilized_weights`, with their default arguments.

    Parameters
    ----------
    random_state : int or numpy.random.Generator, optional
        Passed on to both.
    """

    random_state: Seed = None

    def importance_weights(self, source: Table, target: Table) -> Floats:
        """Return a weight for each row of `source`, so that they resemble `target`."""
        return importance_weights(source, target, random_state=self.random_state)

    def stabilized_weights(self, treatment: Table, covariates: Table) -> Floats:
        """Return a weight for each row, so that the treatment is independent of the covariates."""
        return stabilized_weights(treatment, covariates, random_state=self.random_state)
