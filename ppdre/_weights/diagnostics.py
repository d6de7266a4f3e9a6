"""Whether a set of weights can be trusted."""

import textwrap
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from .._core.checks import check_weights
from .._core.types import Table
from .._tables.encoding import OverlapWarning
from .._tables.encoding.alignment import check_same_rows
from .._tables.encoding.problems import quoted
from ..interface import MIN_ROWS
from . import measures
from .inputs import check_row_count, encode_samples

BALANCED = 0.1  # the customary bound on a standardised mean difference
HEAVY_TAIL = 0.7
MUCH_UNCOVERED = 0.1
MUCH_OUTSIDE = 0.05
FALSE_ALARM = 0.001  # a warning must also be this unlikely to come from sampling noise
N_LARGEST = 5
SHOWN_COLUMNS = 10
SHOWN_CHARACTERS = 48


@dataclass(frozen=True, eq=False, repr=False)
class Diagnosis:
    """The outcome of `diagnose`. Print it for a report.

    Attributes
    ----------
    n_source, n_target : int
        Rows in each sample.
    effective_sample_size : float
        (Σw)² / Σw²: the number of unweighted rows that would be as informative.
    largest_weights : Series
        The five largest at mean 1, under the source's row labels.
    pareto_k : float
        Tail shape of the weights. Above 0.5 their variance is infinite, and above 0.7 weighted
        means are unreliable. NaN if there are too few distinct large weights to tell.
    uncovered : float
        Share of the target's rows in a region that holds at most 0.1% of the source's.
    balance : DataFrame
        A row for each encoded column. `before` and `after` are standardised mean differences,
        source minus target; `outside` is the share of the target beyond the source's range.
    warnings : tuple of str
        What is wrong, and what to do about it. Empty if nothing was found.
    """

    n_source: int
    n_target: int
    effective_sample_size: float
    largest_weights: pd.Series
    pareto_k: float
    uncovered: float
    balance: pd.DataFrame
    warnings: tuple[str, ...] = ()

    def __repr__(self) -> str:
        size, n_rows = self.effective_sample_size, self.n_source
        tail = "too few distinct weights" if np.isnan(self.pareto_k) else f"{self.pareto_k:.2f}"
        shown = most_imbalanced(self.balance, SHOWN_COLUMNS).rename(index=short_name)
        lines = [
            f"Effective sample size   {size:,.0f} of {n_rows:,} ({size / n_rows:.0%})",
            f"Largest weights         {', '.join(f'{w:,.2f}' for w in self.largest_weights)}",
            f"Tail shape (Pareto k)   {tail}",
            f"Target rows uncovered   {self.uncovered:.1%}",
            "",
            f"Standardised mean differences, {len(shown)} of {len(self.balance)} columns",
            shown[["before", "after"]].to_string(float_format="{:+.3f}".format, index_names=False),
            *(f"\n{textwrap.fill(f'Warning: {text}', 88)}" for text in self.warnings),
        ]
        return "\n".join(lines)


def most_imbalanced(balance: pd.DataFrame, n_columns: int) -> pd.DataFrame:
    """The columns that differ most, whether before or after weighting."""
    worst = balance[["before", "after"]].abs().max(axis=1).to_numpy()
    return balance.iloc[np.argsort(-worst, kind="stable")[:n_columns]]


def short_name(name: str) -> str:
    """One line, shortened in the middle: the level of a category is at the end of its name."""
    text, half = " ".join(name.split()), SHOWN_CHARACTERS // 2
    return text if len(text) <= SHOWN_CHARACTERS else f"{text[:half]}…{text[1 - half :]}"


