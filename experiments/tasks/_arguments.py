"""Checks of a task's constants, and its random streams."""

import math
from collections.abc import Sequence
from numbers import Real

import numpy as np

MIN_ROWS = 50
_SALT = 0x7A5C


def data_generator(seed: int) -> np.random.Generator:
    """Return the stream that draws the data of `seed`.

    A method is seeded with the same number. Without the salt, its first random direction would
    repeat the draws that made the true one.
    """
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(_SALT,)))


def draw_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**31))


def check_number(
    name: str, value: object, above: float = -math.inf, below: float = math.inf
) -> None:
    """Refuse anything but a real number strictly between the bounds."""
    if isinstance(value, bool) or not isinstance(value, Real) or not above < float(value) < below:
        raise ValueError(f"{name} must be a number in ({above:g}, {below:g}); got {value!r}.")


def check_numbers(
    name: str, values: object, above: float = -math.inf, below: float = math.inf
) -> None:
    if not isinstance(values, Sequence) or isinstance(values, str) or not values:
        raise ValueError(f"{name} must be a list of at least one number; got {values!r}.")
    for value in values:
        check_number(f"Each of {name}", value, above, below)
