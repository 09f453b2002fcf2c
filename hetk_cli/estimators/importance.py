"""How far each column moves a model's answers. It needs no targets, so any saved model has it."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from hetk_cli.encoding.rows import Rows
from hetk_cli.errors import InputError
from hetk_cli.fitting.fitted import Fitted

_ROWS = 1000


def column_shares(model: Fitted) -> dict[str, float]:
    """The mean change in the answer when a column's cells change rows. They sum to 1, or are 0."""
    if model.parts:
        by_target = pd.DataFrame(map(column_shares, model.by_target)).sum()
        return (by_target / (by_target.sum() or 1)).to_dict()
    if (cells := model.typical_cells()) is None:
        raise InputError("The model keeps no typical rows to shuffle. Fit it again.")
    if model.lacks_its_texts:
        raise InputError(
            "The model was saved without its training texts, so it has none to shuffle. "
            "Use hetk.explain(model, X).importance, or save it with keep_rows=True."
        )
    own_rows, donor_rows = np.random.default_rng(0).integers(len(cells), size=(2, _ROWS))
    own = model.inputs.schema.rows(cells.iloc[own_rows])
    donors = model.inputs.schema.rows(cells.iloc[donor_rows])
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
