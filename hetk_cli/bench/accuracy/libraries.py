"""How each library is set up. None is tuned to a table, and none sees a test row's target."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from hetk_cli.encoding.schema import Schema

_WARM_UP_ROWS = 200
_WORDS = 200  # the commonest of each text column, for CatBoost


class Trained(NamedTuple):
    """`predict` gives each row a value, or a probability for each class."""

    predict: Callable[[pd.DataFrame], np.ndarray]
    approximate: bool = False


@dataclass(frozen=True, eq=False)
class FitInput:
    """`target` holds values, or with `classes` the numbers from 0 to `classes` − 1, all of them."""

    features: pd.DataFrame
    target: np.ndarray
    classes: int
    threads: int
    seed: int
    memory: str | None = None
    text: Sequence[str] = ()


def load_compiled_loops(given: FitInput) -> None:
    """A token fit of ours, which belongs outside the clock as a peer's import does."""
    firsts = np.unique(given.target, return_index=True)[1][: given.classes or 2]
    rows = np.union1d(np.arange(min(len(given.target), _WARM_UP_ROWS)), firsts)
    small = replace(given, features=given.features.iloc[rows], target=given.target[rows])
    auto(small, metric_steps=2).predict(small.features)


def auto(given: FitInput, **settings: Any) -> Trained:
    import hetk_cli

    kind = hetk_cli.AutoKernelClassifier if given.classes else hetk_cli.AutoKernelRegressor
    model = kind(
        random_state=given.seed,
        n_jobs=given.threads,
        memory=given.memory,
        text=list(given.text),
        **settings,
    )
    return fitted_estimator(model, given)


def _catboost(given: FitInput) -> Trained:
    """Its defaults, and it is told which columns are categorical.

    A column that `auto` reads as text is given to it both as a category and as text. Its
    default dictionaries take minutes, and fail where no string has two words.
    """
    from catboost import CatBoostClassifier, CatBoostRegressor

    text = Schema.of(given.features, given.text, given.text).text

    words = {
        "dictionaries": [{"dictionary_id": "Word", "occurrence_lower_bound": "3"}],
        "feature_calcers": [
            f"BoW:top_tokens_count={_WORDS}",
            *["NaiveBayes"] * bool(given.classes),
        ],
    }

    def taken(rows: pd.DataFrame) -> pd.DataFrame:
        strings = rows[list(text)].astype("string").fillna("").astype(object).to_numpy()
        table = numbers_and_codes(rows)
        return pd.concat([table, pd.DataFrame(strings, table.index)], axis=1, ignore_index=True)

    model = (CatBoostClassifier if given.classes else CatBoostRegressor)(
        cat_features=list(np.flatnonzero(given.features.dtypes == "category")),
        text_features=list(given.features.shape[1] + np.arange(len(text))),
        **(words if text else {}),
        thread_count=given.threads,
        random_seed=given.seed,
        verbose=False,
        allow_writing_files=False,
    )
    model.fit(taken(given.features), given.target)
    predict = model.predict_proba if given.classes else model.predict
    return Trained(lambda rows: predict(taken(rows), thread_count=given.threads))


def _lightgbm(given: FitInput) -> Trained:
    """Its defaults overfit, so five folds choose the leaves and the rounds. Their models vote."""
    import lightgbm

    settings: dict[str, Any] = {"objective": "binary" if given.classes else "l2"}
    if given.classes > 2:
        settings = {"objective": "multiclass", "num_class": given.classes}
    settings |= {"learning_rate": 0.05, "num_threads": given.threads, "verbose": -1}
    categorical = np.flatnonzero(given.features.dtypes == "category").tolist()
    rows = numbers_and_codes(given.features).to_numpy(float)

    def cross_validate(leaves: int) -> tuple[float, Any]:
        history: dict[str, Any] = lightgbm.cv(
            settings | {"num_leaves": leaves, "seed": given.seed},
            lightgbm.Dataset(rows, given.target, categorical_feature=categorical),
            num_boost_round=2000,
            stratified=bool(given.classes),
            seed=given.seed,
            callbacks=[lightgbm.early_stopping(50, verbose=False)],
            return_cvbooster=True,
        )
        return next(losses[-1] for key, losses in history.items() if "mean" in key), history

    folds = min(map(cross_validate, (6, 31)), key=lambda each: each[0])[1]["cvbooster"]

    def predict(new: pd.DataFrame) -> np.ndarray:
        matrix = numbers_and_codes(new).to_numpy(float)
        mean = np.mean(folds.predict(matrix, num_threads=given.threads), axis=0)
        return np.column_stack([1 - mean, mean]) if given.classes == 2 else mean

    return Trained(predict)


def _skrub(given: FitInput) -> Trained:
    """Its default pipeline: encoders for strings and dates, then scikit-learn's boosting."""
    from skrub import tabular_pipeline

    pipeline = tabular_pipeline("classifier" if given.classes else "regressor")
    seeds = [key for key in pipeline.get_params() if key.endswith("random_state")]
    return fitted_estimator(pipeline.set_params(**dict.fromkeys(seeds, given.seed)), given)


def _histogram(given: FitInput) -> Trained:
    """scikit-learn's boosting with 1,000 trees. It takes categories of up to 255 levels."""
    from sklearn.compose import make_column_transformer
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import FunctionTransformer, TargetEncoder

    levels = np.array([each.nunique() for _, each in given.features.items()])
    is_category = (given.features.dtypes == "category").to_numpy()
    many, few = (np.flatnonzero(is_category & side) for side in (levels >= 255, levels < 255))
    means = TargetEncoder(target_type="auto" if given.classes else "continuous")
    kind = HistGradientBoostingClassifier if given.classes else HistGradientBoostingRegressor
    trees = kind(
        learning_rate=0.05,
        max_iter=1000,
        early_stopping=False,
        categorical_features=np.arange(len(few)) if len(few) else None,
        random_state=given.seed,
    )
    columns = make_column_transformer(("passthrough", few), (means, many), remainder="passthrough")
    return fitted_estimator(
        make_pipeline(FunctionTransformer(numbers_and_codes), columns, trees), given
    )


def fitted_estimator(model: Any, given: FitInput) -> Trained:
    """Fit an estimator in the style of scikit-learn."""
    model.fit(given.features, given.target)
    predict = model.predict_proba if given.classes else model.predict
    return Trained(predict, getattr(model, "approximate_", False))


def numbers_and_codes(features: pd.DataFrame) -> pd.DataFrame:
    """A date becomes days. A level becomes its code, and a missing one the code 0."""

    def plain(column: pd.Series) -> pd.Series:
        if column.dtype == "category":
            return column.cat.codes.astype("int32") + 1
        if column.dtype.kind == "M":
            return (column - pd.Timestamp(0)) / pd.Timedelta(days=1)
        return column

    return pd.DataFrame({at: plain(column) for at, (_, column) in enumerate(features.items())})


LIBRARIES: dict[str, Callable[[FitInput], Trained]] = {
    "hetk": auto,
    "catboost": _catboost,
    "lightgbm": _lightgbm,
    "skrub": _skrub,
    "scikit-learn": _histogram,
}
