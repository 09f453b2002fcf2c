"""Two models on the same rows: each score's difference, with an interval from shared resamples."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from tabulate import tabulate

from hetk_cli.data.roles.subgroups import subgroups
from hetk_cli.errors import InputError
from hetk_cli.evaluation.cases import Cases
from hetk_cli.evaluation.scoring import FEWEST_UNITS, Scored, measurer, score_cases
from hetk_cli.report import wording
from hetk_cli.report.plots.style import MUTED, PALETTE, label, new_panel, stripe
from hetk_cli.report.sections import Plot, Section
from hetk_cli.report.sheets import Sheet
from hetk_cli.targets.metrics import sign_of
from hetk_cli.targets.targets import Targets
from hetk_cli.uncertainty import bootstrap

DIFFERENCE_COLUMNS = [
    "subgroup",
    "rows",
    "metric",
    "value",
    "against",
    "difference",
    "low",
    "high",
    "favours",
]
_ALL_ROWS = "(all)"
_DRAWS_IN_ALL_SUBGROUPS = 4000
_FAVOURED = {1: "this", -1: "other", 0: "neither"}
_ROUNDING = 1e-9  # of a score: a smaller difference is none


@dataclass(frozen=True, eq=False)
class Comparison:
    """The `table` has lines for all rows, and then for any subgroups. `lead` is a metric."""

    table: pd.DataFrame
    lead: str

    @property
    def overall(self) -> pd.DataFrame:
        return self.table.drop_duplicates("metric")

    @property
    def by_subgroup(self) -> pd.DataFrame:
        """The lead metric's lines. The first is that of all rows."""
        return self.table[self.table.metric == self.lead]

    def verdict(self) -> str:
        """One metric decides, since among many some would favour a model by chance."""
        line = self.by_subgroup.iloc[0]
        figure = wording.within(line.difference, line.low, line.high)
        whom = {"this": "this model", "other": "the other model", "neither": "neither model"}
        return (
            f"The evidence favours {whom[line.favours]}: the difference in "
            f"{wording.metric_name(self.lead)} is {figure}."
        )

    def summary(self) -> str:
        tables = [_cells(self.overall, by="metric")]
        if len(self.by_subgroup) > 1:
            tables.append(
                _cells(self.by_subgroup, by="subgroup").rename(columns={"subgroup": self.lead})
            )
        texts = [tabulate(each, "keys", showindex=False, disable_numparse=True) for each in tables]
        return "\n\n".join([*texts, self.verdict()])

    def section(self) -> Section:
        caption = "This model less the other, with a 95% interval from the same resamples for both."
        section = Section("Against the other model")
        section.sheets.append(Sheet("differences", caption, _cells(self.overall, by="metric")))
        if len(self.by_subgroup) > 1:
            caption = f"The same for {wording.metric_name(self.lead)}, in each subgroup."
            cells = _cells(self.by_subgroup, by="subgroup")
            section.sheets.append(Sheet("differences-by-subgroup", caption, cells))
            section.plots.append(Plot("differences", "Each subgroup's difference", self._plot))
        return section

    def _plot(self) -> Figure:
        lines = self.by_subgroup
        figure, ax = new_panel(1.3 + 0.27 * len(lines))
        places = np.arange(len(lines))
        ax.axvline(0, c=MUTED, lw=0.8)
        ax.hlines(places, lines.low, lines.high, color=PALETTE[0], alpha=0.5)
        ax.scatter(lines.difference, places, 25, PALETTE[0], zorder=3)
        ax.set_yticks(places, [label(name, 20) for name in lines.subgroup])
        ax.set_xlabel(f"{wording.metric_name(self.lead)}: this model less the other")
        ax.locator_params(axis="x", nbins=4)
        stripe(ax, len(lines))
        return figure


