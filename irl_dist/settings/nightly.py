"""Which days a nightly run trains on, and what it does with the result."""

import datetime
from dataclasses import dataclass

from irl_dist.settings.fields import Settings, list_setting, require, setting
from irl_dist.settings.logs import accepts

NO_REPORT = "none"
MAX_WINDOW_DAYS = 3660  # ten years, far beyond any use


@dataclass(frozen=True)
class NightlySettings(Settings):
    date: str | None = setting(
        None, "The window's last service day, as 2008-06-04. Default: the last whole one, by the clock."
    )
    window_days: int = setting(28, "How many service days the window holds.")
    force_publish: bool = setting(False, "Publish whatever the quality gate finds. Abnormal days are still left out.")
    unset: tuple[str, ...] = list_setting(
        (), "Flags that return to their defaults, where the store's would be kept: avoid,holidays.", str
    )
    report: str | None = setting(None, "Where to write the report, or none. Default: report.html in a local store.")
    metrics: str | None = setting(None, "A file for Prometheus metrics, which is written however the night ends.")

    def check(self) -> None:
        is_date = self.date is None or accepts(datetime.date.fromisoformat, str(self.date))
        require(is_date and "1970" <= str(self.date or 1970) < "9999", "date", self.date, "write YYYY-MM-DD")
        is_window = self.window_days in range(1, MAX_WINDOW_DAYS + 1)
        require(is_window, "window_days", self.window_days, f"give 1 to {MAX_WINDOW_DAYS}")
