"""Says what a fitted model uses in the names and units of the user's own columns."""

import math

import numpy as np
import pandas as pd

from .._core.types import Floats
from .._engine.columns import ColumnMap
from .._tables.encoding.columns import QuantityColumn
from .._tables.encoding.encoder import TableEncoder
from .._tables.encoding.units import number_text, value_text
from .._tables.encoding.values import NUMBERS, SECONDS_PER_DAY

DIGITS = 6  # of a threshold, past those that all of its column's values share


def column_names(encoder: TableEncoder, columns: ColumnMap) -> list[str]:
    parts = [part for part in encoder.parts for _ in part.encoded_names]

    names = encoder.encoded_names

    def write(column: int, threshold: float) -> str:
        part = parts[column]
        width = float(np.ptp(columns.curves[column].nodes)) if columns.curves else 0.0
        if isinstance(part, QuantityColumn) and part.kind != NUMBERS and names[column] == part.name:
            seconds = threshold * SECONDS_PER_DAY
            shown = math.floor(seconds) if width * SECONDS_PER_DAY > 1000 else seconds
            return value_text(part, shown / SECONDS_PER_DAY)
        shared = int(math.log10(1 + min(abs(threshold) / (width or 1.0), 1e9)))
        return number_text(float(f"{threshold:.{DIGITS + shared}g}"))

    return columns.names(names, write)


def main_columns(encoder: TableEncoder, gains: Floats) -> dict[str, float]:
    """Return each input column's share of the encoded columns' `gains`, the largest first."""
    names = [part.name for part in encoder.parts for _ in part.encoded_names]
    totals = pd.Series(gains).groupby(names, sort=False).sum()
    return (totals[totals > 0] / totals.sum()).sort_values(ascending=False, kind="stable").to_dict()
