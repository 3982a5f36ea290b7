import numpy as np
import pytest

from irl_dist.errors import InputError
from irl_dist.irl.explain import Study, assess, compare


def test_groups_differ_clearly_only_in_what_they_weigh_differently(world):
    hasty, thrifty = {"time": 0.6, "cost": 0.2, "risk": 0.2}, {"time": 0.2, "cost": 0.6, "risk": 0.2}
    decisions = np.concatenate([world.observe(world.mix(mix), noise=0.3) for mix in (hasty, thrifty)])
    study, first = Study(*world.given(decisions)), np.arange(1200) < 600
    assessments = assess(study, first), assess(study, ~first)
    differences = compare(*assessments)
    assert [difference.clear for difference in differences.values()] == [True, True, False]
    assert differences["time"].value == pytest.approx(0.4, abs=0.06)
    assert assessments[0].held_out.agreement == pytest.approx(0.8, abs=0.08)
    assert assessments[0].held_out.chance == pytest.approx(1 / 3)
    assert assessments[1].decisions.unexplained.min() >= 600


def test_random_decisions_score_chance_with_unstable_weights(world):
    found = assess(Study(*world.given(world.observe(world.rewards["time"], noise=1.0))))
    assert found.held_out.agreement == pytest.approx(1 / 3, abs=0.1)
    assert max(high - low for low, high in found.intervals.values()) > 0.3


def test_blocks_are_held_out_whole_and_a_seed_repeats(world):
    study = Study(*world.given(world.observe(world.rewards["time"], count=80, noise=0.2)))
    shifts = np.repeat(list("abcdefgh"), 10)
    found = assess(study, blocks=shifts, resamples=3)
    held_out, fitted = (
        set(shifts[found.held_out.positions]),
        set(shifts[found.explanation.decisions.positions]),
    )
    assert (len(held_out), len(fitted), len(held_out | fitted)) == (2, 6, 8)
    assert found.intervals == assess(study, blocks=shifts, resamples=3).intervals


def test_decisions_that_are_named_are_held_out_and_the_rest_fitted(world):
    study = Study(*world.given(world.observe(world.rewards["time"], count=80, noise=0.2)))
    found = assess(study, np.arange(80) < 70, held_out=np.arange(80) >= 50, resamples=3)
    assert found.held_out.positions.tolist() == list(range(50, 70))
    assert found.explanation.decisions.positions.tolist() == list(range(50))


def test_too_few_decisions_are_refused(world):
    with pytest.raises(InputError, match="too few to hold some out"):
        assess(Study(*world.given([0, 4, 8])))
