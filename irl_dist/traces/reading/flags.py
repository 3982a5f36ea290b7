"""What the values of the occupied, booked and valid flags mean."""

import re
from collections import Counter

import pyarrow as pa

from irl_dist.arrays import Bools
from irl_dist.traces.fixes import OCCUPIED, VACANT
from irl_dist.traces.values import CodedText

BLANK = "blank"
MAX_PASSENGERS = 20  # a minibus
_YES = ("1", "true", "t", "yes", "y", "on", "是", "wahr", "vrai", "verdadero")
_NO = ("0", "false", "f", "no", "n", "off", "否", "falsch", "faux", "falso")
_WORDS = dict.fromkeys(("occupied", "hired", "busy", "engaged", "loaded", "载客", "重车", "重"), OCCUPIED)
_WORDS |= dict.fromkeys(("vacant", "free", "empty", "available", "for hire", "空车", "空载", "空"), VACANT)
# By the column's role. A word means the same under any header.
PLAIN_STATES = {
    "occupied": _WORDS | dict.fromkeys(_YES, OCCUPIED) | dict.fromkeys(_NO, VACANT),
    "vacant": _WORDS | dict.fromkeys(_YES, VACANT) | dict.fromkeys(_NO, OCCUPIED),
    "status": _WORDS,
    "passengers": {"0": VACANT} | {str(count): OCCUPIED for count in range(1, MAX_PASSENGERS + 1)},
}
# By the column's role. V is NMEA's "void".
_STALE = {
    "valid": {*_NO, "v", "void", "invalid", "nofix", "no fix", "no_fix", "stale", "未定位", "不定位", "无效"},
    "stale": {*_YES, "stale", "invalid"},
}
BOOKED = dict.fromkeys((*_YES, "booked", "dispatch", "dispatched"), True)
BOOKED |= dict.fromkeys((*_NO, BLANK, "street", "hail"), False)
RARE_SHARE = 0.01  # A value in fewer rows is damage or a curiosity, not one of the flag's states.


def plain_value(value: str) -> str:
    """One spelling for 1, 1.0 and 1,00; for TRUE and true; and for the ways of writing nothing."""
    value = re.sub(r"^(\d+)[.,]0*$", r"\1", value.lower())
    return BLANK if value in ("", "nan", "na", "n/a", "null", "\\n") else value


def flag_values(column: pa.ChunkedArray) -> CodedText:
    names, codes = CodedText.of(column)
    return CodedText([plain_value(name) for name in names], codes)


def stale_rows(table: pa.Table) -> Bools | None:
    """The rows whose receiver had no position of their time, if a column says so."""
    role = next((role for role in _STALE if role in table.column_names), None)
    return flag_values(table[role]).map(_STALE[role].__contains__, bool) if role else None


def common_values(counts: Counter[str]) -> list[str]:
    """The values that are not rare, the most frequent first. A lone blank is a cut-off line."""
    least = RARE_SHARE * counts.total()
    return [value for value, rows in counts.most_common() if rows >= (10 * least if value == BLANK else least)]
