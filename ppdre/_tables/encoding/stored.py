"""The encoder's share of the format of saved models."""

import numpy as np

from ..._core.checks import require
from .columns import LevelColumn, QuantityColumn
from .encoder import MISSING, TableEncoder
from .values import DATES, DURATIONS, NUMBERS, ZONED_DATES

PARTS = {"encoder": TableEncoder, "levels": LevelColumn, "quantity": QuantityColumn}
ADDED_IN = {("quantity", "bits"): 2}


def check_encoder(encoder: TableEncoder) -> None:
    used = [part.name for part in encoder.parts]
    require(encoder.missing in MISSING, "its rule for missing values is unknown")
    require(
        used
        and used == [name for name in encoder.columns if name in set(used)]
        and _distinct(encoder.columns)
        and _distinct(encoder.encoded_names),
        "its columns and their encodings differ",
    )
    for part in encoder.parts:
        if isinstance(part, LevelColumn):
            shares = np.array(part.shares)
            whole = len(shares) == len(part.encoded_names) and np.isclose(shares.sum(), 1)
            require(whole and shares.min() >= 0, f"the shares of {part.name!r} miss its levels")
        else:
            known = part.kind in (NUMBERS, DATES, ZONED_DATES, DURATIONS)
            known &= part.bits in (16, 32, 64) and abs(part.origin) < 2**63
            require(known, f"the column {part.name!r} is of an unknown kind")


def _distinct(names: list[str]) -> bool:
    return len(set(names)) == len(names)
