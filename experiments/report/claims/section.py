"""The part of the results page that judges the claims."""

import math
from collections.abc import Iterator, Sequence

from ..decisions import MIN_EFFECT
from ..effects import LEVEL, MIN_SEEDS
from ..layout import grouped
from ..render import rows_to_markdown
from ..results import Results
from ..wording import Row, listed
from . import judge
from .cases import BASELINES, PAPER_CASES, PLANNED_SEEDS
from .verdicts import Claim, Verdict

OTHER_EFFECTS = (0.0, 0.1)

RULES = (
    "The claims are the authors' own, about their method, which is `PPDRE` here. The rules are "
    "ours. **They were written after an earlier run had been seen**, and docs/comparison.md gives "
    "them in full.",
    "\n".join(
        [
            "- Methods are compared by the log of their errors, seed by seed. A ratio is a "
            "geometric mean, with its uncorrected 95% interval in brackets.",
            f"- A method *beats* another if a paired t-test at {LEVEL:.0%} shows the other's error "
            f"to be at least {MIN_EFFECT:.0%} higher. Holm's correction covers the cases of each "
            "statement.",
            "- A case is *against* a statement if the test rules it out, and a *tie* if, besides, "
            f"the interval lies within {MIN_EFFECT:.0%}. Both are decided, and neither counts for "
            f"the statement. A case has *no evidence* with fewer than {MIN_SEEDS} seeds, or where "
            "a method that it needs failed or was not run.",
            f'- "Most cases" means more than half of the {len(PAPER_CASES)} that make up ratio '
            "recovery and tables 1 to 3, six of which are curves from the same weights.",
            "- A statement has *held* if enough cases are for it, and *did not hold* if too many "
            "are decided otherwise for that to be possible. Else it is *unclear*.",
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
    for task, planned in PLANNED_SEEDS.items():
        methods = ("ppdre",) if task == "convergence" else ("ppdre", *BASELINES)
        own = (r for r in standard if r.task == task and r.method in methods)
        cells = grouped(own, lambda record: (record.setting, record.method)).values()
        found = [{record.seed for record in cell} for cell in cells] or [set()]
        if other := [len(seeds) for seeds in found if seeds != set(range(planned))]:
            count = "other seeds" if other[0] == planned else f"{other[0]} in place of {planned}"
            departures.append(f"`{task}` has {count}")
    if departures:
        yield (
            "**These verdicts are provisional, because the records do not have the seeds that "
            f"were planned with the rules:** {listed(departures)}."
        )
    else:
        yield "The records have exactly the seeds that were planned with the rules."


def _claim(index: int, claim: Claim) -> Iterator[str]:
    yield f"### {index}. {claim.statement}: {claim.verdict}"
    yield "\n".join(
        f"- {part.statement}: **{part.verdict}** ({part.tally}). {part.rule}"
        for part in claim.parts
    )
    if not claim.evidence:
        yield "No records bear on this claim."
        return
    if claim.verdict is Verdict.UNCLEAR:
        yield f"**What it would take.** {claim.what_it_would_take()}"
    tables: Sequence[Sequence[Row]] = (claim.pooled, claim.evidence)
    yield from map(rows_to_markdown, filter(None, tables))
