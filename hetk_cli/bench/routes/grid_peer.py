"""One timed `GridSearchCV`, on the candidates and folds of our own search."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from joblib import parallel_config
from scipy import sparse
from sklearn.base import clone
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV

from hetk_cli.bench.harness.clock import Row, require_room, timed
from hetk_cli.bench.harness.problem import Settings
from hetk_cli.bench.routes.onehot import one_hot
from hetk_cli.bench.routes.peers import RIDGE_MATRICES, Peer
from hetk_cli.config.base import RunConfig
from hetk_cli.data.table import Table
from hetk_cli.targets.units import HELD_OUT

Split = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True, eq=False)
class GridProblem:
    """`fold_of` has the fold of each row. `scored` are the folds to test on, held-out rows last."""

    table: Table
    candidates: Sequence[Settings]
    fold_of: np.ndarray
    scored: Sequence[int]
    workers: int | None = None

    def stacked(self, scaling: str) -> tuple[Any, np.ndarray, list[Split]]:
        """One copy of the table for each split, encoded by that split's training rows.

        So the peer learns its encoding fold by fold, as we do, without a pipeline that would
        encode again for every candidate.
        """
        matrices, splits = [], []
        for copy, fold in enumerate(self.scored):
            train = np.flatnonzero(~np.isin(self.fold_of, [fold, HELD_OUT]))
            matrices.append(one_hot(self.table.features, train, scaling))
            offset = copy * len(self.fold_of)
            splits.append((train + offset, np.flatnonzero(self.fold_of == fold) + offset))
        width = max(matrix.shape[1] for matrix in matrices)
        for matrix in matrices:
            matrix.resize(len(self.fold_of), width)
        y = np.tile(self.table.targets.values, len(splits))
        return sparse.vstack(matrices, format="csr"), y, splits


def search_peer(problem: GridProblem, peer: Peer, config: RunConfig, scratch: Path) -> Row:
    """The clock covers the search and the refit, but no encoding and no start of workers."""
    peer.require_installed()
    classifies, threads = problem.table.kind.has_classes, problem.workers or config.threads
    matrix, y, splits = problem.stacked(config.scaling)
    final = splits.pop() if HELD_OUT in problem.scored else None
    grams = 0 if classifies else threads * RIDGE_MATRICES
    needed = peer.bytes_for(matrix) + grams * peer.dtype.itemsize * len(splits[0][0]) ** 2
    require_room(needed, budget := config.budget)

    model, scoring = ("svm", "roc_auc") if classifies else ("ridge", "r2")
    estimator = peer.estimator(model, classifies, 1, (budget - needed) / threads)
    grid = [{k: [v] for k, v in (c.shape | c.penalty).items()} for c in problem.candidates]
    X, options = peer.given(matrix), {"scoring": scoring, "n_jobs": threads, "refit": False}

    with parallel_config(temp_folder=str(scratch)):
        train = splits[0][0]
        ranked = train[np.argsort(y[train])]
        few = np.concatenate([ranked[:50], ranked[-50:]])
        GridSearchCV(estimator, {}, cv=[(few, few)] * 8 * threads, **options).fit(X, y)
        with timed():
            search = GridSearchCV(estimator, grid, cv=splits, **options).fit(X, y)
            row = {"cv_score": search.best_score_}
            if final:
                train, test = final
                winner = clone(estimator).set_params(**search.best_params_).fit(X[train], y[train])
                row["holdout_score"] = get_scorer(scoring)(winner, X[test], y[test])
    return row
