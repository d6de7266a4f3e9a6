"""How much of the change in a mean, from the source to the target, the other columns explain."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._core.samples import Sample
from .._core.types import Floats
from .._inference.estimate import Estimate, sampling_error
from .._weights.diagnosis import Diagnosis
from .._weights.inputs import TwoSamples
from .._weights.weighting import FittedWeights
from .mean import weighted_mean


class MeanChange(NamedTuple):
    """The last three are None if the target's values are not known."""

    expected: Estimate
    target_mean: float | None = None
    explained: Estimate | None = None
    unexplained: Estimate | None = None


def mean_change(
    name: str,
    source_values: Floats,
    target_values: Floats | None,
    samples: TwoSamples,
    fitted: FittedWeights,
    found: Diagnosis,
    rng: np.random.Generator,
) -> MeanChange:
    """The values are those of every row that was given, and are finite in the rows kept."""
    expected, influence = weighted_mean(name, source_values, samples, fitted, found, None, rng)
    if target_values is None:
        return MeanChange(expected)
    before, at_source = _mean(source_values[samples.source.kept], samples.source.sample)
    after, at_target = _mean(target_values[samples.target.kept], samples.target.sample)
    groups = None if samples.pair.groups is None else np.concatenate(samples.pair.groups)
    squared_bias = max(expected.standard_error**2 - sampling_error(influence, groups)[0] ** 2, 0)

    def piece(description: str, size: float, own: Floats) -> Estimate:
        error, freedom = sampling_error(own, groups)
        return replace(
            expected,
            description=f"{description} in {name}",
            estimate=size,
            standard_error=(error**2 + squared_bias) ** 0.5,
            unadjusted=after - before,
            _freedom=freedom,
            _limits=(-np.inf, np.inf),
        )

    from_source = influence - np.concatenate([0 * at_target, at_source])
    to_target = np.concatenate([at_target, 0 * at_source]) - influence
    return MeanChange(
        expected,
        after,
        piece("Explained change", expected.estimate - before, from_source),
        piece("Unexplained change", after - expected.estimate, to_target),
    )


def _mean(values: Floats, sample: Sample) -> tuple[float, Floats]:
    mean = float(np.average(values, weights=sample.weights))
    return mean, sample.weights * (values - mean) / len(sample)
