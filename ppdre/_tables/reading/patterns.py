"""How cells are written. The patterns are matched by pyarrow too, so they keep to RE2's syntax."""

import re

from ..encoding.recognition import BOUND, MONTH, NUMBER_LIKE

UNIT = "[$€£¥₹%]"
SPACE = "[ \u00a0\u202f\u2009]"
ACCOUNTING_ZERO = f"{UNIT}{SPACE}*[-–—]|[-–—]{SPACE}*{UNIT}"
AMOUNT = f"({NUMBER_LIKE}|{ACCOUNTING_ZERO})"
CURRENCY = r"[A-Z]{1,2}\$|USD|EUR|GBP|JPY|CHF|CAD|AUD|CNY|INR|SEK|NOK|DKK"
WITH_UNIT = f"([<>≤≥]?{NUMBER_LIKE}[^0-9 ]{{1,6}}|({CURRENCY}) ?{NUMBER_LIKE}|{BOUND})"
VECTOR = r"\[[-+0-9.eE,\s]*[0-9][-+0-9.eE,\s]*\]"
THREE_DECIMALS = r"[-+]?[1-9][0-9]{0,2}\.[0-9]{3}"  # whose point may separate thousands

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
