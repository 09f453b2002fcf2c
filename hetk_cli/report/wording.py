"""Numbers and findings in words. Everything here is plain text, escaped where it is shown."""

import json
import math
import re
import shlex
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from hetk_cli.parts import ENCODINGS, LEARNERS
from hetk_cli.report.evidence import LEVEL, Difference, Ranking
from hetk_cli.report.run import Run
from hetk_cli.report.search import Entry, Search
from hetk_cli.runs.tables import PARAMETERS
from hetk_cli.runtime.machine import format_bytes
from hetk_cli.search.winner import TIE, can_be_saved
from hetk_cli.targets.metrics import NEEDS_POSITIVE

_METRICS = {
    "auc": "AUC",
    "r2": "R²",
    "f1": "F1",
    "brier": "Brier",
    "integrated_brier": "integrated Brier",
}
_METRICS |= {name: name.upper() for name in ("rmse", "mae", "mase")}
_IN_WORDS = {
    **{"svm": "SVM", "knn": "k-NN", "boosting": "gradient boosting", "/": " or "},
    **{"hetero": "heterogeneous", "hetero/ohe": "heterogeneous", "ohe": "one-hot"},
    **{"target": "target-encoded", "learnt": "learnt metric", "auto": "auto, learnt metric"},
}
_OUR_METHOD = re.compile(rf"(/?({'|'.join([*LEARNERS, *ENCODINGS])})| · )+( \(approximate\))?")


def spelled_out(method: str, comma: str = ", ") -> str:
    """For a paper's reader: `svm/ridge · hetero/ohe` is "SVM or ridge, heterogeneous"."""
    if not _OUR_METHOD.fullmatch(method):  # a name that the user gave stays as it is
        return method
    words = re.sub(r"hetero/ohe|\w+|/", lambda word: _IN_WORDS.get(word[0], word[0]), method)
    return words.replace(" · ", comma).replace(" (", comma.lstrip(",") + "(")


def metric_name(metric: str) -> str:
    return _METRICS.get(metric, metric.replace("_", " "))


def score(value: float, sign: str = "") -> str:
    return "" if math.isnan(value) else f"{value:{sign}z{'.3f' if abs(value) < 1000 else ',.0f'}}"


def amount(value: float) -> str:
    """As a score, but in a target's units, which may be tiny."""
    return f"{value:.3g}" if 0 < abs(value) < 0.1 else score(value)


def within(value: float, low: float, high: float) -> str:
    """An amount, with its interval if it has one."""
    return amount(value) + ("" if math.isnan(low) else f" ({amount(low)} to {amount(high)})")


def plus_minus(mean: float, deviation: float) -> str:
    return " ± ".join(filter(None, map(score, (mean, deviation))))


def seconds(value: float) -> str:
    for unit, size, least in (("h", 3600, 7200), ("min", 60, 120), ("s", 1, 0.9995)):
        if value >= least:
            return f"{value / size:.3g} {unit}"
    return "" if math.isnan(value) else f"{value * 1000:.{0 if value >= 0.01 else 1}f} ms"


def memory(value: float) -> str:
    return "" if math.isnan(value) else format_bytes(value)


def setting(value: Any) -> str:
    return value if isinstance(value, str) else f"{float(f'{value:.3g}'):g}"


def kernel_name(kernel: str) -> str:
    return "combined" if kernel.startswith("{") else kernel.rpartition(".")[2]


def parameters(row: pd.Series) -> str:
    given = row[list(PARAMETERS[2:])].drop(["name", "estimator"]).dropna()
    words = [kernel_name(given.pop("kernel"))] if "kernel" in given else []
    return ", ".join(words + [f"{key}={setting(value)}" for key, value in flat_parameters(given)])


def flat_parameters(given: Mapping[str, Any] | pd.Series) -> Iterator[tuple[str, Any]]:
    """Each name and value, with those of a user's own class taken out of their `params`."""
    for key, value in given.items():
        if key != "params":
            yield str(key), value
            continue
        for name, own in json.loads(value).items():
            yield name, own if isinstance(own, float) else str(own)


def interval(lead: Difference) -> str:
    return f"{score(lead.mean, '+')} ({score(lead.low, '+')} to {score(lead.high, '+')})"


