"""A drift's findings in words and plots, for the terminal and the page."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, PercentFormatter
from tabulate import tabulate

from hetk_cli.data.checks.common import listed
from hetk_cli.encoding.hidden_levels import is_hidden
from hetk_cli.encoding.schema import FIRST_LEVEL, day_text
from hetk_cli.explanation.model_output import ModelOutput
from hetk_cli.monitoring.shifts import LevelTally
from hetk_cli.monitoring.watching import FALSE_ALARMS, Findings
from hetk_cli.report import wording
from hetk_cli.report.plots.style import PALETTE, label, new_panel
from hetk_cli.report.sections import Plot, Section
from hetk_cli.report.sheets import Sheet

_MOST_LINES = 15
_MOST_PLOTS = 9
_MOST_ANSWERS = 6
_MOST_LEVELS = 10
_SIDES = ("training", PALETTE[-1]), ("new rows", PALETTE[0])
_METHOD = (
    "shift is the largest difference in the share of rows up to a value, with a level, or missing. "
    f"Chance takes any column past its limit in under {FALSE_ALARMS:.0%} of samples. reliance is "
    "how far the column moves the model's answers, as a share."
)


def summary(findings: Findings) -> str:
    cells = _cells(findings)
    text = tabulate(cells[:_MOST_LINES], "keys", showindex=False, disable_numparse=True)
    if len(cells) > _MOST_LINES:
        text += f"\nand {len(cells) - _MOST_LINES:,} more"
    return "\n".join([text, "", f"{_headline(findings)}.", *_lines(findings), _METHOD])


def page(findings: Findings) -> Section:
    of_answers = [
        Plot(
            f"answer-{at + 1}",
            f"The {name}, before and after",
            partial(_answer, findings, at, name),
        )
        for at, name in enumerate(_answer_names(findings))
    ]
    of_columns = [
        Plot(f"column-{at + 1}", f"{name}, before and after", partial(_column, findings, name))
        for at, name in enumerate(findings.table.column[:_MOST_PLOTS])
    ]
    return Section(
        _headline(findings),
        lines=list(_lines(findings)),
        sheets=[Sheet("drift", _METHOD, _cells(findings))],
        parts=[
            Section("The predictions", plots=of_answers),
            Section("The columns", plots=of_columns),
        ],
    )


def _headline(findings: Findings) -> str:
    shifted = list(findings.table.column[findings.table.shifted])
    if not shifted:
        return f"No column has shifted in these {findings.rows:,} rows"
    verb = "has" if len(shifted) == 1 else "have"
    return f"{listed(shifted, most=3)} {verb} shifted in these {findings.rows:,} rows"


def _lines(findings: Findings) -> Iterator[str]:
    if findings.later:
        yield f"Times have moved on in {listed(sorted(findings.later))}, which counts as no shift."
    for at, name in enumerate(_answer_names(findings)):
        now = f"The mean {name} is {wording.amount(findings.new_answers[:, at].mean())}"
        if findings.old_answers is None:
            yield f"{now}. The model keeps none from training to set beside it."
        else:
            yield f"{now}; in training it was {wording.amount(findings.old_answers[:, at].mean())}."


def _answer_names(findings: Findings) -> list[str]:
    model = findings.model
    names = [
        f"{name} ({own.inputs.target})" if model.parts else name
        for own in model.by_target
        for name in ModelOutput(own).names
    ]
    return names[:_MOST_ANSWERS]


def _cells(findings: Findings) -> pd.DataFrame:
    table = findings.table
    verdicts = np.where(
        table.column.isin(findings.later), "later", np.where(table.shifted, "yes", "")
    )
    shares = {name: table[name].map("{:.1%}".format) for name in ("shift", "limit", "reliance")}
    return pd.DataFrame({"column": table.column, "shifted": verdicts, **shares})


def _answer(findings: Findings, at: int, name: str) -> Figure:
    figure, ax = new_panel(3.0)
    old = np.empty(0) if findings.old_answers is None else findings.old_answers[:, at]
    _draw_numbers(ax, old, findings.new_answers[:, at])
    ax.set_title(label(name, 40), size="medium")
    return figure


def _column(findings: Findings, name: str) -> Figure:
    figure, ax = new_panel(3.0)
    old, new = findings.old.column(name)[0], findings.new.column(name)[0]
    if isinstance(tally := findings.tallies[name], LevelTally):
        _draw_levels(ax, tally, findings.model.inputs.schema.levels[name], old, new)
    else:
        _draw_numbers(ax, old, new)
        if name in findings.model.inputs.date_names:
            ax.xaxis.set_major_formatter(FuncFormatter(lambda days, _: day_text(round(days))))
            ax.locator_params(axis="x", nbins=3)
    ax.set_title(label(name, 40), size="medium")
    return figure


def _draw_numbers(ax: Axes, old: np.ndarray, new: np.ndarray) -> None:
    """Cumulative shares: the shift is the widest gap between the two curves."""
    for values, (side, colour) in zip((old, new), _SIDES, strict=True):
        if len(values):
            missing = np.isnan(values).mean()
            name = f"{side}, {missing:.0%} missing" if missing >= 0.005 else side
            known = np.sort(values[~np.isnan(values)])
            shares = np.arange(1, len(known) + 1) / max(len(known), 1)
            ax.step(
                np.r_[known[:1], known],
                np.r_[0 * shares[:1], shares],
                where="post",
                c=colour,
                label=name,
            )
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.set_ylabel("rows up to this value")
    ax.locator_params(axis="x", nbins=4)
    ax.legend(loc="best", fontsize="small")


def _draw_levels(
    ax: Axes, tally: LevelTally, levels: pd.Index, old: np.ndarray, new: np.ndarray
) -> None:
    names = ["(missing)", *levels[tally.common[1:] - FIRST_LEVEL], "(others)"]
    names = ["(a hidden level)" if is_hidden(name) else name for name in names]
    shares = np.array([tally.counts(each) / len(each) for each in (old, new)])
    most_changed = np.argsort(-np.ptp(shares, axis=0), kind="stable")
    shown = most_changed[shares.sum(axis=0)[most_changed] > 0][:_MOST_LEVELS]
    places = np.arange(len(shown))
    for own, offset, (side, colour) in zip(shares, (-0.2, 0.2), _SIDES, strict=True):
        ax.barh(places + offset, own[shown], 0.38, color=colour, label=side)
    ax.set_yticks(places, [label(names[at], 18) for at in shown])
    ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.invert_yaxis()
    ax.grid(False, axis="y")
    ax.margins(x=0.4)
    ax.legend(loc="best", fontsize="small")
