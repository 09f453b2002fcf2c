"""The target, the task, and the user's choices of columns."""

import pandas as pd
import pytest

from hetk_cli.data.build import build_table
from hetk_cli.data.readers import RawTable
from hetk_cli.data.spec import TableSpec
from hetk_cli.errors import InputError


def build(y, **flags):
    cells = pd.DataFrame({"Loan ID": range(len(y)), "x": 0.5, "y": y})
    return build_table(RawTable(cells), TableSpec(path="loans.csv", **{"target": "y"} | flags))


def test_rows_are_matched_by_position_and_those_without_a_target_are_counted():
    cells = pd.DataFrame({"x": [1, 2, 3, 4], "y": [0.5, None, 2.5, 1.5]}, [101, 105, 42, 76])
    table = build_table(RawTable(cells), TableSpec(path="loans.csv.gz", target="y"))
    assert table.name == "loans"
    assert table.features.x.to_dict() == {0: 1, 1: 3, 2: 4}
    assert table.target.tolist() == [0.5, 2.5, 1.5]
    assert "Dropped 1 of 4 rows" in table.notes[1]


def test_na_is_a_class_among_words_but_missing_among_numbers():
    assert build(["NA", "EU"] * 2).classes == ("EU", "NA")
    assert build(["1", "0", "NA"] * 2).classes == ("0", "1")


@pytest.mark.parametrize(
    ("y", "flags", "problem", "why"),
    [
        ([*range(80, 101)] * 3, {}, "regression", "21 distinct whole numbers"),
        ([*range(80, 101)] * 3, {"task": "classification"}, "multiclass", "--task"),
        ([*range(80, 101)] * 3, {"categorical": ["y"]}, "multiclass", "--categorical"),
        ([*range(80, 101)] * 3, {"binarize": True}, "binary", "--binarize"),
        ([1, 2, 3] * 5, {}, "multiclass", "3 distinct whole numbers"),
        ([1, 2, 3] * 5, {"task": "regression"}, "regression", "--task"),
        ([1, 2, 3] * 5, {"numeric": ["y"]}, "regression", "--numeric"),
        ([0.5, 1, 2] * 5, {}, "regression", "fractions"),
        ([0.5, 1.5] * 5, {}, "binary", "2 distinct values"),
    ],
)
def test_the_task_is_decided_and_explained(y, flags, problem, why):
    table = build(y, **flags)
    assert table.kind.problem == problem
    assert problem in table.notes[0] and why in table.notes[0]


@pytest.mark.parametrize(
    "classes", [("-2", "-1", "2", "10"), ("c2", "C9", "c10"), ("false", "true"), ("+", "-")]
)
def test_classes_keep_their_labels_in_natural_order(classes):
    labels = list(reversed(classes)) * 3
    table = build(labels)
    assert table.classes == classes
    assert [table.classes[each] for each in table.target] == labels


def test_two_spellings_of_a_number_are_one_class():
    assert build(["1", "1.0", "0", "0.0"]).target.tolist() == [1, 1, 0, 0]


def test_binarize_is_the_majority_against_the_rest():
    table = build(list("abbbcc"), binarize=True)
    assert table.classes == ("not b", "b")
    assert table.target.tolist() == [0, 1, 1, 1, 0, 0]
    assert build(list("aaabb"), binarize=True).classes == ("a", "b")


def test_names_match_whatever_their_case_and_spaces():
    table = build(list("abab"), target=" Y", categorical=["loan  id"], drop=["X"])
    assert [(c.name, c.kind) for c in table.columns] == [("Loan ID", "categorical")]


def test_a_group_column_is_not_a_feature_and_rows_without_a_group_stand_alone(read):
    table = read("g,x,y\nq,1,a\np,2,b\n,3,a\nq,4,b\n,5,a\n", target="y", group="g")
    assert list(table.features) == ["x"]
    assert table.groups.tolist() == [1, 0, 2, 1, 3]


@pytest.mark.parametrize(
    ("y", "flags", "message"),
    [
        ("abab", {"target": None}, "--target.*Loan ID, x, y"),
        ("abab", {"drop": ["loan_id"]}, "Did you mean 'Loan ID'"),
        ("abab", {"drop": ["y"]}, "is the target"),
        ("abab", {"drop": ["x", "Loan ID"]}, "No column is left"),
        ("abab", {"numeric": ["x"], "categorical": ["x"]}, "both"),
        ("abab", {"group": "x"}, "same 'x'"),
        ("abab", {"task": "regression"}, "'a' is not a finite number"),
        ("aaaa", {}, "only one class"),
        ("????", {}, "No row has a value"),
        ("a" * 20 + "b", {}, "Class 'b' of 'y' has only 1 row"),
        ("abcabc", {"task": "binary"}, "--binarize"),
        ("1212", {"task": "regression", "binarize": True}, "--binarize"),
        (["2024-01-01", "2024-01-02"], {}, "holds dates"),
        ([f"c{each}" for each in range(501)] * 2, {}, "501 classes"),
    ],
)
def test_refusals(y, flags, message):
    with pytest.raises(InputError, match=message):
        build(list(y), **flags)
