import numpy as np

from irl_dist.training.periods import FITTING, SCORING, TUNING, split_days


def test_the_last_whole_days_tune_and_score_in_turn_and_a_scrap_never_scores():
    assert split_days(np.array([100] * 10 + [3])).tolist() == [FITTING] * 6 + [TUNING, SCORING] * 2 + [TUNING]


def test_four_days_are_too_few_to_hold_any_out():
    assert split_days(np.array([100] * 4)).tolist() == [FITTING] * 4
