"""Forward search: add the term with most evidence until none pays for itself."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from enum import Enum, auto

import numpy as np

from .directions import Directions
from .newton import Model, refit
from .rules import RuleSearch, recut
from .simplify import prune, restandardized, retransform, sparsify, straighten
from .terms import Linear, Ridge, Term

MAX_TERMS = 40
MIN_GAIN = 1.0  # nats


class Scope(Enum):
    """What may be proposed."""

    ALL = auto()
    SPARSE = auto()  # single columns, pairs and a linear term
    RULES = auto()


@dataclass(frozen=True)
class Pursuit:
    """`patience` is how many more steps at its present pace a search is given to catch a rival."""

    rng: np.random.Generator
    on_step: Callable[[], object]
    free_transform: bool = True
    scope: Scope = Scope.ALL
    patience: int = 12

    def run(self, model: Model, rival_loss: float = np.inf) -> Model:
        """Grow and simplify `model`. Give up once it cannot hope to reach `rival_loss`."""
        settled = not model.terms
        for step in range(1, 2 * MAX_TERMS):
            self.on_step()
            grown = self._grow(model) if len(model.terms) < MAX_TERMS else None
            if grown is None:
                if settled:
                    break
                before, settled = model, True
                model = retransform(model) if self.free_transform else model
                model = prune(straighten(sparsify(model)))
                if model.transform == before.transform and model.cost > before.cost - 10:
                    break
                continue
            if self.free_transform and step in (1, 2, 4, 8):
                grown = retransform(grown)
            pace = max(model.expected_loss - grown.expected_loss, 0)
            model, settled = prune(grown), False
            reach = pace * max(self.patience - step, 2) + 10
            if (
                step > 1 or self.scope is not Scope.ALL
            ) and model.expected_loss - reach > rival_loss:
                return model
        return refit(recut(model), 12, 0.02) if model.terms else model

    def _grow(self, model: Model) -> Model | None:
        for trial in self._trials(model)[:3]:
            # The other terms may yet make room for one that does not quite pay on its own.
            slack = (2 + trial.posteriors[0].complexity / 4) * bool(model.terms)
            if trial.cost > model.loss - MIN_GAIN + slack:
                continue
            joined = replace(model, intercept=model.intercept + trial.intercept)
            grown = refit(recut(joined.with_terms(model.terms + trial.terms)), 6, 0.5)
            if grown.cost < model.cost - MIN_GAIN:
                return grown
        return None

    def _trials(self, model: Model) -> list[Model]:
        """Fit each proposal on top of the model, and return them with the lowest cost first."""
        if self.scope is Scope.RULES:
            return sorted(_fit_alone(model, RuleSearch(model).best()), key=lambda trial: trial.cost)
        directions = Directions(model)
        cheap: list[Term] = [*directions.pairs()]
        if not any(isinstance(term, Linear) for term in model.terms):
            cheap.append(Linear.flat(model.pool.n_columns))
        if self.scope is Scope.ALL:
            cheap += [*directions.moments(), *RuleSearch(model).best()]
        trials = _fit_alone(model, cheap)
        if axes := directions.axes():
            trials.append(refit(model.alone(axes), 3, 0.5))
        # The waves are dear, so they wait until the cheap proposals stop finding large gains.
        gain = max((model.loss - trial.cost for trial in trials), default=0)
        if self.scope is Scope.ALL and gain < 3 * model.pool.n_columns:
            trials += _fit_alone(model, directions.waves(self.rng))
        return sorted(trials, key=lambda trial: trial.cost)


def _fit_alone(model: Model, terms: Iterable[Term]) -> list[Model]:
    trials = []
    for term in terms:
        trial = refit(model.alone([term]), 3, 0.5)
        promising = model.loss - trial.loss > 0.6 * trial.posteriors[0].complexity
        if promising and isinstance(term, Ridge):
            trial = refit(restandardized(trial), 6, 0.5)
        trials.append(recut(trial))
    return trials
