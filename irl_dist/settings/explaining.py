"""How decisions are drawn and explained."""

from dataclasses import dataclass

from irl_dist.settings.fields import Settings, list_setting, require, setting

FEWEST_DECISIONS = 100  # A quarter are held out; a share of fewer than 25 says nothing.
MOST_DECISIONS = 100_000  # A gain of half a point then stands clear of the noise, and more would only cost time.


@dataclass(frozen=True)
class ExplainSettings(Settings):
    reward: tuple[str, ...] = list_setting(
        (), "Columns of the road file to add as rewards, each with what drivers prefer: toll:less,lit:more.", str
    )
    only: tuple[str, ...] = list_setting(
        (), "The built-in rewards to use: distance,passengers. Default: all.", str.lower
    )
    time: str | None = setting(None, "Only the time slot of this local time, such as 2008-06-04T21:00.")
    decisions: int = setting(
        40_000, "How many decisions to draw from each group. With fewer, a small gain is lost in noise."
    )
    horizon_min: int = setting(20, "How many minutes a driver plans ahead.")
    seed: int = setting(0, "Seeds the draws.")

    def check(self) -> None:
        sizes = range(FEWEST_DECISIONS, MOST_DECISIONS + 1)
        require(self.decisions in sizes, "decisions", self.decisions, f"give {sizes[0]} to {sizes[-1]:,}")
        require(self.horizon_min in range(2, 121), "horizon_min", self.horizon_min, "give 2 to 120")
        require(self.seed >= 0, "seed", self.seed, "give 0 or more")
        directed = set(self.columns.values()) <= {"more", "less"}
        require(directed, "reward", self.reward, "write COLUMN:more or COLUMN:less")

    @property
    def columns(self) -> dict[str, str]:
        """Each column's direction. OpenStreetMap's keys may hold colons, so the last one parts the two."""
        return dict((item if ":" in item else f"{item}:more").rpartition(":")[::2] for item in self.reward)
