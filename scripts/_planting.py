"""Pairs of real tables whose difference is known: none, or a change planted in one column."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import special

Pair = tuple[pd.DataFrame, pd.DataFrame]
RELATED = 0.5  # the rank correlation with another column, without which shuffling changes little
COMMONEST = 0.9  # a column with one value in more of its rows is too flat to plant in


def halves(table: pd.DataFrame, n_rows: int, rng: np.random.Generator) -> Pair:
    """Return `n_rows` random rows, and all of the others in a random order."""
    order = rng.permutation(len(table))
    return table.iloc[order[:n_rows]], table.iloc[order[n_rows:]]


def _scores(column: pd.Series, rng: np.random.Generator) -> np.ndarray:
    """Standardised ranks, in a random direction. Levels are put in a random order first."""
    if column.dtype.kind not in "iuf":
        levels = rng.permutation(column.dropna().unique().tolist())
        column = column.map({level: place for place, level in enumerate(levels)}).astype(float)
    ranks = column.rank().fillna(len(column) / 2).to_numpy()
    return rng.choice([-1, 1]) * (ranks - ranks.mean()) / ranks.std()


def _drawn(rows: pd.DataFrame, name: str, slope: float, rng: np.random.Generator) -> pd.DataFrame:
    return rows[rng.random(len(rows)) < special.expit(slope * _scores(rows[name], rng))]


def selected(rows: pd.DataFrame, name: str, rng: np.random.Generator) -> pd.DataFrame:
    """Keep each row with a chance whose log odds are 1.5 times its standardised rank."""
    return _drawn(rows, name, 1.5, rng)


def weakly_selected(rows: pd.DataFrame, name: str, rng: np.random.Generator) -> pd.DataFrame:
    return _drawn(rows, name, 0.5, rng)


def cut(rows: pd.DataFrame, name: str, rng: np.random.Generator) -> pd.DataFrame:
    """Drop the rows on one side of a threshold, about 30% of them."""
    scores = _scores(rows[name], rng)
    thresholds = np.unique(scores)[1:]
    below = np.searchsorted(np.sort(scores), thresholds) / len(scores)
    return rows[scores >= thresholds[np.argmin(np.abs(below - 0.3))]]


def offset(rows: pd.DataFrame, name: str, rng: np.random.Generator) -> pd.DataFrame:
    """Add 0.3 standard deviations to the column alone, as a faulty sensor would."""
    return rows.assign(**{name: rows[name] + rng.choice([-0.3, 0.3]) * rows[name].std()})


def shuffled(rows: pd.DataFrame, name: str, rng: np.random.Generator) -> pd.DataFrame:
    """Break the column's relation to the others, as a faulty join would."""
    return rows.assign(**{name: rows[name].iloc[rng.permutation(len(rows))].array})


Change = Callable[[pd.DataFrame, str, np.random.Generator], pd.DataFrame]
CHANGES: tuple[Change, ...] = (selected, cut, offset, shuffled, weakly_selected)


def eligible(table: pd.DataFrame, change: Change) -> list[str]:
    """The columns in which the change is a real one."""
    names = [n for n in table if table[n].value_counts(dropna=False).max() < COMMONEST * len(table)]
    if change is offset:
        return list(table[names].select_dtypes("number"))
    if change is not shuffled:
        return names
    common = table.select_dtypes(exclude="number").apply(lambda c: c == c.mode()[0])
    numbers = pd.concat([table.select_dtypes("number").rank(), common], axis=1)
    related = (numbers.corr().abs() >= RELATED).sum() > 1
    return [name for name in names if related[name]]
