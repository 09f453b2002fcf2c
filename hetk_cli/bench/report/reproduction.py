"""Each published figure beside our spread over repeated splits."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
from tabulate import tabulate

from hetk_cli.bench.report.reading import SCORES
from hetk_cli.bench.study import GRID_MEANS, StudyConfig
from hetk_cli.runs.tables import read_result

_ROUNDING = 0.005  # the thesis prints two decimals
# What a published row's `kernel` stands for: the column's prefix in best.csv, and in the grid's.
_FOLD_ROWS = {"train folds": ("train", "train"), "test folds": ("cv", "test")}


def beside_published(config: StudyConfig, published: Path) -> pd.DataFrame:
    """A row for each figure. `inside` says whether it lies between our lowest and highest score.

    Fold scores are set beside the winner's, and also beside the mean over the whole grid.
    """
    wide = pd.read_csv(published, dtype={"table": str})
    keys = ["table", "dataset", "encoding", "kernel"]
    figures = wide.melt(keys, SCORES, "metric", "published", ignore_index=False)
    figures = figures.dropna().sort_index(kind="stable")
    rows = []
    for table, own in figures.groupby("table", sort=False):
        best, grid = (_kept(config, str(table), name) for name in ("best.csv", GRID_MEANS))
        rows += [figure | _ours(figure, best, grid) for figure in own.to_dict("records")]
    return pd.DataFrame(rows)


def _kept(config: StudyConfig, table: str, name: str) -> pd.DataFrame:
    files = [
        config.out / key / name for key, step in config.steps.items() if table in step.reproduces
    ]
    parts = [read_result(file) for file in files if file.exists()]
    return pd.concat(parts) if parts else pd.DataFrame(columns=["dataset", "encoding", "kernel"])


def _ours(figure: dict[str, Any], best: pd.DataFrame, grid: pd.DataFrame) -> dict[str, Any]:
    def scores(table: pd.DataFrame, side: str) -> pd.Series:
        own = (table.dataset == figure["dataset"]) & (table.encoding == figure["encoding"])
        if figure["kernel"] not in ("best", *_FOLD_ROWS):
            own &= table.kernel == figure["kernel"]
        return table[own].get(f"{side}_{figure['metric']}", pd.Series()).dropna()

    def spread(values: pd.Series, prefix: str = "") -> dict[str, Any]:
        if values.empty:
            return {}
        low, high = values.min(), values.max()
        inside = bool(low - _ROUNDING <= figure["published"] <= high + _ROUNDING)
        found = {"low": low, "median": values.median(), "high": high}
        return {prefix + k: round(v, 4) for k, v in found.items()} | {f"{prefix}inside": inside}

    best_side, grid_side = _FOLD_ROWS.get(figure["kernel"], ("holdout", None))
    winners = scores(best, best_side)
    whole_grid = spread(scores(grid, grid_side), "grid_") if grid_side else {}
    return {"splits": len(winners)} | spread(winners) | whole_grid


def markdown(figures: pd.DataFrame) -> str:
    """A table for each of the thesis's: `published (low–high)`, in bold where it lies outside."""
    key = "A cell is the published figure, in bold if it is outside our range, and then that range."
    return "\n\n".join([key, *_tables(figures[figures.splits > 0])]) + "\n"


def _tables(figures: pd.DataFrame) -> Iterator[str]:
    for table, own in figures.groupby("table", sort=False):
        lines: dict[tuple[str, ...], dict[str, str]] = {}
        keys = ["dataset", *(key for key in ("encoding", "kernel") if own[key].nunique() > 1)]
        for row in own.to_dict("records"):
            names = {key: row[key] for key in keys}
            lines.setdefault(tuple(names.values()), names)[row["metric"]] = _cell(row)
        title = f"### Table {table}: {own.inside.sum()} of {len(own)} inside"
        if "grid_inside" in own and own.grid_inside.count():
            title += f" (the winner's range), {own.grid_inside.sum()} inside [the whole grid's]"
        yield title
        yield tabulate(lines.values(), "keys", "github", disable_numparse=True)


def _cell(row: dict[str, Any]) -> str:
    published = f"{row['published']:.2f}" if row["inside"] else f"**{row['published']:.2f}**"
    cell = f"{published} ({row['low']:.2f} to {row['high']:.2f})"
    if pd.notna(row.get("grid_low")):
        cell += f" [{row['grid_low']:.2f} to {row['grid_high']:.2f}]"
    return cell
