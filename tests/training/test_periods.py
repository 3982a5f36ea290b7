import numpy as np
import pytest

from irl_dist.planning.recipes import Recipe
from irl_dist.settings.training import TrainSettings
from irl_dist.training.periods import best_rounds

RECIPE = Recipe("counts", (0.3, 0.1, 0.1), (0.0, 0.0, 0.04))


@pytest.mark.parametrize(
    ("minutes", "settings", "rounds"),
    [
        ([7.0, 6.0, 6.5], {}, 2),
        ([7.0, 6.0, 6.03], {}, 3),
        ([7.0, 6.0, 6.03], {"adoption": 0.5}, 2),
        ([5.0, 6.0, 6.5], {"temperature": 0.1}, 2),
        ([5.0, 6.0, 6.5], {"reward_weight": 0.04}, 3),
    ],
)
def test_a_recipe_ends_early_only_for_a_clear_gain_and_keeps_what_the_user_set(minutes, settings, rounds):
    assert best_rounds(RECIPE, np.array(minutes), TrainSettings(**settings)) == rounds
