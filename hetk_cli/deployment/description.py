"""A saved model in words: what it predicts, how it was fitted, and the columns that it needs."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from tabulate import tabulate

from hetk_cli.compact.blurring import FEWEST_ROWS
from hetk_cli.data.checks.common import listed
from hetk_cli.data.columns.clock import CLOCKS
from hetk_cli.data.table import Column
from hetk_cli.encoding.hidden_levels import is_hidden
from hetk_cli.encoding.schema import day_text
from hetk_cli.fitting.fitted import Fitted
from hetk_cli.fitting.future import as_times
from hetk_cli.fitting.past import Past
from hetk_cli.fitting.validation.columns import Inputs
from hetk_cli.persistence.archive import read_model
from hetk_cli.runtime.machine import format_bytes

_MOST_CLASSES = 20
_LEVELS_WIDTH = 48


def describe_model(path: Path) -> str:
    saved = read_model(path)
    model = saved.fitted
    inputs = model.inputs
    (report,) = model.reports
    target = f" of '{inputs.target}'" if inputs.target else ""
    target = " targets" if model.parts else target
    task = model.kind.task if model.kind.is_plain else model.kind.problem
    rows = f", trained on {inputs.statistics.rows:,} rows" if inputs.statistics else ""
    exactness = "approximate" if model.is_approximate else "exact"
    lines = [
        f"{path.name} ({format_bytes(path.stat().st_size)}): {task}{target}{rows}",
        *_about_target(model),
        str(model.recipe),
        f"{exactness}, by {report.solver}{'' if report.converged else '; it did not converge'}",
        *describe_postprocessing(model),
        f"written by hetk {saved.written_by}",
    ]
    columns = [_about_column(inputs, column) for column in inputs.columns]
    headers = ["column", "type", "missing in training", "values in training"]
    align = ["left", "left", "right", "left"]
    return "\n".join(
        [*lines, "", tabulate(columns, headers, colalign=align, disable_numparse=True)]
    )


def describe_postprocessing(fitted: Fitted) -> list[str]:
    """A line for each thing that the model adds to its learner's scores."""
    lines = (
        [f"{own.inputs.target}: {line}" for own in fitted.by_target for line in _about_answers(own)]
        if fitted.parts
        else _about_answers(fitted)
    )
    return [*lines, *_about_rows(fitted)]


def _about_answers(fitted: Fitted) -> list[str]:
    lines = []
    if fitted.event and fitted.reading.knots is not None:
        lines.append(f"the event was seen where '{fitted.event.name}' is '{fitted.event.seen}'")
        lines.append(f"the longest follow-up is {fitted.reading.knots[-1]:.10g}")
    if shares := sorted(fitted.predictor.shares().items(), key=lambda pair: -pair[1]):
        lines.append(f"members: {', '.join(f'{name} {share:.0%}' for name, share in shares)}")
    if fitted.positive is not None:
        cut = (
            f", predicted above a probability of {fitted.threshold:.3g}" if fitted.threshold else ""
        )
        lines.append(f"the positive class is '{fitted.positive}'{cut}")
    if fitted.is_calibrated:
        lines.append("probabilities are calibrated")
    elif fitted.recipe.learner.is_calibrated and fitted.kind.has_classes:
        lines.append("probabilities are not calibrated: no rows could be held out for that")
    if fitted.logit_offset is not None and fitted.threshold is None:
        lines.append("the predicted class has the highest probability times class weight")
    if fitted.log_target:
        lines.append("fitted on the target's logarithm, and answers in its own units")
    if not fitted.kind.is_default:
        lines.append(f"the likelihood is {fitted.likelihood}")
    if fitted.inputs.exposure:
        lines.append(f"predictions are in proportion to '{fitted.inputs.exposure}'")
    if fitted.past:
        lines.append(_about_series(fitted.past))
    if fitted.distribution and fitted.distribution.rows:
        lines.append(f"intervals are learnt from {fitted.distribution.rows:,} held-out rows")
    return lines


def _about_series(past: Past) -> str:
    history = past.history
    timeline = history.timeline
    (end,) = as_times(timeline.times(history.lasts.max(keepdims=True)), timeline).astype(str)
    needs = f"; their future rows must give {listed(past.needed)}" if past.needed else ""
    period = timeline.spacing.period
    return f"it forecasts {len(history):,} series, by the {period}, from {end} on{needs}"


def _about_rows(fitted: Fitted) -> Iterator[str]:
    if fitted.has_cells:
        yield "the file holds the cells of training rows: share it as you would the data"
        return
    if fitted.past:
        yield "the file holds each series' name and past values: share it as you would those"
        return
    if not fitted.is_compact:
        yield "the file holds training rows in encoded form; with --compact it would hold none"
        return
    yield (
        f"compact: the file holds no training row, and no level or text of under {FEWEST_ROWS} "
        "rows (this is not differential privacy)"
    )
    for name, way in (fitted.recipe.postprocessing.monotone or {}).items():
        yield f"the answer never {'falls' if way == 'up' else 'rises'} as '{name}' rises"
    if fitted.comparison is None:
        yield "no rows were held out, so what the student lost is unknown"
        return
    rows, full, compact = fitted.comparison
    names = fitted.kind.summary_metrics
    changes = (
        f"{name} {compact[name]:.4g} (full {full[name]:.4g})" for name in names if name in full
    )
    yield f"on {rows:,} held-out rows, the student has {', '.join(changes)}"


def _about_target(model: Fitted) -> Iterator[str]:
    if model.parts:
        for own in model.by_target:
            yield from (f"{own.inputs.target}: {line}" for line in _about_target(own))
    elif (classes := model.classes) is not None:
        more = f" and {len(classes) - _MOST_CLASSES} more" if len(classes) > _MOST_CLASSES else ""
        yield f"classes: {', '.join(map(str, classes[:_MOST_CLASSES]))}{more}"
    elif model.examples:
        low, median, high = np.quantile(model.examples.targets, [0, 0.5, 1])
        yield f"target: {low:.10g} to {high:.10g}, median {median:.10g}"


def _about_column(inputs: Inputs, column: Column) -> list[str]:
    statistics = inputs.statistics
    at = inputs.schema.layout.names.index(column.name)
    values = ""
    if (levels := inputs.schema.levels.get(column.name)) is not None:
        readable = [level for level in levels if not is_hidden(level)][:_LEVELS_WIDTH]
        some = " ".join(", ".join(readable).split()) or "all rare, and not stored as text"
        cut = some if len(some) <= _LEVELS_WIDTH else some[: _LEVELS_WIDTH - 1] + "…"
        values = f"{len(levels):,} levels: {cut}"
    elif statistics and not np.isnan(statistics.low[at]):
        text = day_text if column.kind == "date" else "{:.10g}".format
        values = f"{text(statistics.low[at])} to {text(statistics.high[at])}"
    kind: str = "categorical" if levels is not None else column.kind
    if column.name in inputs.schema.text:
        kind = "text"
    elif column.style in CLOCKS:
        values += " seconds"
    return [column.name, kind, f"{statistics.missing[at]:,}" if statistics else "", values]
