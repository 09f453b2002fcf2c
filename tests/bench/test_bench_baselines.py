from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest

from hetk_cli import HeterogeneousKernel
from hetk_cli.bench.harness.cases import RaceCase
from hetk_cli.bench.harness.ledger import with_ratios
from hetk_cli.bench.harness.problem import Problem, Settings
from hetk_cli.bench.routes import grams
from hetk_cli.bench.routes.onehot import numpy_kernel, one_hot
from hetk_cli.bench.routes.ours import fit_ours
from hetk_cli.bench.routes.peers import PEERS, fit_peer
from hetk_cli.config.base import RunConfig
from hetk_cli.data.load import load_table
from hetk_cli.data.spec import TableSpec


@pytest.mark.parametrize("numeric", [0, 3])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("route", grams.ROUTES)
def test_every_route_builds_the_matrix_of_the_formula(route, kernel, numeric, monkeypatch):
    monkeypatch.setattr(grams, "_TILE", 32)
    sample = grams.Sample.draw(70, numeric, [2, 5, 100_000], kernel, seed=0)
    x, matches = sample.numbers, (sample.codes[:, None] == sample.codes).sum(axis=2)
    distances = np.square(x[:, None] - x).sum(axis=2) + 2 * (3 - matches)
    expected = x @ x.T + matches if kernel == "linear" else np.exp(-grams.GAMMA * distances)
    np.testing.assert_allclose(grams.ROUTES[route](sample), expected, atol=1e-12)
    assert grams.ROUTES[route](replace(sample, dtype="float32")).dtype == np.float32


@pytest.mark.parametrize("scaling", ["standard", "minmax", "none"])
def test_one_hot_agrees_with_our_kernel_on_unseen_levels_gaps_and_dates(scaling):
    frame = pd.DataFrame(
        {
            "size": [1.0, np.nan, 4.0, 2.0, np.nan],
            "late": [np.nan, np.nan, np.nan, 5.0, 1.0],
            "constant": [3.0, 3.0, 3.0, 4.0, 3.0],
            "day": pd.to_datetime(["1970-01-01", "1970-01-03", None, "1970-01-02", "1970-01-04"]),
            "colour": pd.Categorical(["red", None, "blue", "green", None]),
            "shape": pd.Categorical(["box", "box", "ball", None, "box"]),
        }
    )
    matrix = one_hot(frame, np.arange(3), scaling).toarray()
    ours = HeterogeneousKernel(gamma=0.3, scaling=scaling).fit(frame[:3]).transform(frame)
    np.testing.assert_allclose(numpy_kernel(matrix, matrix[:3], "rbf", 0.3, 3, 0), ours, rtol=1e-12)


@pytest.mark.filterwarnings("ignore:Solver terminated early")
@pytest.mark.parametrize("table", ["loans", "amounts"])
@pytest.mark.parametrize(
    "model, peer",
    [
        ("svm", "scikit-learn/sparse"),
        ("svm", "intelex/dense"),
        ("ridge", "scikit-learn/dense"),
        ("ridge", "scikit-learn/float32"),
    ],
)
def test_a_peer_reaches_our_objective(request, table, model, peer):
    if peer.startswith("intelex") and not find_spec("sklearnex"):
        pytest.skip("scikit-learn-intelex is not installed")
    table = load_table(TableSpec(**request.getfixturevalue(table)))
    problem = Problem(table, Settings(model=model, C=2, alpha=0.5), RunConfig(jobs=1))
    ours, theirs = fit_ours(problem), fit_peer(problem, PEERS[peer])
    assert theirs["objective"] == pytest.approx(ours["objective"], rel=1e-3)


def test_further_inputs_are_capped_at_their_own_librarys_best_time():
    times = {"intelex/dense": 5, "intelex/sparse": 9, "intelex/float32": 2, "scikit-learn/dense": 7}
    case, caps = RaceCase(name="race", peers=list(times), cap=30), []

    def measure(peer, cap):
        caps.append(cap)
        return {"status": "ok" if times[str(peer)] < cap else "capped", "seconds": times[str(peer)]}

    list(case.race(RunConfig(), measure))
    list(case.race(RunConfig(fit_timeout=3), measure))
    assert caps == [30, 5, 5, 30, 3, 3, 3, 3]


def test_a_ratio_is_a_lower_bound_only_if_the_fastest_peer_was_capped():
    rows = [
        ("raced", True, "ok", 2),
        ("raced", False, "ok", 6),
        ("raced", False, "capped", 6),
        ("stopped", True, "ok", 2),
        ("stopped", False, "capped", 10),
        ("stopped", False, "ok", 40),
        ("unsolved", True, "not-converged", 1),
        ("unsolved", False, "ok", 8),
    ]
    frame = pd.DataFrame(rows, columns=["case", "ours", "status", "seconds"])
    frame = with_ratios(frame, ["case"], frame.ours)
    np.testing.assert_array_equal(frame.speedup[frame.ours], [3, 5, np.nan])
    assert list(frame.at_least[frame.ours]) == [False, True, False]
    np.testing.assert_array_equal(frame.times_hetk[~frame.ours], [3, 3, 5, 20, np.nan])
