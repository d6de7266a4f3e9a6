"""What the shift means for one column: its expected mean in the target, and the rest."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._core.samples import Sample
from .._core.types import Floats
from .._estimands.mean import weighted_mean
from .._inference.estimate import Estimate, sampling_error
from .._tables.encoding.problems import listed, quoted
from .._tables.encoding.values import LEVELLED, NOTHING, NUMBERS, Values
from .._weights.diagnosis import Diagnosis, short_name
from .._weights.inputs import Rows, TwoSamples
from .._weights.weighting import FittedWeights
from ..interface import MIN_ROWS
from .joint import Joint

NO_LIMITS = (-np.inf, np.inf)


@dataclass(frozen=True)
class OutcomeValues:
    """A number for each row of each table, or NaN. `label` says what their mean is."""

    name: str
    label: str
    source: Floats
    target: Floats

    @classmethod
    def read(cls, first: pd.DataFrame, second: pd.DataFrame, name: str) -> Self:
        """Two labels, such as no and yes, count as 0 and 1 in the order of the alphabet."""
        if name not in first:
            raise ValueError(f"The source has no column {quoted(name)} to serve as the outcome.")
        source, target = first[name], second.get(name, pd.Series(np.nan, second.index))
        pair = [Values.read(source, "source"), Values.read(target, "target")]
        kinds = {values.kind for values in pair} - {NOTHING}
        if source.count() < 2 * MIN_ROWS:
            raise ValueError(
                f"The outcome {quoted(name)} has a value in {source.count()} rows of the source; "
                f"at least {2 * MIN_ROWS} needed."
            )
        if kinds == {NUMBERS}:
            return cls(name, f"mean of {quoted(name)}", *(values.floats() for values in pair))
        labelled = [values.labelled() for values in pair]
        levels = sorted({label for _, labels in labelled for label in labels})
        if not kinds <= set(LEVELLED) or len(levels) > 2:
            raise ValueError(
                f"The outcome {quoted(name)} must hold numbers, or two labels such as no and yes; "
                f"it holds {listed(levels)}."
            )
        numbers = (
            np.array([*(label == levels[-1] for label in labels), np.nan])[positions]
            for positions, labels in labelled
        )
        return cls(name, f"share of {quoted(levels[-1])} in {quoted(name)}", *numbers)


@dataclass(frozen=True, eq=False)
class OutcomeChange:
    """What `compare` found about its `outcome`.

    Attributes
    ----------
    name : str
        The column.
    source_mean : float
        Its mean in the source.
    expected : Estimate
        Its mean in the target, if it depends on the other columns there as it does in the source.
    target_mean : float or None
        Its actual mean in the target. This and the next two are None if the target lacks it.
    explained, unexplained : Estimate or None
        The part of `target_mean - source_mean` that the other columns explain, and the rest.
    """

    name: str
    source_mean: float
    expected: Estimate
    target_mean: float | None = None
    explained: Estimate | None = None
    unexplained: Estimate | None = None


def outcome_change(
    values: OutcomeValues,
    samples: TwoSamples,
    joint: Joint,
    fitted: FittedWeights,
    found: Diagnosis,
    rng: np.random.Generator,
) -> OutcomeChange:
    """Rows without an outcome are left out, but for the target's in the expected mean."""

    def mean_in(part: TwoSamples) -> tuple[Estimate, Floats]:
        whole = part.source is samples.source and part.target is samples.target
        weights = fitted if whole else joint.weigh(part)
        name = short_name(values.name)
        return weighted_mean(name, values.source, part, weights, found, None, rng)

    part = replace(samples, source=_known(samples.source, values.source))
    expected, influence = mean_in(part)
    change = OutcomeChange(values.name, expected.unadjusted, expected)
    if np.count_nonzero(~np.isnan(values.target[samples.target.kept])) < 2 * MIN_ROWS:
        return change
    part = replace(part, target=_known(samples.target, values.target))
    if part.target is not samples.target:
        expected, influence = mean_in(part)
    before, at_source = _mean(values.source[part.source.kept], part.source.sample)
    after, at_target = _mean(values.target[part.target.kept], part.target.sample)
    groups = None if part.pair.groups is None else np.concatenate(part.pair.groups)
    squared_bias = max(expected.standard_error**2 - sampling_error(influence, groups)[0] ** 2, 0)

    def piece(description: str, size: float, own: Floats) -> Estimate:
        error, freedom = sampling_error(own, groups)
        return replace(
            expected,
            description=f"{description} in {short_name(values.name)}",
            estimate=size,
            standard_error=(error**2 + squared_bias) ** 0.5,
            unadjusted=after - before,
            _freedom=freedom,
            _limits=NO_LIMITS,
        )

    from_source = influence - np.concatenate([0 * at_target, at_source])
    to_target = np.concatenate([at_target, 0 * at_source]) - influence
    return replace(
        change,
        target_mean=after,
        explained=piece("Explained change", expected.estimate - before, from_source),
        unexplained=piece("Unexplained change", after - expected.estimate, to_target),
    )


def _mean(values: Floats, sample: Sample) -> tuple[float, Floats]:
    mean = float(np.average(values, weights=sample.weights))
    return mean, sample.weights * (values - mean) / len(sample)


def _known(rows: Rows, values: Floats) -> Rows:
    present: NDArray[np.bool_] = ~np.isnan(values)
    if (own := present[rows.kept]).all():
        return rows
    return Rows(rows.sample.take(own), rows.kept & present, rows.labels[own])
