"""How each library is set up. None is tuned to a table, and none sees a test row's target."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

_WARM_UP_ROWS = 200


class Trained(NamedTuple):
    """`predict` gives each row a value, or a probability for each class."""

    predict: Callable[[pd.DataFrame], np.ndarray]
    approximate: bool = False


@dataclass(frozen=True, eq=False)
class Lesson:
    """`target` holds values, or with `classes` the numbers from 0 to `classes` − 1, all of them."""

    features: pd.DataFrame
    target: np.ndarray
    classes: int
    threads: int
    seed: int
    memory: str | None = None
    text: Sequence[str] = ()


def load_compiled_loops(lesson: Lesson) -> None:
    """A token fit of ours, which belongs outside the clock as a peer's import does."""
    firsts = np.unique(lesson.target, return_index=True)[1][: lesson.classes or 2]
    rows = np.union1d(np.arange(min(len(lesson.target), _WARM_UP_ROWS)), firsts)
    small = replace(lesson, features=lesson.features.iloc[rows], target=lesson.target[rows])
    _hetk(small, metric_steps=2).predict(small.features)


def _hetk(lesson: Lesson, **settings: Any) -> Trained:
    import hetk_cli

    kind = hetk_cli.AutoKernelClassifier if lesson.classes else hetk_cli.AutoKernelRegressor
    model = kind(
        random_state=lesson.seed,
        n_jobs=lesson.threads,
        memory=lesson.memory,
        text=list(lesson.text),
        **settings,
    )
    return _fitted(model, lesson)


def _catboost(lesson: Lesson) -> Trained:
    """Its defaults, and it is told which columns are categorical."""
    from catboost import CatBoostClassifier, CatBoostRegressor

    categorical = list(np.flatnonzero(lesson.features.dtypes == "category"))
    model = (CatBoostClassifier if lesson.classes else CatBoostRegressor)(
        cat_features=categorical,
        thread_count=lesson.threads,
        random_seed=lesson.seed,
        verbose=False,
        allow_writing_files=False,
    )
    model.fit(_numbers_and_codes(lesson.features), lesson.target)
    predict = model.predict_proba if lesson.classes else model.predict
    return Trained(lambda rows: predict(_numbers_and_codes(rows), thread_count=lesson.threads))


def _lightgbm(lesson: Lesson) -> Trained:
    """Its defaults overfit, so five folds choose the leaves and the rounds. Their models vote."""
    import lightgbm

    settings: dict[str, Any] = {"objective": "binary" if lesson.classes else "l2"}
    if lesson.classes > 2:
        settings = {"objective": "multiclass", "num_class": lesson.classes}
    settings |= {"learning_rate": 0.05, "num_threads": lesson.threads, "verbose": -1}
    categorical = np.flatnonzero(lesson.features.dtypes == "category").tolist()
    rows = _numbers_and_codes(lesson.features).to_numpy(float)

    def cross_validate(leaves: int) -> tuple[float, Any]:
        history: dict[str, Any] = lightgbm.cv(
            settings | {"num_leaves": leaves, "seed": lesson.seed},
            lightgbm.Dataset(rows, lesson.target, categorical_feature=categorical),
            num_boost_round=2000,
            stratified=bool(lesson.classes),
            seed=lesson.seed,
            callbacks=[lightgbm.early_stopping(50, verbose=False)],
            return_cvbooster=True,
        )
        return next(losses[-1] for key, losses in history.items() if "mean" in key), history

    folds = min(map(cross_validate, (6, 31)), key=lambda each: each[0])[1]["cvbooster"]

    def predict(new: pd.DataFrame) -> np.ndarray:
        given = _numbers_and_codes(new).to_numpy(float)
        mean = np.mean(folds.predict(given, num_threads=lesson.threads), axis=0)
        return np.column_stack([1 - mean, mean]) if lesson.classes == 2 else mean

    return Trained(predict)


def _skrub(lesson: Lesson) -> Trained:
    """Its default pipeline: encoders for strings and dates, then scikit-learn's boosting."""
    from skrub import tabular_pipeline

    pipeline = tabular_pipeline("classifier" if lesson.classes else "regressor")
    seeds = [key for key in pipeline.get_params() if key.endswith("random_state")]
    return _fitted(pipeline.set_params(**dict.fromkeys(seeds, lesson.seed)), lesson)


def _fitted(model: Any, lesson: Lesson) -> Trained:
    model.fit(lesson.features, lesson.target)
    predict = model.predict_proba if lesson.classes else model.predict
    return Trained(predict, getattr(model, "approximate_", False))


def _numbers_and_codes(features: pd.DataFrame) -> pd.DataFrame:
    """A date becomes days. A level becomes its code, and a missing one the code 0."""

    def plain(column: pd.Series) -> pd.Series:
        if column.dtype == "category":
            return column.cat.codes.astype("int32") + 1
        if column.dtype.kind == "M":
            return (column - pd.Timestamp(0)) / pd.Timedelta(days=1)
        return column

    return pd.DataFrame({at: plain(column) for at, (_, column) in enumerate(features.items())})


LIBRARIES: dict[str, Callable[[Lesson], Trained]] = {
    "hetk": _hetk,
    "catboost": _catboost,
    "lightgbm": _lightgbm,
    "skrub": _skrub,
}
