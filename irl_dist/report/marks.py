"""How a report is told from a user's own page."""

from pathlib import Path

from irl_dist.files import Output, head

_GENERATOR = b'<meta name="generator" content="irl-dist report">'
_MARKS_OF_0_2_0 = (b"<title>Where to find the next fare: ", b"content=\"default-src 'none'; script-src 'sha256-")


def _is_report(path: Path) -> bool:
    start = head(path)
    return _GENERATOR in start or all(mark in start for mark in _MARKS_OF_0_2_0)


PAGE = Output("a report", _is_report)
