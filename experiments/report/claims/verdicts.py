"""How findings on single cases add up to a verdict."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Self, TypeAlias

import pandas as pd

from ..comparison import compare_paired

Row: TypeAlias = dict[str, str | float]


class Finding(StrEnum):
    FOR = "for"
    AGAINST = "against"
    UNDECIDED = "undecided"
    MISSING = "no evidence"

    @classmethod
    def of(cls, supports: bool, contradicts: bool) -> "Finding":
        return cls.FOR if supports else cls.AGAINST if contradicts else cls.UNDECIDED


class Verdict(StrEnum):
    HELD = "held"
    DID_NOT_HOLD = "did not hold"
    UNCLEAR = "unclear"


@dataclass(frozen=True)
class Part:
    """A statement that holds if `needed` of its cases are for it.

    It does not hold if so many are against it that the rest could not make up that number.
    """

    statement: str
    rule: str
    findings: Sequence[Finding]
    needed: int

    @classmethod
    def in_most(cls, statement: str, rule: str, findings: Sequence[Finding]) -> Self:
        return cls(statement, rule, findings, len(findings) // 2 + 1)

    @classmethod
    def in_all(cls, statement: str, rule: str, findings: Sequence[Finding]) -> Self:
        return cls(statement, rule, findings, len(findings))

    @property
    def verdict(self) -> Verdict:
        if self.findings.count(Finding.FOR) >= self.needed:
            return Verdict.HELD
        if len(self.findings) - self.findings.count(Finding.AGAINST) < self.needed:
            return Verdict.DID_NOT_HOLD
        return Verdict.UNCLEAR

    @property
    def tally(self) -> str:
        counts = {finding: self.findings.count(finding) for finding in Finding}
        found = ", ".join(f"{count} {finding}" for finding, count in counts.items() if count)
        return f"{found}; {self.needed} of {len(self.findings)} needed"


@dataclass(frozen=True)
class Claim:
    """One of the authors' claims. `evidence` has a row of numbers and words per case."""

    statement: str
    parts: Sequence[Part]
    evidence: Sequence[Row]

    @property
    def verdict(self) -> Verdict:
        verdicts = {part.verdict for part in self.parts}
        if Verdict.DID_NOT_HOLD in verdicts:
            return Verdict.DID_NOT_HOLD
        return Verdict.UNCLEAR if Verdict.UNCLEAR in verdicts else Verdict.HELD


def beats(values: pd.DataFrame, winner: str, loser: str) -> Finding:
    """Whether one column is lower than another by the paired comparison, or higher."""
    if winner not in values or loser not in values:
        return Finding.MISSING
    paired = compare_paired(values[winner], values[loser])
    clear = paired.distinguishable
    return Finding.of(clear and paired.difference < 0, clear and paired.difference > 0)