def diagnose(
    source: Table,
    target: Table,
    weights: ArrayLike,
    *,
    missing: str = "raise",
    identifiers: str = "raise",
) -> Diagnosis:
    """Check how well weights on `source` stand in for `target`.

    Parameters
    ----------
    source, target : array or DataFrame
        Two samples of the same columns.
    weights : array of shape (rows of source,)
        Non-negative, from any method and at any scale.
    missing, identifiers
        As in `importance_weights`.

    Returns
    -------
    Diagnosis

    Warns
    -----
    OverlapWarning
        Once for each entry of `Diagnosis.warnings`.
    """
    # The encoder's warnings, such as of a level in one sample only, belong in the report too.
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", OverlapWarning)
        encoder, first, second = encode_samples(
            source, target, ("source", "target"), missing, identifiers
        )
    check_row_count("source", len(first), MIN_ROWS)
    check_row_count("target", len(second), MIN_ROWS)
    scaled = check_weights("weights", weights, len(first))
    check_same_rows({"source": source, "weights": weights})
    scaled = scaled / scaled.max()
    scaled /= scaled.mean()
    before, after = measures.mean_differences(first, second, scaled)
    labels = source.index if isinstance(source, pd.DataFrame | pd.Series) else None
    found = Diagnosis(
        n_source=len(first),
        n_target=len(second),
        effective_sample_size=measures.effective_sample_size(scaled),
        largest_weights=pd.Series(scaled, index=labels, name="weight").nlargest(N_LARGEST),
        pareto_k=measures.pareto_shape(scaled),
        uncovered=measures.share_uncovered(first, second),
        balance=pd.DataFrame(
            {"before": before, "after": after, "outside": measures.share_outside(first, second)},
            index=pd.Index(encoder.encoded_names, name="column"),
        ),
    )
    messages = (
        *(str(warning.message) for warning in caught if warning.category is OverlapWarning),
        *_poor_coverage(found),
        *_uneven_weights(found),
        *_poor_balance(found),
    )
    for message in messages:
        warnings.warn(message, OverlapWarning, stacklevel=2)
    return replace(found, warnings=messages)


def _poor_coverage(found: Diagnosis) -> Iterator[str]:
    def beyond_chance(share: float, n_chances: int) -> bool:
        # Without a shift, every order of the pooled rows is equally likely.
        n_rows, n_pooled = round(share * found.n_target), found.n_source + found.n_target
        chance = stats.hypergeom.pmf(n_rows, n_pooled, found.n_target, n_rows)
        return bool(n_chances * chance < FALSE_ALARM)

    outside = found.balance["outside"].sort_values(ascending=False, kind="stable")
    outside = outside[
        [share > MUCH_OUTSIDE and beyond_chance(share, 10 * len(outside)) for share in outside]
    ]
    if len(outside) or (found.uncovered > MUCH_UNCOVERED and beyond_chance(found.uncovered, 1)):
        share = max([found.uncovered, *outside])
        where = (
            f" The target has values that the source never reaches in {_listed(outside, '.0%')}."
            if len(outside)
            else ""
        )
        yield (
            f"Poor overlap: about {share:.0%} of the target's rows are unlike almost every source "
            f"row, and no weights can stand in for them.{where} Restrict the target to what the "
            "source covers, leave out columns that differ by design (such as a date), or collect "
            "source rows of the missing kind."
        )


def _uneven_weights(found: Diagnosis) -> Iterator[str]:
    size = found.effective_sample_size
    remedy = (
        "Use fewer columns or a narrower target, or accept some bias for less noise by clipping "
        "or tempering the weights (such as clip=10 or temper=0.5)."
    )
    if size < measures.LOW_EFFECTIVE_SHARE * found.n_source:
        yield (
            f"Poor overlap: a few rows carry most of the weight, so the {found.n_source:,} source "
            f"rows count for about {size:,.0f} and weighted results will be noisy. {remedy}"
        )
    elif found.pareto_k > HEAVY_TAIL and size < found.n_source / 2:
        yield (
            f"The weights have a heavy tail (Pareto k {found.pareto_k:.2f}, above {HEAVY_TAIL}), a "
            f"sign of poor overlap: a single row can swing a weighted result. {remedy}"
        )


def _poor_balance(found: Diagnosis) -> Iterator[str]:
    noise = np.sqrt(1 / found.effective_sample_size + 1 / found.n_target)
    limit = max(BALANCED, noise * stats.norm.isf(FALSE_ALARM / 2 / len(found.balance)))
    left = found.balance["after"].abs().sort_values(ascending=False, kind="stable")
    if (left > limit).any():
        yield (
            "The weights leave the means apart, by this many standard deviations, in "
            f"{_listed(left[left > limit], '.2f')}. Results that depend on these columns stay "
            "biased. Relax any clipping or tempering; otherwise restrict both samples to the "
            "range they share."
        )


def _listed(values: pd.Series, style: str) -> str:
    text = ", ".join(f"{quoted(name)} ({value:{style}})" for name, value in values.iloc[:3].items())
    return text + (f" and {len(values) - 3} more" if len(values) > 3 else "")
