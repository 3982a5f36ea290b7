import csv
import shutil

from irl_dist import nightly
from tests.fixtures import files_of

WINDOW_DAYS = 7


class Fleet:
    """A copy of the town's logs and of a store, to change at will."""

    def __init__(self, town, folder, traces, store=None):
        self.town, self.days = town, [str(day) for day in town.days]
        self.logs, self.store = shutil.copytree(traces, folder / "logs"), folder / "store"
        if store:
            shutil.copytree(store, self.store)

    def night(self, day, **settings):
        usual = {"roads": self.town.roads, "out": self.store, "window_days": WINDOW_DAYS, "report": "none"}
        return nightly(self.logs, timezone=self.town.timezone, date=self.days[day], **usual | settings)

    def rewrite(self, day, change):
        """Replace a day's rows, as dictionaries of text, by `change(rows)`."""
        path = self.logs / f"{self.days[day]}.csv"
        rows = list(csv.DictReader(path.read_text().splitlines()))
        with path.open("w") as file:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows(change(rows))

    def versions(self):
        return {
            path: held
            for path, held in files_of(self.store).items()
            if "records" not in path.parts and path.suffix != ".html"
        }


def changed(rows, column, change, share=1.0):
    count = int(share * len(rows))
    return [row | {column: change(row[column])} for row in rows[:count]] + rows[count:]


def inverted(rows):
    return changed(rows, "occupied", lambda flag: 1 - int(flag))
