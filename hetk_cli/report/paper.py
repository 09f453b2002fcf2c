"""The table that a paper has: data sets by methods, the best in bold, and mean ranks below."""

from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd

from hetk_cli.report import wording
from hetk_cli.report.evidence import rank_methods
from hetk_cli.report.run import Run
from hetk_cli.report.sheets import Sheet
from hetk_cli.search.winner import TIE
from hetk_cli.targets.metrics import sign_of


class Score(NamedTuple):
    dataset: str
    metric: str
    method: str
    mean: float
    deviation: float


def scores_of(run: Run) -> Sheet:
    side, repeats = "holdout" if run.has_holdout else "cv", run.searches[0].repeats
    caption = "Held-out scores" if run.has_holdout else "Cross-validated scores"
    if repeats > 1:
        caption += f": mean ± standard deviation over {repeats} repeats."
    elif run.has_holdout:
        caption += " on one split. With --repeats 10 each would have a deviation."
    else:
        caption += ": mean ± standard deviation over the folds."
    if any(search.leaks_targets for search in run.searches):
        caption += " Target encoding is plain, not cross-fitted."
    scores = [
        Score(each.name, each.metric, wording.spelled_out(run.method(e)), *each.spread(e, side))
        for each in run.searches
        for e in each.contenders
    ]
    return table(scores, caption)


def table(scores: Iterable[Score], caption: str) -> Sheet:
    long = pd.DataFrame(scores)
    metrics = long.groupby("dataset", sort=False).metric.first()
    means, deviations = (
        long.pivot(index="dataset", columns="method", values=values).loc[metrics.index]
        for values in ("mean", "deviation")
    )
    merits = means[long.method.unique()].mul(metrics.map(sign_of), axis=0)
    ranking = rank_methods(merits)
    methods = list(dict.fromkeys([*(ranking.mean_ranks.index if ranking else ()), *merits]))

    cells, numbers = metrics.map(wording.metric_name).to_frame(), metrics.to_frame()
    for method in methods:
        cells[method] = list(map(wording.plus_minus, means[method], deviations[method]))
        numbers[method], numbers[f"{method} std"] = means[method], deviations[method]
    cells, numbers = cells.reset_index(names="data set"), numbers.reset_index()
    caption += " The best of each data set is in bold."
    if ranking:
        ranks, last = ranking.mean_ranks, len(cells)
        cells.loc[last] = {"data set": "mean rank", **ranks.map("{:.2f}".format)}
        numbers.loc[last] = {"dataset": "mean rank", **ranks}
        merits = pd.concat([merits, -ranks.to_frame().T])
        caption += f" Ranks are over {len(ranking.tables)} data sets, and 1 is best."
        caption += f" {wording.rank_test(ranking)}."
    is_best = merits[methods].ge(merits.max(axis=1) - TIE, axis=0).to_numpy()
    bold = [(row, 2 + at) for row, at in zip(*is_best.nonzero(), strict=True) if len(methods) > 1]
    return Sheet("scores", caption, cells.fillna(""), bold, bool(ranking), numbers)
