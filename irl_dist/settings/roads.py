"""How to read a road file whose columns are its maker's own."""

from dataclasses import dataclass

from irl_dist.settings.fields import Settings, list_setting, require, setting

# What each meaning of a direction code is called in OpenStreetMap's `oneway`.
DIRECTIONS = {"forward": "yes", "backward": "-1", "both": "no", "closed": "reversible"}


@dataclass(frozen=True)
class RoadSettings(Settings):
    direction_column: str | None = setting(None, "The road file's column that says which way a line may be driven.")
    direction_codes: tuple[str, ...] = list_setting(
        (), "What that column's values mean, such as 1=both,2=forward,3=backward,4=closed.", str.lower
    )
    class_column: str | None = setting(None, "The road file's column that says what kind of line a row is.")
    street_classes: tuple[str, ...] = list_setting(
        (), "That column's values that a taxi may drive, such as local,collector. Other lines are left out.", str.lower
    )

    def check(self) -> None:
        codes = [item.rpartition("=") for item in self.direction_codes]
        is_understood = all(sign and meaning.strip() in DIRECTIONS for _, sign, meaning in codes)
        remedy = "write VALUE=forward (as drawn), backward, both or closed for each value"
        require(is_understood, "direction_codes", self.direction_codes, remedy)
        require(len(self.oneway_by_code()) == len(codes), "direction_codes", self.direction_codes, "name each once")

    def oneway_by_code(self) -> dict[str, str]:
        codes = (item.rpartition("=") for item in self.direction_codes)
        return {code.strip(): DIRECTIONS[meaning.strip()] for code, _, meaning in codes}
