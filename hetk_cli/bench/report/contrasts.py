"""A study's methods on the same splits: their scores, and how far each is ahead of `hetero`."""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd
from tabulate import tabulate

from hetk_cli.bench.study import StudyConfig
from hetk_cli.errors import InputError
from hetk_cli.report import paper, wording
from hetk_cli.report.evidence import paired_difference
from hetk_cli.report.sheets import Sheet
from hetk_cli.runs.folder import read_record
from hetk_cli.runs.tables import read_result
from hetk_cli.targets.metrics import sign_of

_COLUMNS = ["dataset", "metric", "hetero", "step", "encoding", "splits", "lead", "low", "high"]


class _Result(NamedTuple):
    """`scores` has, for each repeat, the held-out score of that repeat's winner."""

    dataset: str
    metric: str
    step: str
    encoding: str
    scores: pd.Series


def against_hetero(config: StudyConfig) -> pd.DataFrame:
    """A row for each table, step and encoding: its held-out lead over hetero, with an interval.

    The first of `config.contrasts` has the `hetero` search. Steps without results are left out.
    """
    if not (steps := _kept(config)) or steps[0] != config.contrasts[0]:
        return pd.DataFrame(columns=_COLUMNS)
    held_out, results = _shared_holdout(config, steps), list(_results(config))
    heteros = {r.dataset: r for r in results if (r.step, r.encoding) == (steps[0], "hetero")}
    rows = []
    for other in results:
        hetero = heteros.get(other.dataset, other)
        if hetero is other or hetero.metric != other.metric:
            continue
        leads = sign_of(other.metric) * (other.scores - hetero.scores)
        if lead := paired_difference(leads, held_out / (1 - held_out)):
            figures = other.step, other.encoding, lead.pairs, lead.mean, lead.low, lead.high
            rows.append((other.dataset, other.metric, hetero.scores.mean(), *figures))
    return pd.DataFrame(rows, columns=_COLUMNS).round(4)


def scores(config: StudyConfig) -> Sheet:
    """A method is named by its encoding, and after the first step by its step too."""
    rows = []
    for dataset, metric, step, encoding, each in _results(config):
        name = wording.spelled_out(encoding) + ("" if step == config.contrasts[0] else f" ({step})")
        rows.append(paper.Score(dataset, metric, name, each.mean(), each.std()))
    return paper.table(rows, "Held-out scores: mean ± standard deviation over the same splits.")


def _kept(config: StudyConfig) -> list[str]:
    return [name for name in config.contrasts if (config.out / name / "best.csv").exists()]


def _results(config: StudyConfig) -> Iterator[_Result]:
    parts = [
        read_result(config.out / name / "best.csv").assign(step=name) for name in _kept(config)
    ]
    best = pd.concat(parts, ignore_index=True)
    for (dataset, metric), own in best.groupby(["dataset", "metric"], sort=False):
        best_first = own.sort_values(f"cv_{metric}", ascending=sign_of(metric) < 0, kind="stable")
        winners = best_first.drop_duplicates(["step", "encoding", "repeat"]).sort_index()
        groups = winners.set_index("repeat").groupby(["step", "encoding"], sort=False)
        for (step, encoding), each in groups:
            yield _Result(dataset, metric, step, encoding, each[f"holdout_{metric}"])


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
    key = "Each lead has its 95% interval, and is in bold if that leaves out zero."
    return f"### Held-out lead over hetero\n\n{table}\n\n{key}\n"
