"""From a command line's overrides to the configs of the tasks, methods and seeds it asks for."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import hydra
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString, ValueType
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf

from .record import SweepError

SELECTORS = ("experiment", "task", "method", "seed")
ESTIMATOR, SAMPLER = "method.estimator.", "task.sampler."


@dataclass(frozen=True)
class Selection:
    """What to run. `seeds` is None for the profile's own.

    The arguments given on the command line stand apart, since they are laid on last, over the
    profile's and the setting's.
    """

    config: DictConfig
    profile: dict[str, Any]
    tasks: list[dict[str, Any]]
    methods: list[dict[str, Any]]
    seeds: list[Any] | None
    estimator_arguments: dict[str, Any]
    sampler_arguments: dict[str, Any]
    narrowed: bool

    @property
    def folder(self) -> Path:
        return Path(str(self.config.results_dir)).expanduser() / str(self.profile["id"])


def select(arguments: Sequence[str], config_dir: Path | None = None) -> Selection:
    chosen: dict[str, list[Any]] = {}
    shared = [_search_path(config_dir)] if config_dir else []
    laid_last: dict[str, DictConfig] = {ESTIMATOR: DictConfig({}), SAMPLER: DictConfig({})}
    for override in OverridesParser.create().parse_overrides(list(arguments)):
        key = override.key_or_group
        prefix = next(filter(key.startswith, laid_last), None)
        if key in SELECTORS:
            chosen[key] = _values(override)
        elif override.is_sweep_override() or override.is_delete():
            raise SweepError(
                f"Cannot run {override.input_line}: only {', '.join(SELECTORS)} take a list, and "
                "no key can be removed. To compare variants, give each its own YAML."
            )
        elif prefix:
            OmegaConf.update(laid_last[prefix], key.removeprefix(prefix), override.value())
        elif key.startswith(("method.", "task.")):
            raise SweepError(f"Cannot set {key}: override {ESTIMATOR}NAME or {SAMPLER}NAME.")
        else:
            shared.append(str(override.input_line))

    with hydra.initialize_config_module("ppdre.configs", job_name="bench", version_base="1.3"):
        for line in shared:
            if line.startswith("profile="):
                _check_option("profile", line.removeprefix("profile="), shared)
        config = hydra.compose("config", shared, return_hydra_config=True)
        experiments = [_load("experiment", name, shared) for name in chosen.get("experiment", [])]
        listed = [task for each in experiments or [config.experiment] for task in each["tasks"]]
        tasks = dict.fromkeys(chosen.get("task", listed))
        methods = dict.fromkeys(chosen.get("method", config.methods or _shipped("method")))
        return Selection(
            config=config,
            profile=_plain(config.profile),
            tasks=[_load("task", name, shared) for name in tasks],
            methods=[_load("method", name, shared) for name in methods],
            seeds=chosen.get("seed"),
            estimator_arguments=_plain(laid_last[ESTIMATOR]),
            sampler_arguments=_plain(laid_last[SAMPLER]),
            narrowed="method" in chosen or "seed" in chosen,
        )


def _search_path(config_dir: Path) -> str:
    if not config_dir.is_dir():
        raise SweepError(f"The config folder {config_dir} does not exist.")
    folder = QuotedString(f"file://{config_dir.resolve()}", Quote.single)
    return f"hydra.searchpath=[{folder.with_quotes()}]"


def _values(override: Override) -> list[Any]:
    if override.is_sweep_override():
        if not override.is_discrete_sweep() or override.value_type is ValueType.GLOB_CHOICE_SWEEP:
            raise SweepError(f"Cannot run {override.input_line}: give a comma-separated list.")
        return list(override.sweep_iterator())
    value = override.value()
    return value if isinstance(value, list) else [value]


def _shipped(group: str) -> list[str]:
    return GlobalHydra.instance().config_loader().get_group_options(group)


def _check_option(group: str, name: object, shared: list[str]) -> None:
    loader = GlobalHydra.instance().config_loader()
    options = loader.get_group_options(group, config_name="config", overrides=shared)
    if name not in options:
        raise SweepError(f"Unknown {group} {name!r}. Choose from: {', '.join(options)}.")


def _load(group: str, name: object, shared: list[str]) -> dict[str, Any]:
    try:
        config = hydra.compose("config", [*shared, f"{group}={name}"])
    except HydraException:
        _check_option(group, name, shared)
        raise
    return {"id": name} | _plain(config[group])


def _plain(config: DictConfig) -> dict[str, Any]:
    return cast(dict[str, Any], OmegaConf.to_container(config, resolve=True, throw_on_missing=True))
