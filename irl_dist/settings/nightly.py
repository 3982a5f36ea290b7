"""Which days a nightly run trains on, and what it does with the result."""

import datetime
from dataclasses import dataclass

from irl_dist.settings.fields import Settings, require, setting
from irl_dist.settings.logs import accepts

NO_REPORT = "none"
MAX_WINDOW_DAYS = 3660


@dataclass(frozen=True)
class NightlySettings(Settings):
    date: str | None = setting(
        None, "The window's last service day, as 2008-06-04. Default: the last whole one, by the clock."
    )
    window_days: int = setting(28, "How many service days the window holds.")
    force_publish: bool = setting(False, "Publish whatever the quality gate finds.")
    report: str | None = setting(
        None, "Where to write a new version's report, or none. Default: report.html in a local store."
    )

    def check(self) -> None:
        is_date = self.date is None or accepts(datetime.date.fromisoformat, str(self.date))
        require(is_date and "1970" <= str(self.date or 1970) < "9999", "date", self.date, "write YYYY-MM-DD")
        is_window = self.window_days in range(1, MAX_WINDOW_DAYS + 1)
        require(is_window, "window_days", self.window_days, f"give 1 to {MAX_WINDOW_DAYS}")
