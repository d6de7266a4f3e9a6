"""A whole comparison of two encoded tables."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Self

import numpy as np
import pandas as pd

from .._core.types import Floats
from .._tables.encoding.columns import QuantityColumn
from .._tables.encoding.limits import check_size
from .._tables.encoding.problems import counted, listed, quoted
from .._weights.diagnosis import Diagnosis
from .._weights.findings import Fault, Finding
from .._weights.fitting import column_limit, rows_needed
from .._weights.importance import review_importance
from .._weights.inputs import TwoSamples
from .._weights.weighting import FittedWeights, Weighting
from ..interface import MIN_ROWS
from .changes import change_warnings, missing_shares, one_sided_levels
from .columns import Column, decoded_columns
from .distribution import Distribution
from .evidence import JOINT
from .joint import N_PERMUTATIONS, Joint, simplified
from .outcome import OutcomeChange, OutcomeValues, outcome_change
from .pool import Pool
from .ranking import CAUSE, MOVED, SEPARATES, Ranking
from .segments import segments
from .verdict import outcome_sentences, verdict

SMALLEST_PVALUE = 1 / (1 + N_PERMUTATIONS)
SEGMENTED_COLUMNS, PAIRED_COLUMNS = 6, 3


@dataclass(frozen=True, eq=False, repr=False)
class Findings:
    """`Comparison` describes the public fields."""

    verdict: tuple[str, ...]
    pvalue: float
    auc: float
    columns: pd.DataFrame
    segments: pd.DataFrame
    levels: pd.DataFrame
    missing: pd.DataFrame
    outcome: OutcomeChange | None
    weights: Floats
    diagnosis: Diagnosis
    warnings: tuple[str, ...]
    notes: tuple[str, ...]
    _cautions: tuple[Finding, ...] = field(kw_only=True)
    _decoded: dict[str, Column] = field(kw_only=True)
    _pool: Pool = field(kw_only=True)
    _kept_weights: Floats = field(kw_only=True)

    @classmethod
    def _find(
        cls,
        samples: TwoSamples,
        weighting: Weighting,
        outcome: OutcomeValues | None,
        rng: np.random.Generator,
    ) -> Self:
        samples.check_row_counts(max(2 * MIN_ROWS, rows_needed(weighting.cross_fit)))
        weighting.exact_columns(samples.encoder)
        quantities = [p for p in samples.encoder.parts if isinstance(p, QuantityColumn)]
        check_size(quantities, 0, column_limit(weighting.estimator))  # levels can be merged
        pool = Pool.of(samples.source.sample, samples.target.sample)
        decoded = decoded_columns(samples)
        ranking = Ranking.of(decoded, pool, rng)
        modelled, merged = simplified(samples, ranking.rest.tolist(), weighting)
        joint = Joint.fit(modelled, weighting, rng)
        fitted = joint.weigh(modelled)
        found = review_importance(modelled, fitted)
        columns = ranking.table(joint.gain)
        pvalue = max(min(ranking.pvalue, joint.test.pvalue / JOINT), SMALLEST_PVALUE)
        sentences = list(verdict(columns, pvalue, joint.test.auc, joint.auc_error))
        apart = [decoded[j].name for j in np.setdiff1d(ranking.apart, ranking.rest)]
        levels, missing = one_sided_levels(decoded, pool), missing_shares(decoded, pool)
        changes = change_warnings(levels[~levels["column"].isin(apart)], missing)
        cautions = [
            *_set_aside(apart),
            *(replace(first, message=" ".join(found.warnings)) for first in found.findings[:1]),
            *(Finding(Fault.COLUMN, text) for text in changes),
        ]
        change = None
        if outcome is not None:
            change = outcome_change(outcome, modelled, joint, fitted, found, rng)
            sentences += outcome_sentences(change, outcome.label)
            if apart:
                sentences.append(f"These figures take no account of {listed(apart)}.")
            if found.warnings:
                sentences.append("The weights have a warning, which applies to these figures too.")
            cautions += [
                *(own for own in change.expected.diagnosis.findings if own not in found.findings),
                *(Finding(Fault.OUTCOME, text) for text in _unknown_outcomes(outcome)),
            ]
        auc = joint.test.auc
        if len(ranking.apart):
            pvalue = max(min(pvalue, columns["pvalue"].min()), SMALLEST_PVALUE)
            auc = max(auc, (1 + ranking.distances.max()) / 2)
        return cls(
            verdict=tuple(sentences),
            pvalue=float(pvalue),
            auc=float(auc),
            columns=columns,
            segments=_segments(ranking, columns, pool),
            levels=levels,
            missing=missing,
            outcome=change,
            weights=modelled.source.for_every_row(fitted.weights),
            diagnosis=found,
            warnings=tuple(dict.fromkeys(map(str, cautions))),
            notes=tuple(_notes(samples, merged, fitted)),
            _cautions=tuple(cautions),
            _decoded={column.name: column for column in decoded},
            _pool=pool,
            _kept_weights=fitted.weights,
        )

    def _distribution(self, name: str) -> Distribution:
        if name not in self._decoded:
            raise ValueError(
                f"No column {quoted(name)} was compared; there are {listed(self._decoded)}."
            )
        return Distribution.of(self._decoded[name], self._pool, self._kept_weights)


def _segments(ranking: Ranking, table: pd.DataFrame, pool: Pool) -> pd.DataFrame:
    leading = table[table["role"].isin([SEPARATES, CAUSE, MOVED])].head(SEGMENTED_COLUMNS)
    causes = leading[leading["role"] == CAUSE].head(PAIRED_COLUMNS)
    related = causes["related"][causes["related"] != ""]
    pairs = {tuple(sorted(pair)) for pair in [*combinations(causes.index, 2), *related.items()]}
    names = list(dict.fromkeys([*leading.index, *related]))
    by_name = {column.name: column for column in ranking.columns}
    return segments(
        [by_name[name] for name in names],
        [(names.index(first), names.index(second)) for first, second in sorted(pairs)],
        pool,
        float(ranking.search.inflations.max()),
        len(table),
    )


def _set_aside(names: list[str]) -> Iterator[Finding]:
    if names:
        them = "it" if len(names) == 1 else "them"
        yield Finding(
            Fault.COLUMN,
            f"No overlap in {listed(names)}: the tables share almost no values there, and no "
            f"weights can make up for that. The weights and the other columns' results ignore "
            f"{them}. If that is by design, as with the date of an export, leave {them} out.",
            separates=True,
        )


def _unknown_outcomes(outcome: OutcomeValues) -> Iterator[str]:
    counts = {"source": np.isnan(outcome.source), "target": np.isnan(outcome.target)}
    places = [
        f"{counted(unknown.sum(), 'row')} of {role}"
        for role, unknown in counts.items()
        if unknown.any() and not unknown.all()
    ]
    if places:
        yield (
            f"The outcome {quoted(outcome.name)} is missing in {' and '.join(places)}. Its means "
            "and its change are those of the other rows, and its expected mean assumes that "
            "being missing depends on the other columns alone."
        )


def _notes(samples: TwoSamples, merged: list[str], fitted: FittedWeights) -> Iterator[str]:
    weighting = fitted.weighting
    if samples.encoder.dropped:
        yield f"Left out as identifiers: {', '.join(samples.encoder.dropped)}."
    if merged:
        yield f"For the AUC and the weights, rare levels were merged in {listed(merged)}."
    if np.allclose(fitted.plain, fitted.rows.sample.weights):
        only = ", so the weights only balance the columns" * weighting.balances
        yield f"The fitted ratio is 1 everywhere{only}."
    if weighting.cross_fit:
        yield f"Weights cross-fitted in {weighting.cross_fit} folds."
    if weighting.temper != 1:
        yield f"Weights tempered with the power {weighting.temper:g}."
    if weighting.clip:
        yield f"Weights clipped at {weighting.clip:g}."
