"""Refuses a table past the limit on columns from its header, before any slow import."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from .._tables.width import MAX_COLUMNS, least_width

ASIDE = ("treatment", "outcome", "by", "groups", "source_weight", "target_weight", "sample_weight")


def within_limit(command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    def checked(**given: Any) -> None:
        if not any(map(given.get, ("columns", "ignore", "margins"))):
            n_aside = sum(bool(given.get(option)) for option in ASIDE)
            for path in filter(None, map(given.get, ("source", "target", "table"))):
                if (width := least_width(path)) - n_aside > MAX_COLUMNS:
                    raise ValueError(
                        f"Too many columns: {path} has {width}, and at most {MAX_COLUMNS} are "
                        "taken. Select fewer with --columns."
                    )
        command(**given)

    return checked
