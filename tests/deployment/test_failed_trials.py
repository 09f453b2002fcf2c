"""`suggest` offers nothing that was tried, whether or not it gave a result."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from hetk_cli.encoding.schema import Schema
from hetk_cli.fitting import examples
from hetk_cli.fitting.trials import fingerprints

SETTINGS = ["degrees", "salt", "catalyst"]
FIT = "fit t.csv --target y --param metric_steps=2 --jobs 1 --out m.hetk"
SUGGEST = "suggest m.hetk all.csv --maximise --count 1000 --jobs 1 --out next.csv"


@pytest.fixture
def grid(hetk):
    """All 90 settings, saved as the candidates. Those with Pt always fail, as do the hottest."""
    levels = [range(100, 200, 10), np.arange(1, 4) * 0.1, ["Fe", "Ni", "Pt"]]
    settings = pd.MultiIndex.from_product(levels, names=SETTINGS).to_frame(index=False)
    settings.to_csv("all.csv", index=False)
    succeeds = (settings.degrees < 180) & (settings.catalyst != "Pt")
    return settings.assign(y=(settings.degrees / 10 + settings.salt).where(succeeds)).round(6)


def settings_of(rows):
    return sorted(rows[SETTINGS].round(6).itertuples(index=False))


@pytest.mark.parametrize("flags", ["", "--keep-rows", "--missing failed"])
def test_rows_without_a_result_count_as_tried(hetk, grid, flags):
    tried = grid.sample(50, random_state=0)
    tried.to_csv("t.csv", index=False, na_rep="failed" if "failed" in flags else "")
    hetk(f"{FIT} {flags}")
    said = hetk(SUGGEST).stderr
    assert settings_of(pd.read_csv("next.csv")) == settings_of(grid.drop(tried.index))
    assert f"{tried.y.count()} tried with a result, {tried.y.isna().sum()} tried without" in said


def test_an_unreadable_row_costs_no_other_and_results_typed_in_are_kept(hetk, grid):
    tried = grid.sample(50, random_state=1)
    remark = pd.DataFrame([{"degrees": "oven broke", "salt": 0.1, "catalyst": "Fe"}])
    pd.concat([tried[:20], remark, tried[20:]]).to_csv("t.csv", index=False)
    assert "1 of the rows without a result cannot be read" in hetk(FIT).stderr
    for _ in range(2):
        hetk(SUGGEST)
    suggested = pd.read_csv("next.csv")
    assert settings_of(suggested) == settings_of(grid.drop(tried.index))

    suggested.insert(3, "y", 17.5)
    suggested.to_csv("next.csv", index=False)
    typed_in = Path("next.csv").read_bytes()
    assert "was changed after hetk wrote it" in hetk(SUGGEST, 2).stderr
    assert Path("next.csv").read_bytes() == typed_in


def test_repeats_are_left_out_but_unseen_levels_differ(hetk, grid, monkeypatch):
    monkeypatch.setattr(examples, "MOST_CELLS", 30)  # as on a wide table, only a sample is kept
    tried = grid.dropna()
    tried.to_csv("t.csv", index=False)
    new = pd.DataFrame({"degrees": 150, "salt": 0.1, "catalyst": ["Pd", "Pd", "Rh", "Pd"]})
    pd.concat([tried[SETTINGS], new]).to_csv("all.csv", index=False)
    hetk(FIT)
    assert "2 repeating another candidate" in hetk(SUGGEST).stderr
    assert sorted(pd.read_csv("next.csv").catalyst) == ["Pd", "Rh"]


def test_planned_rows_in_the_training_table_get_advice(hetk, grid):
    grid.to_csv("t.csv", index=False)
    hetk(FIT)
    assert "fit the model without them" in hetk(SUGGEST, 2).stderr


def test_a_fingerprint_ignores_rounding_and_nothing_else():
    same = [(0.1 + 0.2, 0.3), (-0.0, 0.0), (np.nan, -np.nan)]
    different = [(1e-12, 2e-12), (1e9, 1e9 + 1), (0.0, np.nan)]
    cells = pd.DataFrame({"x": np.ravel(same + different)})
    schema = Schema.of(cells)
    first, second = fingerprints(schema.rows(cells), schema).reshape(-1, 2).T
    assert (first == second).tolist() == [True] * 3 + [False] * 3
