"""Marks for a missing value stop a fit, and values that only resemble them do not."""

import re
import warnings

import numpy as np
import pandas as pd
import pytest

from hetk_cli import KernelRidge
from hetk_cli.data.checks import table_warnings
from hetk_cli.errors import InputError

ROWS = 300
RNG = np.random.default_rng(0)
X = RNG.normal(size=ROWS).round(3)
Y = (15 + 4 * X + RNG.normal(size=ROWS)).round(3)
AMOUNTS = RNG.lognormal(6, 1, ROWS).round(2)
OFTEN = RNG.random(ROWS) < 0.3


def marked(values, share, *marks):
    values = np.array(values, float)
    count = round(share * ROWS)
    values[:count] = np.resize(marks, count)
    return values


def csv(**columns):
    return pd.DataFrame({"x": X, "y": Y} | columns).to_csv(index=False)


def advised(error, flag):
    return re.findall(rf"{flag} (\S+?)\.?(?= |$)", str(error.value))


MARKED = {
    "two marks": marked(Y, 0.14, 7999, -7999),
    "most rows": marked(Y, 0.8, -9999),
    "one row": marked(Y, 1 / ROWS, -999),
    "two at one end": marked(Y, 0.2, 8888, 9999),
    "a survey's": marked(np.round(abs(Y)), 0.1, 97, 98, 99),
    "a small one below amounts": marked(AMOUNTS, 0.1, -9),
    "the end of an integer type": marked(Y, 0.3, -32768),
    "a fill value": marked(Y, 0.05, 9.96921e36),
    "any far heap": marked(Y, 0.25, 5000),
    "a heap of nines inside": marked(AMOUNTS, 0.15, 999),
}
REAL = {
    "a cap": np.minimum(AMOUNTS, 999),
    "a cap at a distance": np.where(AMOUNTS > 4500, 9999, AMOUNTS),
    "a floor": np.maximum(Y, 12),
    "zeros far below": np.where(OFTEN, 0, 5000 + Y),
    "a list of prices": RNG.choice([19, 49, 99, 199, 999], ROWS, p=[0.3, 0.3, 0.2, 0.1, 0.1]),
    "two values": np.where(OFTEN, 999, 1),
    "a round heap inside": np.where(OFTEN, 1000, AMOUNTS),
    "the end of a tail": marked(RNG.poisson(10, ROWS), 1 / ROWS, 98),
}


@pytest.mark.parametrize("name", ["x", "y"])
@pytest.mark.parametrize("case", MARKED)
def test_marks_stop_and_both_ways_out_work(read, case, name):
    values = MARKED[case]
    content = csv(**{name: values})
    with pytest.raises(InputError, match="--missing") as error:
        read(content, target="y", task="regression")

    def column(table):
        return table.target if name == "y" else table.features.x.to_numpy()

    marks = advised(error, "--missing")
    kept = column(read(content, target="y", task="regression", missing=marks))
    assert values[0] not in kept
    assert (
        kept[~np.isnan(kept)].tolist() == values[~np.isin(values, np.array(marks, float))].tolist()
    )
    confirmed = read(content, target="y", numeric=advised(error, "--numeric"))
    assert column(confirmed).tolist() == values.tolist()


@pytest.mark.parametrize("name", ["x", "y"])
@pytest.mark.parametrize("case", REAL)
def test_real_values_do_not_stop(read, case, name):
    assert len(read(csv(**{name: REAL[case]}), target="y", task="regression").target) == ROWS


def test_rare_marks_of_two_digits_stop_only_in_the_target(read):
    counts = np.resize(np.arange(15), 3 * ROWS)
    counts[:4] = 98
    content = pd.DataFrame({"late": counts, "other": np.resize(Y, 3 * ROWS)}).to_csv(index=False)
    assert any("--missing 98" in said for said in table_warnings(read(content, target="other")))
    with pytest.raises(InputError, match="--missing 98"):
        read(content, target="late")


def test_marks_in_many_columns_are_one_message(read):
    columns = {name: marked(RNG.normal(size=ROWS), 0.1, -999) for name in "abc"}
    with pytest.raises(InputError, match="'a', 'b', 'c' are -999 in 90 cells") as error:
        read(csv(**columns), target="y")
    assert advised(error, "--missing") == ["-999"]


def test_outliers_in_many_columns_are_one_message(read):
    columns = {name: marked(RNG.normal(size=ROWS), 1 / ROWS, 12345) for name in "abcd"}
    (said,) = [each for each in table_warnings(read(csv(**columns), target="y")) if "outl" in each]
    assert said.startswith("'a', 'b', 'c', 'd' have outliers")


def test_the_end_of_the_calendar_stops_and_a_real_first_of_january_does_not(read):
    days = pd.date_range("1965-01-01", periods=ROWS, freq="MS").strftime("%Y-%m-%d")
    assert "1970-01-01" in days and read(csv(end=days), target="y")
    content = csv(end=np.where(OFTEN, "9999-12-31", days))
    with pytest.raises(InputError, match=r"--missing 9999-12-31.*--date end"):
        read(content, target="y")
    assert read(content, target="y", missing="9999-12-31").features.end.isna().sum() == OFTEN.sum()
    assert read(content, target="y", date="end").features.end.notna().all()


@pytest.mark.parametrize("name", ["x", "y"])
@pytest.mark.parametrize("case", ["two marks", "any far heap", "a heap of nines inside"])
def test_an_estimator_stops_until_the_values_are_confirmed(case, name):
    table = pd.DataFrame({"x": X, "y": Y} | {name: MARKED[case]})
    with pytest.raises(InputError, match=rf"numeric=\['{name}'\]"):
        KernelRidge().fit(table[["x"]], table.y)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        assert KernelRidge(numeric=[name]).fit(table[["x"]], table.y).n_features_in_ == 1
