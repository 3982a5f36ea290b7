import numpy as np
import pytest

from irl_dist.errors import InputError
from irl_dist.irl.explain import Study, refine_rewards, search_transforms


def test_a_missing_reward_is_added_and_a_needless_one_dropped(world):
    study = Study(*world.given(world.observe(world.mix({"cost": 0.6, "risk": 0.4}))))
    steps = refine_rewards(study, ["time", "cost"])
    assert [step.change for step in steps] == ["start", "add risk", "drop time"]
    assert steps[0].error > 0.1 > steps[-1].error == 0


def test_adding_stops_at_the_threshold(world):
    study = Study(*world.given(world.observe(world.mix({"cost": 0.9, "risk": 0.1}))))
    assert [step.change for step in refine_rewards(study, ["cost"], threshold=0.3)] == ["start"]
    with pytest.raises(InputError, match="comfort"):
        refine_rewards(study, ["comfort"])


@pytest.mark.parametrize(("power", "kept"), [(1, [False, False]), (2, [True, False])])
def test_a_transform_is_kept_only_if_held_out_decisions_need_it(world, power, kept):
    time, cost = world.rewards["time"], world.rewards["cost"]
    decisions = world.observe(cost - 2 * np.abs(time) ** power, count=1200, noise=0.1)
    found = search_transforms(Study(*world.given(decisions, {"time": time, "cost": cost})))
    assert [trial.kept for trial in found.trials] == kept
    weights = found.explanation.weights
    assert max(weights, key=weights.get) == ("square(time)" if power == 2 else "time")
