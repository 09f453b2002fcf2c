"""What a search says on the terminal."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd
from tabulate import tabulate

from hetk_cli.data.sources.catalog import is_catalog_name
from hetk_cli.search.grid import PARAMETERS, edge_notes
from hetk_cli.search.plan import Plan
from hetk_cli.search.running import SearchResult

_SIDE_METRICS = {"auc": ("accuracy", "kappa"), "r2": ("rmse",)}


def best_table(best: pd.DataFrame) -> str:
    """The winners, a table for each metric. Over repeats: the commonest winner, and mean scores."""
    tables = []
    for metric, rows in best.groupby("metric", sort=False):
        lines = [
            _line(group, str(metric))
            for _, group in rows.groupby(["dataset", "encoding", "model"], sort=False)
        ]
        tables.append(tabulate(lines, "keys", disable_numparse=True))
    return "\n\n".join(tables)


def _line(repeats: pd.DataFrame, metric: str) -> dict[str, str]:
    row = repeats[repeats.candidate == repeats.candidate.mode()[0]].iloc[0].dropna()
    line = {key: row[key] for key in ("dataset", "encoding", "model")}
    title = "winner" if len(repeats) == 1 else "most frequent winner"
    line[title] = _describe(row) + "".join(f" ({s})" for s in set(repeats.status) - {"ok"})
    line[f"train {metric}"] = _spread(repeats[f"train_{metric}"])
    line[f"cv {metric}"] = _spread(repeats[f"cv_{metric}"], row[f"cv_{metric}_std"])
    line[f"held-out {metric}"] = _spread(repeats[f"holdout_{metric}"])
    return line | {
        name: _spread(repeats[f"holdout_{name}"]) for name in _SIDE_METRICS.get(metric, ())
    }


def _describe(row: Any) -> str:
    kernel = row.get("kernel", "")
    words = ["combined" if kernel.startswith("{") else kernel]
    for key in PARAMETERS[3:]:
        if key in row and key != "gamma_scale":
            value = row[key]
            words.append(f"{key}={value if isinstance(value, str) else format(value, '.4g')}")
    return " ".join(words + ["(approximate)"] * bool(row["approximate"])).strip()


def _spread(values: pd.Series, over_folds: float | None = None) -> str:
    if values.isna().all():
        return ""
    deviation = values.std() if len(values) > 1 else over_folds
    style = ".3f" if abs(values.mean()) < 1000 else ",.0f"
    return f"{values.mean():{style}}" + ("" if deviation is None else f" ± {deviation:{style}}")


def failures(plans: Sequence[Plan], result: SearchResult) -> Iterator[str]:
    for table in (result.cv, result.best.dropna(subset="message")):
        failed = table[table.status == "failed"]
        for (dataset, message), rows in failed.groupby(["dataset", "message"], sort=False):
            yield f"{dataset}: {len(rows):,} of its fits failed. {message}"
    for plan in plans:
        if plan.table.name not in set(result.best.dataset):
            yield f"{plan.table.name}: no candidate has a {plan.metric}. Try fewer --folds."


def cautions(plans: Sequence[Plan], result: SearchResult) -> Iterator[str]:
    stopped = result.cv.dataset[result.cv.status == "not-converged"]
    for dataset, count in stopped.value_counts(sort=False).items():
        yield (
            f"{dataset}: {count:,} of its fits did not converge, and are marked in cv.csv. "
            "Repeat the command with a longer --fit-timeout to try them again."
        )
    for plan in plans:
        if is_catalog_name(plan.table.name):  # the thesis's grid is not ours to widen
            continue
        own = result.best[(result.best.dataset == plan.table.name) & (result.best.repeat == 0)]
        for row in own.itertuples():
            if edges := edge_notes(plan.candidates[row.candidate], plan.candidates):
                yield (
                    f"{row.dataset}: the best {row.encoding} {row.model} is on the grid's edge, "
                    f"at {' and '.join(edges)}. A wider grid may do better."
                )
