"""Two samples that differ by nature, so that their ratio is unknown."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from ppdre.interface import Floats, Sample, SamplePair, check_choice, check_integer, logistic_loss
from ppdre.tables import filled_matrix

from ._arguments import MIN_ROWS, check_number, data_generator
from .base import Method, Outcome, Reference, Task
from .catalogue import NATURAL_TABLES, file_checksum, locate
from .estimates import fit_outcome
from .natural_tables import load_natural
from .timing import Timed


@dataclass(frozen=True, kw_only=True)
class NaturalShift(Task):
    """A table's two classes are the samples, and held-out log loss judges the ratio.

    The true ratio has the lowest expected loss, and r = 1 has log 2. A share `held_out` of each
    sample is scored, and at most `n_rows` of the rest are fitted.
    """

    _known: ClassVar[Collection[str]] = NATURAL_TABLES

    table: str = "abalone"
    n_rows: int = 5000
    held_out: float = 0.25

    def __post_init__(self) -> None:
        check_choice("table", self.table, self._known)
        check_integer("n_rows", self.n_rows, MIN_ROWS)
        check_number("held_out", self.held_out, above=0, below=1)

    def data_checksum(self) -> str:
        return file_checksum(locate(self.table, NATURAL_TABLES))

    def accepts(self, method: Method) -> bool:
        return method is not Reference.ORACLE and super().accepts(method)

    def draw(self, seed: int) -> tuple[SamplePair, SamplePair]:
        """Return the samples to fit on, and those to score on."""
        rng = data_generator(seed)
        fitted, scored = [], []
        for rows in self._classes():
            held, rest = np.split(rng.permutation(rows), [round(self.held_out * len(rows))])
            fitted.append(Sample.unweighted(rest[: self.n_rows]))
            scored.append(Sample.unweighted(held))
        return SamplePair(*fitted), SamplePair(*scored)

    def run(self, method: Method, seed: int) -> Outcome:
        if method is Reference.UNWEIGHTED:
            return fit_outcome(None, {"log_loss": float(np.log(2))})
        if isinstance(method, Reference):
            raise ValueError("A natural shift has no known ratio, and so no oracle.")
        fitted, scored = self.draw(seed)
        model = Timed(method, seed).fit_pair(fitted)
        loss = logistic_loss(*(model.predict_log(sample.rows) for sample in scored))
        return fit_outcome(model, {"log_loss": loss})

    def _classes(self) -> list[Floats]:
        """Return the numerator's rows and the denominator's."""
        numerator, denominator = load_natural(self.table)
        pooled = filled_matrix(pd.concat([numerator, denominator], ignore_index=True))
        return np.split(pooled[:, np.ptp(pooled, axis=0) > 0], [len(numerator)])
