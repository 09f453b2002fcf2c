"""The thesis's comparison: three routes to one model must give the same scores."""

from collections.abc import Sequence
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from sklearn.metrics.pairwise import pairwise_kernels

from hetk_cli.bench.harness.clock import Row
from hetk_cli.bench.harness.ledger import Ledger
from hetk_cli.bench.harness.problem import KernelName, Parameters, Problem, Settings
from hetk_cli.bench.harness.worker import Worker
from hetk_cli.bench.report.reading import AGREEING, SCORES
from hetk_cli.bench.routes.onehot import numpy_kernel, one_hot
from hetk_cli.bench.routes.ours import fit_ours
from hetk_cli.bench.routes.peers import GRAM, Peer, fit_peer
from hetk_cli.config.base import Many, RunConfig
from hetk_cli.data.table import Table
from hetk_cli.estimators.transformer import HeterogeneousKernel
from hetk_cli.runs.folder import RunFolder
from hetk_cli.runtime.progress import Progress

ROUTES = ("hetero", "ohe-numpy", "ohe-sklearn")
COLUMNS = """dataset kernel route accuracy kappa auc r2 fit_seconds status
    solve_seconds model input rows objective kernel_difference relative_kernel_difference note"""
_FLAT = 0.02  # decision values this close differ by little more than the solvers' tolerance
_SAMPLE = 1000  # held-out rows, and training rows, on which kernel values are compared
_REPEATS = 3  # of a fit so short that one timing says little,
_PATIENCE = 0.3  # which is if all take under so many seconds
_FULLEST_SPARSE = 0.25  # the share of non-zeros up to which LIBSVM is given a sparse matrix


class CompareConfig(RunConfig):
    """`svm` is for classification and `ridge` for regression, each by kernel."""

    kernels: Many[KernelName] = ["rbf"]
    svm: dict[KernelName, Parameters] = {}
    ridge: dict[KernelName, Parameters] = {}

    def settings(self, table: Table, kernel: KernelName) -> Settings:
        model = "svm" if table.kind.has_classes else "ridge"
        given = getattr(self, model).get(kernel, Parameters())
        return Settings.model_validate({**dict(given), "model": model, "kernel": kernel})


def compare(config: CompareConfig, tables: Sequence[Table], folder: RunFolder) -> pd.DataFrame:
    ledger = Ledger(folder, "compare.csv", COLUMNS + " spread", _with_notes)
    small_first = sorted(tables, key=lambda table: len(table.target))
    problems = [
        Problem(table, config.settings(table, kernel), config)
        for table, kernel in product(small_first, dict.fromkeys(config.kernels))
    ]
    rows = [len(problem.split[0]) for problem in problems]  # a split that cannot be made shows now
    with Worker() as worker, Progress(3 * len(problems), unit="fit") as progress:
        for problem, count in zip(problems, rows, strict=True):
            name, settings = problem.table.name, problem.settings
            about: Row = {"dataset": name, "kernel": settings.kernel, "model": settings.model}
            about |= kernel_difference(problem) | {"rows": count}
            for route in ROUTES:
                progress.turn_to(f"{name} {settings.kernel} {route}")
                ledger.add(about | {"route": route} | _fit(worker, problem, route))
                progress.finish_one()
    return ledger.frame


def kernel_difference(problem: Problem) -> Row:
    """The most by which two routes differ on a value, and that over the largest value."""
    features, (train, test), shape = problem.table.features, problem.split, problem.settings.shape
    rng = np.random.default_rng(problem.config.seed)
    basis = rng.permutation(len(train))[:_SAMPLE]
    rows = np.concatenate([rng.permutation(test)[:_SAMPLE], train[basis]])

    ours = HeterogeneousKernel(**shape, scaling=problem.config.scaling).fit(features.iloc[train])
    ours.rows_ = ours.rows_[basis]
    matrix = one_hot(features, train, problem.config.scaling)
    a, b = matrix[rows], matrix[train[basis]]
    with np.errstate(all="ignore"):  # an overflow is reported by the fits
        values = [
            ours.transform(features.iloc[rows]),
            numpy_kernel(a, b, **shape),
            pairwise_kernels(a, b, shape["kernel"], filter_params=True, **shape),
        ]
        difference = np.ptp(values, axis=0).max()
        relative = difference / (np.abs(values[0]).max() or 1)
    return {"kernel_difference": difference, "relative_kernel_difference": relative}


def _fit(worker: Worker, problem: Problem, route: str) -> Row:
    cap = problem.config.fit_timeout
    quickest = partial(worker.quickest, repeats=_REPEATS, patience=_PATIENCE)
    if route == "hetero":
        row = quickest(fit_ours, problem)  # it keeps to the cap by itself
    else:
        peer = Peer("scikit-learn", GRAM if route == "ohe-numpy" else _better_input(problem))
        fit = partial(fit_peer, peer=peer, from_frame=True)
        row = quickest(fit, problem, cap=cap) | {"input": peer.input}
    if row["status"] in ("capped", "not-converged"):
        note = f"Stopped before it converged. The cap is {cap:g} s: raise --fit-timeout."
        row |= {"status": "not-converged", "note": note}
    return row | {"fit_seconds": row.get("seconds")}


def _better_input(problem: Problem) -> str:
    features = problem.table.features
    levels = features.select_dtypes("category").nunique()
    fullness = features.shape[1] / (features.shape[1] + levels.sum())
    return "sparse" if problem.settings.model == "svm" and fullness < _FULLEST_SPARSE else "dense"


def _with_notes(frame: pd.DataFrame) -> pd.DataFrame:
    frame = frame.astype({"note": object})
    for _, routes in frame[frame.status == "ok"].groupby(["dataset", "kernel"]):
        gaps = (routes[SCORES].max() - routes[SCORES].min()).astype(float)
        is_binary_svm = routes.model.eq("svm").all() and routes.objective.notna().all()
        if is_binary_svm and routes.spread.max() < _FLAT:
            frame.loc[routes.index, "note"] = (
                "The optimum is degenerate: it gives every held-out row nearly the same decision "
                "value, so it predicts one class and AUC is left to rounding."
            )
        elif gaps.max() > AGREEING:
            frame.loc[routes.index, "note"] = (
                f"The routes differ by {gaps.max():.3f} in {gaps.idxmax()}. Solvers stop within "
                "a tolerance, which can reorder rows that nearly tie: compare their objectives."
            )
    return frame.drop(columns="spread")
