"""The one rule that picks a winner, for `best.csv`, the terminal, the report and `fit`."""

import numpy as np
import pandas as pd

from hetk_cli.parts import LEARNERS
from hetk_cli.runs.tables import STATUSES
from hetk_cli.targets.metrics import sign_of

TIE = 1e-6


# A kernel of the user's own, alone or within a spec. No model file can hold one.
_OWN_KERNEL = r'^[\w.]+\.\w+$|"kernel": "\w+\.'


def methods(table: pd.DataFrame) -> pd.Series:
    """A key for each row's method: the name that its grid entry has, or its model and encoding."""
    unnamed = "\n" + table.model.astype(str) + "\n" + table.encoding.astype(str)
    return table["name"].astype(object).fillna(unnamed) if "name" in table else unnamed


def choose(cv: pd.DataFrame, metric: str) -> int | None:
    """The winner of these rows: the soundest candidate, then by mean score, then the first."""
    if f"test_{metric}" not in cv:
        return None
    position, names = pd.factorize(cv.candidate, sort=True)
    scores = sign_of(metric) * cv[f"test_{metric}"].to_numpy(float)
    is_known = np.isfinite(scores)
    counts = np.bincount(position, is_known)
    means = np.bincount(position, np.where(is_known, scores, 0)) / np.maximum(counts, 1)
    worst = np.zeros(len(names), int)
    np.maximum.at(worst, position, pd.Index(STATUSES).get_indexer(cv.status))
    if not counts.any():
        return None
    eligible = (counts > 0) & (worst == worst[counts > 0].min())
    return int(names[np.flatnonzero(eligible & (means >= means[eligible].max() - TIE))[0]])


def standings(cv: pd.DataFrame, metric: str) -> pd.DataFrame:
    """For one table, each method's best candidate over all repeats, the winner first.

    A row is the candidate's first in `cv`, with its worst `status`, and the mean `score` and its
    `deviation` over repeats, or else over folds. `hetero` and `ohe` are one model, so the second
    of the two is marked `is_twin`, and comes after all that are not.
    """
    own = (rows for _, rows in cv.groupby(methods(cv)))
    left, lines = cv[cv.candidate.isin([choose(rows, metric) for rows in own])], []
    while (candidate := choose(left, metric)) is not None:
        rows, left = left[left.candidate == candidate], left[left.candidate != candidate]
        scores = rows[f"test_{metric}"]
        repeats = scores.groupby(rows.repeat).mean()
        deviation = repeats.std() if len(repeats) > 1 else scores.std(ddof=0)
        summary = {"status": worst_status(rows.status), "score": scores.mean()}
        lines.append(rows.iloc[0].to_dict() | summary | {"deviation": deviation})
    table = pd.DataFrame(lines, columns=[*cv.columns, "score", "deviation"])
    ranked = table.assign(rank=table.status.map(STATUSES.index)).sort_values(["rank", "encoding"])
    families = ranked.replace({"encoding": {"ohe": "hetero"}})
    table["is_twin"] = methods(families).duplicated()
    return table.sort_values("is_twin", kind="stable", ignore_index=True)


def can_be_saved(rows: pd.DataFrame) -> pd.DataFrame:
    is_ours = rows.model.isin([name for name, each in LEARNERS.items() if each.can_be_saved])
    return rows[is_ours & ~rows.kernel.astype(str).str.contains(_OWN_KERNEL, na=False)]


def worst_status(statuses: pd.Series | tuple[str, ...]) -> str:
    return max(statuses, key=STATUSES.index)
