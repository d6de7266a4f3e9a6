"""The result of `treatment_effect`."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import pandas as pd

from .._core.checks import check_choice
from .._inference.estimate import Estimate, as_text, pvalue_text, records, table_of
from .._inference.quantities import SCALES, Average, Contrast, Quantity, pvalue_of_equality
from .sensitivity import Exposed, Sensitivity


@dataclass(frozen=True, eq=False, repr=False)
class Effect(Estimate):
    """The outcome of `treatment_effect`: an `Estimate` of each contrast. Print it for a report.

    Attributes
    ----------
    means : DataFrame
        Each arm's adjusted mean, in each subgroup, with its error and its 95% limits.
    heterogeneity_pvalue : float
        Of Wald's test that the effects are the same in every subgroup, on the chosen scale. NaN
        without subgroups, or where a ratio has an arm without events.
    """

    _quantities: tuple[Contrast, ...] = field(kw_only=True)
    _means: tuple[Average, ...] = field(kw_only=True)
    _mean_index: pd.Index = field(kw_only=True)
    _n_subgroups: int = field(kw_only=True)
    _exposed: dict[Quantity, Exposed] = field(kw_only=True)
    _range: tuple[float, float] = field(kw_only=True)

    @property
    def means(self) -> pd.DataFrame:
        plain = [mean.unadjusted for mean in self._means]
        return table_of(self._means, self._mean_index, 0.95).assign(unadjusted=plain)

    @property
    def heterogeneity_pvalue(self) -> float:
        n = self._n_subgroups
        if n < 2:
            return float("nan")
        return pvalue_of_equality([self._quantities[j::n] for j in range(n)])

    def with_scale(self, scale: str) -> Self:
        """Return the same effects as a "difference", a "ratio" or an "odds_ratio"."""
        check_scale(scale, *self._range)
        return replace(
            self,
            description=self.description.removesuffix(SCALES[self._quantities[0].scale])
            + SCALES[scale],
            _quantities=tuple(replace(each, scale=scale) for each in self._quantities),
        )

    def sensitivity(self) -> Sensitivity:
        """Return how strong a hidden confounder would have to be to change the conclusion."""
        return Sensitivity(self, tuple(self._exposed[each.first] for each in self._quantities))

    def to_dict(self) -> dict[str, Any]:
        pvalue = self.heterogeneity_pvalue
        return super().to_dict() | {
            "means": records(self.means),
            "heterogeneity_pvalue": None if pd.isna(pvalue) else pvalue,
            "sensitivity": records(self.sensitivity().to_frame()),
        }

    def __getitem__(self, label: Hashable) -> Self:
        return replace(super().__getitem__(label), _n_subgroups=1)

    def _lines(self) -> list[str]:
        lines = super()._lines()
        if not pd.isna(pvalue := self.heterogeneity_pvalue):
            lines.append(f"Subgroups differ        p-value {pvalue_text(pvalue)}")
        return [*lines, "", "Mean in each arm", as_text(self._means, self._mean_index).to_string()]


def check_scale(scale: str, lowest: float, highest: float) -> None:
    """`lowest` and `highest` are the outcome's."""
    check_choice("scale", scale, SCALES)
    if scale == "odds_ratio" and (lowest < 0 or highest > 1):
        raise ValueError("An odds ratio needs an outcome from 0 to 1, or one with two labels.")
    if scale == "ratio" and lowest < 0:
        raise ValueError("A ratio needs an outcome that is never negative. Use the difference.")


def labelled(arms: pd.Index, subgroups: pd.Index | None) -> pd.Index:
    """Index by whichever varies."""
    if subgroups is None:
        return arms
    return subgroups if len(arms) == 1 else pd.MultiIndex.from_product([arms, subgroups])