def verdict(lead: Difference | None) -> str:
    """Of the winner against a rival."""
    if lead is None:
        return "no interval"
    if lead.within_noise:
        return "within noise"
    return "winner ahead" if lead.mean > 0 else "winner behind"


def basis(search: Search) -> str:
    if search.pairs_holdouts:
        return f"the held-out rows of {search.repeats} repeats"
    return f"{search.config['folds'] * search.repeats} paired folds"


def tied_with_winner(search: Search) -> list[Entry]:
    """The rivals that only the grid's order has put behind it."""
    winner, best = search.winner, search.cv_score(search.winner)
    return [
        rival
        for rival in search.contenders[1:]
        if rival.status == winner.status and abs(search.cv_score(rival) - best) <= TIE
    ]


def headline(search: Search) -> str:
    name, rivals = search.winner.name, search.contenders[1:]
    if not rivals:
        reached = score(search.cv_score(search.winner))
        return f"{name} reaches {metric_name(search.metric)} {reached}"
    if level := tied_with_winner(search):
        return f"{name} ties with {' and '.join(entry.name for entry in level)}"
    if (lead := search.lead_over(rivals[0])) is None:
        return f"{name} has the best cross-validated score"
    if lead.within_noise:
        return f"{name} leads, but within noise"
    return f"{name} wins" if lead.mean > 0 else f"{name} leads in cross-validation only"


def findings(search: Search) -> list[str]:
    """By how much the winner won, and what qualifies that."""
    winner, rivals = search.winner, search.contenders[1:]
    over = f" over all {search.repeats} repeats" if search.repeats > 1 else ""
    setting = parameters(search.setting(winner))
    lines = [f"Best setting{over}: {setting}."] if setting else []
    yardsticks = [entry for entry in rivals[1:] if entry.model == "boosting"]
    lines += [_against(search, rival) for rival in rivals[:1] + yardsticks]
    if twins := [entry for entry in search.entries if entry not in search.contenders]:
        first = next(entry for entry in search.contenders if entry.family == twins[0].family)
        costs = (f"{_cost(entry)} as {entry.encoding}" for entry in (first, twins[0]))
        lines.append("hetero and ohe are one model, and differ in cost only.")
        if _cost(first):
            lines[-1] += f" One {first.model} fit takes {', and '.join(costs)}."
    if search.metric in NEEDS_POSITIVE and len(classes := search.about.get("classes", ())) == 2:
        lines.append(f"The class of interest for {metric_name(search.metric)} is '{classes[1]}'.")
    if winner.approximate:
        lines.append("The winner is an approximation, not the exact kernel model.")
    if winner.status != "ok":
        lines.append(f"The winner's status is {winner.status}, so its scores may mislead.")
    return lines


def _against(search: Search, rival: Entry) -> str:
    metric = metric_name(search.metric)
    gap = search.sign * (search.cv_score(search.winner) - search.cv_score(rival))
    opening = f"Against {rival.name}, its lead in cross-validated {metric} is {score(gap, '+')}"
    if rival.status != "ok":
        opening += f" (that rival's status is {rival.status})"
    if (lead := search.lead_over(rival)) is None:
        return f"{opening}. There are no paired scores to tell that from noise."
    if search.pairs_holdouts:
        opening += f", and on {basis(search)} {score(lead.mean, '+')}"
    else:
        opening += f" over {basis(search)}"
    outcome = "within noise" if lead.within_noise else "more than noise"
    return f"{opening} (95% interval {score(lead.low, '+')} to {score(lead.high, '+')}): {outcome}."


def _cost(entry: Entry) -> str:
    amounts = seconds(entry.mean("fit_seconds")), memory(entry.mean("peak_bytes"))
    return " and ".join(filter(None, amounts))


def holdout_interval(search: Search, entry: Entry) -> str:
    ends = search.holdout_interval(entry)
    return f" ({score(ends[0])} to {score(ends[1])})" if ends else ""


