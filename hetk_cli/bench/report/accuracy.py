"""What `accuracy.csv` comes to: a table of means, findings in words, and a plot."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hetk_cli.bench.report.plots import Drawings
from hetk_cli.bench.report.reading import number
from hetk_cli.report.plots.style import (
    INK,
    MARKERS,
    PALETTE,
    WIDE,
    label,
    new_figure,
    plain_ticks,
    stripe,
)
from hetk_cli.report.sheets import Sheet

NAMES = {
    "hetk": "auto",
    "catboost": "CatBoost",
    "lightgbm": "LightGBM",
    "skrub": "skrub",
    "scikit-learn": "scikit-learn",
}
_GENERATED = r"generated-\d+"


def means(frame: pd.DataFrame, column: str) -> pd.DataFrame:
    """Tables by libraries. A mean needs every split, or the libraries' would not compare."""
    values = frame[column].astype(float).where(frame.status == "ok")
    groups = values.groupby([frame.dataset, frame.library])
    is_complete = groups.count().unstack().eq(frame.groupby("dataset").split.nunique(), axis=0)
    complete = groups.mean().unstack().where(is_complete)
    return complete.reindex(index=frame.dataset.unique(), columns=frame.library.unique()).rename(
        columns=NAMES
    )


def ratios(table: pd.DataFrame) -> pd.DataFrame:
    """Ours over each peer's. Two losses of zero are level."""
    peers = table.drop(columns="auto")
    return peers.rdiv(table.auto, axis=0).mask(peers.eq(table.auto, axis=0), 1.0)


def summary(frame: pd.DataFrame) -> pd.DataFrame:
    """A row for each table: each library's mean loss and time, and our peak memory."""
    by_table = frame[frame.library == "hetk"].groupby("dataset", sort=False)
    parts = [
        by_table.train_rows.max().astype("Int64"),
        by_table.split.nunique().rename("splits"),
        means(frame, "loss").add_suffix("_loss").round(6),
        means(frame, "seconds").add_suffix("_seconds").round(3),
        by_table.peak_mb.max().round().rename("auto_peak_mb"),
    ]
    return pd.concat(parts, axis=1).rename_axis("dataset").reset_index()


def markdown(frame: pd.DataFrame) -> str:
    """The findings, and each table's losses with the lowest in bold."""
    losses, times = means(frame, "loss"), means(frame, "seconds")
    sizes = summary(frame).set_index("dataset")[["train_rows", "splits"]].astype(object)
    parts = [
        sizes.map("{:,}".format, na_action="ignore").set_axis(["training rows", "splits"], axis=1),
        losses.map("{:.4f}".format, na_action="ignore").add_suffix(" loss"),
        times.map(number, na_action="ignore").add_suffix(" seconds"),
    ]
    cells = pd.concat(parts, axis=1).astype(object).fillna("").reset_index(names="table")
    lowest = np.argwhere(losses.eq(losses.min(axis=1), axis=0))
    sheet = Sheet("accuracy", "", cells, [(row, 3 + at) for row, at in lowest])
    return "\n\n".join([*sentences(frame), sheet.markdown()])


def sentences(frame: pd.DataFrame) -> Iterator[str]:
    losses = means(frame, "loss")
    peers, times = losses.drop(columns="auto"), means(frame, "seconds")
    wall, cpu = ratios(times), ratios(means(frame, "cpu_seconds"))
    for peer in peers:
        if len(pair := losses[["auto", peer]].dropna()):
            yield (
                f"{_standing(pair, peer)} It takes {wall[peer].median():.2f} of its wall time and "
                f"{cpu[peer].median():.2f} of its CPU time. {_defeats(pair)}"
            ).strip()
    best = losses[["auto"]].assign(best=peers.min(axis=1)).dropna()
    if peers.shape[1] > 1 and len(best):
        yield _standing(best, "each table's best peer")
    stopped = frame[frame.status == "capped"].drop_duplicates(["dataset", "library"])
    for row in stopped.itertuples():
        if row.library != "hetk" and np.isfinite(ours := times.auto[row.dataset]):
            yield (
                f"On {row.dataset}, {NAMES[row.library]} was stopped after "
                f"{number(row.seconds)} s, and auto took {number(ours)} s."
            )
    if len(approximate := frame.dataset[frame.approximate.eq(True)].unique()):
        yield f"auto chose an approximation on {', '.join(approximate)}."
    yield from _growth(summary(frame))


