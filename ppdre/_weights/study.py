"""One sample with a treatment, encoded."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from .._core.samples import Sample
from .._core.types import Floats, Integers, Table
from .._tables.encoding import TableEncoder
from .._tables.encoding.frames import as_grid
from .._tables.encoding.problems import quoted
from .._tables.repeats import warn_of_repeats
from ..permutation import PermutedPair, permuted_pair
from .inputs import Rows, encode_together, one_sample
from .single_columns import level_name

MAX_NUMERIC_ARMS = 10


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
