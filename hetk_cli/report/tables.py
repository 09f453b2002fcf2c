"""The report's tables, as text cells, and their Markdown and LaTeX forms."""

import re
from dataclasses import dataclass
from typing import Any

import pandas as pd
from tabulate import tabulate

from hetk_cli.report import wording
from hetk_cli.report.evidence import Ranking
from hetk_cli.report.run import Run
from hetk_cli.report.search import Entry, Search, method_name

_NUMBER = re.compile(r"([-+]?\d[\d.,]*(e[-+]?\d+)?( .*)?)?")
_LATEX = str.maketrans(
    {char: f"\\{char}" for char in "&%$#_{}"}
    | {char: f"{{{char}}}" for char in "[*"}  # after \\ these would be taken for its arguments
    | {char: f"${char}$" for char in "<>|"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"±": r"$\pm$", "²": "$^2$", "·": r"$\cdot$", "×": r"$\times$"}
)


@dataclass(frozen=True, eq=False)
class Sheet:
    name: str
    caption: str
    cells: pd.DataFrame

    @classmethod
    def of(cls, name: str, caption: str, rows: list[dict[str, Any]] | pd.DataFrame) -> "Sheet":
        """Columns that are empty throughout are left out."""
        cells = pd.DataFrame(rows).astype(object).map(_text)
        return cls(name, caption, cells.loc[:, (cells != "").any() | cells.empty])

    @property
    def alignments(self) -> list[str]:
        numeric = (all(map(_NUMBER.fullmatch, values)) for _, values in self.cells.items())
        return ["right" if each else "left" for each in numeric]

    def markdown(self) -> str:
        header, *rows = (
            [re.sub(r"([\\`*_\[\]<>|$&~])", r"\\\1", c) for c in r] for r in self._rows
        )
        return (
            tabulate(rows, header, "pipe", colalign=self.alignments, disable_numparse=True) + "\n"
        )

    def latex(self) -> str:
        header, *rows = ([cell.translate(_LATEX) for cell in row] for row in self._rows)
        return (
            tabulate(rows, header, "latex_raw", colalign=self.alignments, disable_numparse=True)
            + "\n"
        )

    @property
    def _rows(self) -> list[list[str]]:
        return [list(self.cells.columns), *self.cells.to_numpy().tolist()]


def _text(value: object) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    return " ".join(str(value).splitlines())


def standings(search: Search, name: str) -> Sheet:
    metric, rows = wording.metric_name(search.metric), []
    for entry in search.entries:
        lead, verdict = None, "winner"
        if entry not in search.contenders:
            verdict = f"same as {'hetero' if entry.encoding == 'ohe' else 'ohe'}"
        elif entry is not search.winner:
            verdict = wording.verdict(lead := search.lead_over(entry))
        rows.append(
            {
                "method": _marked(entry),
                f"CV {metric}": _spread(search, entry, "cv"),
                f"held-out {metric}": _spread(search, entry, "holdout"),
                "winner's lead (95%)": wording.interval(lead) if lead else "",
                "verdict": verdict,
                "search": wording.seconds(entry.mean("search_seconds")),
                **_fit_cost(entry),
                "best setting": wording.parameters(search.setting(entry)),
            }
        )
    caption = (
        f"Mean ± standard deviation over {'repeats' if search.repeats > 1 else 'folds'}. Leads and "
        f"their Nadeau-Bengio intervals are from {wording.basis(search)}. Search time is summed "
        "over the fits of one repeat; fit time and memory are those of the refit."
    )
    if not search.pairs_holdouts and len(search.contenders) > 1:
        caption += " Those folds also chose the winner, which flatters it: --repeats 10 is fairer."
    return Sheet.of(name, caption, rows)


def winners(run: Run) -> Sheet:
    rows = []
    for search in run.searches:
        winner, rival = search.winner, next(iter(search.contenders[1:]), None)
        lead = search.lead_over(rival) if rival else None
        rows.append(
            {
                "table": search.name,
                "winner": _marked(winner),
                "metric": wording.metric_name(search.metric),
                "CV": wording.score(search.cv_score(winner)),
                "held-out": wording.score(search.holdout_score(winner)),
                "runner-up": _marked(rival) if rival else "",
                "lead (95%)": wording.interval(lead) if lead else "",
                "verdict": wording.verdict(lead) if rival else "",
                **_fit_cost(winner),
            }
        )
    caption = (
        "Winners are chosen by cross-validated (CV) score. Leads and their Nadeau-Bengio "
        f"intervals are from {wording.basis(run.searches[0])}."
    )
    return Sheet.of("winners", caption, rows)


def ranks(ranking: Ranking) -> Sheet:
    rows = [{"method": name, "mean rank": f"{r:.2f}"} for name, r in ranking.mean_ranks.items()]
    return Sheet.of("ranks", f"Over {len(ranking.tables)} tables; 1 is best.", rows)


def unsound_fits(cv: pd.DataFrame) -> Sheet:
    """A row for each candidate that has a fold which did not converge, or failed."""
    groups = cv[cv.status != "ok"].groupby(["dataset", "candidate", "status"], sort=False)
    rows = [
        {
            "table": row.dataset,
            "method": method_name(row.model, row.encoding, pd.notna(row.centres)),
            "setting": wording.parameters(row),
            "status": row.status,
            "fits": count,
            "message": row.message,
        }
        for (_, row), count in zip(groups.head(1).iterrows(), groups.size(), strict=True)
    ]
    caption = "A candidate with such a fit never beats one without. Try a longer --fit-timeout."
    return Sheet.of("unsound-fits", caption, rows)


def data(tables: dict[str, Any]) -> Sheet:
    rows = []
    for name, about in tables.items():
        categorical = list(about["columns"].values()).count("categorical")
        rows.append(
            {
                "table": name,
                "rows": f"{about['rows']:,}",
                "numeric": len(about["columns"]) - categorical,
                "categorical": categorical,
                "checksum": about["checksum"][:12],
                "notes": " ".join(about["notes"]),
            }
        )
    return Sheet.of("data", "A checksum changes with any cell that a model could see.", rows)


def _marked(entry: Entry) -> str:
    return entry.name if entry.status == "ok" else f"{entry.name} ({entry.status})"


def _fit_cost(entry: Entry) -> dict[str, str]:
    return {
        "fit": wording.seconds(entry.mean("fit_seconds")),
        "memory": wording.memory(entry.mean("peak_bytes")),
    }


def _spread(search: Search, entry: Entry, side: str) -> str:
    mean, deviation = search.spread(entry, side)
    return " ± ".join(filter(None, map(wording.score, (mean, deviation))))
