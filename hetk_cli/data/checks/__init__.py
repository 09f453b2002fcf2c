"""Warnings about a table. Each names the column, and the flag that deals with it."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from hetk_cli.data.checks import (
    classes,
    leaks,
    levels,
    likelihoods,
    related_rows,
    roles,
    scales,
    values,
)
from hetk_cli.data.columns.levels import spell
from hetk_cli.data.table import Column, Table


def table_warnings(table: Table, folds: int | None = 5) -> list[str]:
    """`folds` is `None` for a command that has no such flag."""
    related = related_rows.find(table)
    columns = [column for column in table.columns if column.name != related.subject]
    return [
        *related.warnings,
        *_about_targets(table, related.units, folds),
        *scales.about_weights(table),
        *column_warnings(table.features, columns),
    ]


def _about_targets(table: Table, units: np.ndarray, folds: int | None) -> Iterator[str]:
    """Rows with the same number in `units` are known to be related."""
    if table.outcomes:
        for outcome, own in zip(table.outcomes, table.by_target(), strict=True):
            for warning in leaks.warnings(own, units[~np.isnan(outcome.values)]):
                yield f"For the target '{outcome.name}': {warning}"
            yield from () if own.classes else values.about_marks(own.target_name, own.target)
        return
    yield from leaks.warnings(table, units)
    if table.event and table.events is not None and not table.events.all():
        of_events = replace(table, target=table.events * 1, classes=("0", "1"), event=None)
        for warning in leaks.warnings(of_events, units):
            yield f"For the event '{table.event.name}': {warning}"
    if table.kind.has_classes:
        yield from classes.warnings(table, folds)
    yield from likelihoods.warnings(table)


def column_warnings(features: pd.DataFrame, columns: Sequence[Column]) -> list[str]:
    """The warnings that need no target."""
    return [
        *roles.warnings(features, columns),
        *values.warnings(features, columns),
        *levels.about_columns(features, columns),
    ]


def array_warnings(
    names: Sequence[str],
    numbers: np.ndarray,
    target: np.ndarray,
    labels: np.ndarray | None,
    dates: Collection[str],
) -> Iterator[str]:
    """For an estimator: the warnings about values. Its user makes the folds, and has no flags.

    The columns of `numbers` that are among the `dates` count days since 1970.
    """
    for at in values.suspects(numbers):
        cells = numbers[:, at]
        if names[at] in dates:
            cells = np.rint(cells * 86_400).astype("M8[s]")
        yield from values.about_numbers(names[at], cells, lambda _: "make those cells NaN")
    if labels is None:
        yield from values.about_numbers("y", target, lambda _: "drop those rows")
    else:
        texts, counts = [spell(label) for label in labels], np.bincount(target)
        yield from classes.about_labels("y", texts, counts, lambda _: "drop those rows")
