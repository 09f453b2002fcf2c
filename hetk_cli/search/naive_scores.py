"""The seasonal naive forecast on a search's own splits, as a yardstick for its winner."""

import numpy as np

from hetk_cli.encoding.history import History
from hetk_cli.models.naive import SeasonalNaive
from hetk_cli.search.plan import Plan
from hetk_cli.targets.metrics import evaluate
from hetk_cli.targets.units import HELD_OUT


def naive_scores(plan: Plan) -> dict[str, float]:
    """Its metric, as a mean over the folds under "cv" and under "held-out"; if there are series."""
    if plan.table.timeline is None:
        return {}
    by_fold = [_score(plan, fold) for fold in range(plan.config.folds)]
    scores = {"cv": float(np.nanmean(by_fold))}
    return scores | ({"held-out": _score(plan, HELD_OUT)} if plan.has_holdout else {})


def _score(plan: Plan, fold: int) -> float:
    train, test = plan.split_table.parts(0, fold)
    history = History.of(train.raw, train.targets)
    forecasts = SeasonalNaive(history).forecasts(history.queries(test.raw))
    return float(evaluate(test.targets, forecasts[:, None, None])[plan.metric][0])
