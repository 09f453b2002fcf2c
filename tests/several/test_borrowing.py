import numpy as np

from hetk_cli.auto.several.borrowing import borrowed_weights
from hetk_cli.targets.registry import kind_of
from hetk_cli.targets.targets import Targets


def weight_of_the_other(own, other, truth):
    scores = np.column_stack([own, other])
    targets = Targets(truth, kind_of(0))
    return borrowed_weights(scores - scores.mean(axis=0), own=0, targets=targets)[1]


def test_one_wild_row_does_not_make_a_target_follow_another():
    own, other, noise = np.random.default_rng(0).normal(size=(3, 400))
    truth = own + noise
    other[0] = 12
    truth[0] = 60
    assert abs(weight_of_the_other(own, other, truth)) < 0.15


def test_many_rows_do():
    own, other, noise = np.random.default_rng(0).normal(size=(3, 400))
    assert 0.85 < weight_of_the_other(own, other, truth=own + other + noise) < 1.15
