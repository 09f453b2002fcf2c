"""The trees' loops against a search by brute force, and their columns against leaks."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor

from hetk_cli.auto.features.feature_map import FeatureMap
from hetk_cli.auto.gp.approximation import Approximation
from hetk_cli.auto.gp.likelihoods import StudentT
from hetk_cli.auto.gp.member import GaussianProcess
from hetk_cli.auto.learner import ROUGH
from hetk_cli.auto.members import MemberTask
from hetk_cli.auto.neural_network import NeuralNetwork
from hetk_cli.auto.objectives import LogLoss
from hetk_cli.auto.trees import loops
from hetk_cli.auto.trees.columns import TrainingColumns
from hetk_cli.auto.trees.member import BoostedTrees
from hetk_cli.encoding.schema import Schema
from hetk_cli.runtime.limits import NEVER
from hetk_cli.runtime.one_off import one_off
from hetk_cli.targets.classes import TwoClasses
from hetk_cli.targets.targets import Targets
from hetk_cli.targets.units import Split


def sample_of(rows):
    return loops.Sample.empty(rows + 1)


def task_of(frame, targets, seed=0):
    raw, rows = Schema.of(frame).rows(frame), np.arange(len(frame))
    feature_map, split = FeatureMap.fit(raw, targets), Split(rows[rows % 4 > 0], rows[::4])
    return MemberTask(
        feature_map=feature_map,
        features=feature_map.transform(raw),
        targets=targets.with_unit_weights(),
        split=split,
        approximation=Approximation(len(rows)),
        steps=None,
        memory=1e9,
        deadline=NEVER,
        rng=np.random.default_rng(seed),
    )


def test_each_level_takes_the_split_that_brute_force_finds():
    rng, rows, depth, sizes = np.random.default_rng(0), 700, 4, np.array([2, 9, 40, 5, 128])
    bins = rng.integers(sizes[:, None], size=(5, rows)).astype(np.uint8)
    g = np.float32(np.sin(bins[2] / 5) + (bins[1] > 3) * (bins[4] > 90) + rng.normal(size=rows))
    h, sample, tree = (
        rng.uniform(0.1, 1, rows).astype("f4"),
        sample_of(rows),
        np.zeros((4, 2), "u4"),
    )
    # At a share of 2 every row is certain to be drawn.
    totals = float(abs(g).sum()), float(h.sum())
    count, unit = loops.draw(g, h, *totals, np.zeros(rows, "f4"), 2.0 - 1e-6, sample)
    scratch = (
        sample_of(rows),
        np.empty(sizes.sum() * 8, "i8"),
        np.empty(16, "u4"),
        np.empty(256, "f4"),
    )
    loops.grow(
        bins, sizes, np.arange(5), count, sample, 3 * unit, np.ones(999, "f4"), *scratch, tree
    )

    def score(leaves):
        return np.sum(np.bincount(leaves, g) ** 2 / (np.bincount(leaves, h) + 3))

    leaves, splits = np.zeros(rows, int), [(k, b) for k in range(5) for b in range(sizes[k] - 1)]
    for level in range(depth):
        k, b = max(splits, key=lambda at: score(2 * leaves + (bins[at[0]] > at[1])))
        assert tuple(tree[level]) == (k, b)
        leaves = 2 * leaves + (bins[k] > b)


def test_a_sample_has_the_sums_of_all_rows_on_average():
    rng = np.random.default_rng(0)
    g, h, sample = np.float32(rng.exponential(size=10**5)), np.ones(10**5, "f4"), sample_of(10**5)
    count, unit = loops.draw(g, h, float(g.sum()), 1e5, rng.random(10**5, "f4"), 0.3, sample)
    assert count == pytest.approx(30_000, rel=0.03)
    assert (sample.packed[:count].sum() & 0xFFFFFFFF) / unit == pytest.approx(10**5, rel=0.02)


def test_trees_are_near_scikit_learns_and_score_alike_in_numpy():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(6000, 4)), columns=list("abcd"))
    truth = np.where(frame.a > 0, np.sin(2 * frame.b), frame.c * (frame.d > 0.5))
    y = truth + rng.normal(0, 0.3, 6000)
    task = task_of(frame[:3000], Targets(y[:3000]))
    predictor = BoostedTrees().fit(task).predictor
    new = task.feature_map.transform(Schema.of(frame).rows(frame[3000:]))
    theirs = HistGradientBoostingRegressor().fit(frame[:3000], y[:3000]).predict(frame[3000:])
    ours = predictor.scores(new)[:, 0, 0]
    assert np.std(ours - truth[3000:]) < 1.1 * np.std(theirs - truth[3000:])
    with one_off():
        assert predictor.scores(new[:3])[:, 0, 0] == pytest.approx(ours[:3], abs=1e-5)


def test_no_column_of_the_trees_tells_a_row_its_own_target():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        rng.integers([2000, 300, 12], size=(4000, 3)).astype(str), columns=[*"abc"]
    )
    y = rng.normal(size=4000)
    columns = [each for each in TrainingColumns(task_of(frame, Targets(y))) if np.ptp(each * 1.0)]
    assert max(abs(np.corrcoef(each, y)[0, 1]) for each in columns) < 0.07
    assert np.corrcoef(pd.Series(y).groupby(frame.a).transform("mean"), y)[0, 1] > 0.5


@pytest.mark.parametrize("member", [BoostedTrees(), NeuralNetwork()], ids=["trees", "network"])
def test_stopping_early_does_not_flatter_the_held_out_rows(member):
    """On noise, the step that suits the held-out rows best would always beat the plain mean."""
    gains = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        frame, y = pd.DataFrame(rng.normal(size=(120, 5))).add_prefix("x"), rng.normal(size=120)
        errors = member.fit(task_of(frame, Targets(y), seed)).held_out[:, 0] - y[::4]
        gains.append(np.mean((y[::4] - y.mean()) ** 2) - np.mean(errors**2))
    assert np.mean(gains) < 0


@pytest.mark.parametrize(
    "member", [BoostedTrees(), NeuralNetwork(), GaussianProcess(StudentT, ROUGH)], ids=type
)
def test_a_held_out_prediction_does_not_follow_its_rows_own_target(member):
    rng, moves = np.random.default_rng(0), []
    frame, y = pd.DataFrame(rng.normal(size=(400, 3))).add_prefix("x"), rng.normal(size=400)
    y, shuffled = y + frame.x0.to_numpy(), y + frame.x0.to_numpy()
    shuffled[::4] = y[::4] + rng.normal(size=100)
    groups = np.arange(400) % 4  # so that the held-out rows are one unit
    for each in y, shuffled:
        moves.append(member.fit(task_of(frame, Targets(each, groups=groups))).held_out[:, 0])
    assert moves[0].std() > 0.5
    assert np.corrcoef(moves[1] - moves[0], (shuffled - y)[::4])[0, 1] < 0.2


def test_bands_of_rows_give_the_trees_that_all_rows_at_once_give(monkeypatch):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(900, 3)), columns=list("abc"))
    targets, trees = Targets(np.sin(2 * frame.a.to_numpy())), BoostedTrees(rate=0.3, most_trees=5)
    whole = trees.fit(task_of(frame, targets)).held_out
    monkeypatch.setattr("hetk_cli.auto.trees.growing._BAND", 128)
    np.testing.assert_allclose(trees.fit(task_of(frame, targets)).held_out, whole, atol=1e-5)


def test_the_compiled_log_loss_has_the_textbook_derivatives():
    rng = np.random.default_rng(0)
    y, weights = (rng.random(203) < 0.2).astype(int), rng.uniform(0.5, 2, 203)
    objective = LogLoss.of(Targets(y, TwoClasses(), weights=weights).with_unit_weights())
    f = np.float32([[-200, 200, *rng.normal(0, 3, 201)]])
    p = 1 / (1 + np.exp(-np.float64(f) - objective.link.centre))
    expected = objective.weights * np.array([p - y, p * (1 - p)])
    totals = objective.fill(f, *(found := np.empty((2, 1, 203), np.float32)))
    np.testing.assert_allclose(found, expected, atol=1e-6)
    np.testing.assert_allclose(totals, np.abs(expected).sum(axis=2), rtol=1e-5)


@pytest.mark.parametrize("rows_of_a_level", [1, 5])
def test_the_order_of_levels_flatters_no_held_out_score(rows_of_a_level):
    """The levels sort as the target does, but those of new rows are unseen and have no order."""
    ids = np.random.default_rng(0).permutation(800).repeat(rows_of_a_level)
    frame = pd.DataFrame({"id": [f"k{each:03}" for each in ids]})
    task = task_of(frame, Targets(ids / 800, groups=ids))
    task = replace(task, split=task.targets.units.splits(4, 0)[0])
    held_out = BoostedTrees().fit(task).held_out[:, 0]
    assert np.std(held_out) < 0.01 and abs(held_out.mean() - 0.5) < 0.05
