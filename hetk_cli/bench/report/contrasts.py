"""How far each of a study's other encodings is ahead of `hetero`, on the same splits."""

import pandas as pd
from tabulate import tabulate

from hetk_cli.bench.study import StudyConfig
from hetk_cli.errors import InputError
from hetk_cli.models.metrics import sign_of
from hetk_cli.report import wording
from hetk_cli.report.evidence import paired_difference
from hetk_cli.runs.folder import read_record
from hetk_cli.runs.tables import read_table

_COLUMNS = ["dataset", "metric", "hetero", "step", "encoding", "splits", "lead", "low", "high"]


def against_hetero(config: StudyConfig) -> pd.DataFrame:
    """A row for each table, step and encoding: its held-out lead over hetero, with an interval.

    The first of `config.contrasts` has the `hetero` search. Steps without results are left out.
    """
    kept = [name for name in config.contrasts if (config.out / name / "best.csv").exists()]
    if not kept or kept[0] != config.contrasts[0]:
        return pd.DataFrame(columns=_COLUMNS)
    held_out = _shared_holdout(config, kept)
    parts = [read_table(config.out / name / "best.csv").assign(step=name) for name in kept]
    best = pd.concat(parts, ignore_index=True)
    rows = []
    for (dataset, metric), own in best.groupby(["dataset", "metric"], sort=False):
        sign = sign_of(metric)
        best_first = own.sort_values(f"cv_{metric}", ascending=sign < 0, kind="stable")
        winners = best_first.drop_duplicates(["step", "encoding", "repeat"]).sort_index()
        groups = winners.set_index("repeat").groupby(["step", "encoding"], sort=False)
        scores = {names: each[f"holdout_{metric}"] for names, each in groups}
        if (hetero := scores.pop((kept[0], "hetero"), None)) is None:
            continue
        for names, other in scores.items():
            if lead := paired_difference(sign * (other - hetero), held_out / (1 - held_out)):
                figures = lead.pairs, lead.mean, lead.low, lead.high
                rows.append((dataset, metric, hetero.mean(), *names, *figures))
    return pd.DataFrame(rows, columns=_COLUMNS).round(4)


def _shared_holdout(config: StudyConfig, steps: list[str]) -> float:
    runs = (read_record(config.out / name)["config"] for name in steps)
    if len(splits := {(run["seed"], run["holdout"]) for run in runs}) > 1:
        raise InputError(
            f"The steps {', '.join(steps)} held out different rows, so they cannot be contrasted. "
            "Give them the same seed and holdout."
        )
    return splits.pop()[1]


def markdown(contrasts: pd.DataFrame) -> str:
    """A line for each table, in bold where a lead is beyond noise."""
    lines: dict[str, dict[str, str]] = {}
    for row in contrasts.itertuples():
        hetero = f"{wording.metric_name(row.metric)} {wording.score(row.hetero)}"
        lead = f"{wording.score(row.lead, '+')} ± {wording.score(row.high - row.lead)}"
        line = lines.setdefault(row.dataset, {"dataset": row.dataset, "hetero": hetero})
        line[f"{row.encoding} ({row.step})"] = lead if row.low <= 0 <= row.high else f"**{lead}**"
    table = tabulate(lines.values(), "keys", "github", disable_numparse=True)
    return f"### Held-out lead over hetero\n\n{table}\n"
