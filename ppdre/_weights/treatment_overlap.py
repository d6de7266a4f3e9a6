"""Whether every kind of row could have had every treatment."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from .._core.samples import Sample
from .._core.types import Floats
from .._tables.encoding.problems import quoted
from .coverage import Coverage, Scores
from .diagnosis import (
    worst,
)
from .findings import Fault, Finding
from .study import Study

N_TREES = 30
NO_OVERLAP = 0.9


def arm_coverages(study: Study, weights: Floats, forest: bool) -> list[Coverage]:
    """How well each arm covers the weighted rows of the others."""
    weighted = replace(study.sample, weights=weights + 1e-300)
    pairs = [(weighted.take(arm), weighted.take(~arm)) for arm in study.members]
    scores: list[Scores | None] = [None] * len(pairs)
    if forest and len(pairs) == 2:
        first = Scores.measure(*pairs[0], N_TREES)
        scores = [first, first.swapped()]
    elif forest:
        scores = [Scores.measure(*pair, N_TREES) for pair in pairs]
    return [Coverage.measure(*pair, own) for pair, own in zip(pairs, scores, strict=True)]


def dose_coverage(study: Study, forest: bool) -> Coverage:
    """How well the rows cover every pairing of a dose with covariates."""
    pair = study.permuted(np.random.default_rng(0))
    assert pair.joint.groups is not None
    # Apart, so that no row stands on both sides with the same covariates.
    half = pair.joint.groups % 2 == 0
    seen, every = (
        Sample(part.rows, part.weights, study.sample.groups).take(rows)
        for part, rows in ((pair.joint, half), (pair.product, ~half))
    )
    return Coverage.measure(seen, every, Scores.measure(seen, every, N_TREES) if forest else None)


def unseen_doses(coverage: Coverage) -> Iterator[Finding]:
    if coverage.lacking:
        yield Finding(
            Fault.UNCOVERED,
            f"Poor overlap: about {coverage.lacking:.0%} of the pairings of a dose with a row are "
            f"unlike any that was observed, and no weights can stand in for them.",
        )


def unseen_arms(study: Study, coverages: list[Coverage]) -> Iterator[Finding]:
    arm = int(np.argmax([coverage.lacking for coverage in coverages]))
    if share := coverages[arm].lacking:
        alarming = np.max([c.outside * c.alarming for c in coverages], axis=0)
        outside = pd.Series(study.shown.largest(alarming), index=study.shown.names)
        columns = worst(outside[outside > 0], ".0%")
        verdict = "No" if share > NO_OVERLAP else "Poor"
        where = f" One arm has values that another never reaches in {columns}."
        yield Finding(
            Fault.UNCOVERED,
            f"{verdict} overlap: about {share:.0%} of the other rows are "
            f"unlike almost every row given {quoted(study.arm_names[arm])}, and no weights can "
            f"stand in for them.{where * bool(columns)}",
        )
