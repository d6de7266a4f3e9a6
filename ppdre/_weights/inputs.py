"""Encoding what the application functions are given, once and in their own words."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from .._core.types import Floats, Table
from .._tables.encoding import TableEncoder
from .._tables.encoding.problems import quoted


class EncodedPair(NamedTuple):
    encoder: TableEncoder
    first: Floats
    second: Floats


def encode_samples(
    first: Table, second: Table, roles: tuple[str, str], missing: str, identifiers: str
) -> EncodedPair:
    """Encode two samples of the same columns."""
    encoder = TableEncoder.fit(first, second, missing=missing, identifiers=identifiers, roles=roles)
    return EncodedPair(encoder, encoder.encode(first, roles[0]), encoder.encode(second, roles[1]))


def fit_single_encoder(table: Table, role: str, missing: str, identifiers: str) -> TableEncoder:
    return TableEncoder.fit(
        table, table, missing=missing, identifiers=identifiers, roles=(role, role)
    )


def encode_covariates(
    covariates: Table, others: Mapping[str, Floats], missing: str, identifiers: str
) -> Floats:
    """Refuse covariates that include one of `others`, as when a whole table is passed."""
    encoder = fit_single_encoder(covariates, "covariates", missing, identifiers)
    rows = encoder.encode(covariates, "covariates")
    for role, values in others.items():
        for column in values.reshape(len(rows), -1).T:
            copies = np.flatnonzero((rows == column[:, None]).all(axis=0))
            if len(copies) and np.ptp(column) > 0:
                name = quoted(encoder.encoded_names[copies[0]])
                raise ValueError(f"Column {name} of covariates is the {role}. Leave it out.")
    return rows


def numeric_column(role: str, values: Table) -> Floats:
    """Return a single column of finite numbers."""
    if np.ndim(values) != 1 and np.shape(values)[1:] != (1,):
        raise ValueError(f"{role} must be a single column; got shape {np.shape(values)}.")
    column = pd.DataFrame(values).iloc[:, 0].infer_objects()
    if len(column) and column.dtype.kind not in "biuf":
        raise ValueError(f"{role} must be numeric; got values of type {column.dtype}.")
    numbers = column.to_numpy(dtype=float, na_value=np.nan)
    if n_bad := np.count_nonzero(~np.isfinite(numbers)):
        raise ValueError(
            f"{role} is missing (NaN) or infinite in {n_bad} of {len(numbers)} rows. "
            "Fill in or remove those rows first."
        )
    return numbers


def check_row_count(role: str, n_rows: int, minimum: int) -> None:
    if n_rows < minimum:
        raise ValueError(f"Too few rows: {role} has {n_rows}; at least {minimum} needed.")
