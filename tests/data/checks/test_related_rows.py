"""Rows that tell each other's target draw advice, and the advice ends the flattery."""

import numpy as np
import pandas as pd
import pytest

from hetk_cli.data.build import build_table
from hetk_cli.data.checks import table_warnings
from hetk_cli.data.readers import RawTable
from hetk_cli.data.spec import TableSpec


def noise(rows, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 4)).round(2), columns=list("abcd"))
    return frame.assign(y=rng.choice(["no", "yes"], rows, p=[0.7, 0.3]))


def table(frame, **flags):
    return build_table(RawTable(frame), TableSpec(path="t", target="y", **flags))


def oversampled():
    frame = noise(200)
    return pd.concat([frame, *[frame[frame.y == "yes"]] * 3]).sample(frac=1, random_state=0)


def visits(name, ids, regression=False):
    people = noise(40).assign(**{name: ids})
    frame = people.loc[people.index.repeat(6)].reset_index(drop=True)
    frame[["a", "b", "c"]] += noise(240, 1)[["a", "b", "c"]] / 10  # d is the same at each visit
    if regression:
        frame["y"] = noise(40, 2).a.to_numpy().repeat(6) + noise(240, 3).a / 2
    return frame


def walks(shops, order):
    rng = np.random.default_rng(0)
    days = pd.date_range("2023-01-01", periods=200).to_numpy()
    prices = rng.normal(size=(shops, 200)).cumsum(axis=1) + 50 * rng.normal(size=(shops, 1))
    frame = noise(200 * shops).assign(day=np.tile(days, shops), y=prices.ravel())
    return frame.sort_values(order, kind="stable") if order else frame


def test_copies_are_counted_and_draw_no_other_warning():
    frame = oversampled()
    assert table_warnings(table(frame)) == []
    (warning,) = table_warnings(table(frame, group_copies=False))
    assert warning.startswith(f"{len(frame) - 200} of {len(frame)} rows are copies")
    assert "--group-copies" in warning
    assert table_warnings(table(frame, group_copies=True)) == []


def test_keeping_copies_in_one_fold_brings_noise_back_to_chance(search):
    oversampled().to_csv("copies.csv", index=False)
    keys = {
        "table": {"path": "copies.csv", "target": "y"},
        "grid": [{"model": "ridge", "gamma": 30}],
    }
    assert search("--metric auc --no-group-copies", **keys).cv.test_auc.mean() > 0.9
    assert search("--metric auc", **keys).cv.test_auc.mean() < 0.65
    assert search("--metric auc --group-copies", **keys).cv.test_auc.mean() < 0.65


def test_rows_that_coincide_are_no_copies():
    answers = (noise(400)[list("abcd")] > 0).assign(y=noise(400, 1).y)
    assert table_warnings(table(answers)) == []


def test_copies_join_the_groups_that_they_are_in():
    frame = pd.DataFrame({"g": list("ppqqrr"), "x": [1, 2, 2, 3, 4, 5], "y": list("ababab")})
    assert table(frame, group="g", group_copies=True).groups.tolist() == [0, 0, 0, 0, 1, 1]


@pytest.mark.parametrize(
    ("name", "ids", "regression"),
    [
        ("patient_id", range(101, 141), False),
        ("PatientID", range(101, 141), True),
        ("animal", [f"cow {k}" for k in range(40)], False),
    ],
)
def test_repeated_subjects_draw_the_advice_to_group(name, ids, regression):
    frame = visits(name, ids, regression)
    (warning,) = table_warnings(table(frame))
    assert warning.endswith(f"--group {name}.")
    assert table_warnings(table(frame, group=name)) == []


@pytest.mark.parametrize("regression", [False, True])
def test_a_subject_that_is_dropped_still_keeps_its_rows_together(regression):
    frame = visits("patient_id", range(101, 141), regression)
    dropped = table(frame, drop=["patient_id"])
    assert dropped.checksum == table(frame, group="patient_id").checksum
    assert "stay in one fold" in dropped.notes[-1] and table_warnings(dropped) == []
    assert table(frame.assign(y=noise(240, 5).y), drop=["patient_id"]).groups is None


def test_a_dropped_column_that_may_be_a_leak_only_draws_the_advice():
    dropped = table(visits("animal", [f"cow {k}" for k in range(40)]), drop=["animal"])
    assert dropped.groups is None and table_warnings(dropped)[0].endswith("--group animal.")


def test_an_id_that_says_nothing_of_the_target_draws_no_such_advice():
    frame = visits("shop_id", range(40)).assign(y=noise(240, 5).y)
    assert "--group" not in " ".join(table_warnings(table(frame)))


def test_a_score_that_decides_the_class_is_a_leak_and_no_subject():
    marks = np.random.default_rng(0).integers(40, size=240)
    (warning,) = table_warnings(table(noise(240).assign(mark=marks, y=marks > 20)))
    assert warning == "'mark' gives the target away: consider --drop mark."


@pytest.mark.parametrize(("shops", "order"), [(1, None), (1, "a"), (5, None), (5, "day")])
def test_a_random_walk_draws_the_advice_to_validate_in_time(shops, order):
    frame = walks(shops, order)
    (warning,) = table_warnings(table(frame))
    assert warning.endswith("--time day.")
    assert table_warnings(table(frame, time="day")) == []
    assert table_warnings(table(frame.assign(y=frame.b + frame.c))) == []
