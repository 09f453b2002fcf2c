"""auto's own members on a table of series: they learn what a simpler forecast misses."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from hetk_cli.auto.features.feature_map import FeatureMap
from hetk_cli.auto.forecast.lags import Lags
from hetk_cli.auto.forecast.origins import RollingOrigins
from hetk_cli.auto.forecast.panel import Panel
from hetk_cli.auto.members import Member
from hetk_cli.auto.stack.stacking import SplitCounts, Stacking
from hetk_cli.encoding.history import NEW, Queries
from hetk_cli.encoding.rows import Rows
from hetk_cli.models.learners.base import FitRequest
from hetk_cli.models.predictors import Predictor
from hetk_cli.targets.numbers import Number, NumberWithOutliers
from hetk_cli.targets.targets import Targets
from hetk_cli.targets.units import Split


@dataclass(frozen=True, eq=False)
class View:
    """What some members see of a query, and what they start from.

    If they `read_past`, they see its lags, and start from the structural forecast. Otherwise they
    see its own row and the calendar, and start from its series' mean. That suits a target which
    other columns decide, so that its latest level tells little.
    """

    lags: Lags
    reads_past: bool

    def table(self, raw: Rows, queries: Queries, structural: np.ndarray) -> Rows:
        if self.reads_past:
            return self.lags.table(raw, queries, structural)
        return self.lags.table_without_past(raw, queries)

    def starts(self, queries: Queries, structural: np.ndarray) -> np.ndarray:
        """In each series' unit."""
        return self.lags.scaling.scaled(structural, queries.series) * self.reads_past


@dataclass(frozen=True, eq=False)
class Corrections:
    """The `predictor` gives what to add to the view's start, in the series' unit."""

    view: View
    feature_map: FeatureMap
    predictor: Predictor

    def forecasts(self, raw: Rows, queries: Queries, structural: np.ndarray) -> np.ndarray:
        """A new series keeps its `structural` forecast."""
        features = self.feature_map.transform(self.view.table(raw, queries, structural))
        scaled = self.view.starts(queries, structural) + self.predictor.scores(features)[:, 0, 0]
        found = self.view.lags.scaling.unscaled(scaled, queries.series)
        return np.where(queries.series == NEW, structural, found)


def learn_corrections(
    members: Sequence[Member],
    view: View,
    *,
    panel: Panel,
    origins: RollingOrigins,
    structural: np.ndarray,
    request: FitRequest,
    steps: int | None,
) -> tuple[Corrections, np.ndarray]:
    """From a `structural` forecast of each query. Also forecasts those that are judged."""
    chosen, places, split = _lines_of_the_table(view, origins)
    queries = origins.queries.take(chosen)
    cells = origins.cells[chosen]
    structural = structural[chosen]
    scaling = view.lags.scaling
    rows = panel.rows[cells]
    starts = view.starts(queries, structural)
    missed = Targets(
        scaling.scaled(panel.history.values[cells], queries.series) - starts,
        kind=Number() if panel.targets.kind.has_log_link else NumberWithOutliers(),
        weights=panel.targets.row_weights[rows],
        times=queries.steps - queries.steps.min(),
        clock=panel.history.timeline.clock,
    )
    table = view.table(panel.raw[rows], queries, structural)
    request = replace(request, rows=table, targets=missed, weights=missed.row_weights)
    stacking = Stacking(request, [split], steps)
    stacking.grow(members, SplitCounts(scored=1, bagged=1), stacking.deadline)
    result = stacking.finish(stacking.approximation)

    assert isinstance(result.encoder, FeatureMap) and result.held_out is not None
    judged = places[origins.split.test]
    held_out = scaling.unscaled(starts[judged] + result.held_out[judged, 0], origins.judged.series)
    return Corrections(view, feature_map=result.encoder, predictor=result.predictor), held_out


def _lines_of_the_table(
    view: View, origins: RollingOrigins
) -> tuple[np.ndarray, np.ndarray, Split]:
    """The queries that make the table's lines, the line of every query, and the lines' split.

    Without the past, all queries for one value are alike, and make one line.
    """
    if view.reads_past:
        every = np.arange(len(origins.cells))
        return every, every, origins.split
    _, chosen, places = np.unique(origins.cells, return_index=True, return_inverse=True)
    return chosen, places, Split(*(np.unique(places[side]) for side in origins.split))
