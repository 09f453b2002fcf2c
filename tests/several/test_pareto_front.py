import numpy as np
import pytest

from hetk_cli import AutoKernelRegressor
from hetk_cli.deployment.front import OpenRegion, pareto_front
from hetk_cli.deployment.goals import Goal
from hetk_cli.deployment.suggesting import suggestions


def area(outcomes, reference):
    """That which two-goal outcomes dominate, as a sum of rectangles."""
    total, height = 0.0, reference[1]
    for first, second in outcomes[np.argsort(-outcomes[:, 0])]:
        total += max(first - reference[0], 0) * max(second - height, 0)
        height = max(height, second)
    return total


def test_the_front_keeps_what_nothing_beats():
    outcomes = np.array([[1, 3], [2, 2], [1, 1], [2, 1], [3, 0], [2, 2]])
    assert sorted(pareto_front(outcomes).tolist()) == [[1, 3], [2, 2], [3, 0]]


def test_the_expected_gain_is_that_of_a_simulation():
    front, reference = np.array([[1.0, 3], [2, 2], [3, 0.5]]), np.zeros(2)
    means = np.array([[2.0, 2.5], [1, 1], [3, 3]])
    deviations = np.array([[0.5, 0.5], [1, 0.8], [0.1, 0.4]])
    found = OpenRegion(front, reference, means, deviations).expected_gains(means, deviations)
    draws = np.random.default_rng(0).normal(means, deviations, (8000, 3, 2)).swapaxes(0, 1)
    gains = [np.mean([area(np.vstack([front, one]), reference) for one in own]) for own in draws]
    assert found == pytest.approx(np.array(gains) - area(front, reference), abs=0.025)


def campaign(way, seed):
    """The share of the true front's area after 12 random trials, and four batches of five."""
    rng = np.random.default_rng(seed)
    X = rng.random((1500, 4))
    quality = 1 - 1.5 * np.square(X[:, 1:] - rng.uniform(0.2, 0.8, 3)).sum(axis=1)
    angle = X[:, 0] * np.pi / 2
    truth = quality[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])
    measured = truth + rng.normal(0, 0.02, truth.shape)
    tried = list(range(32 if way == "random" else 12))
    while len(tried) < 32:
        y = measured[tried] if way == "front" else measured[tried].sum(axis=1)
        model = AutoKernelRegressor(n_jobs=1).fit(X[tried], y)
        goals = [Goal(target, sign=1) for target in range(y.ndim)]
        tried += list(suggestions(model.finished(), model.taken(X)[1], goals, count=5).index)
    return area(truth[tried], np.zeros(2)) / area(truth, np.zeros(2))


@pytest.mark.slow
def test_a_campaign_finds_the_front_sooner_than_chance_or_a_weighted_sum():
    found = {
        way: np.mean([campaign(way, seed) for seed in range(6)])
        for way in ("front", "sum", "random")
    }
    assert found["front"] > max(found["sum"], found["random"])
