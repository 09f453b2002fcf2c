"""Writes README.md here, from the winners beside it and the study's `auto` step."""

from pathlib import Path

import pandas as pd

from hetk_cli.report.evidence import paired_difference
from hetk_cli.report.sheets import Sheet
from hetk_cli.report.wording import score

HERE = Path(__file__).parent
HOLDOUT = 0.15
PAGE = """# The default grid beside boosting and `auto`

Mean held-out AUC, or R² for servo and salaries. † marks a difference beyond noise.
[The method](../../docs/default-grid.md); `summarise.py` writes this page.

{table}
The grid is ahead of boosting, or within 0.005 of it, on {level} of {tables} tables.

On the {small} small tables, `auto` is ahead of the grid on {ahead} and behind on {behind}.
Its lead is {mean} on average, and {median} at the median.
Mean scores: `auto` {auto}, the grid {grid}.
"""


def held_out(best: pd.DataFrame) -> pd.Series:
    """For each table and repeat, the score of the row that cross-validation chose."""
    best = best.assign(cv=best.cv_auc.fillna(best.cv_r2).round(6))  # of a tie, the first wins
    best = best.sort_values("cv", ascending=False, kind="stable")
    winners = best.drop_duplicates(["dataset", "repeat"]).set_index(["dataset", "repeat"])
    return winners.holdout_auc.fillna(winners.holdout_r2)


def lead(differences: pd.Series) -> str:
    found = paired_difference(differences, HOLDOUT / (1 - HOLDOUT))
    return score(found.mean, "+") + ("" if found.within_noise else " †") if found else ""


best = pd.concat([pd.read_csv(HERE / f"best-{size}.csv") for size in ("small", "large")])
methods = {
    "grid": best[best.model != "boosting"],
    "boosting": best[best.model == "boosting"],
    "auto": pd.read_csv(HERE.parent / "thesis/auto/best.csv"),
    "hetero": best[best.encoding == "hetero"],
    "target": best[best.encoding == "target"],
}
scores = pd.DataFrame({name: held_out(rows) for name, rows in methods.items()}).dropna(
    subset="grid"
)
means, rows = scores.groupby("dataset").mean(), []
for name in best.dataset.unique():
    own = scores.loc[name]
    row = {"table": name, "splits": len(own), **means.loc[name, :"auto"].map(score)}
    for first, second in (("grid", "boosting"), ("auto", "grid"), ("target", "hetero")):
        row[f"{first} − {second}"] = lead(own[first] - own[second])
    rows.append(row)

small = means.dropna(subset="auto")
leads = (small.auto - small.grid).round(6)
page = PAGE.format(
    table=Sheet.of("", "", rows).markdown(),
    level=(means.grid >= means.boosting - 0.005).sum(),
    tables=len(means),
    small=len(small),
    ahead=(leads > 0).sum(),
    behind=(leads < 0).sum(),
    mean=f"{leads.mean():+.4f}",
    median=f"{leads.median():+.4f}",
    auto=f"{small.auto.mean():.4f}",
    grid=f"{small.grid.mean():.4f}",
)
(HERE / "README.md").write_text(page, encoding="utf-8")
print(page)
