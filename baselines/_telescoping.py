"""TRE: a product of ratios between successive waymarks."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from ppdre.interface import (
    Floats,
    Integers,
    SamplePair,
    Seed,
    check_choice,
    check_integer,
    try_settings,
)

from ._baseline import Baseline, draw_seed
from ._neural import NeuralClassifier
from ._quadratic import QuadraticLogistic
from ._waymarks import draw_waymarks, waymark_angles

Bridge = QuadraticLogistic | NeuralClassifier
BRIDGES: dict[str, Callable[..., Bridge]] = {
    "quadratic": QuadraticLogistic,
    "network": partial(NeuralClassifier, depth=2, width=128, learning_rate=1e-3),
}


class TelescopingRatio(Baseline):
    """Telescoping density ratio estimation, for samples that are far apart.

    Waymarks mix a row of each sample in changing proportions. A logistic *bridge* estimates the
    ratio of each waymark to the next, and the bridges' product is the ratio of the two ends.

    Parameters
    ----------
    n_bridges : int
        The number of ratios in the product.
    bridge : {"quadratic", "network"} or a sequence of them
        The bridges' model. Of several, that with the lowest held-out log loss over all the
        bridges is kept.
    cv, standardize, n_jobs, verbose, random_state
        As in `RatioEstimator`, but with three folds by default. The workers share out the bridges.

    References
    ----------
    Rhodes, Xu and Gutmann. Telescoping Density-Ratio Estimation. NeurIPS 2020.
    """

    def __init__(
        self,
        *,
        n_bridges: int = 4,
        bridge: str | Sequence[str] = ("quadratic", "network"),
        cv: int = 3,
        standardize: bool = True,
        n_jobs: int | None = None,
        verbose: bool = False,
        random_state: Seed = None,
    ) -> None:
        super().__init__(
            cv=cv,
            standardize=standardize,
            n_jobs=n_jobs,
            verbose=verbose,
            random_state=random_state,
        )
        self.n_bridges = n_bridges
        self.bridge = bridge

    def _check_params(self) -> None:
        super()._check_params()
        check_integer("n_bridges", self.n_bridges, 1)
        for name in self._models() or [repr(self.bridge)]:
            check_choice("bridge", name, BRIDGES)

    def _models(self) -> list[str]:
        return np.ravel(self.bridge).tolist()

    def _tune(self, samples: SamplePair, rng: np.random.Generator) -> dict[str, Any]:
        angles = waymark_angles(samples, self.n_bridges)
        waymarks, folds = draw_waymarks(samples, angles, self.cv, rng)
        chains: dict[str, list[Bridge]] = {}
        for name in self._models():
            jobs = [
                (BRIDGES[name](cv=self.cv, random_state=draw_seed(rng)), *ends)
                for ends in pairwise(waymarks)
            ]
            trial = partial(_fit_bridge, folds=folds)
            chains[name] = try_settings(trial, jobs, n_jobs=self.n_jobs, verbose=self.verbose)
        best = min(chains, key=lambda name: sum(each.held_out_loss_ for each in chains[name]))
        self._bridges = chains[best]
        self.grid_edges_ = {
            f"{name}_{number}": edge
            for number, bridge in enumerate(self._bridges, start=1)
            for name, edge in bridge.grid_edges_.items()
        }
        return {"bridge": best}

    def _predict_log(self, rows: Floats) -> Floats:
        return np.sum([bridge.predict_log(rows) for bridge in self._bridges], axis=0)


def _fit_bridge(job: tuple[Bridge, Floats, Floats], folds: Integers) -> Bridge:
    bridge, start, end = job
    return bridge.fit(start, end, (folds, folds))
