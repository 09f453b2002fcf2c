"""A member's fit, whole and in cells, against the dense matrices that it stands for."""

import numpy as np
import pytest

from hetk_cli.encoding.rows import Rows
from hetk_cli.encoding.targets import Targets
from hetk_cli.learnt.features import FeatureMaker
from hetk_cli.learnt.fitting.clock import Clock
from hetk_cli.learnt.fitting.leave_out import jitter
from hetk_cli.learnt.fitting.losses import Squares
from hetk_cli.learnt.fitting.plan import Plan
from hetk_cli.learnt.fitting.solving import Solver
from hetk_cli.learnt.fitting.unknowns import Start, Unknowns
from hetk_cli.learnt.pairs import Points, kernel_block

ROWS, PENALTY = 200, 0.3


@pytest.mark.parametrize(
    ("plan", "groups"),
    [
        (Plan(ROWS), None),
        (Plan(ROWS), np.arange(ROWS) % 30),
        (Plan(70, 20), None),
        (Plan(70, 20, keeps_factors=False), None),
    ],
)
def test_predictions_are_those_of_the_dense_system(plan, groups):
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=(ROWS, 3))
    maker, features = FeatureMaker.fit(Rows.of(numbers, rng.integers(0, 5, (ROWS, 1))))
    metrics = Unknowns(maker, [Start()], 0).metrics()
    loss = Squares(Targets(np.sin(numbers).sum(axis=1)), np.ones(ROWS))
    solved = Solver(metrics, PENALTY, features, loss, groups, Clock()).solve(plan, rng)

    points, centres = Points.of(metrics, features), solved.member.bases[0][: plan.centres]
    K = kernel_block(points, points).astype(float)
    among_centres = K[np.ix_(centres, centres)] + 10 * jitter(points) * np.eye(plan.centres)
    approximate = K[:, centres] @ np.linalg.solve(among_centres, K[centres])
    for basis in solved.member.bases:
        cell = np.ix_(basis[plan.centres :], basis[plan.centres :])
        approximate[cell] = K[cell]
    system = approximate + (PENALTY + jitter(points)) * np.eye(ROWS)
    fitted = approximate @ np.linalg.solve(system, loss.values)
    np.testing.assert_allclose(solved.fitted, fitted, atol=1e-3)
    np.testing.assert_allclose(solved.member.values(features, features), fitted, atol=1e-3)
    for row in range(0, ROWS, 20):
        kept = np.arange(ROWS) != row if groups is None else groups != groups[row]
        refit = approximate[row, kept] @ np.linalg.solve(system[kept][:, kept], loss.values[kept])
        np.testing.assert_allclose(solved.held_out[row], refit, atol=1e-3)


def test_a_plan_is_exact_until_rows_memory_or_time_forbid():
    assert not Plan.within(4000, 1e9, 100).centres
    assert all(
        Plan.within(*given).centres
        for given in [(9000, 1e9, 100), (4000, 5e7, 100), (4000, 1e9, 1)]
    )
    assert not Plan.within(10**6, 1e12, 300).keeps_factors
