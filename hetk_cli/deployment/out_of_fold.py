"""`fit --out-of-fold`: a prediction of each training row by a model that never saw it."""

import logging

import numpy as np
import pandas as pd

from hetk_cli.fitting.final_fit import FinalFit
from hetk_cli.fitting.fitted import Fitted

log = logging.getLogger(__name__)


def out_of_fold_table(final_fit: FinalFit, fitted: Fitted) -> pd.DataFrame:
    """`row` counts the rows of the user's table from 0. Those of no fold have empty cells."""
    log.info("Fitting again on folds, for --out-of-fold.")
    (folds, scores), positions = final_fit.out_of_fold(), final_fit.training.positions
    known = np.flatnonzero(folds >= 0)
    if len(known) < len(folds):
        log.warning(
            f"{len(folds) - len(known):,} rows have no out-of-fold prediction: they come first in "
            "time, or the other rows hold only one class or group."
        )
    table = pd.DataFrame(fitted.output_columns(scores[known]), index=known)
    table.insert(0, "fold", folds[known])
    whole = dict.fromkeys(table.select_dtypes("integer").columns, "Int64")
    table = table.astype(whole).reindex(range(len(folds)))
    table.insert(0, "row", np.arange(len(folds)) if positions is None else positions)
    return table
