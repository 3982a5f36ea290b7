"""The user's own word on which days are learned from."""

from dataclasses import dataclass
from datetime import date

from irl_dist.settings.fields import Settings, list_setting, require

_REMEDY = "list dates as YYYY-MM-DD"


@dataclass(frozen=True)
class DaySettings(Settings):
    exclude_days: tuple[date, ...] = list_setting(
        (), "Service days to leave out: 2008-05-20,2008-05-21.", date.fromisoformat, _REMEDY
    )
    include_days: tuple[date, ...] = list_setting(
        (), "Service days to learn from although they look abnormal.", date.fromisoformat, _REMEDY
    )

    def check(self) -> None:
        in_both = set(self.exclude_days) & set(self.include_days)
        require(not in_both, "include_days", self.include_days, "list no day of --exclude-days")
