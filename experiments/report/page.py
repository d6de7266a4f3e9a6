"""The results page: what was found, the verdicts and the main tables, and then the evidence."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from ..sweep.published import PAPER
from ..sweep.records import Record
from ..sweep.revisions import count_stale
from .claims import judge_claims
from .details import detail_sections
from .findings import findings
from .leaderboard import Board
from .notes import RECONSTRUCTION, profiles, unlike_runs
from .render import escape_markdown, to_markdown
from .results import Results
from .sheets import BRIEF, LEADERBOARD, Sheet, build_sheets
from .tables import Table
from .validity import Validity
from .verdicts import claimed_records, evidence_section, verdicts_section

PAGE = "results.md"


@dataclass(frozen=True)
class Page:
    """What a page is made of. It links the `tables`, and the `figures` named.

    `paper` is the run at the paper's size, if one is published inside this one. It then gives the
    four tables and the verdicts, and its own page, which `is_inner`, leaves those to this one.
    """

    results: Results
    boards: Sequence[Board] = ()
    tables: Sequence[Table | Sheet] = ()
    figures: Collection[str] = ()
    checks: Mapping[str, Validity] = field(default_factory=dict)
    studies: Sequence[Record] = ()
    paper: Sequence[Record] = ()
    is_excerpt: bool = False
    is_inner: bool = False


def results_page(page: Page) -> str:
    results = page.results
    largest = Results(page.paper) if page.paper else results
    claimed = Results(claimed_records(results.records, page.paper))
    claims = [] if page.is_excerpt or page.is_inner else judge_claims(claimed)
    found = findings(results, largest, page.boards, page.checks, claims, page.studies)
    blocks = [
        "# Results",
        *_warnings(results.records),
        _source(page),
        *["## What was found", "\n".join(f"- {finding}" for finding in found)] * bool(found),
        RECONSTRUCTION,
        *(verdicts_section(claimed, claims) if claims else ()),
        *_inline(BRIEF, build_sheets(largest, ()) if page.paper else page.tables),
        *_inline(LEADERBOARD, page.tables),
        *_stale([*results.records, *page.paper]),
        *_links(page.tables, page.figures),
        *(evidence_section(claimed, claims) if claims else ()),
        *detail_sections(results, page.checks),
    ]
    return "\n\n".join(blocks) + "\n"


def _warnings(records: list[Record]) -> Iterator[str]:
    yield from (f"**{escape_markdown(warning)}**" for warning in unlike_runs(records))
    if {record.profile for record in records} & {"smoke", "quick"}:
        yield "**This profile has small samples and reduced grids, and cannot judge the claims.**"


def _source(page: Page) -> str:
    records = page.results.records
    sentences = [f"`ppdre-report` wrote this page from {_counted(records)}."]
    sentences += map(escape_markdown, profiles(records))
    if page.paper:
        sentences.append(
            f"The four tables in brief and the verdicts come from [the run at the paper's size]"
            f"({PAPER}/{PAGE}), which has {_counted(page.paper)}. Its full tables and figures are "
            "on its own page, and those here are of the smaller samples."
        )
    if page.is_inner:
        sentences.append(f"The verdicts and the other tasks are on [the main page](../{PAGE}).")
    return " ".join(sentences)


def _counted(records: Sequence[Record]) -> str:
    return f"{len(records)} records, {sum(not record.ok for record in records)} of them failed"


def _inline(name: str, tables: Sequence[Table | Sheet]) -> Iterator[str]:
    for table in tables:
        if table.name == name:
            yield to_markdown(replace(table, warnings=[])).strip()


def _stale(records: list[Record]) -> Iterator[str]:
    if counts := count_stale(records):
        yield "## Stale results"
        yield (
            "These records are of an older revision, and today's code gives other numbers. This "
            "page and its tables still show the earlier ones."
        )
        yield "\n".join(f"- The {part}: {count} records." for part, count in counts.items())


def _links(tables: Sequence[Table | Sheet], figures: Collection[str]) -> Iterator[str]:
    if tables:
        yield from ("## Tables", "\n".join(f"- [{t.title}]({t.name}.md)" for t in tables))
    if figures:
        yield "## Figures"
        yield (
            "A figure has the paper's eight methods, ours, any of your own, and at least the most "
            "accurate of the others. The tables have them all."
        )
        yield from (f"![{name.replace('_', ' ')}](figures/{name}.png)" for name in figures)
