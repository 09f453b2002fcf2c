import pickle

import numpy as np
import pandas as pd
import pytest
from references import (
    DECISION,
    DIRECT,
    assert_close,
    feature_map,
    gram,
    labels,
    mixed_frame,
    one_hot,
    response,
)
from sklearn import kernel_ridge, linear_model, neighbors, svm
from sklearn.base import clone, is_classifier
from sklearn.decomposition import KernelPCA
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from hetk_cli import (
    RBF,
    HeterogeneousKernel,
    KernelKNeighborsClassifier,
    KernelKNeighborsRegressor,
    KernelLogisticRegression,
    KernelRidge,
    KernelRidgeClassifier,
    KernelSVC,
    KernelSVR,
    Linear,
)
from hetk_cli.errors import InputError
from hetk_cli.estimators.kernel_models import ESTIMATORS

pytestmark = pytest.mark.filterwarnings("error", "ignore::hetk_cli.errors.DataWarning")

TRAIN, NEW = mixed_frame(160), mixed_frame(60, levels=(4, 10), seed=1)
HOT, NEW_HOT = one_hot(TRAIN), one_hot(TRAIN, NEW)
NAMES = np.array(["pear", "apple", "fig", "date"])
Y = response(TRAIN)
KERNELS = {
    "linear": {"kernel": "linear"},
    "poly": {"kernel": "poly", "degree": 2, "gamma": 0.3, "coef0": 1},
    "rbf": {"kernel": "rbf", "gamma": 0.2},
}


def uneven_classes(count):
    return NAMES[np.minimum(labels(TRAIN, count + 2), count - 1)]


def assert_same_decisions(ours, theirs):
    np.testing.assert_allclose(ours, theirs, atol=DECISION)


@pytest.mark.parametrize("encoding", ["hetero", "ohe"])
@pytest.mark.parametrize("class_weight", [None, "balanced", {"pear": 3}])
@pytest.mark.parametrize("kernel", KERNELS.values(), ids=KERNELS)
def test_svc_equals_scikit_learn_on_one_hot(kernel, class_weight, encoding):
    y, shared = uneven_classes(2), kernel | {"C": 2, "class_weight": class_weight}
    ours = KernelSVC(encoding=encoding, **shared).fit(TRAIN, y)
    theirs = svm.SVC(tol=1e-5, **shared).fit(HOT, y)
    assert ours.converged_ and ours.classes_.tolist() == ["apple", "pear"]
    assert_same_decisions(ours.decision_function(NEW), theirs.decision_function(NEW_HOT))


@pytest.mark.parametrize("class_weight", [None, "balanced"])
@pytest.mark.parametrize("classes", [3, 4])
def test_one_against_one_equals_scikit_learn(classes, class_weight):
    y, shared = uneven_classes(classes), {"gamma": 0.2, "C": 5, "class_weight": class_weight}
    ours = KernelSVC(**shared).fit(TRAIN, y)
    theirs = svm.SVC(tol=1e-5, break_ties=True, **shared).fit(HOT, y)
    decisions, called = theirs.decision_function(NEW_HOT), theirs.predict(NEW_HOT)
    theirs.decision_function_shape = "ovo"
    is_clear = np.abs(theirs.decision_function(NEW_HOT)).min(axis=1) > DECISION  # no vote in doubt
    assert is_clear.mean() > 0.8
    assert_same_decisions(ours.decision_function(NEW)[is_clear], decisions[is_clear])
    assert (ours.predict(NEW) == called)[is_clear].all()


