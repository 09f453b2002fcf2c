"""A frame's columns are typed as a file's are, and new cells find their levels."""

import tracemalloc
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from references import assert_close

import hetk_cli
from hetk_cli import KernelKNeighborsRegressor, KernelRidge
from hetk_cli.errors import DataWarning, InputError
from hetk_cli.estimators.inputs import learn_inputs
from hetk_cli.fitting.validation.columns import InputValidator

pytestmark = pytest.mark.filterwarnings("error", "ignore:.*are copies of other rows")

RNG = np.random.default_rng(0)
DAYS = pd.Series(pd.Timestamp("2023-01-01") + pd.to_timedelta(RNG.integers(700, size=200), "D"))
AMOUNTS = pd.Series(RNG.uniform(1, 9000, 200).round(2))
AGES = pd.Series(RNG.integers(20, 60, 200))


def kind_of(values, beside=None, **declared):
    frame = pd.DataFrame({"c": values} | (beside or {}))
    categorical = declared.pop("categorical", None)
    inputs, _ = learn_inputs(frame, categorical, None, None, (), **declared)
    return inputs.columns[0].kind


@pytest.mark.parametrize(
    ("text", "values"),
    [
        (DAYS.astype(str), DAYS),
        (DAYS.dt.strftime("%d.%m.%Y").astype(object), DAYS),
        (DAYS.dt.strftime("%b %d, %Y"), DAYS),
        (DAYS.dt.strftime("%Y%m%d").astype(int), DAYS),
        (AMOUNTS.astype(str), AMOUNTS),
        (AMOUNTS.map("{:,.2f}".format), AMOUNTS),
        (AMOUNTS.astype(int).astype(str), AMOUNTS.astype(int)),
        (pd.to_timedelta(AGES, "min").astype(str), 60 * AGES),
        (pd.to_timedelta(AGES, "min"), 60 * AGES),
    ],
)
def test_a_column_in_disguise_is_what_it_stands_for(text, values):
    _, found = learn_inputs(text.to_frame("c"), None, None, None, ())
    _, expected = learn_inputs(values.to_frame("c"), None, None, None, ())
    assert found.layout == expected.layout
    assert_close(found.numbers, expected.numbers)


def test_what_is_meant_as_a_category_stays_one():
    assert kind_of(DAYS.astype(str), categorical="c") == "categorical"
    assert kind_of(AMOUNTS.astype(str).astype("category")) == "categorical"
    assert kind_of((AGES % 5).astype(str)) == "categorical"
    assert kind_of(AGES.astype(str).str.zfill(4)) == "categorical"
    assert kind_of(["01/02/2024", "01/03/2024"] * 9) == "categorical"
    for codes, beside in (AGES, {"x": AMOUNTS}), (AGES, None), (AGES + 90_000, None):
        with pytest.warns(DataWarning, match=r"taken for codes.*numeric=\['c'\]"):
            assert kind_of(codes.astype(str), beside) == "categorical"
        assert kind_of(codes.astype(str), beside, numeric="c") == "numeric"


def test_numbers_are_dates_only_where_that_is_evident_or_declared():
    assert kind_of((AMOUNTS * 1000).round()) == "numeric"
    assert kind_of(DAYS.dt.strftime("%Y%m%d").astype(int), numeric="c") == "numeric"
    assert kind_of(AGES + 45_000) == "numeric"
    assert kind_of(AGES + 45_000, date="c") == "date"
    with pytest.raises(InputError, match="both date and numeric"):
        kind_of(AGES, date="c", numeric="c")


def test_text_that_reads_two_ways_stops_the_fit():
    firsts = [f"01/{month:02}/{year}" for year in (2022, 2023) for month in range(1, 13)]
    with pytest.raises(InputError, match=r"two ways.*read_table"):
        kind_of(firsts)


def by_command(hetk, model, frame, status=0):
    hetk_cli.save_model(model, "m")
    frame.to_csv("new.csv", index=False)
    said = hetk("predict m new.csv --out p.csv", status).stderr
    return said if status else pd.read_csv("p.csv").prediction.to_numpy()


@pytest.mark.parametrize("unit", ["s", "h", "D"])
def test_a_duration_has_one_unit(hetk, unit):
    frame = pd.DataFrame({"wait": pd.to_timedelta(AGES, unit)})
    model = KernelKNeighborsRegressor(n_neighbors=1, intervals=False).fit(frame, 1.0 * AGES)
    assert_close(model.predict(frame), AGES)
    assert_close(by_command(hetk, model, frame), AGES)
    frame.to_parquet("new.parquet")
    hetk("predict m new.parquet --out q.csv")
    assert_close(pd.read_csv("q.csv").prediction, AGES)


