"""Which class is positive, and labels that are no classes."""

import numpy as np
import pandas as pd
import pytest

from hetk_cli.data.build import build_table
from hetk_cli.data.readers import RawTable
from hetk_cli.data.spec import TableSpec
from hetk_cli.errors import InputError
from hetk_cli.search.splits import split


def table(counts, columns=(), **flags):
    labels = np.repeat(list(counts), list(counts.values()))
    frame = pd.DataFrame({"x": np.random.default_rng(0).normal(size=len(labels)), "y": labels})
    cells = frame.assign(**dict(columns))
    return build_table(RawTable(cells), TableSpec(path="t", target="y", **flags))


@pytest.mark.parametrize(("rare", "usual"), [("fraud", "ok"), ("sick", "fine"), ("1", "2")])
def test_the_rarer_class_is_positive_unless_a_flag_says_otherwise(rare, usual):
    by_default, asked = table({rare: 10, usual: 40}), table({rare: 10, usual: 40}, positive=usual)
    assert by_default.classes == (usual, rare) and by_default.target.sum() == 10
    assert asked.classes == (rare, usual)
    assert (split(by_default, 3, 0.2, seed=0) == split(asked, 3, 0.2, seed=0)).all()


@pytest.mark.parametrize(
    "pair",
    [
        ("0", "1"),
        ("0.0", "1.0"),
        ("-1", "+1"),
        ("No", "YES"),
        ("N", "Y"),
        ("False", "True"),
        ("negative", "positive"),
        ("nein", "ja"),
        ("not churned", "churned"),
        ("non-smoker", "smoker"),
    ],
)
def test_a_known_pair_keeps_its_meaning_whichever_is_rarer(pair):
    for counts in (10, 40), (40, 10):
        assert table(dict(zip(pair, counts, strict=True))).classes == pair


def test_weights_count_as_rows_and_a_tie_goes_to_the_last_label():
    assert table({"a": 20, "b": 20}).classes == ("a", "b")
    counts = {"w": [1] * 20 + [9] * 20}
    assert table({"a": 20, "b": 20}, counts, weight="w").classes == ("b", "a")
    balancing = {"w": [3] * 10 + [1] * 30}
    assert table({"a": 10, "b": 30}, balancing, weight="w").classes == ("b", "a")


@pytest.mark.parametrize(
    ("counts", "words"),
    [
        ({"F": 20, "M": 20, "NA": 6}, "--missing NA"),
        ({"0": 20, "1": 20, "-999": 6}, "--missing -999"),
        ({"N": 20, "Y": 20, "y": 6}, "differ only in spelling"),
        ({"<=50K": 20, ">50K": 20, ">50K.": 6}, "differ only in spelling"),
    ],
)
def test_a_slip_is_not_learnt_as_a_class_unless_confirmed(counts, words):
    with pytest.raises(InputError, match=f"{words}.*--categorical y"):
        table(counts)
    assert len(table(counts, categorical=["y"]).classes) == 3
    if words.startswith("--missing"):
        assert len(table(counts, missing=[words.split()[1]]).classes) == 2
