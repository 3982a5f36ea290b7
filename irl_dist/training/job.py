"""What a training is asked to do, and when two trainings give the same model."""

import hashlib
from dataclasses import dataclass, field, replace
from datetime import date
from importlib import metadata
from pathlib import Path
from typing import Any

from irl_dist.errors import InputError
from irl_dist.fleet.calendar import Calendar
from irl_dist.roads.reading.read import opened
from irl_dist.roads.streets import Streets
from irl_dist.settings.days import DaySettings
from irl_dist.settings.logs import LogSettings
from irl_dist.settings.roads import RoadSettings
from irl_dist.settings.training import TrainSettings
from irl_dist.traces.days import ServiceDays

# Raise this when the same days give other advice, so that the next night replaces the old even from unchanged logs.
LEARNING_REVISION = 2
# The groups of a job's settings, by their names in a manifest.
JOB_GROUPS = {"logs": LogSettings, "training": TrainSettings, "roads": RoadSettings, "days": DaySettings}


@dataclass(frozen=True)
class Job:
    traces: str
    roads: str | None
    logs: LogSettings
    training: TrainSettings
    road_columns: RoadSettings = field(default_factory=RoadSettings)
    days: DaySettings = field(default_factory=DaySettings)
    window: tuple[date, date] | None = None  # the first and last service day; None for all that the logs hold

    @property
    def timezone(self) -> str:
        if self.logs.timezone is None:
            raise InputError("Training needs --timezone, the city's zone, such as America/Los_Angeles.")
        return self.logs.timezone

    @property
    def service_days(self) -> ServiceDays:
        return ServiceDays(self.timezone, self.training.day_start_hour)

    @property
    def calendar(self) -> Calendar:
        return Calendar.of(self.timezone, self.training)

    def as_details(self, keeping: dict[str, int]) -> dict[str, Any]:
        """Its part of a manifest. `keeping` holds the settings that only say how many days and versions stay."""
        groups = zip(JOB_GROUPS, (self.logs, self.training, self.road_columns, self.days), strict=True)
        lists = {"avoid": self.training.avoid, "scores": self.training.scores}
        return {
            "timezone": self.timezone,
            "settings": {name: group.as_flags() for name, group in groups} | {"keeping": keeping},
            # A night seldom runs in the folder where these were typed.
            "paths": {name: _absolute(path) for name, path in lists.items() if path},
        }

    def training_key(self, streets: Streets, batch_keys: list[str]) -> str:
        """Equal for trainings that give the same model. A file counts by its content, and not by its name."""
        scores = None
        if self.training.scores:
            with opened(self.training.scores, "--scores") as file:
                scores = file.read_bytes()
        return digest(
            batch_keys,
            streets.network.fingerprint,
            streets.network.unverified.tobytes(),
            streets.avoided.tobytes(),
            scores,
            replace(self.training, scores=None, avoid=None),
            self.days,
            self.timezone,
            metadata.version("irl-dist"),
            LEARNING_REVISION,
        )


def digest(*facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:32]


def _absolute(path: str) -> str:
    return path if "://" in path else str(Path(path).expanduser().absolute())
