"""How cells are written. The patterns are matched by pyarrow too, so they keep to RE2's syntax."""

import re

from ..encoding.recognition import NUMBER_LIKE

# These mean missing among numbers, dates and booleans. Among labels, NA may be Namibia.
MISSING_MARKS = ["na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "null", "none", r"\n"]
MISSING_MARKS += ["-", "--", "–", "—", "?", "."]

UNIT = "[$€£¥₹%]"
SPACE = "[ \u00a0\u202f\u2009]"
ACCOUNTING_ZERO = f"{UNIT}{SPACE}*[-–—]|[-–—]{SPACE}*{UNIT}"
AMOUNT = f"({NUMBER_LIKE}|{ACCOUNTING_ZERO})"
WITH_UNIT = rf"({NUMBER_LIKE}[^0-9 ]{{1,5}}|([A-Z]{{3}} |[A-Z]{{1,2}}\$|[<>~≤≥]){NUMBER_LIKE})"

MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[A-Za-z]*"
CLOCK = r"[0-9]{1,2}:[0-9]{2}(:[0-9]{2}(\.[0-9]+)?)?( ?[AaPp][Mm])?"
ZONE = " ?(Z|UTC|[-+][0-9]{2}(:?[0-9]{2})?)"
DAY = (
    "[0-9]{4}[-/.][0-9]{1,2}[-/.][0-9]{1,2}|[0-9]{1,2}[-/.][0-9]{1,2}[-/.]([0-9]{2}){1,2}"
    f"|[0-9]{{1,2}}[- ]{MONTH}[- ]([0-9]{{2}}){{1,2}}|{MONTH} [0-9]{{1,2}},? [0-9]{{4}}"
)
MOMENT = f"(({DAY})(,?[T ]{CLOCK}({ZONE})?)?|[0-9]{{4}}-(0[1-9]|1[0-2])|{CLOCK})"


def is_quantity(cell: str) -> bool:
    """Whether a stripped cell is a number, a date or a time."""
    return re.fullmatch(f"{AMOUNT}|{MOMENT}", cell) is not None
