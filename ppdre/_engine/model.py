"""A sum of terms on the rows of a fit."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from .._core.types import Floats
from .data import Data, Result
from .export import Export
from .residuals import Residuals
from .settings import Settings
from .term import Posterior, Term


@dataclass(frozen=True)
class Model:
    """Predictions = `offset` + `intercept` + the terms, on one transform of the columns."""

    data: Data
    transform: str
    offset: Floats
    intercept: float = 0.0
    terms: tuple[Term, ...] = ()
    posteriors: tuple[Posterior, ...] = ()

    @classmethod
    def constant(cls, data: Data, transform: str) -> Self:
        return cls(data, transform, np.full(data.n_rows, data.loss.baseline, np.float32))

    @property
    def settings(self) -> Settings:
        return self.data.settings

    @cached_property
    def predictions(self) -> Floats:
        return self.offset + self.intercept + self.sum_of(self.terms)

    @cached_property
    def loss(self) -> float:
        return self.data.loss.value(self.predictions)

    @cached_property
    def residuals(self) -> Residuals:
        gradient, curvature = self.data.loss.derivatives(self.predictions)
        return Residuals(self.data, self.transform, -gradient, curvature)

    @property
    def cost(self) -> float:
        """The negated log evidence, which the search lowers."""
        return self.loss + sum(posterior.complexity for posterior in self.posteriors)

    @property
    def expected_loss(self) -> float:
        """An estimate of the loss on as many new rows."""
        return self.loss + sum(posterior.optimism for posterior in self.posteriors)

    @property
    def follows_transform(self) -> bool:
        return any(term.follows_transform for term in self.terms)

    def sum_of(self, terms: Sequence[Term]) -> Floats:
        def chunk_sum(rows: slice) -> Floats:
            values = (term.value(self.data, self.transform, rows) for term in terms)
            return sum(values, np.zeros(rows.stop - rows.start, np.float32))

        return np.concatenate(list(self.map_chunks(chunk_sum, terms)))

    def map_chunks(
        self, function: Callable[[slice], Result], terms: Sequence[Term]
    ) -> Iterable[Result]:
        # The data fill their matrices on their threads, so a thread that asked first would hang.
        if self.data.n_rows > self.settings.chunk_rows:
            for term in terms:
                term.value(self.data, self.transform, slice(0, 1))
        return self.data.map_chunks(function)

    def with_terms(self, terms: Sequence[Term]) -> Self:
        """Swap the terms. The cost is unknown until the next `refit`."""
        return replace(self, terms=tuple(terms), posteriors=())

    def alone(self, terms: Sequence[Term]) -> Self:
        """Return a model of new terms on top of this one, held as it is."""
        return type(self)(self.data, self.transform, self.predictions, 0.0, tuple(terms))

    def export(self) -> Export:
        """Return the intercept and the terms, without the offset."""
        export = Export(self.data, self.transform, self.intercept)
        for term in self.terms:
            term.export(export)
        return export
