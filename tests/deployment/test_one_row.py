"""A dict gives what a frame of one row gives: the same answer, warnings and errors."""

import pickle
import warnings
from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime, timedelta, timezone

import numpy as np
import pandas as pd
import pytest

import hetk_cli
from hetk_cli import AutoKernelClassifier, AutoKernelRegressor, KernelRidge
from hetk_cli.errors import InputError

USUAL = {"tenure": 3.5, "plan": "plus", "income": 20000, "joined": date(2020, 5, 6), "shop": "s1"}
CELLS = {
    "tenure": [7, np.float32(2), None, np.nan, pd.NA, 24.0, 26.0, -999, np.inf, "4.5", "x", True],
    "income": [None, np.nan, 1e9, "", -999],
    "plan": [None, np.nan, "", "?", " plus", "PLUS", "new", "gro\u0308ßte", 3],
    "shop": ["never", "s199", " s1", "", None, 1, 1.0, "1.0", "TRUE", True, "?", "-999"],
    "joined": [
        *("2020-05-06", "2020-05-06 07:08", "6 May 2020", "2020-13-45", None, pd.NaT),
        *(datetime(2020, 5, 6, 7, tzinfo=timezone(timedelta(hours=3))), date(2200, 1, 1)),
        pd.Timestamp("2021-01-02 03:04:05"),
    ],
}


def outcome(predict, X):
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            return predict(X).tolist(), [str(each.message) for each in caught]
        except InputError as error:
            return [], str(error)


@pytest.mark.parametrize("flags", [None, "", "--missing -999 --text shop --encoding learnt"])
def test_a_dict_is_read_as_a_frame_is(hetk, customers, flags):
    X, y = customers(300)
    X.loc[:9, "shop"] = ["1", "True"] * 5
    model = KernelRidge().fit(X, y)
    if flags is not None:
        X.assign(y=y).to_csv("t.csv", index=False)
        hetk(f"fit t.csv --target y --model ridge --no-intervals --out m {flags}")
        model = hetk_cli.load_model("m")
    rows = [USUAL | {name: cell} for name, cells in CELLS.items() for cell in cells]
    rows += [USUAL | {"extra": 1}, {name: USUAL[name] for name in list(USUAL)[1:]}]
    for row in rows:
        (quick, said), (slow, told) = (
            outcome(model.predict, x) for x in (row, pd.DataFrame([row]))
        )
        assert (quick, said) == (pytest.approx(slow, rel=1e-9), told), row
    assert sum(model.fitted_.row_reader(row) is not None for row in rows) > 8


@pytest.mark.filterwarnings("ignore::hetk_cli.errors.DataWarning")
@pytest.mark.parametrize(
    "model",
    [
        AutoKernelRegressor(metric_steps=2),
        AutoKernelRegressor(metric_steps=2, memory="50MB"),
        AutoKernelClassifier(metric_steps=2, compact=True),
    ],
    ids=["exact", "cells", "compact"],
)
def test_many_threads_get_the_answers_of_one_batch(customers, model):
    (X, y), (new, _) = customers(1000 if model.memory else 100), customers(200, 1)
    model.fit(X, y > 10 if model.compact else y)
    assert model.approximate_ == bool(model.memory)
    predict = getattr(model, "predict_proba", model.predict)
    with ThreadPoolExecutor(8) as pool:
        singly = np.concatenate(list(pool.map(predict, records := new.to_dict("records"))))
    assert singly == pytest.approx(predict(new), rel=1e-4, abs=1e-6)
    assert predict(records).tolist() == predict(new).tolist()
    assert pickle.loads(pickle.dumps(model)).predict(records[1]) == model.predict(records[1])


def test_dicts_that_are_not_rows_are_refused(customers):
    model = KernelRidge().fit(*customers(30))
    with pytest.raises(InputError, match="position 1 lacks 'tenure'"):
        model.predict([USUAL, {"plan": "plus"}])
    with pytest.raises(InputError, match="A dict is one row"):
        model.predict({name: [cell] for name, cell in USUAL.items()})
