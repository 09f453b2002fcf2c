"""One timed fit by our own estimators."""

from typing import Any

import numpy as np
from sklearn.base import clone

from hetk_cli.bench.harness.clock import Row, timed
from hetk_cli.bench.harness.problem import SVR_EPSILON, Problem
from hetk_cli.estimators.kernel_models import ESTIMATORS
from hetk_cli.models.warm_up import warm_up


def fit_ours(problem: Problem, encoding: str = "hetero", centres: int | None = None) -> Row:
    """The clock covers the estimator's whole `fit`, from the DataFrame on.

    `solve_seconds` is the solver's part of that, with the kernel's values.
    """
    estimator = _estimator(problem, encoding, centres)
    features, y, (train, test) = problem.table.features, problem.targets.values, problem.split
    few = problem.warm_up_rows
    warm_up()  # a small fit leaves out some of the compiled loops that a large one runs
    clone(estimator).fit(features.iloc[few], y[few])
    training = features.iloc[train]
    with timed():
        estimator.fit(training, y[train])

    decide = estimator.decision_function if problem.targets.kind.has_classes else estimator.predict
    objective = estimator.objective_
    if problem.settings.model == "ridge":
        expansion = estimator.fitted_.predictor
        squared_norm = np.vdot(expansion.coefficients, expansion.scores(expansion.basis))
        objective = problem.ridge_objective(decide(training), float(squared_norm))
    return problem.scored(decide(features.iloc[test])) | {
        "status": "ok" if estimator.converged_ else "not-converged",
        "solver": estimator.solver_,
        "objective": objective,
        "gap": estimator.gap_,
        "solve_seconds": estimator.fitted_.reports[0].seconds,
    }


def _estimator(problem: Problem, encoding: str, centres: int | None) -> Any:
    settings, config, classifies = (
        problem.settings,
        problem.config,
        problem.targets.kind.has_classes,
    )
    options: dict[str, Any] = {}
    if settings.model == "ridge":
        options = {"fit_intercept": False, "centres": centres}
    elif not classifies:
        options = {"standardize_target": False, "epsilon": SVR_EPSILON}
    return ESTIMATORS[settings.model, classifies](
        **settings.shape | settings.penalty | options,
        encoding=encoding,
        scaling=config.scaling,
        n_jobs=config.threads,
        memory=config.memory,
        fit_timeout=config.fit_timeout,
        random_state=config.seed,
    )
