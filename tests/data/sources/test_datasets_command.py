import numpy as np
import pandas as pd
import pytest

from hetk_cli.data.generated import demo_table
from hetk_cli.data.load import load_table
from hetk_cli.data.spec import TableSpec

# Rows, then the thesis's Table 3.2: numeric columns, categorical columns, total cardinality.
PUBLISHED = {
    "adult": (32561, 6, 8, 102 - 3),  # the thesis counts "?" as a level in three columns
    "bands": (540, 20, 18, 810),
    "cmc": (1473, 3, 6, 20),
    "credit-g": (1000, 7, 13, 54),
    "crx": (690, 6, 9, 40),
    "diagnosis": (120, 1, 5, 10),
    "heart": (270, 6, 7, 19),
    "hepatitis": (155, 6, 13, 73),
    "horse-colic": (368, 8, 15, 398),
    "house-votes": (435, 0, 16, 32),  # not in Table 3.2
    "ilpd": (583, 9, 1, 2),
    "irish": (500, 2, 3, 15),
    "kobe": (25697, 11, 9, 1733),
    "labor": (57, 8, 8, 21),
    "post-operative": (90, 1, 7, 19),
    "profb": (672, 5, 4, 61),
    "servo": (167, 0, 4, 19),  # not in Table 3.2
}
FIGURES = ["rows", "numeric", "categorical", "total_cardinality"]


def listing(run, tmp_path):
    assert run("datasets", "--out", tmp_path / "list.csv").exit_code == 0
    return pd.read_csv(tmp_path / "list.csv", index_col="dataset")


def test_the_real_files_give_the_thesis_table(run, tmp_path, shared_data):
    assert run("fetch", "--from", shared_data).exit_code == 0
    figures = listing(run, tmp_path).drop("demo")[FIGURES]
    assert {name: tuple(row) for name, row in figures.iterrows()} == PUBLISHED
    problems = {name: load_table(TableSpec(path=name)).kind.problem for name in PUBLISHED}
    assert problems == dict.fromkeys(PUBLISHED, "binary") | {"servo": "regression"}


def test_the_list_is_computed_from_the_cache_and_fetches_nothing(server, run, tmp_path):
    run("fetch", "plants")
    server.requests.clear()
    listed = listing(run, tmp_path)
    assert listed.loc["plants", [*FIGURES, "mean_cardinality"]].tolist() == [24, 1, 2, 6, 3]
    assert listed.loc["weeds", "cached"] == "no"
    assert listed.loc["weeds", FIGURES].isna().all()
    assert listed.loc["demo", "source"] == "generated"
    assert server.requests == []


def test_exported_demo_reads_back_the_same(run, tmp_path):
    path = tmp_path / "loans.csv"
    assert run("datasets", "--export", "demo", path).exit_code == 0
    assert load_table(TableSpec(path=str(path), target="outcome")).checksum == demo_table().checksum


def test_demo_is_seeded_mixed_and_labelled():
    table = demo_table()
    assert table.checksum == demo_table().checksum != demo_table(seed=1).checksum
    assert table.features["branch"].nunique() > 200
    assert table.features[["income", "employment"]].isna().any().all()
    assert table.target.mean() == pytest.approx(0.5, abs=0.25)
    assert "generated" in table.notes[-1]


def test_demo_has_signal_that_a_linear_model_misses():
    from sklearn.model_selection import cross_val_score
    from sklearn.svm import SVC

    table = demo_table()
    numbers = table.features.select_dtypes("number")
    levels = pd.get_dummies(table.features[["purpose", "housing", "employment"]])
    matrix = np.hstack([((numbers - numbers.mean()) / numbers.std()).fillna(0), levels])
    linear, rbf = (
        cross_val_score(SVC(kernel=kernel), matrix, table.target, cv=2, scoring="roc_auc").mean()
        for kernel in ("linear", "rbf")
    )
    assert 0.6 < linear < rbf - 0.05
