"""The tables that span tasks: the leaderboard, the four tables in brief, and the errors by task."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import pandas as pd

from . import notes
from .layout import (
    ANSWER,
    BALANCED,
    GAUSSIAN,
    HEADLINE,
    METHOD_ORDER,
    OURS,
    PLUG_IN,
    UNWEIGHTED,
    in_table_order,
)
from .leaderboard import Board, against_none, entrants, sat_out_some, tasks_by_kind
from .results import Case, Results
from .statistics import MIN_EFFECT, MIN_SEEDS_FOR_SIGNS, Outcome
from .wording import ABSENT, Bold, Row, format_number, format_ratio, listed, ratio_columns

LEADERBOARD, BRIEF, TASK_ERRORS = "leaderboard", "four_tables", "task_errors"
PARTIAL_SIGN = "‡"

_KINDS = {"Ratios": "score the ratio itself", "Weights": "use the ratio as weights"}
_COLUMNS = (
    f"Rank: the mean over tasks, settings and seeds, where errors within {MIN_EFFECT:.0%} tie; 1 "
    "is best. The first is bold if it beats Unweighted, and stays first without any one task. "
    "Error: the geometric mean, as a multiple of Unweighted's, and its 95% interval. Helps: the "
    "tasks on which the method is shown to beat Unweighted."
)
_PARTIAL = (
    f"{PARTIAL_SIGN}: sat out some tasks or settings. Each pair of methods is ranked on what "
    "both ran, but this method's error is an average over fewer settings than the others'."
)

TIMED = Case("runtime", {"d": 30}, "fit_seconds")
_ERRORS = {
    "1. Dose response, ASE": ("dose_response", "ase"),
    "1. Confounded dose, ASE": ("confounded_dose", "ase"),
    "2. Information, MAE": ("information", "mae"),
    "3. Covariate shift, NMSE": ("covariate_shift", "nmse"),
    "3. Misspecified shift, NMSE": ("misspecified_shift", "nmse"),
}


@dataclass(frozen=True)
class Sheet:
    """A table whose cells are already worded. `data` has its numbers, for the CSV file."""

    name: str
    title: str
    rows: list[Row]
    data: list[Row]
    notes: list[str]
    warnings: list[str]


def build_sheets(
    results: Results, boards: Sequence[Board], named: Collection[str] = ()
) -> list[Sheet]:
    """The methods that the user has `named` appear in the brief table, whatever they are."""
    records = results.records
    remarks = [*notes.profiles(records), *notes.stale(records)]
    sheets = [
        Sheet(name, title, rows, data, [*own, *remarks], notes.unlike_runs(records))
        for name, title, (rows, data, own) in [
            (LEADERBOARD, "Leaderboard", _leaderboard(results, boards)),
            (BRIEF, "The four tables in brief", in_brief(results, named)),
            (TASK_ERRORS, "Error against Unweighted, by task", _task_errors(results)),
        ]
    ]
    return [sheet for sheet in sheets if sheet.rows]


def _leaderboard(
    results: Results, boards: Sequence[Board]
) -> tuple[list[Row], list[Row], list[str]]:
    rows: dict[str, Row] = {m: {"Method": results.label(m)} for b in boards for m in b.ranks}
    data, remarks = [], []
    for board in boards:
        for method, cells, numbers in _standings(results, board):
            rows[method] |= cells
            data.append(numbers)
        tasks = listed(map(results.task_label, board.tasks))
        remarks.append(f"{board.name}: the tasks that {_KINDS[board.name]} ({tasks}).")
        if board.ranks_not_gaussian:
            normal = listed(results.task_label(task) for task in board.tasks if task in GAUSSIAN)
            remarks.append(f"Not Gaussian: the same rank without {normal}.")
        if board.left_out:
            remarks.append(_left_out(results, board))
        if board.upsets:
            without = (
                f"{results.label(m)} without {results.task_label(task)}"
                for task, m in board.upsets.items()
            )
            remarks.append(
                f"{board.name}: no first place is claimed, since it goes to {listed(without)}."
            )
    remarks.append(_COLUMNS)
    if len(seconds := results.means(TIMED)):
        for method, row in rows.items():
            row["Seconds"] = format_number(seconds[method], 2) if method in seconds else ABSENT
        remarks.append(f"Seconds: to tune and fit at d = {TIMED.parameters['d']}.")
    if any(PARTIAL_SIGN in str(cell) for row in rows.values() for cell in row.values()):
        remarks.append(_PARTIAL)
    if any(set(entrants(results, b.cases)) | set(rows) != set(b.ranks) for b in boards):
        remarks.append(
            "A method is ranked only if it ran more than half of the tasks of that kind."
        )
    return list(rows.values()), data, remarks


def _left_out(results: Results, board: Board) -> str:
    tasks = listed(map(results.task_label, board.left_out))
    before, after = board.ranks_with_left_out, board.ranks
    moves = [
        f"that of {results.label(m)} from {before[m]:.1f} to {after[m]:.1f}"
        for m in (OURS, BALANCED)
        if m in board.ranks
    ]
    remark = (
        f"{board.name}: left out, since the true weights are not shown to help there: {tasks}. "
        "This rule was made after the results of the standard profile were known."
    )
    return remark + (f" Of our own ranks, it moves {listed(moves)}." if moves else "")


def _standings(results: Results, board: Board) -> Iterator[tuple[str, Row, Row]]:
    by_task = [against_none(results, cases) for cases in board.tasks.values()]
    entered = [entrants(results, cases) for cases in board.tasks.values()]
    for place, (method, rank) in enumerate(board.ranks.items()):
        n_tasks = sum(method in methods for methods in entered)
        outcomes = [found[method][1] for found in by_task if method in found]
        tested = [outcome for outcome in outcomes if outcome is not Outcome.MISSING]
        n_helped = tested.count(Outcome.LOWER)
        effect = results.pooled(board.cases, method, UNWEIGHTED)
        written = f"{rank:.1f}" + PARTIAL_SIGN * sat_out_some(results, board.cases, method)
        beats_none = board.outcomes.get((method, UNWEIGHTED)) is Outcome.LOWER
        leads = not place and beats_none and not board.upsets
        cells: Row = {
            f"{board.name}: rank": Bold(written) if leads else written,
        }
        other = board.ranks_not_gaussian.get(method, math.nan)
        if board.ranks_not_gaussian:
            cells[f"{board.name}: not Gaussian"] = f"{other:.1f}"
        cells |= {
            f"{board.name}: error": "1"
            if method == UNWEIGHTED
            else format_ratio(effect, brief=True),
            f"{board.name}: helps": f"{n_helped} of {len(tested)}" if tested else ABSENT,
        }
        names: Row = {"kind": board.name.lower(), "method": method, "label": results.label(method)}
        counts: Row = {"n_tasks": n_tasks, "n_helped": n_helped if tested else math.nan}
        counts["rank_not_gaussian"] = other
        yield method, cells, names | {"rank": rank} | ratio_columns(effect) | counts


def _task_errors(results: Results) -> tuple[list[Row], list[Row], list[str]]:
    rows: dict[str, Row] = {}
    data = []
    for task, cases in (item for kind in tasks_by_kind(results).values() for item in kind.items()):
        for method, (effect, outcome) in against_none(results, cases).items():
            label, cell = results.label(method), format_ratio(effect, brief=True)
            row = rows.setdefault(method, {"Method": label})
            row[results.task_label(task)] = Bold(cell) if outcome is Outcome.LOWER else cell
            names: Row = {"task": task, "method": method, "label": label}
            data.append(names | ratio_columns(effect) | {"outcome": outcome})
    remark = (
        "The geometric mean over a task's settings, as a multiple of Unweighted's error: that of "
        f"the median seed or, with fewer than {MIN_SEEDS_FOR_SIGNS}, over the seeds too. Its 95% "
        f"interval is in brackets. Bold: shown to beat it by {MIN_EFFECT:.0%}, with "
        "Holm's correction within a column."
    )
    return [rows[method] for method in in_table_order(rows)], data, [remark]


def in_brief(
    results: Results, named: Collection[str] = ()
) -> tuple[list[Row], list[Row], list[str]]:
    """Return the worded rows, their numbers, and the notes."""
    cases = {heading: results.cases(*measure) for heading, measure in _ERRORS.items()}
    cases["4. Runtime, seconds"] = [TIMED]
    hidden = set(METHOD_ORDER) - {*HEADLINE, PLUG_IN, *named}
    shown = {record.method for record in results.records} - hidden
    means = pd.DataFrame({name: results.overall_means(own, shown) for name, own in cases.items()})
    data: list[Row] = [
        {"Method": results.label(method), **means.loc[method].dropna()}
        for method in in_table_order(means.index)
    ]
    rows: list[Row] = [
        {name: v if isinstance(v, str) else format_number(v, 3) for name, v in row.items()}
        for row in data
    ]
    remark = (
        "Errors are means over the settings, and over the seeds that all rows of a column ran. "
        "The time is that at d = 30."
    )
    labels = {ANSWER: results.label(ANSWER)} if ANSWER in means.index else {}
    return rows, data, [remark, *notes.answer(labels)]
