"""Encoding what the application functions are given, once and in their own words."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from .._core.checks import check_groups, check_weights
from .._core.samples import Sample, SamplePair
from .._core.types import Floats, Groups, Integers, Table
from .._tables.encoding import TableEncoder
from .._tables.encoding.alignment import check_same_rows
from .._tables.encoding.frames import as_grid
from .._tables.encoding.limits import check_size
from .._tables.encoding.problems import quoted
from .._tables.errors import Problems
from .._tables.repeats import warn_of_repeats
from ..permutation import PermutedPair, permuted_pair

MAX_NUMERIC_ARMS = 10


@dataclass(frozen=True)
class Rows:
    """A table's rows of positive design weight. `kept` marks them among all that were given."""

    sample: Sample
    kept: NDArray[np.bool_]
    labels: pd.Index

    @classmethod
    def of(
        cls, table: Table, rows: Floats, name: str, weights: ArrayLike | None, groups: Any
    ) -> Self:
        design = check_weights(name, weights, len(rows))
        design = design / design.max()
        kept = design > 0
        labels = pd.RangeIndex(len(rows))
        if isinstance(table, pd.DataFrame | pd.Series):
            labels = table.index
        sample = Sample(rows, design / design.mean(), groups)
        return (
            cls(sample, kept, labels) if kept.all() else cls(sample.take(kept), kept, labels[kept])
        )

    def for_every_row(self, weights: Floats) -> Floats:
        """Give the rows that were left out a weight of 0, and all of them a mean of 1."""
        if self.kept.all():
            return weights
        every = np.zeros(len(self.kept))
        every[self.kept] = weights
        return every / self.kept.mean()


@dataclass(frozen=True)
class TwoSamples:
    """Two samples of the same columns."""

    encoder: TableEncoder
    source: Rows
    target: Rows
    roles: tuple[str, str]

    @classmethod
    def encode(
        cls,
        source: Table,
        target: Table,
        *,
        missing: str,
        identifiers: str,
        source_weight: ArrayLike | None = None,
        target_weight: ArrayLike | None = None,
        groups: Groups | None = None,
        roles: tuple[str, str] = ("source", "target"),
        max_columns: int | None = None,
    ) -> Self:
        encoder = TableEncoder.fit(
            source,
            target,
            missing=missing,
            identifiers=identifiers,
            roles=roles,
            max_columns=max_columns,
        )
        first, second = encoder.encode(source, roles[0]), encoder.encode(target, roles[1])
        numbers = check_groups(groups, len(first), len(second))
        both = (
            Rows.of(source, first, "source_weight", source_weight, numbers[0]),
            Rows.of(target, second, "target_weight", target_weight, numbers[1]),
        )
        labels = (None, None) if groups is None else groups
        check_same_rows({roles[0]: source, "source_weight": source_weight, "groups": labels[0]})
        check_same_rows({roles[1]: target, "target_weight": target_weight, "groups": labels[1]})
        if groups is None:
            warn_of_repeats({roles[0]: both[0].sample.rows, roles[1]: both[1].sample.rows})
        return cls(encoder, *both, roles)

    @property
    def pair(self) -> SamplePair:
        """The samples of the ratio target / source."""
        return SamplePair(self.target.sample, self.source.sample)

    def check_row_counts(self, minimum: int) -> None:
        for role, rows in zip(self.roles, (self.source, self.target), strict=True):
            check_row_count(role, len(rows.sample), minimum)


