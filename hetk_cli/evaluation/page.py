"""A model's scores in words, for the terminal and the page."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from tabulate import tabulate

from hetk_cli.evaluation import subgroups
from hetk_cli.evaluation.plots import plots_for
from hetk_cli.evaluation.scoring import Scored
from hetk_cli.report import wording
from hetk_cli.report.sections import Plot, Section
from hetk_cli.report.sheets import Sheet
from hetk_cli.targets import follow_up
from hetk_cli.uncertainty.bootstrap import CONFIDENCE

_KEY_METRICS = (
    *("auc", "average_precision", "accuracy", "f1", "r2", "rmse", "mae", "mase"),
    *("concordance", "integrated_brier"),
)


def summary(scored: Scored) -> str:
    table = _table(scored).assign(metric=scored.metrics.metric)
    align = ["left", "right", "right", "right"]
    text = tabulate(table, "keys", showindex=False, colalign=align, disable_numparse=True)
    by_subgroup = ["", subgroups.summary(scored)] if scored.subgroups else []
    return "\n".join([text, "", *_findings(scored), _method(scored), *by_subgroup])


def page(scored: Scored) -> Section:
    cases, table = scored.cases, _table(scored).set_axis(scored.metrics.metric)
    key = table.loc[[name for name in _KEY_METRICS if name in table.index]]
    lead = key[key.value != ""].iloc[0]
    return Section(
        f"{cases.target}: {lead.metric} {lead.value} on {len(cases):,} rows",
        key_figures={
            f"{k.metric}, {k.low} to {k.high}": k.value for k in key.itertuples() if k.value
        },
        lines=list(_findings(scored)),
        warnings=[*scored.warnings, *cases.warnings],
        plots=[Plot(name, about, partial(draw, scored)) for name, about, draw in plots_for(scored)],
        sheets=[Sheet("metrics", _method(scored), table)],
        parts=[subgroups.section(scored)] if scored.subgroups else [],
    )


def _table(scored: Scored) -> pd.DataFrame:
    figures = scored.metrics.drop(columns="metric")
    table = figures.map(wording.amount)
    return table.assign(metric=scored.metrics.metric.map(wording.metric_name))[list(scored.metrics)]


def _method(scored: Scored) -> str:
    units = scored.cases.targets.units
    return (
        f"low and high bound a {CONFIDENCE:.0%} interval, from {scored.draws:,} bootstrap samples "
        f"of the {len(units):,} {units.noun}."
    )


def _at_cut(scored: Scored) -> str:
    table, classes = scored.metrics.set_index("metric"), scored.cases.model.classes
    precision, recall = (
        wording.within(*table.loc[name]) or "undefined" for name in ("precision", "recall")
    )
    text = f"There, precision is {precision} and recall is {recall}."
    if (costs := scored.cases.error_costs) is None or classes is None:
        return text
    return (
        f"{text} Errors cost {wording.within(*table.loc['cost'])} a row, at {costs[1]:g} for each "
        f"missed '{classes[1]}' and {costs[0]:g} for each missed '{classes[0]}'."
    )


def _about_events(scored: Scored) -> Iterator[str]:
    model, targets = scored.cases.model, scored.cases.targets
    assert model.event and model.reading.knots is not None
    yield (
        f"The event was seen where '{model.event.name}' is '{model.event.seen}', in "
        f"{targets.average(targets.seen):.1%} of the rows."
    )
    times = follow_up.brier_times(targets.values)
    shared = np.tile(follow_up.kaplan_meier(targets).at(times), (len(targets), 1))
    yield (
        f"The Brier score is integrated from {times[0]:.6g} to {times[-1]:.6g}. One curve for all "
        f"rows would score {wording.amount(follow_up.integrated_brier(targets, shared, times))}."
    )
    if times[-1] > (longest := model.reading.knots[-1]):
        yield f"That goes past the longest follow-up in training, {longest:.6g}."


def _findings(scored: Scored) -> Iterator[str]:
    cases, model, targets = scored.cases, scored.cases.model, scored.cases.targets
    if model.kind.has_classes:
        shares = np.bincount(targets.values, targets.row_weights, len(model.labels))
        shares = shares / shares.sum()
        if model.positive is not None:
            above = f"probability is above {model.probability_cut:.3g}"
            yield (
                f"The positive class is '{model.positive}', in {shares[1]:.1%} of the rows. It is "
                f"predicted where its {above if model.has_probabilities else 'score is above 0'}. "
                f"{_at_cut(scored)}"
            )
        yield (
            f"Always answering '{model.labels[shares.argmax()]}' would have an accuracy of "
            f"{wording.amount(shares.max())}."
        )
    elif scored.quantiles is not None:
        is_held = (scored.quantiles[0.05] <= cases.truth) & (cases.truth <= scored.quantiles[0.95])
        covered = np.average(is_held, weights=cases.weights)
        yield f"Its 90% prediction intervals hold {covered:.1%} of the true values."
    if model.event:
        yield from _about_events(scored)
    if model.past:
        queries = model.past.history.queries(model.inputs.schema.rows(cases.cells))
        naive = model.measure(targets, model.past.naive.forecasts(queries)[:, None])
        yield (
            f"A seasonal naive forecast has a MASE of {wording.amount(naive['mase']) or 'none'}, "
            f"and an RMSE of {wording.amount(naive['rmse'])}."
        )
    if cases.weights is not None:
        yield "Each row counts by its weight."
    if scored.left_out:
        yield f"Left out: {scored.left_out:,} rows with no target or no weight."
