import pytest

from irl_dist.report.outlook import Outlook, Pilot, Row, decide
from tests.report.scores import market_row, markets_with


def row(*figures, **spreads):
    return Row.of(market_row(*figures, **spreads))


@pytest.mark.parametrize(
    ("spread", "interval", "sureness"),
    [(0.02, 0.03, "clear"), (0.02, 0.09, "likely"), (0.02, None, "likely"), (0.06, 0.01, "unclear")],
)
def test_a_gain_needs_every_market_and_is_clear_only_beyond_the_days_swing(spread, interval, sureness):
    assert row(0.5, 0.05, spread=spread, interval=interval).sureness == sureness


def test_a_gain_at_the_whole_fleets_expense_is_a_loss():
    assert row(0.1, 0.2)._replace(fleet=row(1.0, -0.05).fleet).sureness == "loss"


@pytest.mark.parametrize(
    ("gains", "kind", "share"),
    [
        ((0.2, 0.17, 0.12, 0.07), "gain", 0.1),
        ((0.2, 0.17, 0.12, 0.0), "gain", 0.1),
        ((0.2, 0.17, -0.1, -0.5), "limit", 0.5),
        ((0.0, -0.05, -0.8, -1.1), "loss", 0.1),
        ((0.005, -0.005, 0.0, 0.0), "unclear", None),
        ((-0.1, 0.1, 0.1, 0.1), "unclear", None),
    ],
)
def test_the_decision_heeds_every_share(gains, kind, share):
    decision = decide(list(map(row, (0.04, 0.1, 0.5, 1.0), gains)))
    assert (decision.kind, decision.row and decision.row.share) == (kind, share)


@pytest.mark.parametrize(
    ("gain_of_all", "interval", "is_controlled", "kind"),
    [
        (0.07, (0.05, 0.2), True, "confirmed"),
        (0.07, (0.05, 0.2), False, "gain"),
        (0.07, (-0.05, 0.2), True, "gain"),
        (0.07, (-0.2, -0.05), True, "failed pilot"),
        (-0.5, (0.05, 0.2), True, "limit"),
    ],
)
def test_a_pilot_can_stop_or_confirm_but_never_hides_crowding(gain_of_all, interval, is_controlled, kind):
    pilot = Pilot(20, 14, sum(interval) / 2, interval, is_controlled)
    assert decide([row(0.1, 0.2), row(1.0, gain_of_all)], pilot).kind == kind


def test_only_an_evaluation_of_this_version_in_the_markets_takes_the_trials_place(edition):
    markets = markets_with(edition, {1.0: -0.3})
    evaluation = {"version": "this", "days": ["2024-04-01"], "strategies": {}, "markets": markets}
    assert Outlook.of(edition.details, "this", evaluation).decision.kind == "loss"
    for unusable in ({"version": "another"}, {"markets": None}):
        outlook = Outlook.of(edition.details, "this", evaluation | unusable)
        assert outlook.leading is outlook.trial


def test_the_learned_rewards_part_is_its_lead_over_a_control_at_the_same_share(edition):
    markets = markets_with(edition, {0.04: 0.3, 0.1: 0.2}, control={0.1: 0.15})
    trial = Outlook.of(edition.details | {"trial": edition.details["trial"] | {"markets": markets}}, "").trial
    at, lead = trial.lead(edition.strategies[0], "control")
    assert (at.share, lead) == (0.1, pytest.approx(0.05))
    assert trial.lead(edition.strategies[0], "absent") is None
