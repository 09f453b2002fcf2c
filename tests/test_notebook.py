import doctest
from pathlib import Path

import pandas as pd
import pytest
from sklearn.exceptions import ConvergenceWarning

from hetk_cli import gridsearch, load_model, notebook, save_model
from hetk_cli.errors import InputError
from hetk_cli.runtime.limits import Deadline

KEYS = {"encodings": "hetero", "grid": [{"kernel": "rbf", "C": [1, 10], "gamma": [0.03, 0.3]}]}
SCORES = ["C", "gamma", "fold", "test_auc"]


def test_a_frame_gives_the_commands_tables_and_its_model(search, hetk, loans):
    found = gridsearch(loans.set_axis(loans.index[::-1]), target="default", **KEYS)
    assert sorted(path.name for path in Path().iterdir()) == ["loans.csv"]
    run = search()
    pd.testing.assert_frame_equal(found.cv[SCORES], run.cv[SCORES], check_dtype=False)
    assert found.best.holdout_auc[0] == pytest.approx(run.best.holdout_auc[0])
    assert len(found.holdout) == 45
    assert "The winner on frame is svm" in repr(found)

    hetk("fit loans.csv --from-run run --out command.hetk")
    save_model(found.model, "python.hetk")
    scores = [load_model(f"{by}.hetk").decision_function(loans) for by in ("command", "python")]
    assert scores[0] == pytest.approx(scores[1])


def test_a_run_can_be_kept_and_tested_on_another_frame(hetk, loans):
    found = gridsearch(loans[:200], "default", test=loans[200:], drop="branch", out="run", **KEYS)
    assert list(found.holdout.truth) == list(loans.default[200:])
    assert "branch" not in found.model.feature_names_in_
    hetk("report run")


def test_a_tables_warnings_are_python_warnings(loans):
    with pytest.warns(UserWarning, match="'leak'"):
        gridsearch(loans.assign(leak=loans.default), "default", **KEYS)


@pytest.mark.parametrize(
    ("keys", "message"), [({"model": "svm"}, "models"), ({"folds": 1}, "folds"), ({}, "target")]
)
def test_a_mistake_is_named(loans, keys, message):
    with pytest.raises(InputError, match=message):
        gridsearch(loans, **keys)


def test_the_docstrings_example_runs():
    assert doctest.testmod(notebook)[:2] == (0, 6)


def test_the_command_takes_its_table_by_position(hetk, loans):
    line = "gridsearch loans.csv --target default --model ridge --folds 2 --no-plot --out run"
    assert "The winner on loans is ridge" in hetk(line).stdout


def test_the_time_limit_covers_the_last_fit(loans, monkeypatch):
    left, fit_table = [], notebook.fit_table

    def late(table, parameters, resources, deadline):
        left.append(deadline.left)
        return fit_table(table, parameters, resources, Deadline(0))

    monkeypatch.setattr(notebook, "fit_table", late)
    monkeypatch.setattr("hetk_cli.fitting.final_fit._MOMENT", 1e-9)
    with pytest.warns(ConvergenceWarning, match="Raise time_limit"):
        found = gridsearch(loans, "default", time_limit=100, jobs=1, **KEYS)
    assert 0 < left[0] < 100 and len(found.model.predict(loans)) == 300