@dataclass(frozen=True)
class Study:
    """One sample: an encoded treatment beside its covariates."""

    treatment: Floats
    covariates: Rows
    encoder: TableEncoder
    arm_names: list[str]
    arms: Integers | None  # each row's, if the treatment has only a few values

    @classmethod
    def encode(
        cls,
        treatment: Table,
        covariates: Table,
        *,
        missing: str,
        identifiers: str,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        outcome: Floats | None = None,
        max_columns: int | None = None,
    ) -> Self:
        tables = {"treatment": treatment, "covariates": covariates}
        (_, doses), (encoder, columns) = encode_together(tables, missing, identifiers, max_columns)
        _refuse_copies(encoder, columns, {"treatment": doses, "outcome": outcome})
        rows = one_sample(covariates, "covariates", columns, sample_weight, groups)
        if groups is None:
            parts = [doses, columns] if outcome is None else [doses, columns, outcome]
            warn_of_repeats({"the sample": np.column_stack(parts)})
        doses = doses[rows.kept]
        if not np.ptp(doses, axis=0).any():
            raise ValueError("treatment has a single value, so there is nothing to compare.")
        if doses.shape[1] == 1 and len(np.unique(doses)) > MAX_NUMERIC_ARMS:
            return cls(doses, rows, encoder, [], None)
        values, firsts, arms = np.unique(doses, axis=0, return_index=True, return_inverse=True)
        if len(values) > max(MAX_NUMERIC_ARMS, doses.shape[1]):
            return cls(doses, rows, encoder, [], None)
        given = pd.DataFrame(as_grid(treatment, "treatment"))[rows.kept].iloc[firsts]
        names = [", ".join(map(level_name, row)) for row in given.itertuples(index=False)]
        return cls(doses, rows, encoder, names, arms)

    @property
    def sample(self) -> Sample:
        return self.covariates.sample

    @cached_property
    def members(self) -> list[NDArray[np.bool_]]:
        """A mask of the rows of each arm."""
        return [] if self.arms is None else [self.arms == a for a in range(len(self.arm_names))]

    def permuted(self, rng: np.random.Generator) -> PermutedPair:
        sample = self.sample
        return permuted_pair(
            self.treatment, sample.rows, rng, weights=sample.weights, groups=sample.groups
        )


def encode_together(
    tables: Mapping[str, Table], missing: str, identifiers: str, max_columns: int | None
) -> list[tuple[TableEncoder, Floats]]:
    """Encode the parts of one sample, once their columns together are within the limits."""
    check_same_rows(tables)
    problems, encoders = Problems(), {}
    for role, table in tables.items():
        with problems.noting():
            encoders[role] = TableEncoder.fit(
                table, table, missing=missing, identifiers=identifiers, roles=(role, role)
            )
    problems.raise_any()
    check_size([part for encoder in encoders.values() for part in encoder.parts], 0, max_columns)
    return [(encoder, encoder.encode(tables[role], role)) for role, encoder in encoders.items()]


def encode_single(
    table: Table, role: str, missing: str, identifiers: str
) -> tuple[TableEncoder, Floats]:
    encoder = TableEncoder.fit(
        table, table, missing=missing, identifiers=identifiers, roles=(role, role)
    )
    return encoder, encoder.encode(table, role)


def one_sample(
    table: Table, role: str, rows: Floats, sample_weight: ArrayLike | None, groups: ArrayLike | None
) -> Rows:
    """Give a table's encoded rows their design weights and group numbers."""
    numbers = None
    if groups is not None:
        if np.shape(groups) != (len(rows),):
            raise ValueError(
                f"groups must hold one label per row, {len(rows)}; got shape {np.shape(groups)}."
            )
        numbers = pd.factorize(np.asarray(groups))[0]
        if (numbers < 0).any():
            raise ValueError("groups contains missing labels.")
    weighted = Rows.of(table, rows, "sample_weight", sample_weight, numbers)
    check_same_rows({role: table, "sample_weight": sample_weight, "groups": groups})
    return weighted


def column_label(column: Table, default: str) -> str:
    name = getattr(column, "name", None)
    return default if name in (None, "") else str(name)


def level_name(value: object) -> str:
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def level_key(level: object) -> str:
    """Name a level so that 1, 1.0 and "1" are one, as are True and "TRUE"."""
    text = level_name(level).strip()
    return (
        text.capitalize()
        if text.lower() in ("true", "false")
        else re.sub(r"^(-?\d+)\.0+$", r"\1", text)
    )


def single_column(role: str, values: Table) -> pd.Series:
    grid = as_grid(values, role)
    if grid.shape[1] != 1:
        raise ValueError(f"{role} must be a single column; got shape {grid.shape}.")
    column = values if isinstance(values, pd.Series) else pd.DataFrame(grid).iloc[:, 0]
    return column.infer_objects()


def numeric_column(role: str, values: Table) -> Floats:
    """Return a single column of finite numbers."""
    column = single_column(role, values)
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


def _refuse_copies(
    encoder: TableEncoder, rows: Floats, others: Mapping[str, Floats | None]
) -> None:
    """Refuse covariates that include one of `others`, as when a whole table is passed."""
    for role, values in others.items():
        for column in () if values is None else values.reshape(len(rows), -1).T:
            copies = np.flatnonzero((rows == column[:, None]).all(axis=0))
            if len(copies) and np.ptp(column) > 0:
                name = quoted(encoder.encoded_names[copies[0]])
                raise ValueError(f"Column {name} of covariates is the {role}. Leave it out.")
