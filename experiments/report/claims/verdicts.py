"""How findings on single cases add up to a verdict."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from typing import Self

from ..decisions import Check, Finding, decide
from ..effects import Effect
from ..wording import Row

SEED_COUNTS = (10, 15, 20, 30, 50, 100, 200, 500, 1000)


class Verdict(StrEnum):
    HELD = "held"
    DID_NOT_HOLD = "did not hold"
    UNCLEAR = "unclear"


@dataclass(frozen=True)
class Part:
    """A statement with a check for each case. It holds if `needed` of them are for it.

    It does not hold if so many are against it or tied that the rest could not make up that number.
    """

    statement: str
    rule: str
    checks: Sequence[Check]
    needed: int

    @classmethod
    def in_most(cls, statement: str, rule: str, checks: Sequence[Check]) -> Self:
        return cls(statement, rule, checks, len(checks) // 2 + 1)

    @classmethod
    def in_all(cls, statement: str, rule: str, checks: Sequence[Check]) -> Self:
        return cls(statement, rule, checks, len(checks))

    @cached_property
    def findings(self) -> list[Finding]:
        return decide(self.checks)

    @property
    def verdict(self) -> Verdict:
        if self.count(Finding.FOR) >= self.needed:
            return Verdict.HELD
        if self.count(Finding.AGAINST, Finding.TIE) > len(self.checks) - self.needed:
            return Verdict.DID_NOT_HOLD
        return Verdict.UNCLEAR

    @property
    def tally(self) -> str:
        found = ", ".join(f"{n} {finding}" for finding in Finding if (n := self.count(finding)))
        return f"{found}; {self.needed} of {len(self.checks)} needed"

    def count(self, *findings: Finding) -> int:
        return sum(finding in findings for finding in self.findings)


@dataclass(frozen=True)
class Claim:
    """One of the authors' claims. `evidence` has a row per case, and `pooled` one per pair."""

    statement: str
    parts: Sequence[Part]
    evidence: Sequence[Row]
    pooled: Sequence[Row] = ()

    @property
    def verdict(self) -> Verdict:
        verdicts = {part.verdict for part in self.parts}
        if Verdict.DID_NOT_HOLD in verdicts:
            return Verdict.DID_NOT_HOLD
        return Verdict.UNCLEAR if Verdict.UNCLEAR in verdicts else Verdict.HELD

    def supposing(self, change: Callable[[Effect], Effect]) -> Self:
        """Return the claim with every effect changed."""

        def changed(check: Check) -> Check:
            return [bound._replace(effect=bound.effect and change(bound.effect)) for bound in check]

        parts = [replace(part, checks=[*map(changed, part.checks)]) for part in self.parts]
        return replace(self, parts=parts)

    def with_seeds(self, n_seeds: int) -> Self:
        return self.supposing(lambda effect: effect.with_seeds(n_seeds))

    def what_it_would_take(self) -> str:
        """Say how an unclear claim could be settled."""
        for n_seeds in SEED_COUNTS:
            if (verdict := self.with_seeds(n_seeds).verdict) is not Verdict.UNCLEAR:
                return (
                    f"A new run of about {n_seeds} seeds a case. If the means and spreads stayed "
                    f'as they are here, its verdict would be "{verdict}". They are estimates, so '
                    "it may take many more seeds, or end the other way."
                )
        unclear = [part for part in self.parts if part.verdict is Verdict.UNCLEAR]
        if n_missing := max(part.count(Finding.MISSING) for part in unclear):
            return (
                f"Records for the {n_missing} of its cases that have no evidence: every method "
                "that the rule names, with enough seeds and no failed run."
            )
        return (
            f"More than {SEED_COUNTS[-1]} seeds a case, because the estimates lie almost on the "
            "limits that the rule sets."
        )
