"""How far each of a study's other encodings is ahead of `hetero`, on the same splits."""

import pandas as pd
from tabulate import tabulate

from hetk_cli.experiments.results import read_table
from hetk_cli.experiments.run_folder import read_record
from hetk_cli.experiments.study import StudyConfig
from hetk_cli.report import wording
from hetk_cli.report.evidence import paired_difference

_COLUMNS = ["dataset", "metric", "hetero", "step", "encoding", "splits", "lead", "low", "high"]


def against_hetero(config: StudyConfig) -> pd.DataFrame:
    """A row for each table, step and encoding: its held-out score less hetero's, with an interval.

    The first of `config.contrasts` has the `hetero` search. Steps without results are left out.
    """
    kept = [name for name in config.contrasts if (config.out / name / "best.csv").exists()]
    if not kept or kept[0] != config.contrasts[0]:
        return pd.DataFrame(columns=_COLUMNS)
    held_out = read_record(config.out / kept[0])["config"]["holdout"]
    best = pd.concat(read_table(config.out / name / "best.csv").assign(step=name) for name in kept)
    rows = []
    for (dataset, metric), own in best.groupby(["dataset", "metric"], sort=False):
        scores = own.pivot_table(f"holdout_{metric}", "repeat", ["step", "encoding"], sort=False)
        if (kept[0], "hetero") not in scores:
            continue
        hetero = scores.pop((kept[0], "hetero"))
        for names, other in scores.items():
            if lead := paired_difference(other - hetero, held_out / (1 - held_out)):
                figures = lead.pairs, lead.mean, lead.low, lead.high
                rows.append((dataset, metric, hetero.mean(), *names, *figures))
    return pd.DataFrame(rows, columns=_COLUMNS).round(4)


def markdown(contrasts: pd.DataFrame) -> str:
    """A line for each table, in bold where a lead is beyond noise."""
    lines: dict[str, dict[str, str]] = {}
    for row in contrasts.itertuples():
        hetero = f"{wording.metric_name(row.metric)} {wording.score(row.hetero)}"
        lead = f"{wording.score(row.lead, '+')} ± {wording.score(row.high - row.lead)}"
        line = lines.setdefault(row.dataset, {"dataset": row.dataset, "hetero": hetero})
        line[f"{row.encoding} ({row.step})"] = lead if row.low <= 0 <= row.high else f"**{lead}**"
    table = tabulate(lines.values(), "keys", "github", disable_numparse=True)
    return f"### Held-out score, less that of hetero\n\n{table}\n"
