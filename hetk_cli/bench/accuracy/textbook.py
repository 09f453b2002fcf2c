"""The models of a first course, each tuned as such a course would. They take a `FitInput`."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge, RidgeCV
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from hetk_cli.bench.accuracy.libraries import FitInput, Trained, fitted_estimator
from hetk_cli.encoding.schema import Schema

_MOST_ROWS_OF_A_PROCESS = 500
_MOST_COLUMNS_OF_A_PROCESS = 30
_MOST_LEVELS = 100  # of a column, for one-hot encoding. The rarer ones share a column


def textbook_models(given: FitInput) -> dict[str, Callable[[FitInput], Trained]]:
    """Those that suit this table, by name."""
    models: dict[str, Callable[[FitInput], Trained]] = {"linear": _linear, "forest": _forest}
    rows, columns = given.features.shape
    is_small = rows <= _MOST_ROWS_OF_A_PROCESS and columns <= _MOST_COLUMNS_OF_A_PROCESS
    if is_small and not given.classes:
        models["gaussian-process"] = _gaussian_process
    if _texts(given):
        models["tf-idf"] = _tf_idf
    return models


def _linear(given: FitInput) -> Trained:
    """Ridge with its penalty by leave-one-out, or logistic regression with its by five folds."""
    model = (
        _logistic(given, np.logspace(-4, 2, 7))
        if given.classes
        else RidgeCV(np.logspace(-6, 4, 21))
    )
    return fitted_estimator(make_pipeline(as_matrix(given), model), given)


def _forest(given: FitInput) -> Trained:
    """300 trees, with Breiman's advice on how many columns a split tries."""
    settings = {"n_estimators": 300, "n_jobs": given.threads, "random_state": given.seed}
    if given.classes:
        model = RandomForestClassifier(**settings)
    else:
        model = RandomForestRegressor(max_features=1 / 3, **settings)
    return fitted_estimator(make_pipeline(as_matrix(given), model), given)


def _gaussian_process(given: FitInput) -> Trained:
    """An RBF kernel with a length scale for each column, and noise, by marginal likelihood."""
    matrix = as_matrix(given)
    columns = matrix.fit_transform(given.features).shape[1]
    kernel = ConstantKernel() * RBF(np.full(columns, np.sqrt(columns))) + WhiteKernel(0.1)
    model = GaussianProcessRegressor(kernel, normalize_y=True)
    return fitted_estimator(make_pipeline(matrix, model), given)


def _tf_idf(given: FitInput) -> Trained:
    """Each text's words and pairs of words beside the other columns, in a linear model."""
    if given.classes:
        model = _logistic(given, np.logspace(-1, 2, 4))
    else:
        folds = KFold(5, shuffle=True, random_state=given.seed)
        model = GridSearchCV(Ridge(), {"alpha": np.logspace(-1, 1.5, 6)}, cv=folds)
    return fitted_estimator(make_pipeline(as_matrix(given, reads_words=True), model), given)


def _logistic(given: FitInput, strengths: np.ndarray) -> Any:
    count = int(np.clip(np.bincount(given.target).min(), 2, 5))
    folds = StratifiedKFold(count, shuffle=True, random_state=given.seed)
    model = LogisticRegression(max_iter=1000)
    return GridSearchCV(model, {"C": strengths}, scoring="neg_log_loss", cv=folds)


def _texts(given: FitInput) -> tuple[str, ...]:
    return Schema.of(given.features, given.text, given.text).text


def as_matrix(given: FitInput, reads_words: bool = False) -> ColumnTransformer:
    """Standardised numbers with the median in their gaps, one-hot levels, and perhaps TF-IDF."""
    texts = _texts(given) if reads_words else ()
    is_category = given.features.dtypes == "category"
    categories = [name for name in given.features.columns[is_category] if name not in texts]
    numbers = make_pipeline(
        FunctionTransformer(_dates_as_days),
        SimpleImputer(strategy="median", add_indicator=True),
        StandardScaler(),
    )
    levels = OneHotEncoder(handle_unknown="infrequent_if_exist", max_categories=_MOST_LEVELS)
    parts: list[tuple[str, Any, Any]] = [
        ("numbers", numbers, list(given.features.columns[~is_category]))
    ]
    parts.append(("levels", levels, categories))
    for position, name in enumerate(texts):
        words = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True)
        parts.append(
            (f"text {position}", make_pipeline(FunctionTransformer(_strings), words), name)
        )
    return ColumnTransformer(parts, sparse_threshold=1 if texts else 0)


def _dates_as_days(numbers: pd.DataFrame) -> pd.DataFrame:
    dates = numbers.select_dtypes("datetime")
    return numbers.assign(**dict(((dates - pd.Timestamp(0)) / pd.Timedelta(days=1)).items()))


def _strings(column: pd.Series) -> pd.Series:
    return column.astype("string").fillna("")
