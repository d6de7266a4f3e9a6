"""Which tables a report has, and which records go into each."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypeVar

from ..sweep.records import METHOD_SETS, REFERENCE_METHODS, Record, natural_order

Item = TypeVar("Item")
Key = TypeVar("Key")


@dataclass(frozen=True)
class TableSpec:
    """A table has a row per method, and a column per task, setting and metric."""

    name: str
    title: str
    tasks: tuple[str, ...]
    metrics: tuple[str, ...]
    scale: float = 1.0
    lower_is_better: bool = True
    ranked: bool = False
    averaged: bool = False  # over each task's settings
    panels: bool = False  # one for each task
    remark: str = ""


WEIGHT_METRICS = ("ase", "nmse", "error")  # of the tasks that use the ratio as weights
QUANTILES = {f"ase_q{percent}": f"quantile {percent / 100:g}" for percent in (10, 25, 50, 75, 90)}
DOSES = ("dose_response", "confounded_dose")
SHIFTS = ("covariate_shift", "misspecified_shift")
WEIGHTED = ("dose_response", "covariate_shift")
REWARDING = ("confounded_dose", "target_mean", "misspecified_shift")
RECOVERY = ("scale", "stabilized_weights")
EXTENDED = ("hidden_ridges", "mean_shift", "no_shift")
INFORMATION = ("information", "transformed_information")
# In these both samples are normal, so two fitted normals are the correct model.
GAUSSIAN = (*RECOVERY, "information", "mean_shift", "chasms")
_OTHERS = (*INFORMATION, "real_tables", "convergence", "chasms", "shapes", "wide_planted")
_UNKNOWN = "The true ratio is unknown. Unweighted scores log 2 = 0.693."
_WIDE = "Slow methods have smaller grids here, and sit out the widest sets."
_OURS = "This task is the project's own, built so that the true weights beat none."
_CONFOUNDED = (
    "Confounded dose is the project's own task. It adds the propensity to the outcome, so that "
    "the true weights beat none."
)
_MISSPECIFIED = (
    "Covariate shift weights a kernel ridge regression. Misspecified shift is the project's own "
    "task, and weights a linear one, so that the true weights beat none."
)
_BOUNDED = "The mean of |estimate − truth| / (estimate + truth) over rows, which is at most 1."
_ZEROS = "A weight of 0 counts as 1e-12, so a method that drops rows scores badly here."
_ESS = "effective sample size, as a share of the rows"


def _ranked(name: str, title: str, task: str, metric: str, remark: str = "") -> TableSpec:
    return TableSpec(name, title, (task,), (metric,), ranked=True, remark=remark)


TABLES = (
    TableSpec(
        "table1_ase",
        "Table 1. Dose response: ASE",
        DOSES,
        ("ase",),
        ranked=True,
        remark=_CONFOUNDED,
    ),
    TableSpec(
        "table1_quantile_ase",
        "Dose response: ASE of the quantile curves",
        ("dose_response",),
        tuple(QUANTILES),
    ),
    _ranked("table2_mae", "Table 2. Mutual information: MAE", "information", "mae"),
    TableSpec(
        "table3_nmse",
        "Table 3. Covariate shift: NMSE",
        SHIFTS,
        ("nmse",),
        ranked=True,
        panels=True,
        remark=_MISSPECIFIED,
    ),
    _ranked("target_mean_error", "A weighted mean: error", "target_mean", "error", _OURS),
    TableSpec(
        "table4_runtime",
        "Table 4. Minutes to tune and fit",
        ("runtime",),
        ("fit_seconds",),
        scale=1 / 60,
    ),
    TableSpec(
        "weight_rmsle", "The weights of tables 1 and 3: RMSLE", WEIGHTED, ("rmsle",), remark=_ZEROS
    ),
    TableSpec(
        "weight_ess",
        f"The weights of tables 1 and 3: {_ESS}",
        WEIGHTED,
        ("ess",),
        lower_is_better=False,
    ),
    TableSpec(
        "extended_weight_rmsle",
        "Weights beyond the paper: RMSLE",
        REWARDING,
        ("rmsle",),
        remark=_ZEROS,
    ),
    TableSpec(
        "extended_weight_ess",
        f"Weights beyond the paper: {_ESS}",
        REWARDING,
        ("ess",),
        lower_is_better=False,
    ),
    TableSpec("recovery_rmsle", "Ratio recovery: RMSLE", RECOVERY, ("rmsle",), ranked=True),
    TableSpec("recovery_rmse", "Ratio recovery: RMSE", RECOVERY, ("rmse",)),
    TableSpec(
        "recovery_bounded",
        "Ratio recovery: bounded error",
        RECOVERY,
        ("bounded_error",),
        remark=_BOUNDED,
    ),
    TableSpec("extended_rmsle", "Beyond the paper: RMSLE", EXTENDED, ("rmsle",), ranked=True),
    _ranked(
        "extended_real_tables", "Real tables with a known ratio: RMSLE", "real_tables", "rmsle"
    ),
    _ranked(
        "extended_natural_shift",
        "Natural shifts: held-out log loss",
        "natural_shift",
        "log_loss",
        _UNKNOWN,
    ),
    _ranked(
        "wide_natural",
        "Natural shifts on wide data: held-out log loss",
        "wide_natural",
        "log_loss",
        f"{_UNKNOWN} {_WIDE}",
    ),
    _ranked("wide_planted", "Planted shifts on wide data: RMSLE", "wide_planted", "rmsle", _WIDE),
    _ranked("extended_shapes", "Shapes: RMSLE", "shapes", "rmsle"),
    _ranked(
        "simulation", "Simulators: nats short of the true posterior", "simulation", "shortfall"
    ),
    _ranked("extended_chasms", "Density chasms: RMSLE", "chasms", "rmsle"),
    _ranked(
        "extended_information",
        "Mutual information of transformed pairs: MAE",
        "transformed_information",
        "mae",
    ),
    TableSpec(
        "information_rmsle",
        "The ratios behind the mutual information: RMSLE",
        INFORMATION,
        ("rmsle",),
        ranked=True,
        remark="The leaderboard ranks by this, since a mean can be right by luck.",
    ),
    _ranked("extended_convergence", "Convergence: RMSLE", "convergence", "rmsle"),
    TableSpec(
        "bounded_error",
        "Bounded error, averaged over each task's settings",
        (*RECOVERY, *EXTENDED, *_OTHERS, *WEIGHTED, *REWARDING),
        ("bounded_error",),
        averaged=True,
        remark=_BOUNDED,
    ),
)
MEAN_RANKS = "mean_ranks"

# A user's task is shown beside the shipped one with the same leading metric.
_HOSTS = {
    "ase": "dose_response",
    "mae": "information",
    "nmse": "covariate_shift",
    "error": "target_mean",
    "log_loss": "natural_shift",
}
_DEFAULT_HOST = "scale"
_SHIPPED_TASKS = {task for spec in TABLES for task in spec.tasks}

UNWEIGHTED, ORACLE, ORACLE_ROOT = REFERENCE_METHODS
ANSWER = "ppdre_answer"
APART = (*REFERENCE_METHODS, ANSWER)  # rows that do not compete
EIGHT = METHOD_SETS["paper"]
BASELINES = tuple(method for method in EIGHT if method != "ppdre")
OURS, NO_TREES = "logistic_ppdre", "logistic_ppdre_no_trees"
RESCALED, BALANCED, PLUG_IN = "ppdre_rescaled", "balanced_weights", "gaussian"
# The methods that every figure and the brief table show. The other shipped ones are in the rest.
HEADLINE = (*EIGHT, RESCALED, OURS, BALANCED)
METHOD_ORDER = (
    "ppdre",
    RESCALED,
    OURS,
    NO_TREES,
    "ulsif",
    "rulsif",
    "kliep",
    "kliep_converged",
    "d3lhss",
    "classifier",
    "neural_classifier",
    "nndre",
    "fdre",
    "rrnd",
    "tre",
    "time_score",
    "kernel_classifier",
    "boosted_reweighter",
    "knn",
    "linear_logistic",
    PLUG_IN,
    "kmm",
    "entropy_balancing",
    BALANCED,
)


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups: dict[Key, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def tasks_shown(spec: TableSpec, records: list[Record]) -> list[str]:
    """Return the table's own tasks, then the users' tasks that belong beside them."""
    guests = []
    for task, group in grouped(records, lambda record: record.task).items():
        metrics = {name for record in group for name in record.metrics}
        host = next((host for name, host in _HOSTS.items() if name in metrics), _DEFAULT_HOST)
        if task not in _SHIPPED_TASKS and host in spec.tasks:
            guests.append(task)
    return [*spec.tasks, *guests]


def leading_metrics(records: list[Record]) -> dict[str, str]:
    """Return the metric that each task is ranked by, in the order of the tables.

    Of two ranked tables, the later decides, if the task measures its metric.
    """
    present = {record.task for record in records}
    measured = {(record.task, metric) for record in records for metric in record.metrics}
    leading: dict[str, str] = {}
    for spec in (spec for spec in TABLES if spec.ranked):
        for task in filter(present.__contains__, tasks_shown(spec, records)):
            if task not in leading or (task, spec.metrics[0]) in measured:
                leading[task] = spec.metrics[0]
    return leading


def family(method: str) -> str:
    """Return knn for knn[k=5]."""
    return method.partition("[")[0]


def in_table_order(methods: Iterable[str]) -> list[str]:
    """The shipped methods, users' own, then the reference rows. knn[k=5] comes after knn."""
    places = {method: place for place, method in enumerate((*METHOD_ORDER, "", *APART))}
    return sorted(
        set(methods), key=lambda m: (places.get(family(m), places[""]), natural_order([m]), m)
    )
