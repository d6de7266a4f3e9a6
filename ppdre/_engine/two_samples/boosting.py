"""Boosted trees on top of given log odds: fitted by LightGBM, and read out of it as plain data."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np

from ..._core.types import Floats, Integers
from ..forest import MAX_LEAVES, Forest
from ..layout import Layout
from ..margins import Margins
from .pool import Pool

FIXED = {
    "objective": "binary",
    "num_leaves": MAX_LEAVES - 1,
    "num_threads": 1,
    "deterministic": True,
    "force_col_wise": True,
    "use_missing": False,
    "verbosity": -1,
}


@dataclass(frozen=True)
class Boosted:
    """A LightGBM booster, and what it adds to the log odds of the rows that it did not see."""

    booster: Any
    held_out: Floats


def can_boost() -> bool:
    """Whether LightGBM loads. Its wheels need the system's OpenMP, which some systems lack."""
    try:
        import_module("lightgbm")
    except OSError:
        warnings.warn(
            "Fitting without boosted trees, which can be less accurate on real tables: LightGBM "
            "cannot load OpenMP. Install it with `brew install libomp` on macOS or "
            "`apt-get install libgomp1` on Debian and Ubuntu.",
            stacklevel=2,
        )
        return False
    return True


def boost(
    pool: Pool, start: Floats, training: Integers, held: Integers, options: Mapping[str, Any]
) -> Boosted:
    """Add trees to the log odds `start` until the loss on the `held` rows stops falling.

    The trees see the bins of the dense columns, so that no value is too wild for them.
    """
    import lightgbm  # slow to import, and needed neither to load a model nor to predict

    def features(rows: Integers) -> Floats:
        return np.vstack([pool.bins[:, rows], pool.codes[:, rows]], dtype=np.float32).T

    def dataset(rows: Integers, reference: Any = None) -> Any:
        return lightgbm.Dataset(
            features(rows),
            pool.loss.label[rows],
            reference,
            weight=pool.loss.weights[rows],
            init_score=start[rows],
            categorical_feature=[pool.n_columns + j for j in range(len(pool.codes))],
        )

    settings, fitted = pool.settings, dataset(training)
    least = settings.tree_columns / (pool.n_columns + len(pool.codes))
    share = min(max(settings.tree_column_share, least), 1)
    booster = lightgbm.train(
        {**FIXED, **dict(settings.tree_options), "feature_fraction": share, **options},
        fitted,
        settings.max_trees,
        [dataset(held, fitted)],
        callbacks=[lightgbm.early_stopping(settings.tree_patience, verbose=False)],
        keep_training_booster=True,  # or it is written out and read back
    )
    held_out = booster.predict(features(held), raw_score=True, num_threads=1)
    return Boosted(booster, np.asarray(held_out))


def as_forest(
    boosters: Sequence[Any], weight: float, margins: Margins, dense: Integers, layout: Layout
) -> Forest:
    """Return `weight` times the mean of the boosters, as tests of the encoded columns.

    `dense` are the encoded columns that the margins' cuts belong to.
    """
    trees = [tree for booster in boosters for tree in _trees(booster.model_to_string())]
    tests: list[tuple[int, float, int, int, float]] = []
    leaves = np.zeros((len(trees), MAX_LEAVES))
    cuts, middle = [c.tolist() for c in margins.cuts], layout.middle

    def visit(number: int, node: int, first: int) -> int:
        """Number a branch's leaves from `first`, and return the next free number."""
        tree = trees[number]
        if node < 0:
            leaves[number, first] = tree["leaf_value"][~node]
            return first + 1
        feature, position = int(tree["split_feature"][node]), int(tree["threshold"][node])
        left, right = int(tree["left_child"][node]), int(tree["right_child"][node])
        if feature < len(cuts):
            asked = [(dense[feature], cuts[feature][position])]
        else:  # LightGBM sends the levels that it names to the left
            columns = layout.categories[feature - len(cuts)]
            asked = [(columns[level], middle[columns[level]]) for level in _named(tree, position)]
            left, right = right, left
        parting, gain = visit(number, left, first), tree["split_gain"][node] / len(asked)
        tests.extend([(*test, number, 2**parting - 2**first, gain) for test in asked])
        return visit(number, right, parting)

    for number, tree in enumerate(trees):
        visit(number, 0 if tree["left_child"] else -1, 0)
    columns, thresholds, numbers, closes, gains = np.array(tests).reshape(-1, 5).T
    return Forest(
        columns.astype(np.int64),
        thresholds.copy(),
        numbers.astype(np.int64),
        closes.astype(np.int64),
        leaves * (weight / len(boosters)),
        np.bincount(columns.astype(np.int64), gains, len(middle)) / (2 * len(boosters)),
    )


def _trees(text: str) -> Iterator[dict[str, list[float]]]:
    """Read the trees of LightGBM's model file, which is several times quicker than its JSON."""
    wanted = {"split_feature", "split_gain", "threshold", "left_child", "right_child", "leaf_value"}
    wanted |= {"cat_boundaries", "cat_threshold"}
    for block in text.partition("end of trees")[0].split("\nTree=")[1:]:
        lines = (line.partition("=") for line in block.splitlines())
        yield {key: list(map(float, values.split())) for key, _, values in lines if key in wanted}


def _named(tree: dict[str, list[float]], split: int) -> Iterator[int]:
    """Yield the levels of a split on a category, which are stored as the bits of some words."""
    start, stop = map(int, tree["cat_boundaries"][split : split + 2])
    bits = sum(int(word) << 32 * i for i, word in enumerate(tree["cat_threshold"][start:stop]))
    while bits:
        level = bits.bit_length() - 1
        bits -= 1 << level
        yield level
