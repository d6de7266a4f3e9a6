"""The limits on a table's size. They are checked on the levels, before any matrix exists."""

from collections.abc import Sequence

from .columns import LevelColumn, Part
from .problems import TooManyLevelsError, listed, quoted

MAX_LEVELS = 1000
MAX_ONE_HOT_CELLS = 500_000_000  # 4 GB


def check_column_count(n_columns: int, max_columns: int | None) -> None:
    if passed := _passed_limit(0, 0, n_columns, max_columns):
        raise TooManyLevelsError(f"Too many columns: {passed}.", "Select fewer.")


def check_size(parts: Sequence[Part], n_rows: int, max_columns: int | None) -> None:
    """Name the fewest columns of levels without which the table is within every limit."""
    widest_first = sorted(
        (part for part in parts if isinstance(part, LevelColumn)), key=lambda p: -len(p.levels)
    )
    n_levels = sum(len(part.levels) for part in widest_first)
    n_columns = sum(len(part.encoded_names) for part in parts)
    limit = ""
    excess: list[LevelColumn] = []
    for part in widest_first:
        if not (
            passed := _passed_limit(len(part.levels), n_rows * n_levels, n_columns, max_columns)
        ):
            break
        limit, excess = limit or passed, [*excess, part]
        n_levels, n_columns = n_levels - len(part.levels), n_columns - len(part.encoded_names)
    check_column_count(n_columns, max_columns)
    if not excess:
        return
    names = [part.name for part in excess]
    problem = f"Column {quoted(names[0])} has {len(excess[0].levels)} levels; {limit}."
    if len(names) > 1:
        problem += f" There are too many in {listed(names[1:])} as well."
    remedy = "Merge the rare levels, or leave out a column that cannot matter."
    raise TooManyLevelsError(problem, remedy, names)


def _passed_limit(n_levels: int, n_cells: int, n_columns: int, max_columns: int | None) -> str:
    if n_levels > MAX_LEVELS:
        return f"at most {MAX_LEVELS} are allowed"
    if n_cells > MAX_ONE_HOT_CELLS:
        return (
            f"the one-hot columns would take {8e-9 * n_cells:.1f} GB, "
            f"past the limit of {8e-9 * MAX_ONE_HOT_CELLS:.0f} GB"
        )
    if max_columns is not None and n_columns > max_columns:
        return (
            f"the estimator takes at most {max_columns} columns after encoding, "
            f"and there would be {n_columns}"
        )
    return ""
