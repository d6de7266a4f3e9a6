"""The findings in a few plain sentences."""

from collections.abc import Iterator

import pandas as pd

from .._inference.estimate import Estimate, rounded
from .._tables.encoding.problems import counted, listed, quoted
from .._weights.diagnosis import short_name
from .copies import CopiedShares
from .evidence import LEVEL
from .outcome import OutcomeChange
from .ranking import CAUSE, FOLLOWS, MOVED, SEPARATES, STEADY

SIZES = ((0.9, "very large"), (0.75, "large"), (0.6, "moderate"), (0.0, "small"))
NAMED = 3
ROUGH_AUC = 0.04  # a standard error past which the size is given as a range
THIN, MOST = 0.2, 0.75  # shares of the shift


def verdict(
    columns: pd.DataFrame, pvalue: float, auc: float, error: float, copies: CopiedShares
) -> Iterator[str]:
    """The p-value and the AUC are those of the columns that were modelled."""
    figures, differ = f"(p = {pvalue:.2g}, held-out AUC {auc:.2f})", pvalue <= LEVEL
    apart = columns.index[columns["role"] == SEPARATES]
    if len(apart):
        alone = "alone tells" if len(apart) == 1 else "each tell"
        yield f"The samples differ completely: {_names(apart)} {alone} them apart."
        if len(apart) == len(columns):
            return
        finding = "They also differ" if differ else "No evidence that they differ"
        yield f"{finding} in the other columns {figures}."
    else:
        finding = "The samples differ" if differ else "No evidence that the samples differ"
        yield f"{finding} {figures}."
    low, high = max(auc - 2 * error, 0.5), min(max(auc, 0.5) + 2 * error, 1)
    if not differ:
        if error > ROUGH_AUC and _size(high) != _size(0.5):
            yield f"With so few rows, a {_size(high)} shift could have gone unnoticed."
        return
    subject = "That shift" if len(apart) else "The shift"
    if error > ROUGH_AUC and _size(low) != _size(high):
        yield f"{subject} is {_size(low)} to {_size(high)}: there are too few rows to say more."
    else:
        yield f"{subject} is {_size(auc)}, on a scale where 0.5 is none and 1 is no overlap."
    if copies.pvalue <= LEVEL:
        yield f"The share of copied rows changed. {copies}"
    yield from _causes(columns, copies)


def _causes(columns: pd.DataFrame, copies: CopiedShares) -> Iterator[str]:
    causes, roles = columns[columns["role"] == CAUSE], columns["role"].value_counts()
    named, shares = causes.head(NAMED), causes["own_share"]
    if causes.empty:
        moved = columns.index[columns["role"] == MOVED]
        if len(moved):
            yield f"It shows in {_names(moved)}."
        elif copies.pvalue > LEVEL:
            yield "No single column stands out."
        return
    if shares.max() < THIN:
        n_moved = (columns["role"] != STEADY).sum()
        yield (
            f"It is spread thinly: {counted(n_moved, 'column')} clearly moved, and none accounts "
            f"for more than {max(shares.max(), 0.01):.0%} of it."
        )
        return
    if len(causes) == 1:
        yield f"The {'main ' * bool(shares.sum() < 0.995)}cause is {_quoted(causes.index[0])}."
    else:
        parts = [f"{_quoted(name)} ({share:.0%})" for name, share in shares.head(NAMED).items()]
        parts += [counted(len(causes) - NAMED, "smaller one")] * (len(causes) > NAMED)
        yield f"The main causes, with their shares of it, are {_joined(parts)}."
    for name, row in named.iterrows():
        if row["related"] and row["pvalue"] <= LEVEL:
            yield (
                f"{_quoted(name)} moved without the columns that usually move with it, such as "
                f"{_quoted(row['related'])}."
            )
        elif row["related"]:
            yield (
                f"What changed in {_quoted(name)} is mostly its relation to other columns, such as "
                f"{_quoted(row['related'])}."
            )
        if row["rivals"]:
            either = _joined([*map(_quoted, (name, *row["rivals"]))], "or")
            yield f"The data cannot tell whether the cause is {either}."
    if shares.sum() < MOST:
        yield f"About {1 - shares.sum():.0%} of the shift is spread too thinly to pin on a column."
    if n_followers := roles.get(FOLLOWS, 0):
        leaders = "it" if len(causes) == 1 else "the causes"
        yield f"{counted(n_followers, 'other column')} only moved with {leaders}."


def outcome_sentences(
    change: OutcomeChange, label: str, apart: list[str], warned: bool
) -> Iterator[str]:
    """The columns that are `apart` were left out. The weights may have been `warned` of."""
    error = change.expected.standard_error
    yield (
        f"The {label} is {rounded(change.source_mean, error)} in the source, and is expected to "
        f"be {with_interval(change.expected)} in the target."
    )
    if change.target_mean is not None and change.explained and change.unexplained:
        yield (
            f"It is in fact {rounded(change.target_mean, error)}: the other columns explain a "
            f"change of {with_interval(change.explained)}, and leave "
            f"{with_interval(change.unexplained)} unexplained."
        )
    if apart:
        yield f"These figures take no account of {listed(apart)}."
    if warned:
        yield "The weights have a warning, which applies to these figures too."


def with_interval(found: Estimate) -> str:
    value, low, high = (
        rounded(v, found.standard_error) for v in (found.estimate, *found.interval())
    )
    return f"{value} (95% interval {low} to {high})"


def _quoted(name: str) -> str:
    """Long names often differ only at the end, which this keeps."""
    return quoted(short_name(name))


def _size(auc: float) -> str:
    return next(word for least, word in SIZES if auc >= least)


def _names(names: pd.Index) -> str:
    more = [f"{len(names) - NAMED} more"] * (len(names) > NAMED)
    return _joined([*map(_quoted, names[:NAMED]), *more])


def _joined(texts: list[str], word: str = "and") -> str:
    return f"{', '.join(texts[:-1])} {word} {texts[-1]}" if texts[1:] else texts[0]
