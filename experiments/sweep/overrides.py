"""Reading a command line's overrides."""

import re
from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple, cast

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString, ValueType
from omegaconf import DictConfig, OmegaConf

from .record import SweepError


class Variant(NamedTuple):
    """Arguments for a method or a task. `swept` has those that tell it from the other variants."""

    arguments: dict[str, Any]
    swept: dict[str, Any]


def parse(lines: Sequence[str]) -> list[Override]:
    return OverridesParser.create().parse_overrides([with_quotes(line) for line in lines])


def with_quotes(line: str) -> str:
    """Quote what Hydra's grammar has no bare form for: a folder's name, or letters beyond ASCII."""
    key, equals, value = line.partition("=")
    if not value or value[0] in "'\"":
        return line
    if key == "results_dir":
        return f"{key}={quoted(value)}"
    items = r"""'[^']*'|"[^"]*"|[^,\[\]{}'" ][^,\[\]{}]*"""
    return key + equals + re.sub(items, lambda item: _quoted_if_needed(item[0]), value)


def quoted(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()


def values(override: Override) -> list[Any]:
    """Return each value of a comma-separated list or a range, or else the only one."""
    if not override.is_sweep_override():
        return [override.value()]
    if not override.is_discrete_sweep() or override.value_type is ValueType.GLOB_CHOICE_SWEEP:
        raise SweepError(f"Cannot run {override.input_line}: give a comma-separated list.")
    return list(override.sweep_iterator(transformer=Override._convert_value))


def variants(choices: dict[str, list[Any]]) -> list[Variant]:
    """Return a variant for each combination of the values listed for each argument."""
    found = []
    for combination in product(*choices.values()):
        chosen = dict(sorted(zip(choices, combination, strict=True)))
        nested = DictConfig({})
        for name, value in chosen.items():
            OmegaConf.update(nested, name, value)
        swept = {name: value for name, value in chosen.items() if len(choices[name]) > 1}
        found.append(Variant(plain(nested), swept))
    return found


def plain(config: DictConfig) -> dict[str, Any]:
    return cast(dict[str, Any], OmegaConf.to_container(config, resolve=True, throw_on_missing=True))


def _quoted_if_needed(item: str) -> str:
    return item if item.isascii() or item[0] in "'\"" else quoted(item.strip())
