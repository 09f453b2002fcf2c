"""A column that only names its rows is left out, and one that only looks so stays."""

import uuid

import numpy as np
import pandas as pd
import pytest

from hetk_cli.data.build import build_table
from hetk_cli.data.checks import table_warnings
from hetk_cli.data.readers import RawTable
from hetk_cli.data.sources.catalog import Roles
from hetk_cli.data.spec import TableSpec

ROWS = 120
rng = np.random.default_rng(0)
COUNT = np.arange(1, ROWS + 1)
SPARSE = rng.choice(10**7, ROWS, replace=False)
WORDS = rng.choice(["quick", "late", "broken", "parcel", "kind", "driver", "refund"], (ROWS, 6))
BASE = pd.DataFrame({"amount": rng.normal(size=ROWS), "y": rng.normal(size=ROWS)})


def table(frame, **flags):
    return build_table(RawTable(frame), TableSpec(path="t", target="y", **flags))


IDS = {
    "id": COUNT,
    "line": COUNT,
    "Unnamed: 0": COUNT - 1,
    "X": COUNT,
    "lfd": COUNT + 10_000,
    "passenger": rng.choice(140, ROWS, replace=False),
    "CustomerID": SPARSE,
    "customerid": SPARSE,
    "order_no": SPARSE,
    "ref": [f"C-{k:05}" for k in COUNT],
    "padded": [f"{k:06}" for k in COUNT],
    "token": [str(uuid.UUID(bytes=rng.bytes(16))) for _ in COUNT],
    "account": [f"{k % 9000}-{''.join(rng.choice(list('ABCDEFGH'), 5))}" for k in SPARSE],
    "user_id": ["".join(rng.choice(list("abcdefgh"), 9)) for _ in COUNT],
}
NO_IDS = {
    "income": np.sort(SPARSE),
    "reading": np.sort(SPARSE),
    "price_index": SPARSE,
    "number_of_orders": SPARSE,
    "paid": SPARSE,
    "year": COUNT + 1900,
    "built": COUNT + 1900,
    "sold": COUNT + 45_000,
    "dose_mg": COUNT,
    "weeks": COUNT,
    "Temperatur": COUNT + 20,
    "fraction": COUNT / 7,
    "shop_id": COUNT % 30,
    "comment": [" ".join(words) for words in WORDS],
    "sku": [f"{k:04}-{words[0]}" for words, k in zip(WORDS, COUNT, strict=True)],
    "when": pd.date_range("2024-01-01", periods=ROWS),
}


@pytest.mark.parametrize("name", IDS)
def test_an_id_is_left_out_in_any_order_and_its_notice_keeps_it(name):
    frame = BASE.assign(**{name: IDS[name]})
    for rows in frame, frame.sample(frac=1, random_state=0).reset_index(drop=True):
        built = table(rows)
        assert list(built.features) == [column.name for column in built.columns] == ["amount"]
    (notice,) = (note for note in built.notes if note.startswith(f"Left out '{name}'"))
    flag = notice.split("--")[1].split()[0]
    assert name in table(frame, **{flag: [name]}).features


@pytest.mark.parametrize("name", NO_IDS)
def test_a_column_that_only_resembles_an_id_stays(name):
    built = table(BASE.assign(**{name: NO_IDS[name]}))
    assert name in built.features
    assert "row id" not in " ".join([*built.notes, *table_warnings(built)])


def test_a_counter_with_nothing_beside_it_stays():
    frame = pd.DataFrame({"id": COUNT, "n": COUNT, "site": "a", "y": BASE.y})
    assert list(table(frame).features) == ["n", "site"]
    assert "looks like a row id" in table_warnings(table(frame[["id", "y"]]))[0]


def test_a_role_or_a_declared_type_keeps_an_id():
    frame = BASE.assign(id=COUNT, ref=IDS["ref"])
    assert list(table(frame, time="id", text=["ref"]).features) == ["amount", "id", "ref"]
    spec = Roles(target="y", numeric=("id",)).under(TableSpec(path="t"), frame.columns)
    assert list(build_table(RawTable(frame), spec).features) == ["amount", "id"]


def test_an_id_that_was_copied_with_its_row_is_left_out():
    twice = pd.concat([BASE.assign(id=COUNT)] * 2, ignore_index=True)
    assert list(table(twice).features) == ["amount"]
    shops = pd.DataFrame({"shop_id": COUNT % 40, "region": COUNT % 4, "y": COUNT % 40 > 20})
    assert "shop_id" in table(shops).features


def test_a_sorted_file_is_not_learnt_from_its_id_and_predict_still_copies_it(hetk):
    frame = BASE.assign(id=COUNT, y=np.where(COUNT > 60, "b", "a"))
    frame.to_csv("t.csv", index=False)
    frame.assign(id=COUNT[::-1]).to_csv("new.csv", index=False)
    assert "Left out 'id'" in hetk("fit t.csv --target y --model ridge --out m.hetk").stderr
    hetk("predict m.hetk t.csv --keep id --out same.csv")
    hetk("predict m.hetk new.csv --keep id --out renumbered.csv")
    same, renumbered = pd.read_csv("same.csv"), pd.read_csv("renumbered.csv")
    assert same.id.tolist() == COUNT.tolist()
    assert same.score.tolist() == renumbered.score.tolist()
    assert "leaves out row ids: 'id'" in hetk("inspect t.csv").stdout
