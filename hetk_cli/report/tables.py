"""The tables of a search's report."""

from typing import Any

import pandas as pd

from hetk_cli.report import wording
from hetk_cli.report.evidence import Difference, Ranking
from hetk_cli.report.run import Run
from hetk_cli.report.search import Entry, Search, method_name
from hetk_cli.report.sheets import Sheet


def standings(search: Search, name: str) -> Sheet:
    metric, rows = wording.metric_name(search.metric), []
    for entry in search.entries:
        lead, verdict = None, "winner"
        if entry not in search.contenders:
            verdict = f"same as {'hetero' if entry.encoding == 'ohe' else 'ohe'}"
        elif entry is not search.winner:
            verdict = _verdict(search, entry, lead := search.lead_over(entry))
        rows.append(
            {
                "method": _marked(entry),
                f"CV {metric}": wording.plus_minus(*search.spread(entry, "cv")),
                f"held-out {metric}": wording.plus_minus(*search.spread(entry, "holdout"))
                + wording.holdout_interval(search, entry),
                "held-out kappa": wording.score(entry.mean("holdout_kappa")),
                f"winner's {_lead_heading(search)}": wording.interval(lead) if lead else "",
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
    if search.holdout_interval(search.winner):
        caption += " A held-out score's 95% interval is from resampling its rows."
    if not search.pairs_holdouts and len(search.contenders) > 1:
        caption += " The folds also chose the winner, which flatters its lead"
        is_fixed = search.about.get("test_rows") or search.about.get("is_in_time_order")
        caption += "." if is_fixed else ": --repeats 10 is fairer."
    return Sheet.of(name, caption, rows)


def winners(run: Run) -> Sheet:
    rows = []
    for search in run.searches:
        winner, rival = search.winner, next(iter(search.contenders[1:]), None)
        lead = search.lead_over(rival) if rival else None
        rows.append(
            {
                "table": search.name,
                "winner by CV": _marked(winner),
                "metric": wording.metric_name(search.metric),
                "CV": wording.score(search.cv_score(winner)),
                "held-out": wording.score(search.holdout_score(winner)),
                "held-out kappa": wording.score(winner.mean("holdout_kappa")),
                "runner-up": _marked(rival) if rival else "",
                _lead_heading(search): wording.interval(lead) if lead else "",
                "verdict": _verdict(search, rival, lead) if rival else "",
                **_fit_cost(winner),
            }
        )
    caption = (
        "Winners are chosen by cross-validated (CV) score. Leads and their Nadeau-Bengio "
        f"intervals are from {wording.basis(run.searches[0])}."
    )
    if run.searches[0].pairs_holdouts:
        caption += " Those rows did not choose the winner, so its lead there can be negative."
    return Sheet.of("winners", caption, rows)


def ranks(ranking: Ranking) -> Sheet:
    rows = [
        {"method": wording.spelled_out(name), "mean rank": f"{r:.2f}"}
        for name, r in ranking.mean_ranks.items()
    ]
    return Sheet.of("ranks", f"Over {len(ranking.tables)} tables; 1 is best.", rows)


def unsound_fits(cv: pd.DataFrame) -> Sheet:
    """A row for each candidate that has a fold which did not converge, or failed."""
    unsound = cv[cv.status.isin(["not-converged", "failed"])]
    groups = unsound.groupby(["dataset", "candidate", "status"], sort=False)
    rows = [
        {
            "table": row.dataset,
            "method": row["name"]
            if pd.notna(row["name"])
            else method_name(row.model, row.encoding, pd.notna(row.centres)),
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


def _lead_heading(search: Search) -> str:
    return f"{'held-out' if search.pairs_holdouts else 'CV'} lead (95%)"


def _verdict(search: Search, rival: Entry, lead: Difference | None) -> str:
    is_level = rival in wording.tied_with_winner(search) and (not lead or lead.within_noise)
    return "tie" if is_level else wording.verdict(lead)
