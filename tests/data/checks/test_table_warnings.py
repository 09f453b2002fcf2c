"""Each warning appears when it should, and a sound table draws none."""

import re

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from hetk_cli import KernelRidgeClassifier
from hetk_cli.cli.inspect import inspect
from hetk_cli.data.build import build_table
from hetk_cli.data.checks import table_warnings
from hetk_cli.data.readers import RawTable
from hetk_cli.data.spec import TableSpec
from hetk_cli.errors import DataWarning, InputError

ROWS = 200
rng = np.random.default_rng(0)
Y = rng.integers(2, size=ROWS)
DAYS = np.datetime_as_string(np.datetime64("2023-01-01") + np.arange(ROWS))
SOUND = {
    "amount": rng.normal(Y),
    "age": rng.integers(18, 90, ROWS),
    "income": rng.integers(10_000, 900_000, ROWS),
    "flag": rng.integers(2, size=ROWS),
    "rating": rng.integers(1, 6, ROWS),
    "children": rng.poisson(1.5, ROWS),
    "town": rng.choice([f"t{each}" for each in range(60)], ROWS),
}


def warnings(y=Y, flags=(), **columns):
    cells = pd.DataFrame(SOUND | columns).head(len(y)).assign(y=y)
    return table_warnings(
        build_table(RawTable(cells), TableSpec(path="t", target="y", **dict(flags)))
    )


def test_a_sound_table_draws_none():
    assert warnings() == warnings(y=rng.normal(size=ROWS)) == []


@pytest.mark.parametrize(
    ("values", "words"),
    [
        (
            rng.choice([117961, 118343, 290919], ROWS),
            "codes, not amounts: consider --categorical odd",
        ),
        (1 - Y, "copy of the target"),
        (np.array(["no", "yes"])[Y], "copy of the target"),
        ([f"{y}{rng.choice(list('abc'))}" for y in Y], "gives the target away"),
        (Y + rng.random(ROWS), "gives the target away"),
        ("same", "constant"),
        (None, "empty"),
        ([f"{each % 50} kg" for each in range(ROWS)], "'0 kg'"),
        ([*"abcd", *(str(each % 50) for each in range(ROWS - 4))], "such as 'a'"),
        (rng.choice(["Paris", "PARIS", "Rome"], ROWS), "'PARIS', 'Paris'"),
    ],
)
def test_an_odd_column_is_named(values, words):
    (warning,) = warnings(odd=values)
    assert warning.startswith("'odd'") and words in warning


def with_cells(values, cell, count=6):
    return np.where(np.arange(ROWS) < count, cell, values)


@pytest.mark.parametrize(
    ("values", "words"),
    [
        (with_cells(SOUND["income"], 1e12, 2), "2 outlier(s), as far out as 1000000000000"),
        (with_cells(SOUND["amount"], -5e4, 1), "1 outlier(s)"),
        (with_cells(SOUND["rating"], 98, 1), "--missing 98."),
        (rng.choice(["non-smoker", "Non smoker", "smoker"], ROWS), "differ only in spelling"),
        (np.where(Y * rng.random(ROWS) > 0.3, rng.random(ROWS), np.nan), "cells are empty"),
        (np.where(Y * rng.random(ROWS) > 0.3, SOUND["town"], "NA"), "cells are empty"),
    ],
)
def test_odd_values_are_named(values, words):
    (warning,) = warnings(odd=values)
    assert warning.startswith("'odd'") and words in warning


@pytest.mark.parametrize(
    ("values", "words"),
    [
        (with_cells(SOUND["amount"], -999), "-999 in 6 row(s)"),
        (with_cells(SOUND["income"], -99), "--missing -99."),
        (with_cells(with_cells(SOUND["rating"], 98), 99, 3), "--missing 98 --missing 99."),
        (with_cells(rng.integers(60, 100, ROWS), 999), "pass --missing 999."),
        (with_cells(rng.permutation(DAYS), "9999-12-31"), "--missing 9999-12-31"),
    ],
)
def test_marks_that_would_ruin_a_fit_stop_it(values, words):
    with pytest.raises(InputError, match=re.escape(words)):
        warnings(odd=values)


@pytest.mark.parametrize(
    "values",
    [
        rng.lognormal(0, 2, ROWS),
        with_cells(0, rng.integers(500, 9000, ROWS)),
        with_cells(rng.integers(100, size=ROWS), 99),
        with_cells(rng.integers(400, size=ROWS), -1),
        rng.permutation(DAYS),
        [f"25/03/{year}" for year in rng.integers(10, 25, ROWS)],
        rng.choice(["A+", "A-", "C", "C++", "<5", ">5", "São Paulo"], ROWS),
        np.where(rng.random(ROWS) < 0.3 + 0.4 * Y, rng.random(ROWS), np.nan),
    ],
)
def test_ordinary_values_draw_none(values):
    assert warnings(odd=values) == []


