"""Which words of a text matter: how far the answer moves when one word is struck out of it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from hetk_cli.auto.features.phrases import has_several_words, words_of
from hetk_cli.encoding.rows import Rows
from hetk_cli.explanation.model_output import ModelOutput
from hetk_cli.sampling import sample_positions

COLUMNS = ["column", "word", "rows", "answer", "effect"]

_SAMPLE_ROWS = 1000
_MOST_WORDS = 400  # of one column that are tried, the commonest first
_ROWS_OF_A_WORD = 6
_KEPT = 20  # for each column


def word_effects(outputs: ModelOutput, cells: pd.DataFrame, fewest_rows: int) -> pd.DataFrame:
    """The words with the largest mean effect, among those that at least `fewest_rows` have.

    An *effect* is the answer with the word, less the answer without it.
    """
    raw = outputs.raw(cells.iloc[sample_positions(len(cells), at_most=_SAMPLE_ROWS)])
    lines = [
        line
        for text in range(len(raw.layout.text))
        for line in _of_column(outputs, raw, text, fewest_rows)
    ]
    table = pd.DataFrame(lines, columns=COLUMNS)
    table = table[table.effect != 0].sort_values("effect", key=np.abs, ascending=False)
    return table.groupby("column").head(_KEPT).reset_index(drop=True)


def _of_column(
    outputs: ModelOutput, raw: Rows, text: int, fewest_rows: int
) -> Iterator[tuple[str, str, int, str, float]]:
    assert raw.text is not None
    if not has_several_words(raw.text[:, text]):
        return
    words = words_of(raw.text[:, text]).to_pylist()
    rows_with = _rows_with_each(words)
    common = [word for word, rows in rows_with.items() if word and len(rows) >= fewest_rows]
    tried = sorted(common, key=lambda word: -len(rows_with[word]))[:_MOST_WORDS]
    trials = [(word, row) for word in tried for row in rows_with[word][:_ROWS_OF_A_WORD]]
    if not trials:
        return

    rows = np.array([row for _, row in trials])
    whole = outputs(_with_texts(raw, text, [" ".join(own) for own in words]))
    struck = [" ".join(each for each in words[row] if each != word) for word, row in trials]
    effects = whole[rows] - outputs(_with_texts(raw[rows], text, struck))
    means = pd.DataFrame(effects).groupby([word for word, _ in trials], sort=False).mean()
    for word, of_outputs in zip(means.index, means.to_numpy(), strict=True):
        output = int(np.abs(of_outputs).argmax())
        name = raw.layout.text[text]
        yield name, word, len(rows_with[word]), outputs.names[output], of_outputs[output]


def _rows_with_each(words: list[list[str]]) -> dict[str, list[int]]:
    rows_with = defaultdict(list)
    for row, own in enumerate(words):
        for word in dict.fromkeys(own):
            rows_with[word].append(row)
    return rows_with


def _with_texts(raw: Rows, text: int, strings: list[str]) -> Rows:
    assert raw.text is not None
    texts = raw.text.copy()
    texts[:, text] = strings
    return replace(raw, text=texts)
