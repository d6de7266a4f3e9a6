"""The fit and diagnosis that `weights`, `fit` and `compare` share, and their summary."""

from dataclasses import dataclass
from typing import Self, cast

import pyarrow as pa

from .._core.types import Floats
from .._estimators.logistic import LogisticPPDRE
from .._tables.encoding.problems import counted
from .._weights.diagnosis import Diagnosis, short_name, warn
from .._weights.fitting import rows_needed
from .._weights.importance import fit_importance, review_importance
from .._weights.inputs import TwoSamples
from .._weights.weighting import Weighting
from .console import Console, wrapped
from .inputs import Flags, Samples

SHOWN_FACTORS = 5


def weighting_from(flags: Flags, console: Console) -> Weighting:
    """Needs no data, so bad values are refused before a large file is read."""
    estimator = LogisticPPDRE(
        missing=flags["missing"],
        identifiers=flags["identifiers"],
        n_jobs=flags["jobs"] or -1,
        verbose=console.live,
    )
    adjustments = {name: flags[name] for name in ("cross_fit", "clip", "temper") if name in flags}
    return Weighting(estimator, balance="clip" in flags, **adjustments)


@dataclass(frozen=True)
class Analysis:
    """With cross-fitting, `model` is the first fold's."""

    samples: Samples
    encoded: TwoSamples
    weighting: Weighting
    weights: Floats
    model: LogisticPPDRE
    diagnosis: Diagnosis

    @classmethod
    def run(cls, samples: Samples, weighting: Weighting, flags: Flags, console: Console) -> Self:
        pa.default_memory_pool().release_unused()  # the target's text, which numpy cannot reuse
        options = {name: flags[name] for name in ("missing", "identifiers")}
        encoded = TwoSamples.encode(samples.source, samples.target, **options)
        encoded.check_row_counts(rows_needed(weighting.cross_fit))
        console.progress("Fitting the ratio")
        fitted = fit_importance(encoded, weighting, flags["seed"])
        console.progress("Checking the weights")
        diagnosis = review_importance(encoded, fitted)
        warn(diagnosis.warnings)
        model = cast(LogisticPPDRE, fitted.estimators[0])
        return cls(samples, encoded, weighting, fitted.weights, model, diagnosis)

    @property
    def sizes(self) -> str:
        return (
            f"{self.diagnosis.n_source:,} source rows, {self.diagnosis.n_target:,} target rows, "
            f"{counted(len(self.model._encoder.parts), 'column')}."
        )

    @property
    def notes(self) -> list[str]:
        """Everything that was done to the tables or to the weights."""
        folds, temper, clip = self.weighting.cross_fit, self.weighting.temper, self.weighting.clip
        notes = list(self.samples.notes)
        if folds:
            notes.append(f"Cross-fitted in {folds} folds; the factors shown are the first fold's.")
        if temper != 1:
            notes.append(f"Weights tempered with the power {temper:g}.")
        if clip:
            notes.append(f"Weights clipped at {clip:g}.")
        return notes

    def summary(self) -> list[str]:
        found = self.diagnosis
        size, n_rows, gaps = found.effective_sample_size, found.n_source, found.balance.abs()
        factors = self.model.summary().splitlines()
        n_hidden = self.model.n_factors_ - SHOWN_FACTORS
        if n_hidden > 0:
            factors[-n_hidden:] = [f"   and {n_hidden} more"]
        before, after = (
            f"{gaps[when].max():.2f} sd ({short_name(gaps[when].idxmax())})"
            for when in ("before", "after")
        )
        return [
            self.sizes,
            *map(wrapped, self.notes),
            "",
            *factors,
            "",
            f"Effective sample size   {size:,.0f} of {n_rows:,} ({size / n_rows:.0%})",
            f"Largest weight          {self.weights.max():,.2f}",
            f"Largest gap in means    {before} before, {after} after",
            "",
        ]
