"""Only the thesis's configs keep its ways, and no search with `auto` advises --log-target."""

from pathlib import Path

import numpy as np
import pytest

from hetk_cli.config.base import find_config
from hetk_cli.config.search import search_config
from hetk_cli.config.yaml_file import read_yaml
from hetk_cli.data.load import load_tables
from hetk_cli.search.plan import Plan


@pytest.mark.parametrize("names", [(), ("demo",), ("credit-g", "heart")])
def test_the_catalog_gets_the_thesis_grid_without_its_leak(names):
    default = search_config(None, {"datasets": names}, {})
    thesis = search_config(Path("gridsearch.yaml"), {"datasets": names}, {})
    assert default.cross_fit and not thesis.cross_fit
    differing = {"cross_fit", "datasets"}
    assert default.model_dump(exclude=differing) == thesis.model_dump(exclude=differing)
    assert [spec.path for spec in default.datasets] == [spec.path for spec in thesis.datasets]
    assert all(spec.positive is spec.group_copies is None for spec in default.datasets)


def test_the_thesis_keeps_its_classes_and_folds(hetk, shared_data):
    config = search_config(Path("gridsearch.yaml"), {"datasets": ()}, {})
    hetk(["fetch", *(spec.path for spec in config.datasets), "--from", str(shared_data / "thesis")])
    for table in load_tables(config.datasets)[0]:
        assert table.groups is None and not table.is_reversed
        assert "row id" not in " ".join(table.notes)
    searched = read_yaml(find_config(None, "gridsearch.yaml"))["datasets"]
    for name in "fixed.yaml", "compare.yaml":
        assert all(entry in read_yaml(find_config(None, name))["datasets"] for entry in searched)


@pytest.mark.parametrize(("models", "is_advised"), [(["ridge"], True), (["auto", "ridge"], False)])
def test_the_logarithm_is_advised_only_without_auto(hetk, loans, models, is_advised):
    loans.assign(income=np.exp(loans.income / 8)).to_csv("skewed.csv", index=False)
    config = search_config(
        None, {"datasets": ["skewed.csv"], "models": models}, {"target": "income"}
    )
    (table,), _ = load_tables(config.datasets)
    assert ("--log-target" in " ".join(Plan(config, table).warnings)) == is_advised
    assert "--log-target" not in hetk("inspect skewed.csv --target income").output
