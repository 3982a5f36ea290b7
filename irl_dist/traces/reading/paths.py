"""What a file's path says: its day and, where no column does, its vehicle."""

import re
from collections.abc import Collection, Sequence

import numpy as np

from irl_dist.traces.reading.files import LogFile
from irl_dist.traces.reading.header import candidates
from irl_dist.traces.reading.times import PLAIN_DATES, date_ms

_DAY = r"(?<!\d)((?:19|20)\d\d)[-_./]?(0[1-9]|1[0-2])[-_./]?(0[1-9]|[12]\d|3[01])"
_DATE = re.compile(_DAY + r"(?:[T_ -]?(?:[01]\d|2[0-3])(?:[-_.:]?[0-5]\d){1,2}Z?)?(?!\d)")
_SUFFIXES = re.compile(r"(?i)(\.[a-z][a-z0-9]*)?(\.(gz|bz2|xz|zst|lz4))?$")


def day_in_path_ms(file: LogFile) -> float:
    """The last date in the path, or NaN."""
    dates = _DATE.findall(file.path)
    return date_ms("-".join(dates[-1]), PLAIN_DATES) if dates else np.nan


def common_names(files: Sequence[LogFile], example: LogFile) -> tuple[str, ...]:
    """The parts that every dated file's path has, dates aside. Only files of a log's kind count, as `example` is."""
    files = [file for file in files if _kind(file) == _kind(example)]
    parts = [set(_undated_parts(file)) for file in files if _DATE.search(_stem(file))]
    return tuple(sorted(set.intersection(*parts))) if parts else ()


def vehicle_of(file: LogFile, common: Collection[str]) -> str:
    """The file's name. If that holds a date, then what else sets the path apart from those of other cabs' days."""
    folders = file.path.split("/")[:-1]
    for key, equals, value in (folder.partition("=") for folder in folders):
        if equals and "vehicle" in candidates((key,)):  # as partitioned Parquet is laid out
            return value
    if not _DATE.search(stem := _stem(file)):
        return stem
    parts = _undated_parts(file)
    return next((part for part in [*(one for one in parts if one not in common), *parts, folders[-1]] if part), stem)


def _kind(file: LogFile) -> str:
    return file.name.rpartition("/")[2].removeprefix(_stem(file)).lower().lstrip(".").partition(".")[0]


def _stem(file: LogFile) -> str:
    name = file.name.rpartition("/")[2]
    return _SUFFIXES.sub("", name, count=1) or name


def _undated_parts(file: LogFile) -> list[str]:
    """The name and the folders, from the nearest on."""
    parts = _DATE.sub("", f"{file.name.rpartition('/')[0]}/{_stem(file)}").split("/")
    return [name for part in reversed(parts) if (name := part.strip(" _-."))]
