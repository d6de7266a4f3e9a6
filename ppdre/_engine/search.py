"""The whole fit: pursuit from two starts, on more and more rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from .._core.samples import SamplePair
from .gaussian import GaussianStart, gaussian_start
from .margins import LINEAR, NORMAL, Margins
from .newton import Model, refit
from .normals import Quadratics
from .pool import Mapper, Pool
from .pursuit import Pursuit, Scope
from .rules import recut
from .terms import Rule

# Rows per sample in each round of the search. Rows past the last only refine what it found.
SEARCH_ROWS = (12_000, 100_000)
# In nats: the evidence without which the ratio is exactly 1, the held-out gain that the
# Gaussian start needs, and the evidence that it takes to add to that start.
SHIFT_EVIDENCE = 3.0
GAUSSIAN_GAIN = 5.0
MISFIT_EVIDENCE = 8.0
CLOSE_RACE = 0.9  # the share of a rival's gain at which steps alone are worth building on


@dataclass(frozen=True)
class Solution:
    """The model's terms, plus `quadratics` if it grew from the Gaussian start."""

    model: Model
    quadratics: Quadratics | None = None

    def unshrunk(self) -> "Solution":
        """Give a plain ratio of two normals its sample variances back."""
        normals = self.quadratics
        if normals is None or normals.excess.any() or self.model.terms:
            return self
        return replace(self, quadratics=replace(normals, variances=normals.sample_variances))


def search(
    samples: SamplePair,
    rng: np.random.Generator,
    *,
    transform: bool,
    n_folds: int,
    mapper: Mapper,
    on_step: Callable[[], object],
) -> Solution:
    margins = Margins.measure(samples.subsample(SEARCH_ROWS[-1], rng), transform=transform)
    plain = None
    for n_rows in SEARCH_ROWS:
        pool = Pool(samples.subsample(n_rows, rng), margins, mapper)
        plain, solution = _race(gaussian_start(pool, n_folds, rng), plain, Pursuit(rng, on_step))
        if n_rows >= max(map(len, samples)):
            return solution
    on_step()
    return _refined(solution, Pool(samples, margins, mapper), n_folds, rng)


def _carried(model: Model, base: Model) -> Model:
    """Refit a model's terms on top of `base`, which has more rows."""
    if not model.terms:
        return base
    base = replace(base, transform=model.transform, intercept=model.intercept)
    return refit(recut(base.with_terms(model.terms)), 3, 1.0)


def _refined(solution: Solution, pool: Pool, n_folds: int, rng: np.random.Generator) -> Solution:
    if solution.quadratics is None:
        return Solution(_carried(solution.model, Model.constant(pool, LINEAR)))
    start = gaussian_start(pool, n_folds, rng, solution.model.transform)
    return Solution(_carried(solution.model, start.model), start.quadratics)


def _race(start: GaussianStart, earlier: Model | None, pursuit: Pursuit) -> tuple[Model, Solution]:
    """Return the model grown from a constant, or from `earlier`, and the better solution."""
    pool = start.model.pool
    null = Model.constant(pool, LINEAR)
    gain = null.loss - start.model.loss
    mended = _mend(start, pursuit) if start.normal and gain > GAUSSIAN_GAIN else None
    trusted = mended is start.model
    if trusted:  # only a sparser model of the same columns can do better
        plain = Model.constant(pool, start.model.transform)
        if earlier is not None and earlier.transform == plain.transform:
            plain = _carried(earlier, plain)
        plain = replace(pursuit, free_transform=False, scope=Scope.SPARSE).run(
            plain, start.model.loss
        )
    else:
        plain = _from_constant(pool, earlier, pursuit, start.model.loss)
    best = plain if plain.cost < null.loss - SHIFT_EVIDENCE else null
    if gain < max(GAUSSIAN_GAIN, (null.loss - best.expected_loss) / 2):
        return plain, Solution(best)
    mended = mended or _mend(start, pursuit, best.expected_loss)
    # On normal samples the normal fit is the more efficient, so it takes near ties.
    margin = GAUSSIAN_GAIN if trusted else -GAUSSIAN_GAIN
    if mended.expected_loss < best.expected_loss + margin:
        return plain, Solution(mended, start.quadratics)
    return plain, Solution(best)


def _from_constant(pool: Pool, earlier: Model | None, pursuit: Pursuit, rival_loss: float) -> Model:
    # Normal scores lie between the other two transforms, so either is a short move away.
    constant = Model.constant(pool, NORMAL if NORMAL in pool.margins.transforms else LINEAR)
    if earlier is not None:
        return pursuit.run(_carried(earlier, constant), rival_loss)
    model = pursuit.run(constant, rival_loss)
    if all(isinstance(term, Rule) for term in model.terms):
        return model
    # One smooth ridge can blur several steps and then shut them out, so let steps go first too.
    rival_loss = min(rival_loss, model.expected_loss)
    steps = replace(pursuit, scope=Scope.RULES, patience=0).run(constant, rival_loss)
    if constant.loss - steps.expected_loss < CLOSE_RACE * (constant.loss - rival_loss):
        return model
    return min(model, replace(pursuit, patience=0).run(steps, rival_loss), key=lambda m: m.cost)


def _mend(start: GaussianStart, pursuit: Pursuit, rival_loss: float = np.inf) -> Model:
    """Pursue from the Gaussian start, and keep the new terms if they are clearly needed."""
    grown = replace(pursuit, free_transform=False).run(start.model, rival_loss)
    return grown if grown.cost < start.model.cost - MISFIT_EVIDENCE else start.model
