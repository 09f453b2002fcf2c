"""New rows get one check, from `hetk predict` and from the estimators."""

import warnings
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from references import assert_close
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline

from hetk_cli import KernelKNeighborsRegressor, KernelRidge, load_model, save_model
from hetk_cli.errors import DataWarning

pytestmark = pytest.mark.filterwarnings("error")


def houses(rows, seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "area": rng.uniform(30, 200, rows).round(),
            "rate": rng.uniform(2, 5, rows).round(1),
            "income": rng.lognormal(10, 0.6, rows).round() * (rng.random(rows) > 0.1),
            "town": rng.choice(["Arden", "Brill", "Dunn"], rows),
            "street": [f"street {k}" for k in rng.integers(1000, size=rows)],
            "sold": pd.Timestamp(2020 + seed, 1, 1) + pd.to_timedelta(np.arange(rows), "D"),
        }
    )
    return frame, (2 * frame.area - 9 * frame.rate + 40 * (frame.town == "Dunn")).rename("price")


(TRAIN, PRICE), (NEW, _) = houses(300, 0), houses(40, 1)


@pytest.fixture(scope="module")
def model():
    return KernelRidge().fit(TRAIN, PRICE)


def by_command(hetk, model, frame):
    save_model(model, "model.hetk")
    frame.to_csv("new.csv", index=False)
    told = hetk("predict model.hetk new.csv --out out.csv").stderr
    warnings = [line[9:] for line in told.splitlines() if line.startswith("Warning: ")]
    return pd.read_csv("out.csv").prediction.to_numpy(), warnings


def in_python(model, frame):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", DataWarning)
        return model.predict(frame), [str(each.message) for each in caught]


CHANGES = {
    "square feet": ({"area": NEW.area * 10.76}, "'area' is far from its training values in 40 of"),
    "fractions": ({"rate": NEW.rate / 100}, "'rate' is far"),
    "thousands, within the range": ({"income": NEW.income / 1000}, "'income' is far"),
    "one placeholder": ({"rate": NEW.rate.mask(NEW.index == 3, -999)}, "values in 1 of 40 rows"),
    "another century": ({"sold": NEW.sold - pd.DateOffset(years=100)}, "holds 1921-01-01 to"),
    "no numbers": ({"area": np.nan}, "'area' is empty in 40 of 40 rows, and was in 0 of 300"),
    "half of the levels gone": ({"town": NEW.town[::2]}, "'town' is empty in 20 of 40"),
    "one level respelt": ({"town": NEW.town.mask(NEW.index == 3, "DUNN")}, "1 in 'town'"),
}


@pytest.mark.parametrize(("change", "doubt"), CHANGES.values(), ids=CHANGES)
def test_the_command_and_the_estimator_give_the_same_warning(hetk, model, change, doubt):
    (expected, warnings), (predicted, told) = (
        in_python(model, NEW.assign(**change)),
        by_command(hetk, model, NEW.assign(**change)),
    )
    assert told == warnings and len(warnings) == 1 and doubt in warnings[0]
    assert_close(predicted, expected)


@pytest.mark.parametrize("rows", [1, 40])
def test_later_dates_and_new_streets_draw_no_warning(hetk, model, rows):
    predicted, warnings = by_command(hetk, model, NEW[:rows])
    assert not warnings
    assert_close(predicted, model.predict(NEW[:rows]))


def test_a_percent_sign_draws_a_warning(hetk, model):
    _, warnings = by_command(hetk, model, NEW.assign(rate=NEW.rate.astype(str) + "%"))
    assert len(warnings) == 1 and "'rate' is far" in warnings[0]


def test_an_empty_row_and_a_last_row_called_total_are_predicted(hetk):
    frame = pd.DataFrame({"brand": ["Shell", None, "Total"], "litres": [20, None, 30]})
    fitted = KernelRidge().fit(pd.concat([frame] * 9), [40.0, 70, 55] * 9)
    assert_close(by_command(hetk, fitted, frame)[0], fitted.predict(frame))


def test_dates_may_come_as_text(model):
    assert_close(model.predict(NEW.astype({"sold": str})), model.predict(NEW))