def test_a_model_that_learnt_durations_in_days_keeps_them(hetk):
    model = KernelKNeighborsRegressor(n_neighbors=1, intervals=False)
    model.fit(pd.DataFrame({"wait": AGES / 24}), 1.0 * AGES)
    untyped = replace(model.fitted_, inputs=replace(model.inputs_, typed=()))
    model.adopt(untyped, ["wait"])
    frame = pd.DataFrame({"wait": pd.to_timedelta(AGES, "h")})
    assert_close(model.predict(frame), AGES)
    assert_close(by_command(hetk, model, frame), AGES)


def test_times_for_bare_numbers_are_seconds_only_if_those_fit(hetk):
    times = pd.DataFrame({"wait": pd.to_timedelta(AGES, "min")})
    model = KernelKNeighborsRegressor(n_neighbors=1, intervals=False)
    model.fit(pd.DataFrame({"wait": 60 * AGES}), 1.0 * AGES)
    assert_close(by_command(hetk, model, times), AGES)
    model.fit(pd.DataFrame({"wait": AGES}), 1.0 * AGES)
    assert "in the unit of training" in by_command(hetk, model, times, 2)


def read_as(levels, cells):
    """The level that each cell is read as, by a model of these levels; and the warnings."""
    inputs, _ = learn_inputs(pd.DataFrame({"c": levels * 5}, dtype=object), None, None, None, ())
    with warnings.catch_warnings(record=True, action="always") as caught:
        _, raw = InputValidator(inputs).from_python(pd.DataFrame({"c": cells}, dtype=object))
    names = np.array(["missing", "unseen", *inputs.schema.levels["c"]])
    return names[raw.codes[:, 0]].tolist(), " ".join(str(each.message) for each in caught)


MANY = [f"Town {letter}" for letter in "ABCDEFGHIJKLMNOPQRSTUVWXYZ"]


@pytest.mark.parametrize(
    ("levels", "cells", "expected"),
    [
        (["HS-grad", "Dunn"], ["HS-GRAD", " dunn", "Dun"], ["HS-grad", "Dunn", "unseen"]),
        (MANY, ["TOWN B", "town c", "tOWN d"], ["Town B", "Town C", "unseen"]),
        (["us", "US", "s"], ["Us", "US", "S"], ["unseen", "US", "unseen"]),
        (["true", "false"], ["Y", 0, "no", "maybe"], ["True", "False", "False", "unseen"]),
        (["y", "n", "m"], ["yes", True], ["unseen", "unseen"]),
        (["a", "None"], [None, "NA", "?"], ["None", "None", "None"]),
        (["a", "None", "?"], [None, "NA", "None"], ["missing", "missing", "None"]),
    ],
)
def test_a_cell_is_read_as_a_level_only_if_one_fits(levels, cells, expected):
    assert read_as(levels, cells)[0] == expected


def test_a_guess_is_said_and_stray_spaces_are_not():
    assert "'DUNN' for 'Dunn'" in read_as(["Dunn", "Brill"], ["DUNN"])[1]
    assert not read_as(["Dunn", "Brill"], [" Dunn "])[1]


def test_a_model_from_before_loose_matching_keeps_its_reading():
    inputs, _ = learn_inputs(pd.DataFrame({"c": ["Dunn", "None"] * 5}), None, None, None, ())
    inputs = replace(inputs, schema=replace(inputs.schema, matches_loosely=False))
    _, raw = InputValidator(inputs).from_file(pd.DataFrame({"c": ["DUNN", "NA", None]}))
    assert raw.codes[:, 0].tolist() == [1, 1, 0]


def test_a_float_that_may_be_two_versions_is_refused_in_a_frame_and_in_a_dict():
    frame = pd.DataFrame({"version": ["3.1", "3.10", "3.2"] * 9})
    model = KernelRidge(categorical="version").fit(frame, [1.0, 2, 3] * 9)
    assert_close(model.predict({"version": 3.2}), model.predict({"version": "3.2"}))
    for X in {"version": 3.1}, pd.DataFrame({"version": [3.2, 3.1]}):
        with pytest.raises(InputError, match="as text"):
            model.predict(X)


def test_reading_ever_new_levels_row_by_row_keeps_nothing():
    frame = pd.DataFrame({"name": [f"name {k}" for k in range(50)]})
    read = KernelRidge().fit(frame, np.arange(50.0)).fitted_.row_reader
    assert read({"name": "stranger"}) is not None
    tracemalloc.start()
    for k in range(3000):
        read({"name": f"stranger {k}"})
    kept, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert kept < 30_000
