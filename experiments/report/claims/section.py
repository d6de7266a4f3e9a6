"""The part of the results page that judges the claims."""

import math
from collections.abc import Iterator, Sequence

from ..decisions import MIN_EFFECT
from ..effects import LEVEL, MIN_SEEDS, MIN_SEEDS_FOR_SIGNS
from ..layout import grouped
from ..render import rows_to_markdown
from ..results import Results
from ..wording import Row, listed
from . import judge
from .cases import BASELINES, PAPER_CASES, PLANNED_SEEDS, planned_seeds
from .verdicts import Claim, Verdict

OTHER_EFFECTS = (0.0, 0.1)

RULES = (
    "The claims are the authors' own, about their method, which is `PPDRE` here. We have not seen "
    "their experiments, so a claim that is not reproduced here may still hold on their data. The "
    "rules are ours, and docs/statistics.md gives them in full. **They were written after an "
    "earlier run had been seen, and the test was changed after most of these results had been.**",
    "\n".join(
        [
            "- Methods are compared by the log of their errors, seed by seed. A ratio is the "
            "median seed's, with its uncorrected 95% interval in brackets. For times, for several "
            f"tasks together and for under {MIN_SEEDS_FOR_SIGNS} seeds it is a geometric mean.",
            f"- A method *beats* another if a test at {LEVEL:.0%} shows the other's error to be at "
            f"least {MIN_EFFECT:.0%} higher: the exact sign test for a median, and the paired "
            "t-test for a mean. Holm's correction covers the cases of each statement.",
            "- A case is *against* a statement if the test rules it out, and a *tie* if, besides, "
            f"the interval lies within {MIN_EFFECT:.0%}. Both are decided, and neither counts for "
            f"the statement. A case has *no evidence* with fewer than {MIN_SEEDS} seeds, or where "
            "a method that it needs failed or was not run.",
            "- With 11 seeds and eight rivals, not even a loss on every seed passes the corrected "
            "sign test. So read the ratio beside an undecided case.",
            f"- Ratio recovery and tables 1 to 3 make up {len(PAPER_CASES)} cases. One is *left "
            "out* if even the true weights are not shown to beat Unweighted in it. "
            '"Most cases" means more than half of the others.',
            "- A statement is *reproduced* if enough cases are for it, and *not reproduced under "
            "this protocol* if too many are decided otherwise for that to be possible. Else it is "
            "*undecided*.",
        ]
    ),
)
TIMING = (
    "**What was timed is this project's fast path for ppDRE, not the authors' code**, beside this "
    "project's builds of the baselines. The verdicts on time say nothing of their implementation."
)


def claims_section(results: Results) -> Iterator[str]:
    claims = judge(results)
    summary: list[Row] = [
        {"#": str(j + 1), "Claim": claim.statement, "Verdict": claim.verdict}
        for j, claim in enumerate(claims)
    ]
    for effect in OTHER_EFFECTS:
        for row, claim in zip(summary, judge(results, math.log1p(effect)), strict=True):
            row[f"At {effect:.0%}"] = claim.verdict
    yield "## The authors' claims"
    yield rows_to_markdown(summary)
    yield (
        f"The verdict is that at a minimum effect of {MIN_EFFECT:.0%}. The last two columns show "
        "how much it depends on that choice."
    )
    yield from _seeds(results)
    yield TIMING
    yield from RULES
    for index, claim in enumerate(claims, 1):
        yield from _claim(index, claim)


def _seeds(results: Results) -> Iterator[str]:
    standard = [record for record in results.records if record.profile == "standard"]
    if not any(record.method == "ppdre" for record in standard):
        return
    departures = []
    for task in PLANNED_SEEDS:
        methods = ("ppdre",) if task == "convergence" else ("ppdre", *BASELINES)
        own = (r for r in standard if r.task == task and r.method in methods)
        cells = grouped(own, lambda record: (record.setting, record.method)) or {("", "ppdre"): []}
        for (_, method), records in cells.items():
            seeds, planned = {record.seed for record in records}, planned_seeds(task, method)
            if seeds != set(range(planned)):
                found = f"{len(seeds)} in place of {planned}"
                departures.append(
                    f"`{task}` has {'other seeds' if len(seeds) == planned else found}"
                )
                break
    if departures:
        yield (
            "**These verdicts are provisional, because the records do not have the seeds that "
            f"were planned:** {listed(departures)}."
        )
    else:
        yield "The records have exactly the seeds that were planned."


def _claim(index: int, claim: Claim) -> Iterator[str]:
    yield f"### {index}. {claim.statement}: {claim.verdict}"
    yield "\n".join(
        f"- {part.statement}: **{part.verdict}** ({part.tally}). {part.rule}"
        for part in claim.parts
    )
    if not claim.evidence:
        yield "No records bear on this claim."
        return
    if claim.verdict is Verdict.UNDECIDED:
        yield f"**What it would take.** {claim.what_it_would_take()}"
    tables: Sequence[Sequence[Row]] = (claim.pooled, claim.evidence)
    yield from map(rows_to_markdown, filter(None, tables))
