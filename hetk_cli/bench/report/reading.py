"""What plots and sentences both read from a table of measurements."""

import pandas as pd

SCORES = ["accuracy", "kappa", "auc", "r2"]
AGREEING = 0.005  # scores this close are equal to two decimals
AXES = {"rows": "rows", "columns": "categorical columns", "cardinality": "levels per column"}


def contests_of(frame: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The timed rows of each case and table in which we took part, by title, with a `label`."""
    label = frame.library + " " + frame.input.replace("best", "on its best inputs")
    if "approximate" in frame:
        label = label.mask(frame.approximate, label + " (approximate)")
    timed = frame.assign(label=label).dropna(subset="seconds")
    return {
        case if case.startswith(dataset) or dataset == "all" else f"{case} on {dataset}": rows
        for (case, dataset), rows in timed.groupby(["case", "dataset"], sort=False)
        if (rows.library == "hetk").any()
    }


def swept_axis(rows: pd.DataFrame) -> str | None:
    return next((axis for axis in AXES if rows[axis].nunique() > 1), None)


def shape_of(rows: pd.DataFrame) -> str:
    """What stays the same in all the rows."""
    words = {"rows": "rows", "numeric": "numbers", "columns": "columns", "cardinality": "levels"}
    fixed = {key: rows[key].iloc[0] for key in words if rows[key].nunique() == 1}
    return ", ".join(f"{value:,.0f} {words[key]}" for key, value in fixed.items() if value)


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
