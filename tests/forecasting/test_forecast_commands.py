"""From a CSV file to a plotted forecast."""

import io
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from series_tables import cut, shops

SERIES = "--target sales --time date --series shop"


@pytest.fixture
def sales(hetk):
    past, future = cut(shops(count=3, days=100), days=7)
    past.to_csv("past.csv", index=False)
    future.to_csv("future.csv", index=False)
    return past, future


def test_fit_forecast_predict_and_evaluate_agree(hetk, sales):
    fit = hetk(f"fit past.csv {SERIES} --out m.hetk")
    assert "3 series of 'shop', with one row each day" in fit.stderr
    assert "a seasonal naive forecast on those rows: mase" in fit.stdout
    assert "it forecasts 3 series, by the day, from 2022-04-05 on" in hetk("inspect m.hetk").stdout

    hetk("forecast m.hetk --horizon 7 --quantiles 0.25 --out next.csv")
    table = pd.read_csv("next.csv")
    assert list(table) == ["shop", "date", "prediction", "lower", "upper", "q0.25"]
    assert table.date[0] == "2022-04-06"
    assert Path("next.png").read_bytes().startswith(b"\x89PNG")
    predicted = pd.read_csv(io.StringIO(hetk("predict m.hetk future.csv --out -").stdout))
    np.testing.assert_allclose(table.prediction, predicted.prediction)
    assert "mase" in hetk("evaluate m.hetk future.csv").stdout
    assert "within their series' history" in hetk("predict m.hetk past.csv --out -").stderr

    shutil.copy("past.csv", "next.png")
    assert "was changed" in hetk("forecast m.hetk --horizon 7 --out next.csv", status=2).stderr


def test_the_future_is_asked_for_and_read_as_it_is_written(hetk, sales):
    past, future = (part.assign(price=1 + part.index % 3 / 10) for part in sales)
    past.to_csv("past.csv", index=False)
    future.to_csv("future.csv", index=False, sep=";", decimal=",", date_format="%d.%m.%Y")
    hetk(f"fit past.csv {SERIES} --out m.hetk")
    assert "'price'" in hetk("forecast m.hetk --horizon 7", status=2).stderr
    printed = hetk("forecast m.hetk --horizon 7 --future future.csv --date-order dmy").stdout
    assert len(pd.read_csv(io.StringIO(printed))) == 21


def test_a_search_scores_rolling_origins_beside_the_naive_forecast(hetk, sales):
    result = hetk(f"gridsearch past.csv {SERIES} --horizon 7 --folds 2 --model auto --out run")
    splits = pd.read_csv("run/splits.csv")
    last_days = (
        sales[0].date.groupby(splits.fold.to_numpy()).agg(["nunique", "max"]).sort_values("max")
    )
    assert last_days["nunique"].tolist() == [72, 7, 7, 7]

    past = sales[0].pivot(index="date", columns="shop", values="sales")
    naive = (past.diff(7)[-7:].abs() / past[:-7].diff(7).abs().mean()).mean(axis=None)
    assert f"held-out mase {naive:.3f}." in result.stdout
    assert pd.read_csv("run/best.csv").holdout_mase[0] < 0.9  # a perfect forecast has about 0.7


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit past.csv --target sales --series shop --out m.hetk", "Name it with --time"),
        (
            "fit past.csv --target sales --time date --horizon 3 --drop shop --out m.hetk",
            "tells them apart",
        ),
        (f"fit past.csv {SERIES} --holidays Mars --out m.hetk", "no holidays for 'Mars'"),
        (f"fit past.csv {SERIES} --holidays US --model knn --out m.hetk", "Only auto"),
        (f"gridsearch past.csv {SERIES} --horizon 30", "Lower --folds or --horizon"),
        ("gridsearch past.csv --target sales --metric mase", "--time and --series"),
    ],
)
def test_mistakes_get_a_way_out(hetk, sales, line, message):
    assert message in hetk(line, status=2).stderr


def test_a_model_without_series_cannot_forecast(hetk, sales):
    hetk("fit past.csv --target sales --model ridge --no-intervals --out m.hetk")
    assert "knows of no regular series" in hetk("forecast m.hetk --horizon 2", status=2).stderr


def test_the_benchmark_gives_the_naive_forecasts_true_score(hetk, sales):
    hetk(f"bench accuracy --job series --dataset past.csv {SERIES} --horizon 7 --out run")
    past = sales[0].pivot(index="date", columns="shop", values="sales")
    naive = (past.diff(7)[-7:].abs() / past[:-7].diff(7).abs().mean()).mean(axis=None)
    assert pd.read_csv("run/jobs-tables.csv")["seasonal-naive"][0] == pytest.approx(naive)
