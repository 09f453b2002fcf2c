"""From strings to the codes of levels, by a table that the model's own `LevelMatcher` fills."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

import pandas as pd

from hetk_cli.data.columns.casing import casings
from hetk_cli.data.columns.cells import BLANKS
from hetk_cli.encoding.schema import MISSING, UNSEEN
from hetk_cli.export.graph import Graph
from hetk_cli.fitting.validation.columns import Inputs
from hetk_cli.fitting.validation.levels import MISSING_TO_PANDAS, NO_AND_YES

_NUMBER = re.compile(r"([-+]?)0*(\d{1,15})(?:\.(\d*?)0*)?")
_MOST_DIGITS = 15
_MOST_DECIMALS = 6


def trimmed(graph: Graph, cells: str, levels: pd.Index) -> str:
    """The cells without spaces at their ends, unless those are all that sets two levels apart."""
    if len({level.strip(" ") for level in levels}) < len(levels):
        return cells
    # If all cells were empty there would be no column to take, so one more cell is added.
    padded = graph.Concat(cells, graph.strings(["x"]), axis=0)
    first_pieces = graph.Gather(graph.split(padded, maxsplit=0), 0, axis=1)
    return graph.Slice(first_pieces, [0], [-1])


def codes(graph: Graph, cells: str, inputs: Inputs, name: str) -> str:
    table = _table(inputs, name)
    return graph.LabelEncoder(
        cells, keys_strings=list(table), values_int64s=list(table.values()), default_int64=UNSEEN
    )


def _table(inputs: Inputs, name: str) -> dict[str, int]:
    """Each spelling that is worth a try and that is not unseen, with its code."""
    matcher = inputs.level_matcher(name)
    levels = inputs.schema.levels[name]
    words = [word for pair in NO_AND_YES for word in pair]
    tried = sorted(set(_spellings([*levels, *matcher.column.missing, *words])))
    tried += [*BLANKS - {""}, *MISSING_TO_PANDAS]
    strange = [text for text in tried if text and text not in levels]
    meant = dict(zip(strange, matcher.guessed(matcher.respelt(strange)), strict=True))
    meant |= {"": matcher.stand_in} | {level: level for level in levels}

    known = {text: level for text, level in meant.items() if level is not None}
    table = dict.fromkeys(meant, MISSING)
    table |= zip(known, inputs.schema.codes_of(name, list(known.values())).tolist(), strict=True)
    return {text: code for text, code in table.items() if code != UNSEEN}


def _spellings(texts: Iterable[str]) -> Iterator[str]:
    """How a file or another program may write each text."""
    for text in map(str.strip, texts):
        for casing in {text, *casings(text)}:
            yield unicodedata.normalize("NFC", casing)
            yield unicodedata.normalize("NFD", casing)
        yield f"{text} 00:00:00"
        if number := _NUMBER.fullmatch(text):
            sign, whole, fraction = number.groups(default="")
            for width in range(1, _MOST_DECIMALS + 1):
                yield f"{sign}{whole}.{fraction:0<{width}}"
            for width in range(1, _MOST_DIGITS + 1):
                yield sign + whole.zfill(width) + (f".{fraction}" if fraction else "")
