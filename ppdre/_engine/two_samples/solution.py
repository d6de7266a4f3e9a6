"""What the search finds."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from ..._core.types import Floats, Integers
from ..export import Export
from ..model import Model
from .normals import Quadratics
from .pool import Pool
from .stacking import Stack, refitted_without


@dataclass(frozen=True)
class Solution:
    """The model's terms, plus `quadratics` if it grew from the Gaussian start, and any trees."""

    model: Model
    quadratics: Quadratics | None = None
    stack: Stack | None = None

    @property
    def normal(self) -> bool:
        """Whether it is the plain ratio of two normals, and both fit their samples."""
        plain = not (self.model.terms or self.stack)
        return self.quadratics is not None and self.quadratics.normal and plain

    def unshrunk(self) -> "Solution":
        """Give a plain ratio of two normals its sample variances back."""
        normals = self.quadratics
        if normals is None or normals.excess.any() or self.model.terms or self.stack:
            return self
        return replace(self, quadratics=replace(normals, variances=normals.sample_variances))

    def scored_rows(self) -> tuple[Integers, Floats]:
        """Return rows in order, and the log ratio at them. Trees have not seen these rows."""
        if self.stack is not None:
            return self.stack.rows, self.stack.held_out
        data = self.model.data
        return np.arange(data.n_rows), self.model.predictions - data.loss.baseline

    def held_out(self, rng: np.random.Generator) -> tuple[Integers, Floats]:
        """As `scored_rows`, but the terms have not been fitted to these rows either."""
        rows, log_ratio = self.scored_rows()
        if self.stack is None:
            pool = cast("Pool", self.model.data)
            folds = np.concatenate(pool.samples.fold_numbers(pool.settings.stack_folds, rng))
            for held in (np.flatnonzero(folds == fold) for fold in np.unique(folds)):
                log_ratio[held] = refitted_without(self.model, held)[held]
        return rows, log_ratio

    def export(self) -> Export:
        """Return the terms and the quadratics, without the trees or their weight on the rest."""
        export = self.model.export()
        if self.quadratics is not None:
            self.quadratics.export(export)
        return export
