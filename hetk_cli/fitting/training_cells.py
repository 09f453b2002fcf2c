"""A model without the cells of its training rows, as it is stored; and with those put back."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from hetk_cli.compact.blurring import blurred
from hetk_cli.data.columns.levels import spell
from hetk_cli.encoding.hidden_levels import is_hidden, with_rare_hidden
from hetk_cli.encoding.rows import Rows
from hetk_cli.encoding.schema import FIRST_LEVEL, Schema
from hetk_cli.errors import InputError
from hetk_cli.fitting.examples import Marginals, digests_of
from hetk_cli.fitting.fitted import Fitted
from hetk_cli.sampling import sample_positions

ROWS_FOR_MARGINALS = 5000
_ROWS_FOR_ANSWERS = 1000


def without_cells(model: Fitted) -> Fitted:
    """The same predictions, from a model that holds its training rows only in encoded form.

    Rare levels become digests, and each column's quantiles take over as the typical rows.
    """
    examples = model.examples
    if examples is None or examples.numbers is None or examples.codes is None:
        return model
    schema = model.inputs.schema
    raw = Rows(numbers=examples.numbers, codes=examples.codes, layout=schema.layout)
    inputs = replace(
        model.inputs,
        schema=_hiding_rare_levels(
            schema, raw, shown=model.past.named_columns if model.past else ()
        ),
        # The reason for a column's type may quote one of its cells.
        typed=tuple(replace(column, reason="") for column in model.inputs.typed),
    )
    return replace(
        model,
        inputs=inputs,
        examples=examples.without_cells(model.encoded_examples() if model.kernel else None),
        marginals=_blurred_marginals(raw, blurred_answers(model, _example_rows(model))),
    )


def with_cells(model: Fitted, training: pd.DataFrame) -> Fitted:
    """The model with the cells of its examples, found among the typed rows of `training`."""
    if model.examples is None:
        raise InputError(
            "This model keeps no trace of its training rows, so it has no precedents to show. "
            "Leave out --training, or fit it again without --compact."
        )
    if model.has_cells:
        return model
    schema = model.inputs.schema
    raw = schema.rows(training)
    rows = _places_of(model.examples.row_digests(), among=digests_of(raw))
    if len(absent := np.flatnonzero(rows < 0)):
        raise InputError(
            f"The --training file lacks {len(absent):,} of the model's training rows, such as "
            f"row {model.examples.positions[absent[0]]}. Give the file as it was for hetk fit."
        )
    inputs = replace(model.inputs, schema=_showing_rare_levels(schema, raw, training))
    return replace(model, inputs=inputs, examples=model.examples.with_cells(raw[rows]))


def usual_answers(model: Fitted) -> np.ndarray | None:
    """A sample of the model's answers for its training rows, if it has kept enough to tell."""
    if model.has_cells:
        return blurred_answers(model, _example_rows(model))
    return model.marginals.answers if model.marginals else None


def blurred_answers(model: Fitted, raw: Rows) -> np.ndarray:
    """Those for a sample of these rows, each shared with some others so that it tells of none."""
    scores = model.scores(raw[sample_positions(len(raw), at_most=_ROWS_FOR_ANSWERS)])
    return np.column_stack([blurred(each) for each in model.kind.answers(scores, model.reading).T])


def _example_rows(model: Fitted) -> Rows:
    assert model.examples is not None
    cells = model.examples.cells(model.inputs.schema)
    return model.inputs.schema.rows(
        cells.iloc[sample_positions(len(cells), at_most=_ROWS_FOR_ANSWERS)]
    )


def _hiding_rare_levels(schema: Schema, raw: Rows, shown: Collection[str]) -> Schema:
    levels = dict(schema.levels)
    for (name, own), codes in zip(schema.levels.items(), raw.codes.T, strict=True):
        if name in shown:
            continue
        counts = np.bincount(codes, minlength=FIRST_LEVEL + len(own))[FIRST_LEVEL:]
        levels[name] = with_rare_hidden(own, counts, is_text=name in schema.text)
    hidden = tuple(name for name, own in levels.items() if any(map(is_hidden, own)))
    return replace(schema, levels=levels, hidden=hidden)


def _showing_rare_levels(schema: Schema, raw: Rows, training: pd.DataFrame) -> Schema:
    levels = dict(schema.levels)
    for name in schema.hidden:
        codes = raw.codes[:, schema.layout.codes.index(name)]
        present, first_rows = np.unique(codes, return_index=True)
        is_level = present >= FIRST_LEVEL
        spellings = levels[name].to_numpy(object, copy=True)
        cells = training[name].iloc[first_rows[is_level]]
        spellings[present[is_level] - FIRST_LEVEL] = [spell(cell) for cell in cells]
        levels[name] = pd.Index(spellings, dtype=object)
    return replace(schema, levels=levels)


def _blurred_marginals(raw: Rows, answers: np.ndarray) -> Marginals:
    sample = raw[sample_positions(len(raw), at_most=ROWS_FOR_MARGINALS)]
    numbers = np.empty_like(sample.numbers)
    for column, values in enumerate(sample.numbers.T):
        numbers[:, column] = blurred(values)
    return Marginals.of(replace(sample, numbers=numbers), answers)


def _places_of(digests: np.ndarray, *, among: np.ndarray) -> np.ndarray:
    """Where each of `digests` first occurs `among` the others, or −1."""
    distinct, first_places = np.unique(among, return_index=True)
    found = pd.Index(distinct).get_indexer(digests)
    return np.append(first_places, -1)[found]
