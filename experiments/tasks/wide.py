"""Natural and planted shifts on embeddings of hundreds or thousands of columns."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.stats import zscore

from ppdre.interface import Floats, Integers, check_choice, check_integer

from .natural_shift import NaturalShift
from .planted import PlantedSelection
from .wide_sets import WIDE_SETS, load_wide, wide_checksum

SHIFTS = ("line", "fold", "many")


@dataclass(frozen=True, kw_only=True)
class WideNatural(NaturalShift):
    """The rows of a wide set that have an odd label, against those with an even one."""

    _known: ClassVar[Collection[str]] = WIDE_SETS

    table: str = "banking_minilm"

    def data_checksum(self) -> str:
        return wide_checksum(self.table)

    def _classes(self) -> list[Floats]:
        rows, label = _scaled(self.table)
        return [rows[label % 2 == 1], rows[label % 2 == 0]]


@dataclass(frozen=True, kw_only=True)
class WidePlanted(PlantedSelection):
    """A selection planted on a wide set, along standardised random projections z.

    v is one z under "line" and its absolute value under "fold". Under "many" it is the sum of
    tanh(z) + |z| / 2 over `n_directions` of them, so that no direction stands out.
    """

    table: str = "banking_minilm"
    shift: str = "line"
    n_directions: int = 12

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("table", self.table, WIDE_SETS)
        check_choice("shift", self.shift, SHIFTS)
        check_integer("n_directions", self.n_directions, 1)

    def data_checksum(self) -> str:
        return wide_checksum(self.table)

    def _rows(self) -> Floats:
        return _scaled(self.table)[0]

    def _signal(self, rows: Floats, rng: np.random.Generator) -> Floats:
        along = zscore(rows @ rng.standard_normal((rows.shape[1], self.n_directions)))
        if self.shift == "many":
            return np.sum(np.tanh(along) + np.abs(along) / 2, axis=1)
        return along[:, 0] if self.shift == "line" else np.abs(along[:, 0])


def _scaled(name: str) -> tuple[Floats, Integers]:
    """Centre the columns and give them one scale, since their sizes are a part of the embedding."""
    rows, label = load_wide(name)
    rows = rows[:, np.ptp(rows, axis=0) > 0]
    rows -= rows.mean(axis=0)
    return rows / rows.std(), label
