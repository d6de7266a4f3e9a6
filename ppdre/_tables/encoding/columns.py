"""How one column becomes numbers. Saved models hold these classes field by field."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np

from ..._core.types import Floats, Integers
from .precision import rounded, shared_bits
from .problems import LEAVE_OUT, KindMismatchError, counted, listed, quoted, warn_of_overlap
from .values import CATEGORIES, DATES, NOTHING, NUMBERS, TEXT, VECTORS, ZONED_DATES, Values
from .vectors import VectorColumn

MIN_ROWS_TO_COMPARE_RANGES = 10


@dataclass(frozen=True)
class QuantityColumn:
    """Numbers or times: one encoded column and, if values were missing, their indicator.

    Numbers are rounded to floats of `bits` bits, the precision that both samples have.
    """

    name: str
    kind: str = NUMBERS
    origin: int = 0
    fill: float = 0.0
    indicator: bool = False
    bits: int = 64

    @classmethod
    def fit(cls, pair: Sequence[Values], kind: str, may_miss: bool) -> Self:
        origin = 0
        if kind in (DATES, ZONED_DATES):
            origin = min(values.first_second() for values in pair if values.kind != NOTHING)
        samples = [values.floats(origin) for values in pair]
        bits = shared_bits([v.series.dtype for v in pair], samples) if kind == NUMBERS else 64
        if not may_miss:
            return cls(pair[0].name, kind, origin, bits=bits)
        pooled = rounded(np.concatenate(samples), bits)
        present = pooled[~np.isnan(pooled)]
        fill = float(np.median(present)) if len(present) else 0.0
        return cls(pair[0].name, kind, origin, fill, len(present) < len(pooled), bits)

    @property
    def encoded_names(self) -> list[str]:
        return [self.name] + [f"{self.name} is missing"] * self.indicator

    def write(self, values: Values, out: Floats) -> None:
        if values.kind not in (self.kind, NOTHING):
            raise _changed_kind(values, self.kind)
        numbers = rounded(values.floats(self.origin), self.bits)
        missing = np.isnan(numbers)
        out[:, 0] = numbers
        out[missing, 0] = self.fill
        if self.indicator:
            out[:, 1] = missing
        elif missing.any():
            warn_of_overlap(
                f"{values.place} has {counted(missing.sum(), 'missing value')}, and had none "
                "in the fit. They are given the column's median."
            )

    def warn_if_apart(self, pair: Sequence[Values]) -> None:
        samples = [rounded(values.floats(self.origin), self.bits) for values in pair]
        samples = [sample[~np.isnan(sample)] for sample in samples]
        if min(map(len, samples)) < MIN_ROWS_TO_COMPARE_RANGES:
            return
        for low, high in ((0, 1), (1, 0)):
            if samples[low].max() < samples[high].min():
                warn_of_overlap(
                    f"No overlap in column {quoted(self.name)}: every value of {pair[high].role} "
                    f"is beyond every value of {pair[low].role}, so it alone tells the samples "
                    f"apart. {LEAVE_OUT}",
                    self.name,
                    separates=True,
                )
        if all(values.series.dtype.kind == "b" for values in pair):
            _warn_of_own_levels(pair, [_count_levels(values) for values in pair])


@dataclass(frozen=True)
class LevelColumn:
    """One-hot levels. `shares` are their pooled frequencies, which stand for an unseen level."""

    name: str
    levels: list[str]
    shares: list[float]
    indicator: bool = False

    @classmethod
    def fit(cls, pair: Sequence[Values]) -> Self:
        counts = _count_levels(pair[0]) + _count_levels(pair[1])
        levels, n_rows = sorted(counts), sum(len(values.series) for values in pair)
        shares = [counts[level] / n_rows for level in levels]
        n_missing = n_rows - counts.total()
        return cls(
            pair[0].name, levels, shares + [n_missing / n_rows] * (n_missing > 0), n_missing > 0
        )

    @property
    def encoded_names(self) -> list[str]:
        names = [f"{self.name}={level}" for level in self.levels]
        return names + [f"{self.name} is missing"] * self.indicator

    def write(self, values: Values, out: Floats) -> None:
        """Fill `out`, which starts at zero."""
        if values.kind == VECTORS:
            raise _changed_kind(values, CATEGORIES)
        positions, labels = values.labelled()
        known = self._positions(labels)
        if (known < 0).any():  # a model of format 1 has every digit of a float32 in its levels
            in_full = self._positions(values.labelled(shortest=False)[1])
            known = np.where(in_full < 0, known, in_full)
        if values.kind not in (TEXT, CATEGORIES, NOTHING) and (known < 0).all():
            raise _changed_kind(values, CATEGORIES)
        # A missing value has position −1, which picks the appended entry.
        columns = np.append(known, len(self.levels) if self.indicator else -1)[positions]
        seen = columns >= 0
        out[np.flatnonzero(seen), columns[seen]] = 1.0
        if seen.all():
            return
        out[~seen] = self.shares
        unseen = [labels[j] for j in np.flatnonzero(known < 0)]
        unseen += ["(missing)"] * bool((positions[~seen] < 0).any())
        warn_of_overlap(
            f"{values.place} has levels that the fit never saw, in {counted((~seen).sum(), 'row')}"
            f": {listed(unseen)}. They are treated as the average of the known levels."
        )

    def warn_if_apart(self, pair: Sequence[Values]) -> None:
        _warn_of_own_levels(pair, [_count_levels(values) for values in pair])

    def _positions(self, labels: list[str]) -> Integers:
        position_of = {level: j for j, level in enumerate(self.levels)}
        return np.array([position_of.get(label, -1) for label in labels], dtype=np.intp)


if TYPE_CHECKING:
    Part: TypeAlias = Any
else:
    Part = QuantityColumn | LevelColumn | VectorColumn


def shared_kind(pair: Sequence[Values]) -> str:
    """Return the kind of a column in both tables. A categorical dtype in either one decides."""
    kinds = {values.kind for values in pair} - {NOTHING}
    if CATEGORIES in kinds and VECTORS not in kinds:
        return CATEGORIES
    if len(kinds) > 1:
        found = " but ".join(
            f"{values.kind} in {values.role} (such as {quoted(values.series.dropna().iloc[0])})"
            for values in pair
        )
        raise KindMismatchError(
            f"Column {quoted(pair[0].name)} holds {found}.", "Convert one of them.", [pair[0].name]
        )
    return kinds.pop() if kinds else NUMBERS


def warn_if_missing_in_one(pair: Sequence[Values]) -> None:
    for values, other in (pair, pair[::-1]):
        if values.kind == NOTHING != other.kind:
            warn_of_overlap(
                f"No overlap in column {quoted(values.name)}: it is missing in every row of "
                f"{values.role}, so it alone tells the samples apart. {LEAVE_OUT}",
                values.name,
                separates=True,
            )
        elif values.n_missing and not other.n_missing:
            warn_of_overlap(
                f"No overlap in column {quoted(values.name)}: it is missing in "
                f"{counted(values.n_missing, 'row')} of {values.role} and never in {other.role}."
            )


def _changed_kind(values: Values, fitted: str) -> KindMismatchError:
    problem = f"{values.place} holds {values.kind}, but the fit saw {fitted}."
    return KindMismatchError(problem, "", [values.name])


def _count_levels(values: Values) -> Counter[str]:
    positions, labels = values.labelled()
    counts: Counter[str] = Counter()
    for label, count in zip(labels, np.bincount(positions[positions >= 0]).tolist(), strict=True):
        counts[label] += count
    return counts


def _warn_of_own_levels(pair: Sequence[Values], counts: list[Counter[str]]) -> None:
    separates = all(counts) and not counts[0].keys() & counts[1].keys()
    advice = LEAVE_OUT if separates else "If the column does not matter, leave it out."
    for own, other in ((0, 1), (1, 0)):
        alone = [level for level, _ in counts[own].most_common() if level not in counts[other]]
        if alone:
            n_rows = sum(counts[own][level] for level in alone)
            warn_of_overlap(
                f"No overlap in column {quoted(pair[own].name)}: {listed(alone)} "
                f"occur{'s' * (len(alone) == 1)} in {pair[own].role} ({counted(n_rows, 'row')}, "
                f"{100 * n_rows / len(pair[own].series):.3g}%) but never in {pair[other].role}. "
                f"No weights can make up for that. {advice}",
                pair[own].name,
                separates,
            )
