"""What each kind of term does: propose, fit, refine, price, describe and export itself."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import ClassVar, NamedTuple, Self

import numpy as np

from .._core.types import Floats, Integers
from .data import Data
from .export import Export
from .residuals import Residuals


class Scope(Enum):
    """What may be proposed."""

    ALL = auto()
    SPARSE = auto()  # smooth terms with few parameters
    STEPS = auto()  # terms that jump


@dataclass(frozen=True)
class Posterior:
    """What the Laplace approximation says of one term.

    `complexity` is the nats that its prior and its search cost, and `optimism` how much better it
    does on its own rows than on new ones.
    """

    complexity: float = 0.0
    optimism: float = 0.0
    covariance: Floats = field(default_factory=lambda: np.empty((0, 0)))


class Proposal(NamedTuple):
    """Flat terms to fit together. One that `turns` gets a longer fit if it is promising."""

    terms: tuple["Term", ...]
    turns: bool = False


@dataclass(frozen=True, kw_only=True, eq=False)
class Term(ABC):
    """`coefficients` have a normal prior of variance `variances[parts]`, which the fit learns."""

    coefficients: Floats
    variances: Floats

    follows_transform: ClassVar[bool] = True  # whether the transform of the columns changes it

    # Proposal.

    @classmethod
    @abstractmethod
    def propose(cls, residuals: Residuals, terms: Sequence["Term"], scope: Scope) -> list[Proposal]:
        """Return what is worth adding to a model that has `terms`."""

    @classmethod
    def propose_dear(cls, residuals: Residuals, rng: np.random.Generator) -> list[Proposal]:
        """Return proposals that are slow to find, for when the others gain little."""
        return []

    @classmethod
    def among(cls, terms: Iterable["Term"]) -> list[Self]:
        """Return the terms of this kind."""
        return [term for term in terms if type(term) is cls]

    # Newton steps.

    @abstractmethod
    def value(self, data: Data, transform: str, rows: slice) -> Floats: ...

    @abstractmethod
    def jacobian(self, data: Data, transform: str, rows: slice) -> list[Floats]:
        """Return the derivatives of `value` by the parameters, as blocks of rows."""

    @property
    def parts(self) -> Integers:
        return np.zeros(len(self.coefficients), dtype=np.intp)

    @property
    def parameters(self) -> Floats:
        """The coefficients, then any parameters whose prior is fixed."""
        return self.coefficients

    @property
    def precisions(self) -> Floats:
        return 1 / self.variances[self.parts]

    def moved(self, parameters: Floats) -> Self:
        return replace(self, coefficients=parameters)

    def retuned(self, parameters: Floats, freedom: Floats, data: Data) -> Self:
        """MacKay's update of the variances, held a little above zero so that they can recover."""
        own, weight = slice(len(self.coefficients)), data.settings.hyperprior_weight
        squares = np.bincount(self.parts, parameters[own] ** 2) + weight * (1 / data.loss.size)
        counts = np.bincount(self.parts, freedom[own]) + weight
        return replace(self, variances=np.minimum(squares / counts, data.settings.max_variance))

    def blur(self, residuals: Residuals, hessian: Floats) -> Floats | None:
        """Return a penalty on the coefficients for the doubt about the other parameters."""
        return None

    def swept(self, data: Data, predictions: Floats) -> tuple[Self, Floats]:
        """Fit what is cheaper to solve apart. Return the term, and the predictions with it."""
        return self, predictions

    # Refinement.

    def restandardized(self, data: Data, transform: str) -> Self:
        """Return nearly the same function, with any inner scale measured afresh."""
        return self

    def sparser(self, data: Data, transform: str, covariance: Floats) -> "Term | None":
        """Return this term on fewer columns, if the posterior `covariance` favours that."""
        return None

    # Cost, description and export.

    @abstractmethod
    def search_cost(self, data: Data) -> float:
        """The nats that it takes to single out this term's structure among its alternatives."""

    def posterior(self, data: Data, hessian: Floats, covariance: Floats, free: Floats) -> Posterior:
        """`free` is each parameter's degree of freedom, from 0 to 1."""
        precisions, own = self.precisions, slice(len(self.coefficients))
        search_cost = self.search_cost(data)
        volume = np.linalg.slogdet(hessian + np.diag(precisions))[1] - np.log(precisions).sum()
        complexity = (precisions @ self.parameters**2 + volume) / 2 + search_cost
        # The rise in loss if this term went, and the others made up for it.
        worth = self.coefficients @ np.linalg.solve(covariance[own, own], self.coefficients) / 2
        # Searching flatters only a term that was weak enough to be a matter of luck.
        optimism = free.sum() + search_cost * min(1, complexity / (worth + 1e-9))
        return Posterior(float(complexity), float(optimism), covariance)

    @abstractmethod
    def describe(self) -> str:
        """Say in a few words what the term is."""

    @abstractmethod
    def export(self, into: Export) -> None:
        """Add the term's function to the model that prediction uses."""