@pytest.mark.parametrize("standardize", [True, False])
def test_svr_equals_scikit_learn_on_one_hot(standardize):
    shared, scale = {"gamma": 0.2, "C": 3, "epsilon": 0.3}, Y.std() if standardize else 1
    ours = KernelSVR(standardize_target=standardize, **shared).fit(TRAIN, Y + 50)
    theirs = svm.SVR(tol=1e-5, **shared).fit(HOT, (Y + 50) / scale)
    assert_same_decisions(ours.predict(NEW) / scale, theirs.predict(NEW_HOT))


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("kernel", KERNELS.values(), ids=KERNELS)
def test_ridge_equals_scikit_learn_on_one_hot(kernel, fit_intercept):
    ours = KernelRidge(alpha=0.3, fit_intercept=fit_intercept, **kernel).fit(TRAIN, Y + 5)
    centre = (Y + 5).mean() * fit_intercept
    theirs = kernel_ridge.KernelRidge(0.3, **kernel).fit(HOT, Y + 5 - centre)
    assert_close(ours.predict(NEW), theirs.predict(NEW_HOT) + centre, DIRECT)


@pytest.mark.parametrize("classes", [2, 3])
def test_the_ridge_classifier_equals_scikit_learn_on_one_hot(classes):
    y, shared = uneven_classes(classes), {"fit_intercept": False, "class_weight": "balanced"}
    ours = KernelRidgeClassifier(kernel="linear", **shared).fit(TRAIN, y)
    theirs = linear_model.RidgeClassifier(**shared).fit(HOT, y)
    assert_close(ours.decision_function(NEW), theirs.decision_function(NEW_HOT), DIRECT)
    assert (ours.predict(NEW) == theirs.predict(NEW_HOT)).all()


@pytest.mark.parametrize("classes", [2, 3])
def test_probabilities_equal_logistic_regression_on_a_feature_map(classes):
    y, both = uneven_classes(classes), pd.concat([TRAIN, NEW])
    shared = {"C": 4, "class_weight": {"fig": 2} if classes > 2 else "balanced"}
    features = feature_map(gram(KERNELS["rbf"], TRAIN, both, both))
    ours = KernelLogisticRegression(gamma=0.2, **shared).fit(TRAIN, y)
    theirs = linear_model.LogisticRegression(tol=1e-8, max_iter=1000, **shared)
    expected = theirs.fit(features[: len(y)], y).predict_proba(features)
    assert_same_decisions(np.log(ours.predict_proba(both)), np.log(expected))


@pytest.mark.parametrize("encoding", ["hetero", "ohe"])
@pytest.mark.parametrize(("kernel", "power"), [("rbf", 2), ("laplace", 1)])
@pytest.mark.parametrize("count", [1, 7, 1000, "all"])
def test_neighbours_equal_scikit_learn_on_one_hot(count, kernel, power, encoding):
    train, new = (mixed_frame(60, 2, (3, 8), 0, seed) for seed in (0, 1))
    ours = {"n_neighbors": count, "kernel": kernel, "gamma": 0.4, "encoding": encoding}
    theirs = {
        "n_neighbors": count if count in (1, 7) else 60,
        "p": power,
        "weights": lambda distances: np.exp(-0.4 * distances**power),
    }
    hot, new_hot = one_hot(train), one_hot(train, new)
    assert_close(
        KernelKNeighborsRegressor(**ours).fit(train, response(train)).predict(new),
        neighbors.KNeighborsRegressor(**theirs).fit(hot, response(train)).predict(new_hot),
    )
    for y in (labels(train, 2), labels(train, 3)):
        assert_close(
            KernelKNeighborsClassifier(**ours).fit(train, y).predict_proba(new),
            neighbors.KNeighborsClassifier(**theirs).fit(hot, y).predict_proba(new_hot),
        )


def test_rows_tied_for_the_last_place_share_it():
    train = pd.DataFrame({"c": list("abbbb")})
    model = KernelKNeighborsRegressor(n_neighbors=3, gamma=np.log(2) / 2)
    for order in ([0, 1, 2, 3, 4], [4, 2, 0, 3, 1]):
        model.fit(train.iloc[order], np.array([10.0, 0, 0, 4, 20])[order])
        assert_close(model.predict(train[:2]), [(10 + 2 * 0.5 * 6) / (1 + 2 * 0.5), 6])