@pytest.mark.parametrize(
    "levels",
    [
        ["01001", "02002", "3"],
        [" smith", " nurse", " clerk"],
        ["1.50", "2.25", "3"],
        ["TRUE", "false"],
    ],
    ids=["zeros", "spaces", "decimals", "flags"],
)
def test_a_file_gives_the_same_predictions_whoever_reads_it(hetk, levels):
    lines = (f"{k % 7},{levels[k % len(levels)]},{k % len(levels)}.5\n" for k in range(60))
    Path("train.csv").write_text("age,kind,y\n" + "".join(lines))
    frame, nearest = pd.read_csv("train.csv"), "--model knn --param k=1 --out a.hetk"
    hetk("fit train.csv --target y --task regression --categorical kind " + nearest)
    assert_close(load_model("a.hetk").predict(frame), frame.y)
    if levels[0] != "1.50":  # as text, that is not 1.5
        made = KernelKNeighborsRegressor(n_neighbors=1, categorical="kind")
        save_model(made.fit(frame[["age", "kind"]], frame.y), "b.hetk")
        hetk("predict b.hetk train.csv --out out.csv")
        assert_close(pd.read_csv("out.csv").prediction, frame.y)


def test_a_level_that_pandas_takes_for_missing_is_put_back(hetk):
    Path("train.csv").write_text("garage,y\n" + "None,1.5\nAttached,2.5\n" * 20)
    hetk("fit train.csv --target y --task regression --model ridge --out a.hetk")
    model = load_model("a.hetk")
    predicted, warnings = in_python(model, pd.read_csv("train.csv"))
    assert_close(predicted, model.predict(pd.read_csv("train.csv", keep_default_na=False)))
    assert len(warnings) == 1 and "a missing cell for 'None'" in warnings[0]


def test_such_a_level_beside_missing_cells_draws_a_warning(hetk):
    Path("train.csv").write_text("garage,y\n" + "None,1.5\nAttached,2.5\n,4\n" * 20)
    hetk("fit train.csv --target y --task regression --model ridge --out a.hetk")
    predicted, warnings = in_python(load_model("a.hetk"), pd.read_csv("train.csv"))
    assert any("never 'None'" in doubt and "read_table" in doubt for doubt in warnings)
    assert predicted[2] > 3


def test_arrow_frames_are_matched_by_name(model):
    fitted = KernelRidge().fit(pa.table(TRAIN), PRICE)
    for each in model, fitted:
        assert_close(each.predict(pa.table(NEW.iloc[:, ::-1])), model.predict(NEW))


def test_numbered_columns_are_matched_by_number(tmp_path):
    frame = TRAIN[["area", "town", "rate"]].set_axis([7, 0, 3], axis=1)
    save_model(fitted := KernelRidge().fit(frame, PRICE), tmp_path / "model.hetk")
    for same in frame[[3, 0, 7]], frame.to_numpy():
        assert_close(load_model(tmp_path / "model.hetk").predict(same), fitted.predict(frame))


BOXES = {
    "objects": lambda frame: frame.astype(object),
    "decimals": lambda frame: frame.assign(rate=[Decimal(str(each)) for each in frame.rate]),
    "arrow decimals": lambda frame: frame.astype({"rate": pd.ArrowDtype(pa.decimal128(9, 1))}),
    "days": lambda frame: frame.assign(sold=frame.sold.dt.date),
}


@pytest.mark.parametrize("box", BOXES.values(), ids=BOXES)
def test_numbers_and_dates_in_other_dtypes_are_not_levels(model, box):
    assert_close(KernelRidge().fit(box(TRAIN), PRICE).predict(box(NEW)), model.predict(NEW))


def test_an_imputer_in_front_leaves_numbers_as_numbers():
    train, new = TRAIN[["area", "rate", "town"]], NEW[["area", "rate", "town"]]
    imputer = SimpleImputer(strategy="most_frequent").set_output(transform="pandas")
    piped = make_pipeline(imputer, KernelRidge()).fit(train, PRICE)
    assert_close(piped.predict(new), KernelRidge().fit(train, PRICE).predict(new))
