"""The probability above which a row is called positive."""

import numpy as np

from hetk_cli.models.postprocessing_options import ThresholdRule
from hetk_cli.targets.metrics import ranked
from hetk_cli.targets.scores import probabilities
from hetk_cli.targets.targets import Targets


def by_rule(threshold: str, scores: np.ndarray, targets: Targets) -> float:
    """The probability that the rule `threshold` asks for, given calibrated, held-out log-odds."""
    rule = ThresholdRule.parse(threshold)
    if rule.name == "cost":  # there, a miss and a false alarm are expected to cost the same
        return 1 / (1 + rule.value)

    ranking = ranked(scores[:, 0], targets.values == 1, targets.row_weights)
    found = ranking.hits.cumsum()
    false = ranking.false_alarms.cumsum()
    if rule.name == "f1":
        last_positive = np.argmax(found / (found + false + found[-1]))
    else:
        last_positive = found.searchsorted(rule.value * found[-1] * (1 - 1e-12))

    # Halfway to the next score, which is the first to be called negative.
    chances = np.append(probabilities(ranking.scores[:, None])[:, 1], 0)
    return float(chances[last_positive : last_positive + 2].mean())
