"""A saved model in words: what it predicts, how it was fitted, and the columns that it needs."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from tabulate import tabulate

from hetk_cli.data.columns.clock import CLOCKS
from hetk_cli.data.table import Column
from hetk_cli.deployment.fitting import describe_postprocessing
from hetk_cli.encoding.schema import day_text
from hetk_cli.machine import format_bytes
from hetk_cli.models.files.archive import read_model
from hetk_cli.models.fitted import Fitted
from hetk_cli.models.validation.columns import Inputs

_MOST_CLASSES, _LEVELS_WIDTH = 20, 48


def describe_model(path: Path) -> str:
    model = read_model(path).fitted
    inputs, (report,) = model.inputs, model.reports
    task = "regression" if model.classes is None else "classification"
    target = f" of '{inputs.target}'" if inputs.target else ""
    rows = f", trained on {inputs.statistics.rows:,} rows" if inputs.statistics else ""
    exactness = "approximate" if model.is_approximate else "exact"
    lines = [
        f"{path.name} ({format_bytes(path.stat().st_size)}): {task}{target}{rows}",
        *_about_target(model),
        str(model.recipe),
        f"{exactness}, by {report.solver}{'' if report.converged else '; it did not converge'}",
        *describe_postprocessing(model),
    ]
    columns = [_about_column(inputs, column) for column in inputs.columns]
    headers = ["column", "type", "missing in training", "values in training"]
    align = ["left", "left", "right", "left"]
    return "\n".join(
        [*lines, "", tabulate(columns, headers, colalign=align, disable_numparse=True)]
    )


def _about_target(model: Fitted) -> Iterator[str]:
    if (classes := model.classes) is not None:
        more = f" and {len(classes) - _MOST_CLASSES} more" if len(classes) > _MOST_CLASSES else ""
        yield f"classes: {', '.join(map(str, classes[:_MOST_CLASSES]))}{more}"
    elif model.examples:
        low, median, high = np.quantile(model.examples.targets, [0, 0.5, 1])
        yield f"target: {low:.10g} to {high:.10g}, median {median:.10g}"


def _about_column(inputs: Inputs, column: Column) -> list[str]:
    statistics, at, values = inputs.statistics, inputs.schema.layout.names.index(column.name), ""
    if (levels := inputs.schema.levels.get(column.name)) is not None:
        listed = " ".join(", ".join(levels[:_LEVELS_WIDTH]).split())
        cut = listed if len(listed) <= _LEVELS_WIDTH else listed[: _LEVELS_WIDTH - 1] + "…"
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