def test_outliers_in_the_target_are_named():
    (warning,) = warnings(y=with_cells(rng.normal(size=ROWS), 1e9 + np.arange(ROWS)))
    assert "'y' has 6 outlier(s)" in warning


@pytest.mark.parametrize(
    ("y", "words"),
    [
        (with_cells(rng.normal(size=ROWS), -999), "--missing -999"),
        (with_cells(Y, -999), "--missing -999"),
        (with_cells(np.array(["F", "M"])[Y], "NA"), "'NA' in 6 row(s)"),
        (with_cells(np.array(["N", "Y"])[Y], "y"), "'Y', 'y', in 6 row(s)"),
        (with_cells(np.array(["<=50K", ">50K"])[Y], ">50K."), "'>50K', '>50K.'"),
    ],
)
def test_marks_and_slips_in_the_target_stop_the_fit(y, words):
    with pytest.raises(InputError, match=re.escape(words)):
        warnings(y=y)


@pytest.mark.parametrize("labels", [["EU", "NA", "AS"], ["+", "-", "."], ["none", "mild", "bad"]])
def test_labels_that_only_resemble_marks_draw_none(labels):
    assert warnings(y=np.resize(labels, ROWS)) == []


def test_an_estimator_gives_the_warnings_about_values():
    X = pd.DataFrame({"temp": with_cells(SOUND["rating"], 98, 1), "age": SOUND["age"]})
    X["pay"] = with_cells(with_cells(SOUND["income"], np.nan, 90), 1e12, 2)
    with pytest.warns(DataWarning) as caught:
        KernelRidgeClassifier().fit(X, with_cells(np.array(["no", "yes"])[Y], "Yes"))
    first, second, third = (str(each.message) for each in caught)
    assert "'temp' is 98 in 1 row(s)" in first and "NaN" in first
    assert "'pay' has 2 outlier(s)" in second
    assert "'Yes', 'yes'" in third


def test_the_users_word_on_a_type_ends_the_warning():
    codes = rng.choice([117961, 118343, 290919], ROWS)
    assert warnings(odd=codes, flags={"numeric": ["odd"]}) == []
    assert warnings(odd=codes, flags={"categorical": ["odd"]}) == []


def test_a_rescaled_copy_of_a_regression_target():
    y = rng.normal(size=ROWS)
    assert warnings(y=y, odd=(100 * y + 3).round(1)) == [
        "'odd' is a copy of the target: consider --drop odd."
    ]


def test_sorted_rows_are_no_leak():
    assert warnings(y=np.sort(Y), line=np.arange(ROWS)) == []


def test_a_rare_class_is_named():
    (warning,) = warnings(y=list("ab" * 20 + "c"))
    assert "'c' (1)" in warning and "5 folds" in warning


@pytest.mark.parametrize(
    ("file", "target", "expected"),
    [
        ("thesis/credit-g.arff", "class", []),
        ("thesis/cmc.arff", "Contraceptive_method_used", []),
        ("thesis/irish.arff", "Leaving_Certificate", ["'Educational_level' gives"]),
        ("extra/employee-salaries.csv.gz", "current_annual_salary", []),
        ("extra/amazon-employee-access.csv.gz", "action", ["'ROLE_CODE' may hold codes"]),
        ("extra/midwest-survey.csv", "census_region", ["gives", "spelling", "No home"]),
    ],
)
def test_real_tables(read, shared_data, file, target, expected):
    found = table_warnings(read(shared_data / file, target=target))
    assert len(found) == len(expected)
    assert all(words in warning for words, warning in zip(expected, found, strict=True))


def inspected(*arguments):
    result = CliRunner().invoke(inspect, [*map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0
    return [" ".join(line.split()) for line in result.stdout.splitlines()]


def test_inspect_shows_types_task_and_costs(save, caplog):
    path = save("zip;x;k;y\n" + "02134;0,5;1;a\n2134;;1;b\n10001;1;1;c\n2134;2;1;a\n" * 2)
    lines = inspected(path, "--target", "Y", "--decimal", ",")
    assert (
        "zip categorical 3 0.0% codes with a leading zero, such as '02134' 2134, 02134, 10001"
        in lines
    )
    assert "x numeric 25.0% numbers with a decimal comma 0.5 to 2" in lines
    assert "Classes: a (4), b (2), c (2)" in lines
    assert any(line.startswith("Task: multiclass") for line in lines)
    assert lines[-4:] == [
        "hetero 3 144B",
        "ohe (dense) 7 448B",
        "ohe (sparse) 7 256B",
        "target 5 320B",
    ]
    assert "'k' is constant" in caplog.text


def test_inspect_needs_no_target(save):
    lines = inspected(save("a,b,c\n1,x,2\n2,y,3\n"), "--drop", "c", "--categorical", "a")
    assert lines[0] == "table.csv: 2 rows, 2 feature columns"
    assert "a categorical 2 0.0% --categorical 1, 2" in lines
