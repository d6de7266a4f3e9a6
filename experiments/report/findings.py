"""The few sentences that open the results page. Each is worked out from the records."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean

import numpy as np

from ..sweep.records import Record
from .claims import Claim, Verdict
from .details import BEATEN_COLUMN, logistic_losses
from .layout import ANSWER, EIGHT, NO_TREES, OURS, PLUG_IN, UNWEIGHTED
from .leaderboard import Board
from .render import escape_markdown
from .results import Results
from .validity import Validity
from .wording import format_number, listed

# Two fits whose errors are this close are taken for the same model.
ALIKE = 0.01
DOSE_FORM = "study_dose_form"


def findings(
    results: Results,
    largest: Results,
    boards: Sequence[Board],
    checks: Mapping[str, Validity],
    claims: Sequence[Claim],
    studies: Sequence[Record],
) -> list[str]:
    """The `largest` run gives what is said of the four tables, and `results` the rest."""
    topics = [
        _claims(claims),
        *(_standing(results, board) for board in boards),
        _normals(largest),
        _losses(results),
        _weak_judges(checks),
        _answers(largest, studies),
    ]
    return list(filter(None, map(" ".join, topics)))


def _claims(claims: Sequence[Claim]) -> Iterator[str]:
    if counts := Counter(claim.verdict for claim in claims):
        tally = listed(f"{counts[verdict]} {verdict}" for verdict in Verdict)
        yield f"**[The authors' claims](#the-authors-claims):** we count {tally}."


def _standing(results: Results, board: Board) -> Iterator[str]:
    def ranked(method: str, ranks: Mapping[str, float] = board.ranks) -> str:
        return f"{escape_markdown(results.label(method))} ({ranks[method]:.1f})"

    def best(ranks: Mapping[str, float]) -> str:
        # Our estimator's variant would only repeat its place.
        return listed([ranked(method, ranks) for method in ranks if method != NO_TREES][:3])

    yield (
        f"**[{board.name}](#leaderboard):** among {len(board.ranks)} methods, the best mean ranks "
        f"are those of {best(board.ranks)}."
    )
    if board.ranks_not_gaussian:
        yield f"Without the Gaussian tasks, they are those of {best(board.ranks_not_gaussian)}."
    if len(eight := [method for method in board.ranks if method in EIGHT]) == len(EIGHT):
        place = f", and {ranked('ppdre')} is number {eight.index('ppdre') + 1}"
        yield f"{ranked(eight[0])} leads the paper's eight{place * (eight[0] != 'ppdre')}."


def _normals(results: Results) -> Iterator[str]:
    cases = [*results.cases("information", "rmsle"), *results.cases("stabilized_weights", "rmsle")]
    gaps = [own for case in cases if (own := results.gaps(case, OURS, PLUG_IN)) is not None]
    if gaps:
        n_alike = sum(abs(np.nanmedian(own)) <= math.log1p(ALIKE) for own in gaps)
        yield (
            "**Table 2 and the stabilized weights are Gaussian,** so the Gaussian plug-in, a ratio "
            f"of two fitted normals, is their correct model. In {n_alike} of their {len(gaps)} "
            f"settings, LogisticPPDRE's RMSLE on the median seed is within {ALIKE:.0%} of the "
            "plug-in's."
        )
    means = results.overall_means(results.cases("information", "mae"), [OURS, PLUG_IN]).dropna()
    if gaps and len(means) == 2:
        ours, theirs = (format_number(means[method], 2) for method in (OURS, PLUG_IN))
        yield f"Their MAEs in [table 2](#the-four-tables-in-brief) are {ours} and {theirs}."


def _losses(results: Results) -> Iterator[str]:
    rows, n_cases = logistic_losses(results)
    if n_cases:
        n_shown = sum(bool(row[BEATEN_COLUMN]) for row in rows)
        yield (
            "**LogisticPPDRE is ours, and was designed with most of the shipped tasks in view.** "
            f"It is [shown to lose](#where-logisticppdre-loses) in {n_shown} of its {n_cases} "
            f"cases, and lacks the lowest mean in {len(rows)}."
        )


def _weak_judges(checks: Mapping[str, Validity]) -> Iterator[str]:
    if weak := [escape_markdown(check.label) for check in checks.values() if check.left_out]:
        yield (
            f"**{listed(weak)} [cannot judge a ratio](#which-weighted-tasks-can-judge-a-ratio),** "
            "since even the true weights are not shown to help there."
        )


def _answers(results: Results, studies: Sequence[Record]) -> Iterator[str]:
    answered = {record.task for record in results.records if record.method == ANSWER}
    if not answered & {"dose_response", "covariate_shift"}:
        return
    yield "**[The library's own answers](#the-librarys-own-answers) are not ranked.**"
    if "dose_response" in answered:
        yield "`dose_response` got the form of table 1's truth after that task was known."
        if runs := [record.metrics for record in studies if record.task == DOSE_FORM and record.ok]:
            own, without = (
                format_number(fmean(run[name] for run in runs), 2)
                for name in ("ase", "ase_without_the_form")
            )
            yield f"Without that form its ASE is {without}, against {own}."
    gaps, _ = results.shared(results.cases("covariate_shift", "nmse"), ANSWER, UNWEIGHTED)
    if len(gaps):
        yield (
            f"In the first part of table 3, `ShiftAdapted` declines to weight on "
            f"{np.sum(np.abs(gaps) < 1e-9)} of {np.isfinite(gaps).sum()} samples, and is then "
            "exactly Unweighted."
        )
