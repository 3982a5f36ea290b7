"""What an evaluation scores."""

from dataclasses import dataclass

from irl_dist.settings.fields import Settings, list_setting, require, setting

MAX_ROWS = 20  # Each costs several replays of every market for every policy.
_SHARES_REMEDY = f"list up to {MAX_ROWS} shares above 0 and at most 1, such as 0.1,0.5"
_CABS_REMEDY = f"list up to {MAX_ROWS} whole numbers of 1 or more, such as 20,100"


@dataclass(frozen=True)
class ScoreSettings(Settings):
    shares: tuple[float, ...] = list_setting(
        (), "Shares of the fleet that follow, beside the model's own. Default: 0.1,0.5,1.", float, _SHARES_REMEDY
    )
    cabs: tuple[int, ...] = list_setting((), "Numbers of cabs that follow, such as 20,100.", int, _CABS_REMEDY)
    live_days: int = setting(1, "On how many of the days to score the live service too, which is slow. 0 skips it.")

    def check(self) -> None:
        require(self.live_days >= 0, "live_days", self.live_days, "give 0 or more")
        are_shares = all(0 < share <= 1 for share in self.shares)
        require(are_shares and len(self.shares) <= MAX_ROWS, "shares", self.shares, _SHARES_REMEDY)
        require(min(self.cabs, default=1) >= 1 and len(self.cabs) <= MAX_ROWS, "cabs", self.cabs, _CABS_REMEDY)
