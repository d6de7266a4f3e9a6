"""Tables whose rows fall into two samples by a label of their own."""

import numpy as np
import pandas as pd

from ppdre.interface import check_choice
from ppdre.tables import read_table

from .catalogue import NATURAL_TABLES, locate


def load_natural(name: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the numerator's rows and the denominator's, without the label or the identifier.

    A repeated row is kept once, or its copies would fall on both sides of a held-out split.

    Raises
    ------
    DataUnavailable
        If the table's file is missing or damaged.
    """
    check_choice("table", name, NATURAL_TABLES)
    known = NATURAL_TABLES[name]
    table = read_table(
        locate(name, NATURAL_TABLES), ignore=known.identifiers, categories=known.categories
    ).drop_duplicates()
    in_numerator = np.asarray(table.pop(known.target) == known.numerator, dtype=bool)
    return table[in_numerator], table[~in_numerator]
