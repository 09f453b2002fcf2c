"""The warnings about a search's result. The terminal and the page both show this list."""

import shlex
from collections.abc import Iterator

import numpy as np
import pandas as pd

from hetk_cli.data.sources.catalog import is_catalog_name
from hetk_cli.report import wording
from hetk_cli.report.run import Run
from hetk_cli.report.search import Search
from hetk_cli.targets.metrics import NEEDS_POSITIVE

_WIDENABLE = ("C", "alpha", "gamma_scale", "gamma", "k", "trees", "cat_weight")
_WORTH_A_SEARCH = 0.005  # of AUC, R² and their like; of an error with units, as a share of it
_OF_A_CONSTANT = {"auc": 0.5, "concordance": 0.5, "r2": 0.0}
_SMALL_LEAD = 0.15  # of AUC or R²
_ENOUGH_TO_MISS = 3  # held-out rows of a class; with fewer, finding none may be chance


def of_run(run: Run) -> list[str]:
    """Each warning once, after the names of its tables unless it is about all of several."""
    tables: dict[str, list[str]] = {}
    for search in run.searches:
        for text in of_search(search):
            tables.setdefault(text, []).append(search.name)
    return [
        text if 1 < len(names) == len(run.searches) else f"{', '.join(names)}: {text}"
        for text, names in tables.items()
    ]


def of_search(search: Search) -> Iterator[str]:
    if search.leaks_targets:
        yield (
            "Target encoding is plain here, as in the thesis: a training row's own target leaks "
            "into its encoding, which misleads the model. For a fair comparison, add --cross-fit."
        )
    if search.unconverged:
        yield (
            f"{search.unconverged:,} of its fits did not converge, and are marked in cv.csv. "
            "Repeat the command with a longer --fit-timeout to try them again."
        )
    if search.skipped:
        yield (
            f"{search.skipped:,} of {len(search.candidates):,} candidates were skipped at the time "
            "limit, so the winner is the best so far. Repeat the command to go on."
        )
    yield from _no_better_than_a_constant(search)
    yield from _never_predicted(search)
    classes, rows = search.about.get("classes"), search.about.get("class_rows", ())
    if search.metric in NEEDS_POSITIVE and len(rows) == 2 and rows[1] > 2 * rows[0]:
        yield (
            f"{search.metric} is for '{classes[1]}', the common class, so it is high for any "
            f"model. Consider --positive {shlex.quote(classes[0])}."
        )
    if not is_catalog_name(search.name):  # the thesis's grid is not ours to widen
        yield from _still_rising(search)


def _no_better_than_a_constant(search: Search) -> Iterator[str]:
    """Its lead is small, and within two standard errors (Nadeau and Bengio, 2003) of none."""
    metric = next((name for name in _OF_A_CONSTANT if search.best[f"cv_{name}"].count()), "r2")
    constant = _OF_A_CONSTANT[metric]
    score, deviation = (search.winner.mean(f"cv_{metric}{end}") for end in ("", "_std"))
    error = deviation * np.sqrt(2 / (search.config.get("folds", 5) - 1))
    if score - constant <= min(2 * error, _SMALL_LEAD):
        yield (
            f"The winner is not clearly better than a constant: its cross-validated "
            f"{wording.metric_name(metric)} is {wording.score(score)}, and a constant's is "
            f"{constant:g}. Check the target, and add rows or columns that bear on it."
        )


def _never_predicted(search: Search) -> Iterator[str]:
    """A model can rank rows well, and win by AUC, although it finds no class but the common one."""
    classes, rows = search.about.get("classes"), search.about.get("class_rows")
    if not classes:
        return
    held = search.winner.among(search.holdout)
    counts, predicted = held.truth.value_counts(), set(held.prediction)
    absent = [label for label in counts.index[counts >= _ENOUGH_TO_MISS] if label not in predicted]
    kappas = search.winner.rows[["cv_kappa", "cv_kappa_std"]]
    if rows and not absent and kappas.abs().lt(1e-9).all(axis=None):  # one answer for every row
        absent = [label for at, label in enumerate(classes) if at != np.argmax(rows)]
    if not absent:
        return
    listed = ", ".join(f"'{label}'" for label in absent[:3])
    listed += f" or {len(absent) - 3:,} more classes" if len(absent) > 3 else ""
    remedy = "Search with --class-weight balanced"
    if len(classes) == 2:
        remedy += ", or keep this winner and move its cut with hetk fit --threshold f1"
    yield f"The winner never predicts {listed} for rows that it has not seen. {remedy}."


def _still_rising(search: Search) -> Iterator[str]:
    """A winner on the grid's edge matters only if the last step towards that edge still paid."""
    if search.candidates.empty or search.skipped:
        return
    winner, kin = search.setting(search.winner), search.winner.among(search.candidates)
    kin = kin[kin.ok & kin.kernel.isin([winner.kernel])]
    merits = search.sign * kin.test
    least = _WORTH_A_SEARCH * (abs(winner.test) if search.has_units else 1)
    for key in _WIDENABLE:
        if key == "gamma" and pd.notna(winner.gamma_scale):
            continue
        values = pd.to_numeric(kin[key].replace("all", np.inf), errors="coerce")
        profile, own = merits.groupby(values).max(), values.get(winner.name, np.nan)
        if len(profile) < 3 or not 0 < own < np.inf:
            continue
        for side, edge, inner in (("smaller", 0, 1), ("larger", -1, -2)):
            gain = profile.iloc[edge] - profile.iloc[inner]
            if own == profile.index[edge] and gain >= least:
                shown = "gamma" if key == "gamma_scale" else key
                yield (
                    f"The winner's {shown}={float(winner[shown]):.4g} is at the edge of the grid, "
                    f"and the last step to it gained {wording.score(gain)} in "
                    f"{wording.metric_name(search.metric)}. "
                    f"A --config with {side} values of {key} may do better."
                )