def key_figures(search: Search) -> dict[str, str]:
    winner, metric = search.winner, metric_name(search.metric)
    figures = {
        f"cross-validated {metric}": score(search.cv_score(winner)),
        f"held-out {metric}{holdout_interval(search, winner)}": score(search.holdout_score(winner)),
        "held-out kappa": score(winner.mean("holdout_kappa")),
        "to search": seconds(winner.mean("search_seconds")),
        "to fit": seconds(winner.mean("fit_seconds")),
        "memory to fit": memory(winner.mean("peak_bytes")),
    }
    return {name: value for name, value in figures.items() if value}


def fit_command(search: Search, folder: Path) -> tuple[str, str]:
    """A sentence that leads up to it, and the command; none where no method can be saved."""
    kept = (e for e in search.contenders if len(can_be_saved(search.setting(e).to_frame().T)))
    entry = next(kept, None)
    yardstick = f"{search.winner.name} is a yardstick and cannot be saved."
    if entry is None:
        return yardstick, ""
    dataset = search.spec.path if search.spec else search.name
    command = ["hetk", "fit", dataset, "--from-run", str(folder)]
    command += ["--encoding", entry.encoding, "--model", entry.model, "--out", "model.hetk"]
    lead_in = f"{yardstick} To fit the best kernel model, {entry.name}:"
    return "To fit it:" if entry is search.winner else lead_in, shlex.join(command)


def rerun_command(run: Run, config: Path) -> str:
    cases = [case["name"] for case in run.record["config"].get("cases", ())]
    if run.command == "bench runtime" and run.record["tables"]:
        cases.append("tables")
    flags = [word for name in cases for word in ("--case", name)]
    return shlex.join(["hetk", *run.command.split(), "--config", str(config), *flags])


def overall_headline(run: Run) -> str:
    count = len(run.searches)
    if len(methods := run.scores(held_out=False).columns) == 1:
        return f"{methods[0]} on {count} tables"
    wins = Counter(run.method(each.winner) for each in run.searches if not tied_with_winner(each))
    if not wins:
        return f"The best methods tie on all {count} tables"
    most, ties = max(wins.values()), count - wins.total()
    leaders = [name for name, count in wins.items() if count == most]
    verb = "has" if len(leaders) == 1 else "each have"
    return (
        f"{' and '.join(leaders)} {verb} the best cross-validated score "
        f"on {most} of {count} tables{f', with ties on {ties}' if ties else ''}"
    )


def rank_test(ranking: Ranking) -> str:
    words = f"{ranking.test} gives p = {ranking.p_value:.2g}"
    if len(ranking.mean_ranks) == 2:
        return words
    return f"{words}; critical difference {ranking.critical_difference:.2f}"


def overall_findings(run: Run, ranking: Ranking | None) -> list[str]:
    leads = [s.lead_over(s.contenders[1]) for s in run.searches if len(s.contenders) > 1]
    lines = []
    if verdicts := [verdict(lead) for lead in leads if lead]:
        lines.append(
            f"The winner's lead over the runner-up is within noise on "
            f"{verdicts.count('within noise')} of {len(verdicts)} tables."
        )
    if ranking is None:
        return lines
    ranks, test = ranking.mean_ranks, f"{ranking.test} gives p = {ranking.p_value:.2g}"
    listed = ", ".join(f"{name} {rank:.2f}" for name, rank in ranks.items())
    side = "held-out" if run.has_holdout else "cross-validated"
    lines.append(f"Mean ranks by {side} score: {listed}.")
    if ranking.p_value >= LEVEL:
        lines.append(f"{test}: over {len(ranking.tables)} tables, that order is within noise.")
    elif len(ranks) == 2:
        lines.append(f"{test}, so {ranks.index[0]} is ahead by more than noise.")
    else:
        behind = ranks.index[ranks - ranks.iloc[0] >= ranking.critical_difference]
        lines.append(
            f"{test}, so the methods differ. By the critical difference of "
            f"{ranking.critical_difference:.2f}, {ranks.index[0]} is ahead of "
            f"{', '.join(behind) or 'none'}"
            + ("." if len(behind) == len(ranks) - 1 else ", and within noise of the rest.")
        )
    tables, methods = run.scores(run.has_holdout).axes
    if left_out := [*tables.difference(ranking.tables), *methods.difference(ranks.index)]:
        lines.append(f"Left out of the ranks, for lack of some scores: {', '.join(left_out)}.")
    return lines
