"""One kernel's hyperparameters, learnt from several targets together."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy

from hetk_cli.auto.features.feature_map import FeatureMap, Features
from hetk_cli.auto.gp.batches import Batches
from hetk_cli.auto.gp.hyperparameters import Hyperparameters
from hetk_cli.auto.gp.leave_out import Batch
from hetk_cli.auto.gp.likelihoods import Likelihood, Loss, Normal
from hetk_cli.auto.gp.member import GaussianProcess
from hetk_cli.auto.gp.optimiser import optimise
from hetk_cli.auto.link import Link
from hetk_cli.encoding.rows import Index
from hetk_cli.runtime.limits import Deadline
from hetk_cli.runtime.threads import consecutive
from hetk_cli.sampling import sample_positions
from hetk_cli.targets.several import Part
from hetk_cli.targets.targets import Targets

_RELATED = 0.25  # a rank correlation, which must also be beyond chance
_STANDARD_ERRORS = 3.0


@dataclass(frozen=True, eq=False)
class Sharer:
    """A target, the process that it would fit alone, and its training rows in one split."""

    part: Part
    process: GaussianProcess
    train: np.ndarray


def related_groups(targets: Targets) -> list[np.ndarray]:
    """The positions of the targets that go together in the rows that have both, group by group."""
    values = pd.DataFrame(targets.values[sample_positions(len(targets), at_most=5000)])
    is_measured = values.notna().to_numpy(float)
    by_chance = _STANDARD_ERRORS / np.sqrt(np.maximum(is_measured.T @ is_measured, 1))
    are_related = values.rank().corr().abs().to_numpy() > np.maximum(_RELATED, by_chance)
    count, labels = scipy.sparse.csgraph.connected_components(are_related)
    return [np.flatnonzero(labels == label) for label in range(count)]


def learn_together(
    sharers: Sequence[Sharer],
    feature_map: FeatureMap,
    features: Features,
    *,
    steps: int | None,
    deadline: Deadline,
    rng: np.random.Generator,
) -> list[Hyperparameters]:
    """For each sharer: the kernel that all have taught, with its own likelihood's parameters.

    The targets take the optimiser's steps in turn, each on a batch of its own rows.
    """
    likelihoods = [each.process.likelihood(each.part.targets) for each in sharers]
    batches = [Batches(features[s.part.rows], s.part.targets, s.train, rng) for s in sharers]
    turns = _InTurn(likelihoods, batches)
    components = sharers[0].process.components
    parameters = Hyperparameters(feature_map, features, components, likelihood_size=turns.size)
    optimise(parameters, turns, turns, steps=steps, deadline=deadline)
    theta = parameters.named["likelihood"]
    return [parameters.with_likelihood(theta[span]) for span in turns.spans]


class _InTurn(Likelihood):
    """Draws batches from each target in turn, and is the likelihood of the latest one's target."""

    def __init__(self, likelihoods: Sequence[Likelihood], batches: Sequence[Batches]) -> None:
        self._likelihoods = likelihoods
        self._batches = batches
        self._turn = 0
        self.spans = consecutive([each.size for each in likelihoods])
        self.size = self.spans[-1].stop
        # Related targets tell much the same, so together they count for less than their sum.
        self.row_count = int(sum(each.row_count for each in batches) / np.sqrt(len(batches)))

    def draw(self, step: int, size: int, parameters: Hyperparameters) -> Batch:
        rounds, self._turn = divmod(step - 1, len(self._batches))
        return self._batches[self._turn].draw(rounds + 1, size, parameters)

    def sites(self, rows: Index, theta: np.ndarray) -> Normal:
        return self._current.sites(rows, theta[self._span])

    def loss(self, rows: Index, weights: np.ndarray, cavity: Normal, theta: np.ndarray) -> Loss:
        loss = self._current.loss(rows, weights, cavity, theta[self._span])
        return loss._replace(by_theta=self._among_all(loss.by_theta))

    def link(self, theta: np.ndarray) -> Link:
        return self._current.link(theta[self._span])

    def through_sites(self, by_log_variances: np.ndarray) -> np.ndarray:
        return self._among_all(self._current.through_sites(by_log_variances))

    def update_sites(self, rows: Index, cavity: Normal) -> None:
        self._current.update_sites(rows, cavity)

    @property
    def _current(self) -> Likelihood:
        return self._likelihoods[self._turn]

    @property
    def _span(self) -> slice:
        return self.spans[self._turn]

    def _among_all(self, own: np.ndarray | float) -> np.ndarray:
        whole = np.zeros(self.size)
        whole[self._span] = own
        return whole
