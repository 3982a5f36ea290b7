"""What a fleet may expect of the advice, by the three markets and any pilot, and the decision that follows."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from irl_dist.report import charts
from irl_dist.report.wording import count, slot_label, span_label

NOISE = 0.01  # of a gain, from the luck of the replays alone
TENTH = 0.1
LIVE = "live"  # the rows of the default strategy under the live service
_SHARE_NAMES = {TENTH: "A tenth", 0.5: "Half", 1.0: "All"}

Range = tuple[float, float] | None
Sureness = Literal["clear", "likely", "unclear", "loss"]


class Effect(NamedTuple):
    """On one group of cabs. A figure is None where none of them found a fare."""

    usual_minutes: float | None
    minutes: float | None
    gain: float | None
    usual_takings_per_hour: float | None
    takings_per_hour: float | None
    takings_gain: float | None
    gain_range: Range
    gain_interval: Range

    @classmethod
    def of(cls, group: dict[str, Any]) -> "Effect":
        figures: list[Any] = [None if group[key] is None else float(group[key]) for key in cls._fields[:-2]]
        figures += [_range(group[key]) for key in cls._fields[-2:]]
        return cls(*figures)


class Row(NamedTuple):
    """What happens when so many cabs follow."""

    share: float
    cabs: int
    followers: Effect
    fleet: Effect
    days: int | None = None  # where only some of the days were replayed, as for the live service

    @classmethod
    def of(cls, row: dict[str, Any]) -> "Row":
        groups = Effect.of(row["followers"]), Effect.of(row["fleet"])
        return cls(float(row["share"]), int(row["cabs"]), *groups, int(row["days"]) if "days" in row else None)

    @property
    def share_name(self) -> str | None:
        return _SHARE_NAMES.get(self.share)

    @property
    def who(self) -> str:
        """As in "if … follow"."""
        if self.share == 1:
            return "all cabs"
        return f"{self.share_name.lower()} of the cabs" if self.share_name else count(self.cabs, "cab")

    @property
    def sureness(self) -> Sureness:
        """A gain is likely if every market shows it, and clear if the days' interval does too."""
        own = self.followers
        if own.gain is None or not own.gain_range:
            return "unclear"
        if own.gain < -NOISE or (self.fleet.gain or 0) < -2 * NOISE:
            return "loss"
        if own.gain < NOISE or own.gain_range[0] <= 0:
            return "unclear"
        return "clear" if own.gain_interval and own.gain_interval[0] > 0 else "likely"

    @property
    def gains(self) -> bool:
        return self.sureness in ("clear", "likely")


class Pilot(NamedTuple):
    """What advised cabs gained on the street, against the others."""

    cabs: int
    days: int
    gain: float
    gain_interval: Range
    is_controlled: bool  # by days before it began; without them, the gain may be the drivers' own skill

    @classmethod
    def of(cls, pilot: dict[str, Any]) -> "Pilot":
        cabs, days = int(pilot["advised"]["after"]["cabs"]), int(pilot["days_after"])
        return cls(cabs, days, float(pilot["gain"]), _range(pilot["gain_interval"]), bool(pilot["days_before"]))

    @property
    def sureness(self) -> Sureness:
        if not (self.gain_interval and self.is_controlled):
            return "unclear"
        return "clear" if self.gain_interval[0] > 0 else "loss" if self.gain_interval[1] < 0 else "unclear"