def compare_targets(
    by_target: Sequence[Scored], others: Sequence[Cases], seed: int
) -> dict[str, Comparison]:
    """Where either model has several targets, they are paired by name."""
    if len(by_target) == len(others) == 1:
        return {by_target[0].cases.target: compare(by_target[0], others[0], seed)}
    rivals = {each.target: each for each in others}
    shared = [each for each in by_target if each.cases.target in rivals]
    if not shared:
        raise InputError("The two models have no target in common. hetk inspect shows each one's.")
    return {each.cases.target: compare(each, rivals[each.cases.target], seed) for each in shared}


def compare(scored: Scored, other: Cases, seed: int) -> Comparison:
    """`other` has the same rows, for the other model. The weights and groups are `scored`'s."""
    rival = score_cases(_aligned(other, scored), seed, has_intervals=False)
    cases = scored.cases
    found = [] if cases.by is None else subgroups(cases.by)
    lines = list(_differences(scored, rival, _ALL_ROWS, np.arange(len(cases)), scored.draws, seed))
    for name, rows in found:
        draws = min(scored.draws, _DRAWS_IN_ALL_SUBGROUPS // len(found))
        lines += _differences(scored, rival, name, rows, draws, seed)
    comparison = Comparison(pd.DataFrame(lines, columns=DIFFERENCE_COLUMNS), lead="")
    defined = list(comparison.overall.dropna(subset="difference").metric)
    kind = cases.model.kind
    preferred = [name for name in (kind.default_metric, *kind.summary_metrics) if name in defined]
    return replace(comparison, lead=next(iter(preferred + defined), kind.default_metric))


def _aligned(other: Cases, scored: Scored) -> Cases:
    """The other model's cases, with the first model's rows, positive class, weights and groups."""
    model, rival = scored.cases.model, other.model
    labels = [
        None if each.classes is None else sorted(map(str, each.labels)) for each in (model, rival)
    ]
    if model.kind.problem != rival.kind.problem or labels[0] != labels[1]:
        raise InputError(
            "The two models must predict the same kind of target, with the same classes. "
            "hetk inspect shows what each predicts."
        )
    other = other[scored.rows].with_positive(model.positive)
    own, theirs = (pd.Series(each.truth_values()).map(str) for each in (scored.cases, other))
    if not own.equals(theirs):
        raise InputError(
            f"The models are scored against different values: '{scored.cases.target}' and "
            f"'{other.target}'. Name the column of true values with --target."
        )
    return replace(other, weights=scored.cases.weights, groups=scored.cases.groups, by=None)


def _differences(
    scored: Scored, rival: Scored, name: str, rows: np.ndarray, draws: int, seed: int
) -> Iterator[tuple[object, ...]]:
    targets, rival_targets = scored.cases[rows].targets, rival.cases[rows].targets
    of_this, of_other = measurer(scored, rows), measurer(rival, rows)
    rival_targets = replace(rival_targets, naive_errors=targets.naive_errors)  # one unit for MASE

    def differences(drawn: Targets) -> dict[str, float]:
        this = of_this(drawn)
        other = of_other(replace(rival_targets, weights=drawn.weights))
        return {metric: this[metric] - other[metric] for metric in this if metric in other}

    has_enough = len(targets.units) >= FEWEST_UNITS
    ends = bootstrap.intervals(targets, differences, draws, seed) if has_enough else {}
    values = of_this(targets)
    for metric, difference in differences(targets).items():
        low, high = ends.get(metric, (np.nan, np.nan))
        least = _ROUNDING * abs(values[metric])
        favoured = _FAVOURED[sign_of(metric) * (int(low > least) - int(high < -least))]
        figures = values[metric], values[metric] - difference, difference, low, high
        yield name, len(rows), metric, *figures, favoured


def _cells(lines: pd.DataFrame, by: str) -> pd.DataFrame:
    return pd.DataFrame(
        {
            by: lines[by],
            "this model": lines.value.map(wording.amount),
            "the other": lines.against.map(wording.amount),
            "difference (95%)": list(map(wording.within, lines.difference, lines.low, lines.high)),
            "favours": lines.favours,
        }
    )
