"""Warnings that one sample has rows of a kind that the other lacks."""

from collections.abc import Sequence

from .problems import LEAVE_OUT, counted, quoted, warn_of_overlap
from .values import Values


def warn_of_own_rows(own: Values, other: Values, what: str, n_rows: int, separates: bool) -> None:
    """Rows that only the weighted sample has need no warning: a weight of 0 deals with them."""
    found = (
        f"No overlap in column {quoted(own.name)}: {what} in {own.role} ({counted(n_rows, 'row')}"
        f", {100 * n_rows / len(own.series):.3g}%) but never in {other.role}."
    )
    if separates:
        warn_of_overlap(f"{found} It alone tells the samples apart. {LEAVE_OUT}", own.name, True)
    elif own.role not in ("source", "denominator"):
        warn_of_overlap(
            f"{found} No weights can make up for that. Restrict {own.role} to its other rows, "
            "or give those rows the most similar value that both samples have."
        )


def warn_if_missing_in_one(pair: Sequence[Values], n_missing: Sequence[int]) -> None:
    for own, other in ((0, 1), (1, 0)):
        everywhere = n_missing[own] == len(pair[own].series)
        if n_missing[own] and not n_missing[other]:
            warn_of_own_rows(pair[own], pair[other], "it is missing", n_missing[own], everywhere)
        elif everywhere and n_missing[other] < len(pair[other].series):
            n_present = len(pair[other].series) - n_missing[other]
            warn_of_own_rows(pair[other], pair[own], "it has values", n_present, True)