def test_neighbour_weights_do_not_underflow_and_honour_class_weights():
    train, far = pd.DataFrame({"x": [0.0, 2, 2]}), pd.DataFrame({"x": [1e4]})
    model = KernelKNeighborsClassifier(gamma=50, class_weight={"b": 3}).fit(train, list("aab"))
    assert_close(model.predict_proba(far), [[0.25, 0.75]])


@pytest.mark.parametrize("encoding", ["hetero", "ohe", "target"])
@pytest.mark.parametrize("kind", ESTIMATORS.values())
def test_estimators_work_in_a_searched_pipeline_and_survive_pickle(kind, encoding):
    model = kind(encoding=encoding, weights={"c1": 0.1}, n_jobs=1)
    y = uneven_classes(2) if is_classifier(model) else Y
    pipeline = make_pipeline(FunctionTransformer(), model)
    name = f"{pipeline.steps[-1][0]}__gamma"
    search = GridSearchCV(pipeline, {name: [1e4, 0.3]}, cv=2, error_score="raise").fit(TRAIN, y)
    assert search.best_score_ > (0.6 if is_classifier(model) else 0.3)
    expected = clone(model).set_params(gamma=search.best_params_[name]).fit(TRAIN, y).predict(NEW)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(search)).predict(NEW), expected)


def test_fold_scores_equal_those_of_a_precomputed_pipeline():
    y, folds, penalties = uneven_classes(2), KFold(3), [0.1, 10]
    pipeline = make_pipeline(HeterogeneousKernel(gamma=0.2), svm.SVC(kernel="precomputed"))
    ours = GridSearchCV(KernelSVC(gamma=0.2), {"C": penalties}, cv=folds).fit(TRAIN, y)
    theirs = GridSearchCV(pipeline, {"svc__C": penalties}, cv=folds).fit(TRAIN, y)
    assert_close(ours.cv_results_["mean_test_score"], theirs.cv_results_["mean_test_score"])
    assert_same_decisions(ours.decision_function(NEW), theirs.decision_function(NEW))


def test_the_kernel_leads_a_pipeline_into_kernel_pca():
    ours = make_pipeline(HeterogeneousKernel(gamma=0.2), KernelPCA(3, kernel="precomputed"))
    theirs = KernelPCA(3, kernel="rbf", gamma=0.2).fit(HOT)
    assert_close(ours.fit(TRAIN).transform(NEW), theirs.transform(NEW_HOT), DIRECT)


def test_a_kernel_may_be_an_object_or_a_spec():
    numbers = {"kernel": "rbf", "gamma": 0.2, "columns": ["n0", "n1"]}
    spec = {"sum": [numbers, {"kernel": "linear", "columns": ["c0"], "factor": 2}]}
    for kernel in (spec, RBF(gamma=0.2, columns=["n0", "n1"]) + 2 * Linear(columns="c0")):
        transformer = clone(HeterogeneousKernel(kernel=kernel)).fit(TRAIN)
        assert_close(transformer.transform(NEW), gram(spec, TRAIN, NEW))


def test_weights_follow_a_column_through_target_encoding():
    y, settings = uneven_classes(3), {"encoding": "target", "gamma": 0.2}
    muted = HeterogeneousKernel(cat_weight=0, weights={"c0": 1}, **settings).fit_transform(TRAIN, y)
    assert_close(muted, HeterogeneousKernel(**settings).fit_transform(TRAIN.drop(columns="c1"), y))


def test_whole_numbers_can_be_a_continuous_target_of_the_kernel():
    kernel, y = HeterogeneousKernel(encoding="target"), (3 * Y).round()
    expected = kernel.fit_transform(TRAIN, y + 0.5)
    assert_close(kernel.set_params(target_type="continuous").fit_transform(TRAIN, y), expected)


