"""What is learned from the logs, and how."""

from dataclasses import dataclass
from datetime import date

from irl_dist.settings.fields import Settings, list_setting, require, setting

WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
RANKINGS = ("search-time", "vacant-share", "fare")
REVISIONS = ("prune", "swap", "incremental")
_HOURS_REMEDY = "list rising hours from 0 to 23, such as 0,7,10,16,20"
_DATES_REMEDY = "list dates as YYYY-MM-DD"


@dataclass(frozen=True)
class TrainSettings(Settings):
    day_start_hour: int = setting(3, "The local hour at which a service day starts.")
    slots: tuple[int, ...] = list_setting(
        (0, 3, 6, 9, 12, 15, 18, 21), "The local hours at which time slots start.", int, _HOURS_REMEDY
    )
    weekend: tuple[str, ...] = list_setting(("sat", "sun"), "The days of the weekend.", str.lower)
    holidays: tuple[date, ...] = list_setting(
        (), "Dates that count as weekend days: 2008-05-26,2008-07-04.", date.fromisoformat, _DATES_REMEDY
    )
    rank_by: str = setting("search-time", "What makes a shift good: search-time, vacant-share or fare.")
    scores: str | None = setting(
        None, "Rank by this CSV instead: vehicle, score (higher is better) and, per shift, a time within it."
    )
    revise_ranks: str | None = setting(None, "How to treat unreliable ranks: prune, swap or incremental.")
    nu: float | None = setting(
        None, "About the share of a rank that may lie inside the margin. Default: chosen by trial."
    )
    resolution: int = setting(7, "The H3 resolution of the regions.")
    avoid: str | None = setting(None, "A file of areas or roads that advice keeps out of.")
    adoption: float = setting(
        0.0, "The share of the fleet that will follow the advice, up to 1. With 0, advice is safe however many follow."
    )
    temperature: float | None = setting(
        None, "How closely advice keeps to the fleet's habits, in minutes; higher is closer. Default: 0.12."
    )
    reward_weight: float | None = setting(
        None,
        "combined expects exp(this) times the counted passengers for each standard deviation of learned reward. "
        "Default: chosen by trial.",
    )
    preset: str | None = setting(None, "paper: the 2011 method's settings, in place of the tuned ones.")

    def check(self) -> None:
        rising = self.slots and list(self.slots) == sorted(set(self.slots) & set(range(24)))
        for name, holds, remedy in [
            ("day_start_hour", self.day_start_hour in range(24), "give an hour from 0 to 23"),
            ("slots", bool(rising), _HOURS_REMEDY),
            ("weekend", set(self.weekend) <= set(WEEKDAYS), f"list some of {','.join(WEEKDAYS)}"),
            ("rank_by", self.rank_by in RANKINGS, f"use one of {', '.join(RANKINGS)}"),
            ("rank_by", not self.scores or self.rank_by == RANKINGS[0], "leave it out with --scores"),
            ("revise_ranks", self.revise_ranks in (None, *REVISIONS), f"use one of {', '.join(REVISIONS)}"),
            ("nu", self.nu is None or 0 < self.nu <= 1, "give a share above 0 and at most 1"),
            ("resolution", self.resolution in range(11), "give a resolution from 0 to 10"),
            ("adoption", 0 <= self.adoption <= 1, "give a share from 0 to 1"),
            ("temperature", self.temperature is None or 0.01 <= self.temperature <= 100, "give 0.01 to 100"),
            ("reward_weight", self.reward_weight is None or 0 <= self.reward_weight <= 10, "give 0 to 10"),
            ("preset", self.preset in (None, "paper"), "the only preset is paper"),
        ]:
            require(holds, name, getattr(self, name), remedy)

    @property
    def planned_adoption(self) -> float:
        """The share that advice is planned for. The plan for the whole fleet is the one that is safe at any share."""
        return self.adoption or 1.0


@dataclass(frozen=True)
class RunSettings(Settings):
    """Where a job runs. These never change its result."""

    address: str | None = setting(None, "A Ray cluster. Default: the one that this job runs in, else this machine.")
    workers: int | None = setting(None, "How many cores to use. Default: all.")

    def check(self) -> None:
        require(self.workers is None or self.workers >= 1, "workers", self.workers, "give 1 or more")


@dataclass(frozen=True)
class KeepSettings(Settings):
    keep: int = setting(14, "How many versions the store keeps. The current one always stays.")

    def check(self) -> None:
        require(self.keep >= 1, "keep", self.keep, "give 1 or more")
