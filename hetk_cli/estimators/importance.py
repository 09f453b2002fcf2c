"""How far each column moves a model's answers. It needs no targets, so any saved model has it."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from hetk_cli.encoding.rows import Rows
from hetk_cli.errors import InputError
from hetk_cli.fitting.fitted import Fitted

_ROWS = 1000
_NANOSECONDS_FOR_GIVEN = 2e9


def column_shares(model: Fitted, given: Rows | None = None) -> dict[str, float]:
    """The mean change in the answer when a column's cells change rows. They sum to 1, or are 0.

    The cells are those of typical rows. Any `given` rows join them, and bring the texts.
    """
    if model.parts:
        by_target = pd.DataFrame(column_shares(own, given) for own in model.by_target).sum()
        return (by_target / (by_target.sum() or 1)).to_dict()
    if (cells := model.typical_cells()) is None:
        raise InputError("The model keeps no typical rows to shuffle. Fit it again.")
    if model.lacks_its_texts and given is None:
        raise InputError(
            "The model was saved without its training texts, so it has none to shuffle. "
            "Use hetk.explain(model, X).importance, or save it with keep_rows=True."
        )
    count = _ROWS
    if given is not None:  # a report on new rows needs only a rough order
        nanoseconds = len(given.layout.names) * model.predictor.cost_per_row()
        count = int(np.clip(_NANOSECONDS_FOR_GIVEN / nanoseconds, 20, _ROWS))
    rng = np.random.default_rng(0)
    own_rows, donor_rows = rng.integers(len(cells), size=(2, count))
    own = model.inputs.schema.rows(cells.iloc[own_rows])
    donors = model.inputs.schema.rows(cells.iloc[donor_rows])
    if given is not None:
        own = given[rng.integers(len(given), size=count)]
        shuffled = given[rng.integers(len(given), size=count)]
        for name in given.layout.text:
            donors = _with_column_of(shuffled, donors, name)
    answers = partial(model.kind.answers, reading=model.reading)
    intact = answers(model.scores(own))
    moves = [
        np.abs(answers(model.scores(_with_column_of(donors, own, name))) - intact).mean()
        for name in own.layout.names
    ]
    return dict(zip(own.layout.names, np.divide(moves, sum(moves) or 1), strict=True))


def _with_column_of(donors: Rows, own: Rows, name: str) -> Rows:
    """The `own` rows, with the donors' cells in one column."""
    mixed = {}
    for part in "numbers", "codes", "text":
        if names := getattr(own.layout, part):
            is_taken = [each == name for each in names]
            mixed[part] = np.where(is_taken, getattr(donors, part), getattr(own, part))
    return replace(own, **mixed)