def test_groups_reach_the_target_encoding():
    groups = np.arange(200).repeat(4)
    frame, y = pd.DataFrame({"patient": groups.astype(str)}), np.sin(groups**2)
    model = KernelRidge(kernel="linear", encoding="target", smoothing=0, scaling="none")
    # Without the second, each patient's rows would be a group already.
    model.set_params(categorical="patient", group_copies=False)
    assert model.fit(frame, y).score(frame, y) > 0.9
    assert model.fit(frame, y, groups=frame["patient"]).score(frame, y) < 0.1


def test_arrays_and_lists_are_typed_by_their_values():
    expected = HeterogeneousKernel().fit_transform(TRAIN)
    cells = TRAIN.astype(object).where(TRAIN.notna(), None).to_numpy()
    for X in (cells, cells.tolist(), TRAIN.astype(object).fillna(pd.NA).to_numpy()):
        assert_close(HeterogeneousKernel().fit_transform(X), expected)


@pytest.mark.parametrize("chosen", ["zip", ["zip"], [1], [False, True], np.array([-1])])
def test_numbers_can_be_named_as_categories(chosen):
    frame = pd.DataFrame({"x": [-1.0, 1], "zip": [2134, 10001]})
    matrix = HeterogeneousKernel(kernel="linear", categorical=chosen).fit_transform(frame)
    assert_close(matrix, [[2, -1], [-1, 2]])


def test_columns_go_by_name_even_if_some_names_are_numbers():
    train, new = (frame.rename(columns={"n1": 2024}) for frame in (TRAIN, NEW))
    model = KernelRidge().fit(train, Y)
    assert_close(model.predict(new.iloc[:, [1, 0, 3, 2]]), model.predict(new))


@pytest.mark.parametrize(
    ("model", "arguments", "message"),
    [
        (KernelSVC(), (TRAIN, ["a"] * 160), "needs two or more"),
        (KernelSVC(), (TRAIN, ["a", "b"]), "160 rows but y has 2"),
        (KernelSVC(), (TRAIN, ["a", "b", None, "a"] * 40), "y is missing at position 2"),
        (KernelSVC(), (TRAIN, TRAIN["c0"]), "y is missing at position"),
        (KernelSVR(), (TRAIN, TRAIN["n0"]), "y is missing at position"),
        (KernelSVR(), (TRAIN[:0], Y[:0]), "at least one row"),
        (KernelSVR(), (TRAIN[["n0", "n0"]], Y), "Two columns are called 'n0'"),
        (KernelSVR(categorical="n00"), (TRAIN, Y), "Did you mean 'n0'"),
        (KernelSVR(categorical=[4]), (TRAIN, Y), "positions from 0 to 3"),
        (KernelSVR(categorical=[True]), (TRAIN, Y), "mask of 4"),
        (KernelSVR(memory="1kB"), (TRAIN, Y), "needs about .* budget is 1.0 KB"),
        (KernelSVC(class_weight={"peer": 2}), (TRAIN, uneven_classes(2)), "Did you mean 'pear'"),
        (KernelSVC(class_weight={"pear": 0}), (TRAIN, uneven_classes(2)), "greater than 0"),
        (KernelKNeighborsRegressor(kernel="poly"), (TRAIN, Y), "needs a distance"),
        (HeterogeneousKernel(encoding="target"), (TRAIN,), "Target encoding needs y"),
        (HeterogeneousKernel(encoding="target"), (TRAIN, TRAIN["c0"]), "y is missing at position"),
    ],
)
def test_bad_input_is_refused_with_its_cause(model, arguments, message):
    with pytest.raises(InputError, match=message):
        model.fit(**dict(zip(("X", "y", "groups"), arguments, strict=False)))


@pytest.mark.parametrize(
    ("groups", "message"),
    [([1, 2], "160 rows but groups has 2"), (TRAIN["c0"], "groups is missing at position")],
)
def test_bad_groups_are_refused_with_their_cause(groups, message):
    with pytest.raises(InputError, match=message):
        KernelSVR().fit(TRAIN, Y, groups=groups)
