"""The page of a comparison."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import zip_longest

import numpy as np
import pandas as pd

from .._figures.weights import weights
from .._pages.frame import picture, render
from .._tables.encoding.problems import counted
from .._weights import diagnosis
from .changes import percent
from .evidence import LEVEL
from .figures import directions, distribution
from .findings import Findings
from .ranking import FOLLOWS, STEADY
from .report import POSITIONS, Places, finding, printable, pvalue_text

LISTED_COLUMNS, FEWEST_LISTED = 15, 5
DRAWN_COLUMNS, DRAWN_FOLLOWERS = 6, 2
NAMED_LEVELS, BALANCED_COLUMNS = 8, 100


def comparison_page(
    found: Findings,
    names: tuple[str, str] = ("the source", "The target"),
    notes: Sequence[str] = (),
    cautions: Sequence[str] | None = None,
    place: Places = POSITIONS,
) -> str:
    columns, checks = found.columns, found.diagnosis
    changed = columns[columns["role"] != STEADY]
    follows = changed["role"] == FOLLOWS
    drawn = changed[~follows | (follows.cumsum() <= DRAWN_FOLLOWERS)].head(DRAWN_COLUMNS)
    figures = [
        (name, row, picture(partial(distribution, found, name), (5.0, 3.2)))
        for name, row in (drawn if len(drawn) else columns.head(2)).iterrows()
        if name not in found._projections
    ]
    n_listed = min(
        max(len(changed), FEWEST_LISTED), (~follows).sum() + FEWEST_LISTED, LISTED_COLUMNS
    )
    heaviest = np.argsort(-found.weights, kind="stable")[: len(checks.largest_weights)]
    return render(
        "comparison.html",
        title=f"{names[1]} compared with {names[0]}",
        notes=dict.fromkeys([*notes, *found.notes]),
        cautions=found.warnings if cautions is None else cautions,
        found=found,
        checks=checks,
        n_listed=len(columns) if len(columns) <= n_listed + FEWEST_LISTED else n_listed,
        figures=figures,
        projections=[_projection(found, name, place) for name in found._projections],
        levels=list(_levels_by_column(found._shown_levels)),
        largest=[(place.source(row), found.weights[row]) for row in heaviest],
        balance=diagnosis.most_imbalanced(checks.balance, BALANCED_COLUMNS),
        weights_plot=picture(partial(weights, found._kept_weights), (5.0, 3.2)),
        level=LEVEL,
        how=place.how,
        counted=counted,
        finding=finding,
        percent=percent,
        printable=printable,
        pvalue_text=pvalue_text,
    )


def _projection(found: Findings, name: str, place: Places) -> dict[str, object]:
    rows = found.typical_rows[found.typical_rows["column"] == name]
    source, target = (
        map(where, rows["position"][rows["table"] == table])
        for table, where in (("source", place.source), ("target", place.target))
    )
    return {
        "name": name,
        "plot": picture(partial(directions, found, name), (5.0, 4.2)),
        "typical": list(zip_longest(source, target, fillvalue="")),
    }


def _levels_by_column(levels: pd.DataFrame) -> Iterator[dict[str, object]]:
    """One entry for each column and kind of change, those beyond chance first."""
    ordered = levels.sort_values("pvalue", kind="stable")
    for (column, change), rows in ordered.groupby(["column", "change"], sort=False):
        yield {
            "column": column,
            "change": change,
            "names": [diagnosis.short_name(name) for name in rows["level"][:NAMED_LEVELS]],
            "n_hidden": len(rows) - NAMED_LEVELS,
            "rows": rows["rows"].sum(),
            "share": rows["share"].sum(),
            "notable": rows["pvalue"].min() <= LEVEL,
        }
