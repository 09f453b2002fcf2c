"""A likelihood and a member that are written here join `auto` with no other change."""

from dataclasses import dataclass

import numpy as np

from hetk_cli.auto.gp.likelihoods import Gaussian, Loss
from hetk_cli.auto.gp.member import GaussianProcess
from hetk_cli.auto.learner import ROUGH, Auto
from hetk_cli.auto.members import Member, MemberFit
from hetk_cli.encoding.base import Native
from hetk_cli.estimators.inputs import as_frame, learn_inputs
from hetk_cli.fitting.training import TrainingSet
from hetk_cli.models.predictors import Predictor
from hetk_cli.models.recipe import Recipe
from hetk_cli.targets.targets import Targets


class AbsoluteError(Gaussian):
    def loss(self, rows, weights, cavity, theta):
        errors = cavity.means - self.values[rows]
        return Loss(weights @ np.abs(errors[:, 0]), weights[:, None] * np.sign(errors))


@dataclass
class LevelMeans(Predictor):
    means: np.ndarray

    def scores(self, rows):
        return self.means[rows.codes[:, 0], None, None]


class ByLevel(Member):
    def fit(self, task):
        (train, test), codes = task.split, task.features.codes[:, 0]
        sums = np.bincount(codes[train], task.targets.values[train])
        predictor = LevelMeans(sums / np.maximum(np.bincount(codes[train]), 1))
        return MemberFit(predictor, predictor.scores(task.features[test])[:, 0])


def error_of(*members):
    class Toy(Auto):
        def members(self, targets):
            return members

    rng = np.random.default_rng(0)
    frame = as_frame(rng.normal(size=(400, 3))).assign(level=rng.integers(4, size=400))
    truth = np.sin(2 * frame.x0.to_numpy()) + frame.level.to_numpy()
    inputs, raw = learn_inputs(frame, ["level"], None, None, ())
    training = TrainingSet(inputs, raw, Targets(truth + rng.laplace(0, 0.1, 400)))
    fitted = training[:300].fit(Recipe(Native(), Toy(metric_steps=15), None), None, np.inf)
    assert np.isfinite(fitted.held_out).all()
    return np.abs(fitted.scores(raw[300:])[:, 0] - truth[300:]).mean()


def test_a_new_likelihood_learns_a_kernel():
    assert error_of(GaussianProcess(AbsoluteError, ROUGH)) < 0.1


def test_a_new_member_is_stacked_by_its_merit():
    alone = error_of(ByLevel())
    assert 0.5 < alone < 0.7  # all of the wave is missed
    assert error_of(ByLevel(), GaussianProcess(Gaussian, ROUGH)) < 0.2 * alone
