from pathlib import Path

import pytest

from hetk_cli.config.base import find_config, load_config
from hetk_cli.config.search import SearchConfig, search_config
from hetk_cli.data.generated import demo_table
from hetk_cli.data.spec import TableSpec
from hetk_cli.errors import InputError
from hetk_cli.search.grid import candidates

BOMB = "a: &a [x,x,x,x,x,x,x,x,x]\n" + "".join(
    f"{new}: &{new} [{','.join(['*' + old] * 9)}]\n"
    for old, new in zip("abcdefgh", "bcdefghi", strict=True)
)


@pytest.fixture
def load(tmp_path):
    def read(text, table_flags=None, **flags):
        (tmp_path / "run.yaml").write_text(text)
        return load_config(SearchConfig, tmp_path / "run.yaml", flags, table_flags or {})

    return read


def test_scalars_are_read_as_users_mean_them(load):
    config = load("datasets: [{path: a.csv, target: no, drop: [007, 2019]}]\ngrid: {gamma: [1e-3]}")
    assert (config.datasets[0].target, config.datasets[0].drop) == ("no", ("007", "2019"))
    assert config.grid[0]["gamma"] == [0.001]


def test_a_flag_beats_the_config_and_keeps_a_chosen_table_s_settings(load):
    text = "datasets: [demo, {path: a.csv, target: y, drop: id}]\nfolds: 3\nseed: 4"
    config = load(text, {"target": "z"}, datasets=("a.csv",), folds=7, seed=None)
    assert (config.folds, config.seed) == (7, 4)
    assert config.datasets == [TableSpec(path="a.csv", target="z", drop=("id",))]


def test_files_are_found_beside_the_config(load, tmp_path):
    (tmp_path / "a.csv").touch()
    assert load("datasets: a.csv").datasets[0].path == str(tmp_path / "a.csv")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("fold: 3", "Did you mean 'folds'"),
        ("grid: [{gama: 1}]", "Did you mean 'gamma'"),
        ("datasets: [{path: a, traget: y}]", "Did you mean 'target'"),
        ("grid: [{kernel: rfb}]", "Did you mean 'rbf'"),
        ("models: [svn]", "Did you mean 'svm'"),
        ("grid: [{C: [1, -1]}]", r"grid.0.C.1.*greater than 0"),
        ("grid: [{C: {logspace: [1, 2]}}]", "Write a range as"),
        ("grid: [{C: {logspace: [1, 2, 1000000000]}}]", "from 1 to 100,000"),
        ("grid: [{C: {logspace: [1, 999, 3]}}]", "finite"),
        ("grid: [{kernel: {sum: [{kernel: rbf, gamma: [1, 2]}]}}]", "be a valid number"),
        ("memory: lots", "512MB"),
        ("folds: 3\nfolds: 4", "line 2: 'folds' is given twice"),
        ("folds: [3", "line 1"),
        ("- demo", "keys and values"),
        ("a: " + "[" * 5000, "nested over 30"),
        ("a: &a [*a]", "aliases"),
        (BOMB, "aliases"),
        ("#" * 1_000_001, "limit for a config"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_config_names_its_fault(load, text, message):
    with pytest.raises(InputError, match=message):
        load(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "grid: {C: {logspace: [0, 1, 9999]}, gamma: {logspace: [0, 1, 9999]}}",
            "limit is 100,000",
        ),
        ("grid: {kernel: linear, gamma: 1}", "'gamma' does not apply"),
        ("models: knn\nkernels: linear", "needs a distance"),
        ("models: svm\ncentres: 10", "ridge and logistic"),
    ],
)
def test_a_bad_grid_names_its_fault(load, text, message):
    with pytest.raises(InputError, match=message):
        candidates(load(text), demo_table(100))


@pytest.mark.parametrize(("target", "size"), [("outcome", 29), ("amount", 1650)])
def test_the_default_config_has_the_thesis_s_grids(target, size):
    config = load_config(
        SearchConfig, find_config(None, "gridsearch.yaml"), {"encodings": "hetero"}
    )
    table = demo_table(spec=TableSpec(path="demo", target=target))
    assert len(candidates(config, table)) == size


@pytest.mark.parametrize(
    ("text", "rows", "models"),
    [
        ("", 12000, {"auto", "svm", "ridge"}),
        ("", 12001, {"auto", "svm"}),
        ("models: ridge", 12001, {"ridge"}),
    ],
)
def test_the_default_grid_leaves_ridge_out_on_large_tables(load, text, rows, models):
    assert {each["model"] for each in candidates(load(text), demo_table(rows))} == models


def test_bundled_configs_are_found_from_any_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert find_config(Path("configs/large.yaml"), "").is_file()


@pytest.mark.parametrize(
    ("flags", "models"),
    [
        ({}, {"auto", "svm", "ridge"}),
        ({"kernels": ["rbf"]}, {"svm", "ridge"}),
        ({"encodings": ["ohe"], "models": ["auto", "knn"]}, {"auto", "knn"}),
        ({"grid": [{"alpha": 1}]}, {"ridge"}),
    ],
)
def test_auto_is_in_the_default_search_unless_the_flags_ask_about_something_else(flags, models):
    config = search_config(None, {"datasets": ["own.csv"]} | flags, {})
    assert {each["model"] for each in candidates(config, demo_table(50))} == models
