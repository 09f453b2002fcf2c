"""A table of measurements on the terminal."""

from collections.abc import Iterator
from numbers import Integral
from typing import Any

import pandas as pd
from tabulate import tabulate

_FORMATS = {"objective": ".7g", "gap": ".1e", "kernel_difference": ".1e", "cardinality": ",g"}
_FORMATS |= dict.fromkeys(["accuracy", "kappa", "auc", "r2", "cv_score", "holdout_score"], ".4f")


def row_by_row(results: pd.DataFrame, columns: list[str]) -> str:
    """The columns that have values, with ≥ before a figure that a cap cut short."""
    shown = results[columns].dropna(axis="columns", how="all")
    cells = pd.DataFrame({name: [_cell(name, value) for value in shown[name]] for name in shown})
    if "at_least" in results:
        capped = results.status == "capped"
        bounds = {"seconds": capped, "times_hetk": capped, "speedup": results.at_least}
        for name in bounds.keys() & {*cells}:
            cells.loc[bounds[name].to_numpy() & (cells[name] != ""), name] = "≥" + cells[name]
    align = ["right" if shown[name].dtype.kind in "fi" else "left" for name in shown]
    headers = [name.replace("_", "\n") for name in shown]
    return tabulate(cells.to_numpy(), headers, disable_numparse=True, colalign=align) + "\n"


def side_by_side(results: pd.DataFrame, keys: list[str]) -> str:
    """A column of seconds for each route that finished, and our speedup."""
    rows = []
    for values, routes in results.groupby(keys, sort=False):
        done = routes[routes.status == "ok"]
        seconds = {f"{row.route}_(s)": row.seconds for row in done.itertuples()}
        speedup = routes.speedup[routes.route == "hetero"].max()
        rows.append(dict(zip(keys, values, strict=True)) | {"speedup": speedup} | seconds)
    frame = pd.DataFrame(rows)
    return row_by_row(frame, [*frame.columns.drop("speedup"), "speedup"])


def notes(results: pd.DataFrame, keys: list[str]) -> Iterator[tuple[str, bool]]:
    """Each note once, with the rows that it is about, and whether one of those went wrong."""
    for note, rows in results.groupby("note", sort=False):
        alike = results.merge(rows[keys[:-1]].drop_duplicates())
        named = keys[:-1] if len(alike) == len(rows) else keys
        labels = [" ".join(map(str, row)) for row in rows[named].drop_duplicates().to_numpy()]
        yield f"{'; '.join(labels)}: {note}", rows.status.isin(["failed", "not-converged"]).any()


def _cell(column: str, value: Any) -> str:
    if pd.isna(value):
        return ""
    if not isinstance(value, float):
        return f"{value:,}" if isinstance(value, Integral) else value
    if column.endswith("_loss"):
        return f"{value:.4f}"
    return format(value, _FORMATS.get(column, ",.0f" if value >= 100 else "#.3g"))
