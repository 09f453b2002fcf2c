import numpy as np
import pandas as pd
import pytest
from references import assert_close
from scipy.special import expit, softmax
from sklearn import metrics

from hetk_cli.data.table import Table
from hetk_cli.errors import InputError
from hetk_cli.search.splits import repeat_seed, split
from hetk_cli.targets.classes import TwoClasses
from hetk_cli.targets.metrics import CLASS_METRICS, REGRESSION_METRICS, evaluate
from hetk_cli.targets.registry import kind_of
from hetk_cli.targets.targets import Targets
from hetk_cli.targets.units import HELD_OUT


@pytest.mark.filterwarnings("ignore:y_pred contains classes not in y_true")
@pytest.mark.parametrize("w", [None, np.arange(90) % 4 / 2], ids=["plain", "weighted"])
@pytest.mark.parametrize(("classes", "occurring"), [(2, 2), (4, 4), (4, 3)])
def test_class_metrics_equal_scikit_learn(classes, occurring, w):
    rng = np.random.default_rng(0)
    y = rng.integers(occurring, size=90) * (rng.random(90) < 0.7)
    targets = Targets(y, kind_of(classes), weights=w)
    noise = rng.normal(size=(90, 3, targets.columns.shape[1]))
    scores = (targets.columns[:, None] + noise).round(1)  # with ties
    scores[:, 2] = -1  # a model that calls everything the first class
    ours = evaluate(targets, scores, has_probabilities=True)
    assert set(ours) == set(CLASS_METRICS)
    kw = {"sample_weight": w}

    for point, each in enumerate(scores.swapaxes(0, 1)):
        p = expit(np.hstack([-each, each])) if classes == 2 else softmax(each, axis=1)
        called = p.argmax(axis=1)
        ranked = {1: each[:, 0]} if classes == 2 else dict(enumerate(each.T[:occurring]))
        theirs = {
            "accuracy": metrics.accuracy_score(y, called, **kw),
            "kappa": metrics.cohen_kappa_score(y, called, **kw),
            "auc": np.mean([metrics.roc_auc_score(y == k, v, **kw) for k, v in ranked.items()]),
            "average_precision": np.mean(
                [metrics.average_precision_score(y == k, v, **kw) for k, v in ranked.items()]
            ),
            "balanced_accuracy": metrics.balanced_accuracy_score(y, called, **kw),
            "f1": metrics.f1_score(y, called, average="binary" if classes == 2 else "macro", **kw),
            "log_loss": metrics.log_loss(y, p, labels=range(classes), **kw),
            "brier": metrics.brier_score_loss(y, p[:, 1], **kw)
            if classes == 2
            else sum(metrics.brier_score_loss(y == k, p[:, k], **kw) for k in range(classes)),
        }
        assert_close([ours[name][point] for name in theirs], list(theirs.values()))


@pytest.mark.parametrize("w", [None, np.arange(50) % 4 / 2], ids=["plain", "weighted"])
def test_regression_metrics_equal_scikit_learn(w):
    rng = np.random.default_rng(0)
    y = rng.normal(5, 2, 50)
    predicted = y[:, None] + rng.normal(size=(50, 2)) * [1, 5]
    ours = evaluate(Targets(y, weights=w), predicted[..., None])
    theirs = metrics.r2_score, metrics.root_mean_squared_error, metrics.mean_absolute_error
    for name, metric in zip(REGRESSION_METRICS, theirs, strict=True):
        assert_close(ours[name], [metric(y, each, sample_weight=w) for each in predicted.T])


def test_undefined_metrics_are_nan():
    scores = np.ones((3, 1, 1))
    one_class = evaluate(Targets(np.ones(3, int), TwoClasses()), scores)
    assert np.isnan([one_class["auc"], one_class["kappa"]]).all()
    assert one_class["accuracy"] == 1
    assert np.isnan(evaluate(Targets(np.full(3, 0.1)), scores)["r2"])


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_scores_with_a_nan_earn_no_metric(classes):
    targets = Targets(np.arange(6) % (classes or 6), kind_of(classes))
    scores = np.stack([targets.columns] * 2, axis=1)
    scores[1, 0] = np.nan
    for name, values in evaluate(targets, scores, bool(classes)).items():
        assert np.isnan(values).tolist() == [True, False], name


def table(y, classes=0, groups=None):
    frame = pd.DataFrame(index=range(len(y)))
    return Table("t", frame, (), np.asarray(y), "y", tuple("abc"[:classes]), groups)


def test_rows_sorted_by_class_are_shuffled_and_stratified():
    y = np.repeat([0, 1], [800, 200])
    folds = split(table(y, 2), 5, 0.15, seed=0)
    assert pd.crosstab(folds, y).to_numpy().tolist() == [[120, 30]] + [[136, 34]] * 5
    assert np.count_nonzero(np.diff(folds)) > 700


def test_a_split_depends_on_its_seed_alone():
    rows = table(np.arange(100.0))
    seeds = [repeat_seed(seed, repeat) for seed in range(3) for repeat in range(3)]
    assert len({split(rows, 5, 0.15, seed).tobytes() for seed in seeds * 2}) == 9
    assert np.bincount(split(rows, 4, 0, 0)).tolist() == [25] * 4


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_groups_stay_whole_and_no_fold_is_empty(classes):
    for seed in range(40):
        rng = np.random.default_rng(seed)
        groups = np.arange(7).repeat(rng.choice([1, 2, 30], 7))
        y = rng.integers(classes or 9, size=7)[groups] * (rng.random(len(groups)) < 0.9)
        folds = split(table(y, classes, groups), 5, 0.15, seed)
        assert len(set(zip(groups, folds, strict=True))) == 7
        assert set(folds) == {HELD_OUT, *range(5)}


@pytest.mark.parametrize("counts", [(20, 20, 1), (5, 5, 1)])
def test_the_lone_row_of_a_class_is_never_held_out(counts):
    rows = table(np.repeat([0, 1, 2], counts), 3)
    assert all(split(rows, 5, 0.15, seed)[-1] != HELD_OUT for seed in range(30))


@pytest.mark.parametrize(
    ("rows", "holdout", "message"),
    [
        (table(np.arange(5.0)), 0.15, "4 rows to cross-validate on.*Lower --folds"),
        (table(np.arange(9.0), groups=np.arange(9) % 3), 0, "3 groups to cross-validate on"),
        (table(np.arange(9.0)), 0.9, "Lower holdout"),
    ],
)
def test_too_little_to_split_is_refused(rows, holdout, message):
    with pytest.raises(InputError, match=message):
        split(rows, 5, holdout, 0)
