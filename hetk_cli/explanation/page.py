"""A model's reasons in words, for the terminal and the page."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
from tabulate import tabulate

from hetk_cli.explanation import plots
from hetk_cli.explanation.model_output import ModelOutput
from hetk_cli.explanation.reasons import Reasons, RowReasons
from hetk_cli.fitting.fitted import Fitted
from hetk_cli.report import wording
from hetk_cli.report.sections import Plot, Section
from hetk_cli.report.sheets import Sheet

_MOST_ROWS = 10  # that are explained on the page and the terminal; the CSV files have all
_MOST_CELLS = 40  # of each precedent on the page
_MOST_LINES = 10  # of a table on the terminal
_WIDEST_CELL = 60  # characters, on the terminal
_WORD_HEADERS = ["column", "word", "moves the", "effect"]


def summary(reasons: Reasons) -> str:
    table = reasons.importance.table.dropna()
    lines = [(name, plots.brief(value)) for name, value in table.to_numpy()]
    parts = [_tabulate(lines, ["column", "importance"]), _about_importance(reasons)]
    parts += _words_table(reasons.words)
    for row in reasons.rows[:_MOST_ROWS]:
        shares = row.contributions.shares.sort_values(key=np.abs, ascending=False)
        cells = row.case.texts().iloc[0]
        told = [
            (name, _shortened(cells.get(name, "")), plots.brief(share, "+"))
            for name, share in shares.items()
        ]
        parts += [
            f"Row {row.position}. {_about_row(row)}",
            _tabulate(told, ["column", "cell", "contribution"]),
            *_words_table(row.words),
        ]
    return "\n\n".join(parts)


def page(reasons: Reasons) -> Section:
    cases, table = reasons.cases, reasons.importance.table
    leading = table.column[table.importance > table.importance.max() / 10][:3].tolist()
    title = f"rests most on {', '.join(leading)}" if leading else "gains from no column"
    return Section(
        f"The model of {cases.target} {title}",
        lines=[_about_importance(reasons)],
        warnings=list(cases.warnings),
        plots=[Plot("importance", "Each column's importance", partial(plots.importance, reasons))],
        note=(
            "Columns that carry the same information can cover for each other. This shows what "
            "the model uses, which need not be what causes the outcome."
        ),
        parts=[
            *(_row_section(row, table.column) for row in reasons.rows[:_MOST_ROWS]),
            *([_words_section(reasons)] if len(reasons.words) else []),
            *([_effects_section(reasons)] if reasons.effects else []),
            *([_warps_section(reasons)] if reasons.warps else []),
        ],
    )


def _about_importance(reasons: Reasons) -> str:
    table, metric, rows, shuffles = reasons.importance
    if metric:
        harm = f"how much worse {wording.metric_name(metric)} gets"
    else:
        harm = f"how far the {ModelOutput(reasons.cases.model).noun} moves on average"
    kind = "training" if reasons.cases.model.has_cells else "typical"
    where = f"{rows:,} {kind} rows" if reasons.on_training else f"{rows:,} rows"
    times = f" (the mean of {shuffles} shuffles)" if shuffles > 1 else ""
    why = "" if metric else " With enough labelled rows, it would be the fall of a score."
    if (probed := table.importance.count()) < len(table):
        why += (
            f" Of {len(table):,} columns, only the {probed} that moved the answers most in a few "
            "trials were measured."
        )
    return f"A column's importance is {harm} when its cells are shuffled among {where}{times}.{why}"


def _word_lines(words: pd.DataFrame) -> list[list[str]]:
    return [
        [line.column, line.word, line.answer, plots.brief(line.effect, "+")]
        for line in words.itertuples()
    ]


def _words_table(words: pd.DataFrame) -> list[str]:
    return [_tabulate(_word_lines(words)[:_MOST_LINES], _WORD_HEADERS)] if len(words) else []


def _words_sheet(name: str, words: pd.DataFrame) -> Sheet:
    caption = "A word's effect is the answer with it, less the answer when it is struck out."
    return Sheet(name, caption, pd.DataFrame(_word_lines(words), columns=_WORD_HEADERS))


def _words_section(reasons: Reasons) -> Section:
    return Section(
        "Words",
        lines=["Among the commoner words of these rows, those that move the answers most."],
        sheets=[_words_sheet("words", reasons.words)],
    )


def _effects_section(reasons: Reasons) -> Section:
    noun = ModelOutput(reasons.cases.model).noun
    return Section(
        "Effects",
        lines=[
            f"The mean {noun} when every row is given the same value in one column, and keeps its "
            "other cells. The plots share one scale. Ticks along an axis mark the column's deciles."
        ],
        plots=[
            Plot(
                f"effect-{k}", f"The effect of {each.column}", partial(plots.effect, reasons, each)
            )
            for k, each in enumerate(reasons.effects, 1)
        ],
    )


def _warps_section(reasons: Reasons) -> Section:
    return Section(
        "Warps",
        lines=[
            "The model has learnt to stretch each numeric column. Where a line is steep, a small "
            "difference sets two rows apart. Where it is flat, the model takes the values as alike."
        ],
        plots=[
            Plot(f"warp-{k}", f"The warp of {name}", partial(plots.warp, reasons, name))
            for k, name in enumerate(reasons.warps, 1)
        ],
    )


def _about_row(row: RowReasons) -> str:
    name, _, baseline, answer = row.contributions
    (truth,) = row.case.truth_values()
    known = "" if pd.isna(truth) else f" Its true {row.case.target} is {_target_text(truth)}."
    if known and row.case.events is not None and not row.case.events[0]:
        known = f" It had no event by a {row.case.target} of {_target_text(truth)}."
    return (
        f"The {name} is {wording.amount(answer)}, against a baseline of "
        f"{wording.amount(baseline)} for the average row.{known}"
    )


def _row_section(row: RowReasons, by_importance: pd.Series) -> Section:
    draw = partial(plots.contributions, row)
    section = Section(
        f"Row {row.position}",
        lines=[f"{_about_row(row)} The columns' contributions add up to the difference."],
        plots=[Plot(f"row-{row.position}", "What each column contributes", draw)],
    )
    section.sheets = []
    if len(row.words):
        section.sheets.append(_words_sheet(f"words-{row.position}", row.words))
    if row.precedents is None:
        section.note = "The model keeps no kernel of its training rows, so there are no precedents."
    else:
        section.sheets.append(_precedents_sheet(row, by_importance))
    return section


def _precedents_sheet(row: RowReasons, by_importance: pd.Series) -> Sheet:
    """A column for each row, since a table may have far more columns than fit across a page."""
    assert row.precedents
    positions, similarities, targets, cases = row.precedents
    truths = [*row.case.truth_values(), *targets]
    lines = [
        ["similarity", "", *(f"{each:.3f}" for each in similarities)],
        [row.case.target, *map(_target_text, truths)],
    ]
    if cases is not None:
        cells = pd.concat([row.case.texts(), cases.texts()])[by_importance[:_MOST_CELLS]].T
        lines += [[name, *texts] for name, texts in cells.iterrows()]
    header = ["", f"row {row.position}", *(f"training row {each}" for each in positions)]
    bold = {
        (at, place)
        for at, line in enumerate(lines[2:], 2)
        for place in range(2, len(line))
        if line[place] != line[1]
    }
    caption = _about_precedents(row.case.model)
    return Sheet(f"precedents-{row.position}", caption, pd.DataFrame(lines, columns=header), bold)


def _about_precedents(model: Fitted) -> str:
    sentences = [
        "Precedents: the training rows that the model finds most like this row.",
        "Equal rows have a similarity of 1. Rows count from 0.",
    ]
    if (examples := model.examples) and len(examples) < examples.among:
        sentences.append(
            f"They are from the {len(examples):,} rows of {examples.among:,} that it keeps."
        )
    if model.has_cells:
        sentences.append("Cells that differ from this row's are in bold.")
    else:
        sentences.append("To see their cells, pass --training with the training file.")
    return " ".join(sentences)


def _shortened(cell: str) -> str:
    return cell if len(cell) <= _WIDEST_CELL else f"{cell[: _WIDEST_CELL - 1]}…"


def _target_text(value: object) -> str:
    return "" if pd.isna(value) else f"{value:.10g}" if isinstance(value, float) else str(value)


def _tabulate(lines: Sequence[Sequence[str]], headers: list[str]) -> str:
    align = ["left"] * (len(headers) - 1) + ["right"]
    text = tabulate(lines[:_MOST_LINES], headers, colalign=align, disable_numparse=True)
    return text + (f"\nand {len(lines) - _MOST_LINES:,} more" if len(lines) > _MOST_LINES else "")
