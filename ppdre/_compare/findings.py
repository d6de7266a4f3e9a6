"""A whole comparison of two encoded tables."""

from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Self

import numpy as np
import pandas as pd

from .._core.types import Floats
from .._information.discrepancy import blocks
from .._tables.encoding.columns import LevelColumn
from .._tables.encoding.limits import check_size
from .._tables.encoding.problems import listed, quoted
from .._weights.diagnosis import Diagnosis
from .._weights.findings import Fault, Finding
from .._weights.fitting import column_limit, rows_needed
from .._weights.importance import review_importance
from .._weights.inputs import TwoSamples
from .._weights.weighting import Weighting
from ..interface import MIN_ROWS
from .cautions import notes, set_aside, unknown_outcomes
from .changes import change_warnings, missing_shares, one_sided_levels, shown_levels
from .columns import Column, decoded_columns
from .copies import CopiedShares
from .dates import calendar_columns, under_owners
from .distribution import Distribution
from .evidence import JOINT, LEVEL, SMALLEST_PVALUE
from .joint import Joint, simplified
from .outcome import OutcomeChange, OutcomeValues, outcome_change
from .pool import Pool
from .projection import ALL_COLUMNS, Projection, typical_rows
from .ranking import CAUSE, MOVED, SEPARATES, STEADY, Ranking
from .segments import segments
from .verdict import outcome_sentences, verdict

SEGMENTED_COLUMNS, PAIRED_COLUMNS = 6, 3


@dataclass(frozen=True, eq=False, repr=False)
class Findings:
    """`Comparison` describes the public fields."""

    verdict: tuple[str, ...]
    pvalue: float
    auc: float
    columns: pd.DataFrame
    segments: pd.DataFrame
    typical_rows: pd.DataFrame
    levels: pd.DataFrame
    missing: pd.DataFrame
    outcome: OutcomeChange | None
    weights: Floats
    diagnosis: Diagnosis
    warnings: tuple[str, ...]
    notes: tuple[str, ...]
    _cautions: tuple[Finding, ...] = field(kw_only=True)
    _decoded: dict[str, Column] = field(kw_only=True)  # of a date, the aspect that ranks first
    _shown_levels: pd.DataFrame = field(kw_only=True)
    _projections: dict[str, Projection] = field(kw_only=True)
    _pool: Pool = field(kw_only=True)
    _kept_weights: Floats = field(kw_only=True)

    @classmethod
    def _find(
        cls,
        samples: TwoSamples,
        weighting: Weighting,
        outcome: OutcomeValues | None,
        has_groups: bool,
        rng: np.random.Generator,
    ) -> Self:
        samples.check_row_counts(max(2 * MIN_ROWS, rows_needed(weighting.cross_fit)))
        weighting.exact_columns(samples.encoder)
        unmerged = [part for part in samples.encoder.parts if not isinstance(part, LevelColumn)]
        check_size(unmerged, 0, column_limit(weighting.estimator))
        pool, wide = Pool.of(samples.source.sample, samples.target.sample), blocks(samples.encoder)
        decoded = decoded_columns(samples, wide, rng)
        compared = {own.name: own for own in (*decoded, *calendar_columns(samples, decoded))}
        copies = CopiedShares.of(samples, has_groups, rng)
        # A stuck row shows in every column, none of which is to blame.
        unstuck = [own.take(copies.unstuck) for own in compared.values()]
        share = 1 - sum(block.share for block in wide)
        ranking = Ranking.of(unstuck, pool.take(copies.unstuck), share, rng)
        modelled, merged = simplified(samples, decoded, ranking.rest, weighting)
        joint = Joint.fit(modelled, weighting, rng)
        fitted = joint.weigh(modelled)
        found = review_importance(modelled, fitted)

        projections = {own.name: own.projection for own in decoded if own.projection}
        pvalues = [ranking.pvalue, joint.test.pvalue / (JOINT * share)]
        gain = joint.gain
        plain = [[b for b in own if b.vector is None] for own in (wide, blocks(modelled.encoder))]
        for planned, kept in zip(*plain, strict=False):  # without the columns that separate
            together = Projection.of(modelled, kept._replace(share=planned.share), rng)
            pvalues.append(together.pvalue)
            if planned.share >= 0.5:
                projections[ALL_COLUMNS] = together
                gain = max(gain, together.gain(pool))
        pvalue = max(min(*pvalues, copies.pvalue), SMALLEST_PVALUE)
        auc = max(joint.test.auc, copies.auc * (copies.pvalue <= LEVEL))
        ranked = ranking.table(gain)
        columns = under_owners(ranked, {name: own.owner for name, own in compared.items()})
        sentences = list(verdict(columns, pvalue, auc, joint.auc_error, copies))
        moved = {*columns.index[columns["role"] != STEADY], *[ALL_COLUMNS] * (pvalue <= LEVEL)}

        apart = [own.name for j, own in enumerate(decoded) if j not in ranking.rest]
        levels, missing = one_sided_levels(decoded, pool), missing_shares(decoded, pool)
        shown = shown_levels(levels, compared)
        changes = change_warnings(shown[~shown["column"].isin(apart)], missing)
        cautions = [
            *set_aside(apart),
            *(replace(first, message=" ".join(found.warnings)) for first in found.findings[:1]),
            *(Finding(Fault.COLUMN, text) for text in changes),
        ]
        change = None
        if outcome is not None:
            change = outcome_change(outcome, modelled, joint, fitted, found, rng)
            sentences += outcome_sentences(change, outcome.label, apart, bool(found.findings))
            cautions += [f for f in change.expected.diagnosis.findings if f not in found.findings]
            cautions += unknown_outcomes(outcome)
        if len(ranking.apart):
            pvalue = max(min(pvalue, columns["pvalue"].min()), SMALLEST_PVALUE)
            auc = max(auc, (1 + ranking.distances.max()) / 2)
        return cls(
            verdict=tuple(sentences),
            pvalue=float(pvalue),
            auc=float(auc),
            columns=columns,
            segments=_segments(ranking, ranked, pool.take(copies.unstuck)),
            typical_rows=typical_rows(
                {k: v for k, v in projections.items() if k in moved}, samples
            ),
            levels=levels,
            missing=missing,
            outcome=change,
            weights=modelled.source.for_every_row(fitted.weights),
            diagnosis=found,
            warnings=tuple(dict.fromkeys(map(str, cautions))),
            notes=tuple(notes(samples, merged, copies, fitted)),
            _cautions=tuple(cautions),
            _decoded={compared[name].owner: compared[name] for name in ranked.index[::-1]},
            _shown_levels=shown,
            _projections=projections,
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
    by_name = {own.name: own for own in ranking.columns if not own.projection}
    table = table[table.index.isin(by_name)]
    leading = table[table["role"].isin([SEPARATES, CAUSE, MOVED])].head(SEGMENTED_COLUMNS)
    causes = leading[leading["role"] == CAUSE].head(PAIRED_COLUMNS)
    related = causes["related"][causes["related"].isin(by_name)]
    pairs = {tuple(sorted(pair)) for pair in [*combinations(causes.index, 2), *related.items()]}
    names = list(dict.fromkeys([*leading.index, *related]))
    return segments(
        [by_name[name] for name in names],
        [(names.index(first), names.index(second)) for first, second in sorted(pairs)],
        pool,
        float(ranking.search.inflations.max()),
        len(ranking.columns),
    )
