"""What a student reads in a text: its `Words`, and any number that it starts with."""

import unicodedata

import numpy as np
import pandas as pd

from hetk_cli.auto.features.words import SEPARATORS, Words
from hetk_cli.encoding.schema import UNSEEN
from hetk_cli.export.graph import DOUBLE, FLOAT, Graph

_WHOLE_DIGITS = 15
_DECIMALS = 9
_DIGITS_WITH_BIT = {1: "[13579]", 2: "[2367]", 4: "[4567]", 8: "[89]"}


def as_read(graph: Graph, cells: str, codes: str, levels: pd.Index) -> str:
    """The level that each cell stands for; "" if it is missing; or the cell, if it is unseen."""
    by_code = graph.strings(["", "", *levels])
    return graph.Where(graph.Equal(codes, UNSEEN), cells, graph.Gather(by_code, codes))


def embedded_words(graph: Graph, texts: str, words: Words, lines: np.ndarray) -> str:
    """For each text, the sum of its words' `lines` over the root of the number of its words.

    `lines` has one for each word of the vocabulary. The result is float32, of shape (rows, width).
    """
    # One more row has a word, so that no tensor below is ever empty.
    texts = graph.Concat(texts, graph.strings(["x"]), axis=0)
    row_count = graph.Shape(texts)
    pieces = texts
    owners = graph.Range(0, graph.Squeeze(row_count), 1)
    for separator in SEPARATORS:
        pieces, owners = _split(graph, pieces, owners, separator)

    positions = {unicodedata.normalize("NFD", k): at for k, at in words.positions.items()}
    positions |= words.positions | {"": len(lines)}  # a table may not be empty
    which = graph.LabelEncoder(
        pieces,
        keys_strings=list(positions),
        values_int64s=list(positions.values()),
        default_int64=len(lines),
    )
    # An unknown word adds nothing but to the count, which is summed as one more column.
    with_unknown = np.vstack([lines, np.zeros_like(lines, shape=(1, lines.shape[1]))])
    with_count = np.hstack([with_unknown, np.ones_like(lines, shape=(len(with_unknown), 1))])
    terms = graph.Gather(graph.Cast(with_count, to=FLOAT), which)
    zeros = graph.ConstantOfShape(graph.Concat(row_count, [with_count.shape[1]], axis=0))
    places = graph.Expand(graph.Unsqueeze(owners, [1]), graph.Shape(terms))
    sums = graph.Slice(graph.ScatterElements(zeros, places, terms, reduction="add"), [0], [-1])
    counts = graph.Max(graph.Gather(sums, [-1], axis=1), np.float32(1))
    return graph.Div(graph.Slice(sums, [0], [-1], [1]), graph.Sqrt(counts))


def leading_number(graph: Graph, texts: str) -> str:
    """As `leading_numbers`: 796 for "796cc", and NaN for a text that starts with no number.

    ONNX can test a pattern but not extract one. So a pattern asks for each bit of each digit.
    """

    def starts_with(pattern: str) -> str:
        return graph.RegexFullMatch(texts, pattern=f"(?s)[$€£]?{pattern}")

    bits, values = [], []
    for bit, digit in _DIGITS_WITH_BIT.items():
        for place in range(_WHOLE_DIGITS):
            bits.append(starts_with(rf"\d*{digit}\d{{{place}}}(\D.*)?"))
            values.append(bit * 10.0**place)
        for place in range(_DECIMALS):
            bits.append(starts_with(rf"\d+\.\d{{{place}}}{digit}.*"))
            values.append(bit / 10.0 ** (place + 1))
    number = graph.MatMul(graph.Cast(graph.columns(bits), to=DOUBLE), np.array(values))
    return graph.Where(starts_with(r"\d.*"), number, np.nan)


def _split(graph: Graph, pieces: str, owners: str, separator: str) -> tuple[str, str]:
    """The pieces between separators that are not empty, as one vector, and the row of each."""
    parts = graph.split(pieces, delimiter=separator)
    owners = graph.Expand(graph.Unsqueeze(owners, [1]), graph.Shape(parts))
    is_filled = graph.Reshape(graph.Not(graph.Equal(parts, graph.strings([""]))), [-1])
    return graph.Compress(parts, is_filled), graph.Compress(owners, is_filled)
