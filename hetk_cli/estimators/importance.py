"""How far each column moves a model's answers. It needs no targets, so any saved model has it."""

from dataclasses import replace

import numpy as np

from hetk_cli.errors import InputError
from hetk_cli.fitting.fitted import Fitted
from hetk_cli.targets.scores import probabilities

_ROWS = 1000


def column_shares(model: Fitted) -> dict[str, float]:
    """The mean change in the answer when a column's cells change rows. They sum to 1, or are 0."""
    if (cells := model.typical_cells()) is None:
        raise InputError("The model keeps no typical rows to shuffle. Fit it again.")
    if not model.has_cells and set(model.inputs.schema.text) & set(model.inputs.schema.hidden):
        raise InputError(
            "The model was saved without its training texts, so it has none to shuffle. "
            "Use hetk.explain(model, X).importance, or save it with keep_rows=True."
        )
    rng, schema = np.random.default_rng(0), model.inputs.schema
    own, donors = (schema.rows(cells.iloc[at]) for at in rng.integers(len(cells), size=(2, _ROWS)))
    answers = probabilities if model.has_probabilities else np.asarray
    intact, layout, moves = answers(model.scores(own)), own.layout, []
    for name in layout.names:
        mixed = {
            part: np.where(
                [each == name for each in names], getattr(donors, part), getattr(own, part)
            )
            for part, names in [
                ("numbers", layout.numbers),
                ("codes", layout.codes),
                ("text", layout.text),
            ]
            if names
        }
        moves.append(np.abs(answers(model.scores(replace(own, **mixed))) - intact).mean())
    return dict(zip(layout.names, np.divide(moves, sum(moves) or 1), strict=True))
