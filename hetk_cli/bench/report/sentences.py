"""What each table of measurements says in words."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from hetk_cli.bench.report.reading import AGREEING, AXES, contests_of, number, shape_of, swept_axis


def compare(frame: pd.DataFrame) -> Iterator[str]:
    done = frame[frame.status == "ok"].groupby(["dataset", "kernel"])
    scores = done[["accuracy", "kappa", "auc", "r2"]]
    gaps = (scores.max() - scores.min()).max(axis=1)[done.size() > 1]
    if len(gaps):
        others = ", ".join(" ".join(key) for key in gaps.index[gaps > AGREEING])
        yield (
            f"The routes' scores agree to two decimals in {(gaps <= AGREEING).sum()} of "
            f"{len(gaps)} comparisons{'; the notes explain ' + others if others else ''}."
        )
    yield (
        f"Their kernel values differ by at most {frame.kernel_difference.max():.1e}, or "
        f"{frame.relative_kernel_difference.max():.1e} of the largest value."
    )
    yield from tables(frame)


def tables(frame: pd.DataFrame) -> Iterator[str]:
    clocks = {"seconds": "From the DataFrame", "solve_seconds": "Without encoding"}
    if "solve_seconds" not in frame:  # as in the runs of hetk 0.1.0
        clocks = {"seconds": "With encoding on its clock alone"}
    for column, clock in clocks.items():
        seconds = frame[frame.status == "ok"].pivot_table(column, ["dataset", "kernel"], "route")
        if "hetero" not in seconds:
            return
        speedups = (seconds.drop(columns="hetero").min(axis=1) / seconds.hetero).dropna()
        if len(speedups):
            extremes = dict.fromkeys(map(_speed, (speedups.min(), speedups.max())))
            yield (
                f"{clock}, hetero fits fastest in {(speedups > 1).sum()} of {len(speedups)} "
                "comparisons. Beside the fastest one-hot route that finished, it is "
                f"{' to '.join(extremes)}."
            )


def memory(frame: pd.DataFrame) -> Iterator[str]:
    for key, rows in frame.groupby(["case", "kernel", *AXES, "dtype"], sort=False):
        if len(rows := rows.dropna(subset="times_hetk")) > 1:
            ours = rows.route == "hetero"
            others = (f"{r.route} {r.times_hetk:.2f}×" for r in rows[~ours].itertuples())
            yield (
                f"{shape_of(rows)}, {key[1]}, {key[-1]}: hetero grows by "
                f"{number(rows.growth_mb[ours].iloc[0])} MB; {', '.join(others)} as much."
            )


def runtime(frame: pd.DataFrame) -> Iterator[str]:
    compared = frame.dropna(subset="times_hetk")
    for (case, kernel), rows in compared.groupby(["case", "kernel"], sort=False):
        ours, peers = rows[rows.route == "hetero"], rows[rows.route != "hetero"]
        if peers.empty:
            continue
        if not (axis := swept_axis(rows)):
            best = peers.loc[peers.seconds.idxmin()]
            others = (f"{r.route} {number(r.times_hetk)}×" for r in peers.itertuples())
            yield (
                f"{case}, {kernel}: hetero takes {number(ours.seconds.iloc[0])} s, "
                f"{_speed(best.times_hetk)} than the best peer ({', '.join(others)} as long)."
            )
            continue
        leads = (_lead(route, own, axis) for route, own in peers.groupby("route", sort=False))
        yield (
            f"{case}, {kernel}: from {ours[axis].min():,g} to {ours[axis].max():,g} {AXES[axis]}, "
            f"hetero takes {number(ours.seconds.min())} to {number(ours.seconds.max())} s. "
            f"It beats {', '.join(leads)}."
        )


def _lead(route: str, rows: pd.DataFrame, axis: str) -> str:
    """Where in a sweep we are faster than `route`."""
    wins = (rows.times_hetk > 1).to_numpy()
    if wins.all() or not wins.any():
        return f"{route} {'throughout' if wins.all() else 'nowhere'}"
    if (np.diff(wins.astype(int)) >= 0).all():
        return f"{route} from {rows[axis][wins].min():,g}"
    return f"{route} at {wins.sum()} of {len(wins)} points"


def contests(frame: pd.DataFrame) -> Iterator[str]:
    for title, rows in contests_of(frame).items():
        fastest_first = rows.sort_values(["seconds", "status"], ascending=[True, False])
        peers = fastest_first[fastest_first.library != "hetk"]
        for ours in rows[rows.library == "hetk"].itertuples():
            verb = "takes" if ours.status == "ok" else "stopped unconverged after"
            sentence = f"{title}: {ours.label} {verb} {number(ours.seconds)} s"
            sentence += f" and {number(ours.peak_mb)} MB"
            bests = peers.drop_duplicates("library") if ours.status == "ok" else peers[:0]
            for peer in bests.itertuples():
                ratio = peer.seconds / ours.seconds
                if peer.status == "ok" or ratio > 1:
                    bound = "at least " if peer.status == "capped" else ""
                    sentence += f", {bound}{_speed(ratio)} than {peer.label}"
            yield sentence + "."


def _speed(ratio: float) -> str:
    return f"{ratio:,.1f}× faster" if ratio >= 1 else f"{1 / ratio:,.1f}× slower"
