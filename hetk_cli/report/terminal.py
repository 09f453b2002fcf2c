"""What a search says on the terminal."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
from tabulate import tabulate

from hetk_cli.report.cautions import of_run
from hetk_cli.report.run import Run
from hetk_cli.report.wording import flat_parameters, kernel_name, within
from hetk_cli.runs.tables import PARAMETERS, read_result
from hetk_cli.search.naive_scores import naive_scores
from hetk_cli.search.whole import Searched
from hetk_cli.search.winner import can_be_saved, methods, standings, worst_status
from hetk_cli.targets.metrics import NEEDS_POSITIVE

_UNSHOWN = "gamma_scale", "name", "estimator"
_SIDE_METRICS = {
    "auc": ("accuracy", "kappa"),
    "r2": ("rmse",),
    "mase": ("rmse",),
    "integrated_brier": ("concordance",),
}


def summary(searched: Searched) -> str:
    """A table for each metric, with each method's best candidate; then the winners."""
    lines: dict[str, list[dict[str, str]]] = {}
    verdicts = []
    by_target = []
    has_names = bool(searched.cv["name"].notna().any())
    for plan in searched.plans:
        name, metric = plan.table.name, plan.metric
        if (ranked := standings(searched.cv[searched.cv.dataset == name], metric)).empty:
            continue
        best = searched.best[searched.best.dataset == name]
        in_order = ranked.sort_values("candidate")
        for method, (_, row) in zip(methods(in_order), in_order.iterrows(), strict=True):
            line = _line(row.dropna(), best[methods(best) == method], metric, has_names)
            lines.setdefault(metric, []).append(line)
        verdicts.append(_verdict(ranked, metric))
        if plan.table.outcomes and plan.has_holdout:
            by_target.append(_by_target(searched, name))
        if naive := naive_scores(plan):
            scores = " and ".join(
                f"{side} {metric} {_number(each)}" for side, each in naive.items()
            )
            verdicts.append(f"A seasonal naive forecast has {scores}.")
        if metric in NEEDS_POSITIVE and len(classes := plan.table.classes) == 2:
            verdicts.append(f"Its {metric} is for the positive class, '{classes[1]}'.")
    tables = [tabulate(each, "keys", disable_numparse=True) for each in lines.values()]
    return "\n\n".join([*tables, *filter(None, by_target), "\n".join(verdicts)])


def _by_target(searched: Searched, name: str) -> str:
    """Each target's held-out score, as a mean over the repeats."""
    if not (file := searched.folder.path / "targets.csv").exists():
        return ""
    table = read_result(file)
    table = table[(table.dataset == name) & table.metric.isin(["auc", "r2"])]
    means = table.groupby(["target", "metric"], sort=False)[["value", "low", "high"]].mean()
    lines = [(*key, within(*figures)) for key, figures in means.iterrows()]
    return tabulate(lines, ["target", "metric", "held out"], disable_numparse=True)


def _verdict(ranked: pd.DataFrame, metric: str) -> str:
    def named(row: pd.Series) -> str:
        setting = _describe(row.dropna())
        words = f"{row.model} · {row.encoding} {setting}".strip()
        if pd.notna(row["name"]):
            words = f"{row['name']} ({setting})" if setting else row["name"]
        return f"{words}, with cv {metric} {_number(row.score)}"

    winner, kept = ranked.iloc[0], can_be_saved(ranked)
    verdict = f"The winner on {winner.dataset} is {named(winner)}."
    if len(kept) and kept.candidate.iloc[0] != winner.candidate:
        verdict += f" The best that can be saved is {named(kept.iloc[0])}."
    return verdict


def _line(row: pd.Series, repeats: pd.DataFrame, metric: str, has_names: bool) -> dict[str, str]:
    """Training and held-out scores are those of each repeat's own best candidate."""
    keys = ["dataset", *["name"] * has_names, "encoding", "model"]
    line = {key: row.get(key, "") for key in keys}
    status = worst_status((row.status, *repeats.status))
    line["best setting"] = _describe(row) + ("" if status == "ok" else f" ({status})")
    line[f"train {metric}"] = _spread(repeats[f"train_{metric}"])
    line[f"cv {metric}"] = _number(row.score, row.get("deviation"))
    line[f"held-out {metric}"] = _spread(repeats[f"holdout_{metric}"])
    ends = repeats.iloc[0][[f"holdout_{metric}_low", f"holdout_{metric}_high"]]
    if len(repeats) == 1 and ends.notna().all():
        line[f"held-out {metric}"] += f" ({' to '.join(map(_number, ends))})"
    return line | {
        name: _spread(repeats[f"holdout_{name}"]) for name in _SIDE_METRICS.get(metric, ())
    }


def _describe(row: Any) -> str:
    words = [kernel_name(row.get("kernel", ""))]
    shown = {key: row[key] for key in PARAMETERS[3:] if key in row and key not in _UNSHOWN}
    for key, value in flat_parameters(shown):
        words.append(f"{key}={value if isinstance(value, str) else format(value, '.4g')}")
    return " ".join([*words, "(approximate)" if row["approximate"] else ""]).strip()


def _spread(values: pd.Series) -> str:
    if values.isna().all():
        return ""
    return _number(values.mean(), values.std() if len(values) > 1 else None)


def _number(mean: float, deviation: float | None = None) -> str:
    style = ".3f" if abs(mean) < 1000 else ",.0f"
    return f"{mean:{style}}" + ("" if deviation is None else f" ± {deviation:{style}}")


def failures(result: Searched) -> Iterator[str]:
    for table in (result.cv, result.best.dropna(subset="message")):
        failed = table[table.status == "failed"]
        failed = failed.astype({"name": object}).fillna({"name": ""})
        groups = failed.groupby(["dataset", "name", "message"], sort=False)
        for (dataset, name, message), rows in groups:
            subject = f"{dataset}, {name}" if name else dataset
            yield f"{subject}: {len(rows):,} of its fits failed. {message}"
    for plan in result.plans:
        if (name := plan.table.name) in set(result.best.dataset):
            continue
        if result.cv.status[result.cv.dataset == name].eq("skipped").all():
            yield f"{name}: no candidate finished in time. Repeat with a longer --time-limit."
        else:
            yield f"{name}: no candidate has a {plan.metric}. Try fewer --folds."


def cautions(result: Searched) -> list[str]:
    return of_run(Run(result.folder.path)) if len(result.best) else []
