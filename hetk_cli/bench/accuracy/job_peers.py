"""The peers of `jobs.py`. Those of a mean predict every row of the table."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern, WhiteKernel
from sklearn.impute import SimpleImputer
from sklearn.linear_model import RidgeCV, TweedieRegressor
from sklearn.metrics import make_scorer, mean_tweedie_deviance
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from hetk_cli.bench.accuracy.libraries import numbers_and_codes
from hetk_cli.data.table import Table
from hetk_cli.deployment.suggesting import expected_improvement
from hetk_cli.targets.metrics import QUANTILE_LEVELS
from hetk_cli.targets.numbers import Amount


@dataclass(frozen=True, eq=False)
class Given:
    """As is usual, a peer learns the rate, with the exposure as its weight."""

    table: Table
    train: np.ndarray
    test: np.ndarray
    threads: int
    seed: int

    @property
    def features(self) -> pd.DataFrame:
        return self.table.features.drop(columns=self.table.exposure or [])

    @property
    def exposures(self) -> np.ndarray:
        name = self.table.exposure
        return self.table.features[name].to_numpy() if name else np.ones(len(self.table.target))

    @property
    def one_hot(self) -> np.ndarray:
        """Numbers are standardised, and levels of under five rows share a column."""
        is_level = (self.features.dtypes == "category").to_numpy()
        cells = numbers_and_codes(self.features).to_numpy(float)
        steps = make_column_transformer(
            (make_pipeline(SimpleImputer(add_indicator=True), StandardScaler()), ~is_level),
            (OneHotEncoder(min_frequency=5, handle_unknown="ignore"), is_level),
            sparse_threshold=0,
        )
        return steps.fit(cells[self.train]).transform(cells)


def _variance_power(table: Table) -> float:
    """The target's variance is in proportion to this power of its mean."""
    return table.kind.variance_power if isinstance(table.kind, Amount) else 0.0


def _catboost_loss(table: Table) -> str:
    power = _variance_power(table)
    return {0.0: "RMSE", 1.0: "Poisson"}.get(power, f"Tweedie:variance_power={power}")


def catboost_mean(given: Given) -> np.ndarray:
    """It stops early by a fifth of its rows, unless they are in time order."""
    from catboost import Pool

    cells, exposures = numbers_and_codes(given.features), given.exposures
    model = _catboost(given, _catboost_loss(given.table))
    rates = given.table.target / exposures
    unit = (
        np.average(rates[given.train], weights=exposures[given.train]) or 1
    )  # its logs start at 0

    def pool(rows: np.ndarray) -> Any:
        categorical = model.get_param("cat_features")
        return Pool(cells.iloc[rows], rates[rows] / unit, categorical, weight=exposures[rows])

    if given.table.times is None:
        stop, rest = np.split(given.train, [len(given.train) // 5])
        model.fit(pool(rest), eval_set=pool(stop), early_stopping_rounds=100)
    else:
        model.fit(pool(given.train))
    return model.predict(cells) * unit * exposures


def catboost_quantiles(given: Given) -> np.ndarray:
    model = _catboost(given, f"MultiQuantile:alpha={','.join(map(str, QUANTILE_LEVELS))}")
    cells = numbers_and_codes(given.features)
    model.fit(cells.iloc[given.train], given.table.target[given.train])
    return np.sort(model.predict(cells.iloc[given.test]))


def boosting(given: Given) -> np.ndarray:
    cells, model = given.one_hot, HistGradientBoostingRegressor(random_state=given.seed)
    return model.fit(cells[given.train], given.table.target[given.train]).predict(cells)


def glm(given: Given) -> np.ndarray:
    """Its penalty is chosen by cross-validation."""
    cells, exposures, train = given.one_hot, given.exposures, given.train
    rates, model = given.table.target / exposures, RidgeCV(np.logspace(-3, 3, 7))
    if power := _variance_power(given.table):
        linear = TweedieRegressor(power=power, link="log", solver="newton-cholesky")
        loss = make_scorer(mean_tweedie_deviance, greater_is_better=False, power=power)
        model = GridSearchCV(linear, {"alpha": np.logspace(-5, 1, 7)}, scoring=loss, cv=KFold(5))
    model.fit(cells[train], rates[train], sample_weight=exposures[train])
    return model.predict(cells) * exposures


def expected_improvers(given: Given, count: int) -> np.ndarray:
    """The test rows of the highest expected improvement, by a Matérn kernel with noise."""
    cells, y = given.one_hot, given.table.target[given.train]
    kernel = 1.0 * Matern(np.ones(cells.shape[1]), nu=2.5) + WhiteKernel(0.1)
    model = GaussianProcessRegressor(kernel, normalize_y=True, random_state=given.seed)
    means, deviations = model.fit(cells[given.train], y).predict(cells[given.test], return_std=True)
    return given.test[np.argsort(-expected_improvement(means, deviations, y.max()))[:count]]


def _catboost(given: Given, loss: str) -> Any:
    from catboost import CatBoostRegressor

    return CatBoostRegressor(
        loss_function=loss,
        cat_features=np.flatnonzero(given.features.dtypes == "category").tolist(),
        thread_count=given.threads,
        random_seed=given.seed,
        verbose=False,
        allow_writing_files=False,
    )
