"""A run's errors beside the published ones: Elo ratings, and their plot against time."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from hetk_cli.bench.arena.contest import PEER
from hetk_cli.bench.arena.elo import elo
from hetk_cli.errors import InputError
from hetk_cli.report.plots import style

_FIGURES = ["error", "fit_seconds", "predict_seconds"]
_OURS = {"standard": "auto", "kernels": "auto, kernels only", "best": "auto, best effort"}
_NAMED = (
    *("Linear (default)", "RandomForest (default)", "CatBoost (default)", "TabPFN-3 (default)"),
    *("CatBoost (tuned+ensembled)", "AutoGluon 1.4 (best, 4h)", "AutoGluon 1.5 (extreme, 4h)"),
)


def read_published(folder: Path, names: Sequence[str]) -> pd.DataFrame:
    """The lines for these tables, of the methods that have an error on each."""
    path, needed = folder / "published.csv", ["name", "method", *_FIGURES]
    lines = pd.read_csv(path, dtype={"name": str}) if path.is_file() else pd.DataFrame()
    if not set(needed) <= set(lines.columns):
        raise InputError(f"{path} must hold the published results, as {', '.join(needed)}.")
    lines[_FIGURES] = lines[_FIGURES].apply(pd.to_numeric, errors="coerce")
    lines = lines[lines.name.isin(names) & lines.error.notna()].drop_duplicates(["name", "method"])
    lines = lines[lines.groupby("method").name.transform("size") == len(names)]
    if lines.empty:
        raise InputError(f"No method in {path} has an error for every table. Choose with --table.")
    return lines


def ratings(results: pd.DataFrame, published: pd.DataFrame, apart: Sequence[str]) -> pd.DataFrame:
    """A line for each method, the best first. Each of ours plays the published ones alone.

    `time_ratio` is the median over the tables of its time over the peer's, and `total_ratio` that
    of the sums. A capped peer counts with its cap, and has no rating.
    """
    errors = published.pivot(index="name", columns="method", values="error")
    parts = {"elo": errors.index}
    if 0 < (is_apart := errors.index.isin(apart)).sum() < len(errors):
        parts |= {"elo_apart": errors.index[is_apart], "elo_others": errors.index[~is_apart]}
    table = pd.DataFrame({name: elo(errors.loc[rows]) for name, rows in parts.items()})
    spent = published.fit_seconds + published.predict_seconds
    table = table.assign(seconds=spent.groupby(published.method).median(), source="published")
    peer = results[results.method == PEER].set_index("dataset").seconds
    lines = {}
    for method, own in results.set_index("dataset").groupby("method", sort=False):
        lines[method] = line = own[["seconds", "predict_us", "peak_mb"]].median().to_dict()
        if own.error.notna().all():
            both = errors.assign(**{" ": own.error})
            line |= {name: elo(both.loc[rows])[" "] for name, rows in parts.items()}
        if len(peer):
            line["time_ratio"] = (own.seconds / peer).median()
            line["total_ratio"] = own.seconds.sum() / peer.sum()
    measured = pd.DataFrame.from_dict(lines, "index").assign(source="measured")
    table = pd.concat([table, measured]).sort_values("elo", ascending=False)
    return table.rename_axis("method").reset_index()


def plot_ratings(table: pd.DataFrame, tables: int) -> Figure:
    figure, ((ax,),) = style.new_figure(size=(style.WIDE, 5.2))
    table = table.dropna(subset=["elo", "seconds"])
    others, own = table[table.source == "published"], table[table.method.isin(_OURS)]
    where = "published, on their own hardware (many on a GPU)"
    ax.scatter(others.seconds, others.elo, 16, style.PALETTE[-1], label=where)
    ax.scatter(
        own.seconds, own.elo, 60, style.PALETTE[1], marker="D", label="measured here, on a CPU"
    )
    named = others[others.method.isin(_NAMED)]
    ax.scatter(named.seconds, named.elo, 20, style.INK)
    for line in pd.concat([named, own]).itertuples():
        is_ours, is_slow = line.method in _OURS, line.seconds > np.quantile(table.seconds, 0.6)
        ax.annotate(
            style.label(_OURS.get(line.method, line.method), 34),
            (line.seconds, line.elo),
            (4 if is_slow else 7, 5 if is_slow else -3),
            textcoords="offset points",
            ha="right" if is_slow else "left",
            color=style.PALETTE[1] if is_ours else style.INK,
            fontsize=10 if is_ours else 8,
        )
    ax.set(xscale="log", xlabel="seconds to fit and predict, for the median table", ylabel="Elo")
    ax.set_title(f"Elo on {tables} tables and one split: not the leaderboard's", loc="left")
    style.plain_ticks(ax.xaxis)
    style.legend_below(figure, ncols=2)
    return figure