def _standing(pair: pd.DataFrame, peer: str) -> str:
    ratio = ratios(pair).iloc[:, 0]
    level = f", and level on {(ratio == 1).sum()}" if (ratio == 1).any() else ""
    return (
        f"auto is ahead of {peer} on {(ratio < 1).sum()} of {len(ratio)} tables{level}. "
        f"At the median it has {ratio.median():.3f} of that peer's loss."
    )


def _defeats(pair: pd.DataFrame) -> str:
    ratio, gap = ratios(pair).iloc[:, 0], pair.auto - pair.iloc[:, 1]
    worst_first = ratio[ratio > 1].sort_values(ascending=False)
    tables = [
        f"{name} by {gap[name]:.4f}" + (f" ({each - 1:.1%})" if np.isfinite(each) else "")
        for name, each in worst_first.items()
    ]
    return f"It is behind on {', '.join(tables)}." if tables else ""


def _growth(table: pd.DataFrame) -> Iterator[str]:
    generated = table[table.dataset.str.fullmatch(_GENERATED)].dropna(subset="auto_loss")
    if len(generated) > 1:
        small, large = generated.iloc[0], generated.iloc[-1]
        yield (
            f"From {small.train_rows:,} to {large.train_rows:,} generated rows, auto takes "
            f"{large.auto_seconds / small.auto_seconds:.1f} times as long, its loss goes from "
            f"{small.auto_loss:.4f} to {large.auto_loss:.4f}, and its peak memory from "
            f"{small.auto_peak_mb:,.0f} to {large.auto_peak_mb:,.0f} MB."
        )


def plots(frame: pd.DataFrame) -> Drawings:
    if ratios(means(frame, "loss")).notna().any(axis=None):
        yield "accuracy", partial(_beside_peers, frame)
    generated = frame[frame.dataset.str.fullmatch(_GENERATED) & (frame.status == "ok")]
    if generated.dataset.nunique() > 1:
        yield "accuracy-by-rows", partial(_against_rows, generated)


def _against_rows(frame: pd.DataFrame) -> Figure:
    figure, (axes,) = new_figure(1, 2, size=(WIDE, 3.4))
    for ax, column in zip(axes, ("loss", "seconds"), strict=True):
        for at, (library, name) in enumerate(NAMES.items(), -1):
            own = frame[frame.library == library].astype({"train_rows": int, column: float})
            if len(curve := own.groupby("train_rows")[column].mean()):
                marker, colour = (MARKERS[at], PALETTE[at]) if at >= 0 else ("*", INK)
                ax.plot(curve, marker=marker, c=colour, label=name)
        ax.set(xscale="log", xlabel="generated training rows (log scale)")
        plain_ticks(ax.xaxis)
    axes[0].set(ylabel="1 − AUC")
    axes[1].set(ylabel="seconds (log scale)", yscale="log")
    plain_ticks(axes[1].yaxis)
    entries = axes[0].get_legend_handles_labels()
    figure.legend(*entries, loc="outside lower center", ncols=5, frameon=False)
    return figure


def _beside_peers(frame: pd.DataFrame) -> Figure:
    losses = ratios(means(frame, "loss")).dropna(how="all").dropna(how="all", axis=1)
    losses = losses.sort_values(losses.columns[0])
    times = ratios(means(frame, "seconds")).loc[losses.index, losses.columns]
    figure, ((left, right),) = new_figure(
        1, 2, size=(WIDE, 1.9 + 0.3 * len(losses)), sharey=True, width_ratios=[3, 2]
    )
    _dots(left, losses, "loss")
    _dots(right, times, "wall time")
    left.set_title("Left of the line, auto is more accurate", fontsize="medium")
    right.set_title("Left of the line, auto is faster", fontsize="medium")
    left.set_yticks(range(len(losses)), [label(name) for name in losses.index])
    entries = left.get_legend_handles_labels()
    figure.legend(*entries, loc="outside lower center", ncols=4, frameon=False)
    return figure


def _dots(ax: Axes, table: pd.DataFrame, what: str) -> None:
    shifts = np.linspace(-0.4, 0.4, table.shape[1] + 2)[1:-1]
    for shift, (peer, own) in zip(shifts, table.items(), strict=True):
        at = list(NAMES.values()).index(str(peer))
        ax.plot(own, np.arange(len(own)) + shift, MARKERS[at], c=PALETTE[at], label=peer)
    ax.axvline(1, c=INK, lw=1)
    ax.set(xscale="log", xlabel=f"auto's {what} ÷ the peer's (log scale)")
    stripe(ax, len(table))
    plain_ticks(ax.xaxis)