class Measurement(NamedTuple):
    """All that the page takes from a trial or an evaluation, whose pilot and logs may name cabs."""

    version: str | None  # that was evaluated; None for a trial
    days: int
    span: str
    rows: dict[str, list[Row]]  # by strategy; empty in those of release 0.2.0
    live_strategy: str | None  # the one that the live service was measured with
    has_fares: bool
    lone_cab: list[dict[str, Any]]
    forecasts: dict[str, Any] | None
    pilot: Pilot | None

    @classmethod
    def of(cls, scores: dict[str, Any], default: str) -> "Measurement":
        """Raises what Python does if a saved evaluation lacks a key, or holds another type."""
        is_trial, markets = "scoring_days" in scores, scores.get("markets") or {"strategies": {}}
        days = scores["scoring_days" if is_trial else "days"]
        rows = {name: list(map(Row.of, own)) for name, own in markets["strategies"].items() if own}
        return cls(
            version=None if is_trial else str(scores["version"]),
            days=len(days),
            span=span_label(days),
            rows=rows,
            live_strategy=markets.get("strategy"),
            has_fares=markets.get("takings_unit") == "fare",
            lone_cab=charts.lone_cab_chart(scores["strategies"], default),
            forecasts=_forecasts(scores["forecasts"]) if scores.get("forecasts") else None,
            pilot=Pilot.of(scores["pilot"]) if scores.get("pilot") else None,
        )

    @property
    def shared_rows(self) -> list[Row]:
        """One strategy's rows, at the shares at which all were scored."""
        return min(self.rows.values(), key=len)

    def gain(self, strategy: str, share: float) -> float | None:
        return next((row.followers.gain for row in self.rows.get(strategy, ()) if row.share == share), None)

    def lead(self, strategy: str, control: str) -> tuple[Row, float] | None:
        """By how much a strategy's gain exceeds another's, at the least share at which both were scored."""
        for row in self.rows.get(strategy, ()):
            if (other := self.gain(control, row.share)) is not None and row.followers.gain is not None:
                return row, row.followers.gain - other
        return None


class Decision(NamedTuple):
    """The `row` is the one that decides: the first loss, or else the gain to quote."""

    kind: Literal["outdated", "untested", "loss", "limit", "unclear", "gain", "failed pilot", "confirmed"]
    row: Row | None = None
    safe: Row | None = None  # under a "limit": the most cabs that still gain


class Outlook(NamedTuple):
    trial: Measurement | None
    evaluation: Measurement | None
    leading: Measurement | None  # the evaluation, if it has markets and is of this version; else the trial
    rows: list[Row]
    live_rows: list[Row]
    decision: Decision

    @classmethod
    def of(cls, details: dict[str, Any], version: str, evaluation: dict[str, Any] | None = None) -> "Outlook":
        default = details["strategies"][0]
        trial, later = (Measurement.of(one, default) if one else None for one in (details["trial"], evaluation))
        own = [one for one in (later, trial) if one and one.version in (version, None) and default in one.rows]
        leading = own[0] if own else None
        rows = leading.rows[default] if leading else []
        live_rows = leading.rows.get(LIVE, []) if leading and leading.live_strategy == default else []
        decision = (
            Decision("outdated") if is_planned_for_a_few(details) else decide(rows, later.pilot if later else None)
        )
        return cls(trial, later, leading, rows, live_rows, decision)


def is_planned_for_a_few(details: dict[str, Any]) -> bool:
    """As by releases up to 0.2.0, whose manifests list no finer slots."""
    return "finer_slots" not in details


def decide(rows: Sequence[Row], pilot: Pilot | None = None) -> Decision:
    """From the rows of one strategy, the fewest cabs first.

    A pilot that loses overrules the markets. One that gains does not, since its few cabs cannot show crowding.
    """
    if pilot and pilot.sureness == "loss":
        return Decision("failed pilot")
    if not rows:
        return Decision("untested")
    gaining = [row for row in rows if row.gains]
    loss = next((row for row in rows if row.sureness == "loss"), None)
    if loss and not gaining:
        return Decision("loss", loss)
    if not gaining or (loss and gaining[-1].share > loss.share):
        return Decision("unclear")
    if loss:
        return Decision("limit", loss, gaining[-1])
    kind: Literal["gain", "confirmed"] = "confirmed" if pilot and pilot.sureness == "clear" else "gain"
    return Decision(kind, min(gaining, key=lambda row: abs(row.share - TENTH)))


def _range(ends: list[float] | None) -> Range:
    return (float(ends[0]), float(ends[1])) if ends else None


def _forecasts(check: dict[str, Any]) -> dict[str, Any]:
    def minutes(own: dict[str, Any]) -> dict[str, float]:
        return {key: float(own[key]) for key in ("forecast_minutes", "real_minutes")}

    return {
        **minutes(check),
        **{key: int(check[key]) for key in ("judged", "far_off")},
        "worst": [
            {
                "near": one["near"] or f"{one['lat']:.3f}, {one['lon']:.3f}",
                "slot": slot_label(one["slot"]),
                **minutes(one),
            }
            for one in check["worst"]
        ],
    }
