"""The results page's verdicts on the authors' claims, and the evidence for each."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest

from ..sweep.records import Record
from .claims import (
    PAPER_CASES,
    PLANNED_SEEDS,
    Claim,
    Part,
    Verdict,
    judge_accuracy,
    judge_claims,
    planned_seeds,
)
from .layout import EIGHT, RESCALED, grouped
from .render import rows_to_markdown
from .results import Results
from .statistics import LEVEL, MIN_EFFECT, MIN_SEEDS, MIN_SEEDS_FOR_SIGNS
from .wording import Link, Row, format_number, listed

OTHER_EFFECTS = (0.0, 0.1)
CLAIMED_TASKS = tuple(dict.fromkeys(task for seeds in PLANNED_SEEDS.values() for task in seeds))

SCOPE = (
    "The claims are about the authors' own method, which is `PPDRE` here. We have not seen their "
    "experiments, so a claim that is not reproduced here may still hold on their data. **What was "
    "timed is this project's fast path for ppDRE, not the authors' code**, beside this project's "
    "builds of the baselines."
)
HISTORY = (
    "[The rules](#evidence-for-the-verdicts) are ours. **They were written after an earlier run "
    "had been seen, and the test was changed after the results of the standard profile had been.** "
    "The cases, the minimum effect, the tests, the leaving out of cases and the numbers of seeds "
    "were all fixed before the run of the paper profile."
)
SEEN = (
    "The dose tasks have 747 children at any size, so that run reuses samples that had been seen, "
    "and so does the smallest data set of table 3. A trial had also shown its first seed of the "
    "stabilized weights."
)
RULES = "\n".join(
    [
        "- Methods are compared by the log of their errors, seed by seed. A ratio is the "
        "median seed's, with its uncorrected 95% interval in brackets. For times, for several "
        f"tasks together and for under {MIN_SEEDS_FOR_SIGNS} seeds it is a geometric mean.",
        f"- A method *beats* another if a test at {LEVEL:.0%} shows the other's error to be at "
        f"least {MIN_EFFECT:.0%} higher: the exact sign test for a median, and the paired "
        "t-test for a mean. Each case is tested on its own, so a few findings may be chance.",
        "- A case is *against* a statement if the test rules it out, and a *tie* if, besides, "
        f"the interval lies within {MIN_EFFECT:.0%}. Both are decided, and neither counts for "
        f"the statement. A case has *no evidence* with fewer than {MIN_SEEDS} seeds, or where "
        "a method that it needs failed or was not run.",
        f"- Ratio recovery and tables 1 to 3 make up {len(PAPER_CASES)} cases. One is *left "
        "out* if even the true weights are not shown to beat Unweighted in it. "
        '"Most cases" means more than half of the others.',
        "- A statement is *reproduced* if enough cases are shown to be for it, and *not "
        "reproduced under this protocol* if too many are shown to be otherwise for that to be "
        "possible. Else it is *undecided*. Its p-value allows for the number of cases, so that "
        f"a claim's verdict is wrong at most {LEVEL:.0%} of the time, and a bare majority of "
        "findings may not be enough.",
    ]
)


def claimed_records(own: Sequence[Record], at_paper_size: Sequence[Record]) -> list[Record]:
    """Return the records that decide the claims: for each task, those of the larger run."""
    larger = {record.task for record in at_paper_size}
    every = [*at_paper_size, *(record for record in own if record.task not in larger)]
    return [record for record in every if record.task in CLAIMED_TASKS]


def verdicts_section(results: Results, claims: Sequence[Claim]) -> Iterator[str]:
    rows: list[Row] = [
        {"#": Link(str(j), f"#claim-{j}"), "Claim": claim.statement, "Verdict": claim.verdict}
        for j, claim in enumerate(claims, 1)
    ]
    for effect in OTHER_EFFECTS:
        for row, other in zip(rows, judge_claims(results, math.log1p(effect)), strict=True):
            row[f"At {effect:.0%}"] = "same" if other.verdict is row["Verdict"] else other.verdict
    yield "## The authors' claims"
    yield rows_to_markdown(rows)
    legend = (
        f"The verdict is that at a minimum effect of {MIN_EFFECT:.0%}, and the last two columns "
        "show how much it depends on that choice."
    )
    yield " ".join([legend, *_runs(results), *_seeds(results)])
    yield SCOPE
    is_paper = any(record.profile == "paper" for record in results.records)
    yield " ".join([HISTORY, *[SEEN] * is_paper])


def evidence_section(results: Results, claims: Sequence[Claim]) -> Iterator[str]:
    yield "## Evidence for the verdicts"
    yield "These are the rules in short, and docs/statistics.md gives them in full."
    yield RULES
    for index, (claim, variant) in enumerate(zip_longest(claims, _with_variant(results)), 1):
        yield from _claim(index, claim, variant)


def _runs(results: Results) -> Iterator[str]:
    """Say which run each task comes from, if there are two."""
    by_profile = grouped(results.records, lambda record: record.profile)
    if len(by_profile) > 1:
        for profile, records in sorted(by_profile.items()):
            tasks = listed(dict.fromkeys(f"`{record.task}`" for record in records))
            yield f"The {profile} profile gives the records of {tasks}."


def _with_variant(results: Results) -> list[Claim]:
    """Judge the claims on accuracy again with the rescaled variant as ppDRE, if it was run."""
    variant = [replace(r, method="ppdre") for r in results.records if r.method == RESCALED]
    others = [record for record in results.records if record.method not in ("ppdre", RESCALED)]
    return judge_accuracy(Results(variant + others)) if variant else []


def _seeds(results: Results) -> Iterator[str]:
    profile_of = {r.task: r.profile for r in results.records if r.method == "ppdre"}
    profiles = set(profile_of.values())
    if not profiles or not profiles <= PLANNED_SEEDS.keys():
        return
    departures = []
    for task in CLAIMED_TASKS:
        profile = profile_of.get(task, min(profiles))
        if task not in PLANNED_SEEDS[profile]:
            continue
        methods = ("ppdre",) if task == "convergence" else EIGHT
        own = (r for r in results.records if r.task == task and r.method in methods)
        cells = grouped(own, lambda record: (record.setting, record.method)) or {("", "ppdre"): []}
        for (_, method), records in cells.items():
            seeds, planned = {r.seed for r in records}, planned_seeds(profile, task, method)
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


def _claim(index: int, claim: Claim, variant: Claim | None) -> Iterator[str]:
    yield from (f"### Claim {index}", f"**{claim.statement}.**")
    yield "\n".join(
        f"- {part.statement}: **{part.verdict}** ({part.tally}{_pvalue(part)}). {part.rule}"
        for part in claim.parts
    )
    if variant:
        change = "stay" if variant.verdict is claim.verdict else "change to"
        yield (
            "With our rescaled variant in place of ppDRE, the verdict would "
            f"{change} *{variant.verdict}* ({'. '.join(part.tally for part in variant.parts)})."
        )
    if not claim.evidence:
        yield "No records bear on this claim."
        return
    if claim.verdict is Verdict.UNDECIDED:
        yield f"**What it would take.** {claim.what_it_would_take()}"
    tables: Sequence[Sequence[Row]] = (claim.pooled, claim.evidence)
    yield from map(rows_to_markdown, filter(None, tables))


def _pvalue(part: Part) -> str:
    """Write the two-sided p-value, which decides the verdict at the usual level."""
    smaller, side = min(zip(part.pvalues, ("for", "against"), strict=True))
    return f"; p = {format_number(2 * smaller, 2)} {side} it" if smaller < 0.5 else ""
