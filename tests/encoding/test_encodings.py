import numpy as np
import pandas as pd
import pytest
from references import assert_close, encoded, labels, mixed_frame, one_hot, response
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold
from sklearn.preprocessing import MinMaxScaler, StandardScaler, TargetEncoder

from hetk_cli.encoding.one_hot import OneHot
from hetk_cli.encoding.scaling import Scaler
from hetk_cli.encoding.schema import Schema
from hetk_cli.encoding.target_means import TargetMeans
from hetk_cli.errors import InputError
from hetk_cli.targets.classes import TwoClasses
from hetk_cli.targets.registry import kind_of
from hetk_cli.targets.targets import Targets


def target_encoded(train, targets, new=None, scaling="none", seed=0, **settings):
    """The numbers of the training rows, and of `new`."""
    schema = Schema.of(train)
    encoder, rows = TargetMeans(scaling, **settings).fit(schema.rows(train), targets, seed)
    return rows.numbers, encoder.transform(schema.rows(train if new is None else new)).numbers


@pytest.mark.parametrize(
    ("smoothing", "expected"),
    [(0, [[0.8, 0.556], [0.2, 0]]), (10, [[0.6, 0.526], [0.4, 0.455]])],
)
def test_plain_target_encoding_gives_the_worked_example(smoothing, expected):
    frame = pd.DataFrame({"x0": list("aaaaabbbbb"), "x1": list("aaaaaaaaab")})
    targets = Targets(np.array([1, 1, 1, 1, 0, 1, 0, 0, 0, 0]), TwoClasses())
    train, again = target_encoded(frame, targets, smoothing=smoothing, cross_fit=False)
    assert train[[0, -1]].round(3).tolist() == expected
    assert_close(train, again)


@pytest.mark.parametrize("smoothing", [0.0, 7.0])
@pytest.mark.parametrize("classes", [0, 2, 4])
def test_target_encoding_equals_scikit_learn(classes, smoothing):
    frame = mixed_frame(150, levels=(3, 60))
    y = labels(frame, classes) if classes else response(frame)
    train, new = frame[["c0", "c1"]], mixed_frame(50, 0, (5, 90), seed=1)
    ours, ours_new = target_encoded(
        train, Targets(y, kind_of(classes)), new, smoothing=smoothing, seed=3
    )

    def theirs(fit_rows, rows):
        encoder = TargetEncoder(smooth=smoothing).fit(train[fit_rows].fillna("-"), y[fit_rows])
        return encoder.transform(rows.fillna("-"))

    assert_close(ours_new, theirs(slice(None), new))
    folds = Targets(y, kind_of(classes)).units.folds(5, seed=3)
    for fold in range(5):
        assert_close(ours[folds == fold], theirs(folds != fold, train[folds == fold]))


def test_encoded_levels_are_scaled_as_numbers():
    frame = mixed_frame(100)
    train, _ = target_encoded(frame, Targets(response(frame)), scaling="standard")
    assert_close(train[:, :2], one_hot(frame[["n0", "n1"]]))
    assert_close(train[:, 2:], StandardScaler().fit_transform(train[:, 2:]))


def test_cross_fitting_hides_the_target_that_the_plain_form_leaks():
    frame = mixed_frame(2000, 0, [4000], missing=0)
    y = np.random.default_rng(1).integers(2, size=2000)
    crossed, plain = (
        target_encoded(frame, Targets(y, TwoClasses()), cross_fit=c)[0] for c in (True, False)
    )
    assert roc_auc_score(y, plain[:, 0]) > 0.9
    assert roc_auc_score(y, crossed[:, 0]) == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("classes", [0, 2])
def test_cross_fitting_keeps_groups_together(classes):
    groups = np.arange(400).repeat(5)
    frame = pd.DataFrame({"patient": groups.astype(str)})
    y = np.random.default_rng(0).integers(2, size=400)[groups]
    apart, together = (
        target_encoded(frame, Targets(y, kind_of(classes), groups=g))[0] for g in (None, groups)
    )
    assert roc_auc_score(y, apart[:, 0]) > 0.95
    assert roc_auc_score(y, together[:, 0]) == pytest.approx(0.5, abs=0.08)


@pytest.mark.parametrize(
    "targets",
    [
        Targets(np.array([1.5])),
        Targets(np.array([0, 1]), TwoClasses()),
        Targets(np.array([0, 0, 0, 0, 0, 0, 2]), kind_of(3)),
        Targets(np.array([0, 1, 0, 1, 0, 1]), TwoClasses(), groups=np.zeros(6, int)),
        Targets(np.array([0, 0, 0, 0, 0, 1]), TwoClasses(), groups=np.array([0, 0, 0, 0, 0, 1])),
    ],
    ids=["one row", "two rows", "an absent class", "one group", "a group for each class"],
)
def test_cross_fitting_copes_with_too_little_for_five_folds(targets):
    train, new = target_encoded(mixed_frame(len(targets), 0), targets, smoothing=0)
    assert np.isfinite(train).all() and np.isfinite(new).all()


@pytest.mark.parametrize(
    ("scaling", "theirs"),
    [
        ("standard", StandardScaler()),
        ("minmax", MinMaxScaler()),
        ("none", StandardScaler(with_mean=False, with_std=False)),
    ],
)
def test_numbers_are_scaled_first_and_then_take_the_scaled_mean(scaling, theirs):
    train, new = (mixed_frame(40, 3, (), 0.3, seed).to_numpy() for seed in (0, 1))
    means = np.nanmean(theirs.fit_transform(train), axis=0)
    expected = np.where(np.isnan(new), means, theirs.transform(new))
    assert_close(Scaler.fit(train, scaling).transform(new), expected)


@pytest.mark.parametrize("scaling", ["standard", "minmax"])
def test_a_constant_column_is_only_centred_and_an_empty_one_ignored(scaling):
    rounded = [0.3, 0.1 + 0.2, 0.3] * 7  # constant, but for rounding
    scaler = Scaler.fit(np.column_stack([np.full(21, 0.1), rounded, np.full(21, np.nan)]), scaling)
    assert_close(scaler.transform(np.array([[2.1, 3.3, 5], [np.nan] * 3])), [[2, 3, 0], [0, 0, 0]])


@pytest.mark.parametrize("scaling", ["standard", "minmax"])
@pytest.mark.parametrize("unit", [1e-200, 1e-20, 1e200])
def test_the_unit_of_a_column_does_not_matter(scaling, unit):
    numbers = mixed_frame(30, 2, ()).to_numpy()
    plain, rescaled = (Scaler.fit(x, scaling).transform(x) for x in (numbers, unit * numbers))
    assert_close(rescaled, plain)


def test_one_hot_is_really_built_with_axes_for_missing_and_unseen():
    train, new = mixed_frame(50, 0), mixed_frame(50, 0, (5, 12), seed=1)
    _, rows = encoded(train, new, name="ohe")
    np.testing.assert_array_equal(rows.onehot.toarray(), one_hot(train, new))


def test_a_level_known_only_from_other_folds_is_unseen():
    frame = pd.DataFrame({"c": ["a", "c", "c", "b", "d"]})
    raw, targets = Schema.of(frame).rows(frame), Targets(np.array([3.0, 0, 0]))
    one_hot_encoder, _ = OneHot().fit(raw[:3], targets)
    assert one_hot_encoder.transform(raw[3:]).onehot.toarray().tolist() == [[0, 1, 0, 0]] * 2
    target_encoder, _ = TargetMeans("none").fit(raw[:3], targets)
    assert target_encoder.transform(raw[3:]).numbers.tolist() == [[1], [1]]


def test_columns_are_typed_by_dtype():
    frame = pd.DataFrame(
        {
            "count": pd.array([1, None], "Int64"),
            "day": pd.to_datetime(["1970-01-03", None]),
            "zoned": pd.to_datetime(["1970-01-01 13:00+01:00", None]),
            "span": pd.to_timedelta(["36h", None]),
            "flag": [True, False],
            "text": ["1", "2"],
            "kind": pd.Categorical([1, 2]),
            "zip": [2134, 10001],
        }
    )
    schema = Schema.of(frame, categorical=["zip"])
    assert list(schema.levels) == ["flag", "text", "kind", "zip"]
    np.testing.assert_array_equal(schema.rows(frame).numbers, [[1, 2, 0.5, 1.5], [np.nan] * 4])


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["1", "abc"], "'x' is numeric, but holds 'abc' at position 1"),
        ([np.inf, 1], "'x' is numeric, but holds 'inf' at position 0"),
        ([1j, 2j], "Complex data"),
    ],
)
def test_a_cell_that_is_no_number_is_named(values, message):
    schema = Schema.of(pd.DataFrame({"x": [1.0, 2.0]}))
    with pytest.raises(InputError, match=message):
        schema.rows(pd.DataFrame({"x": values}))


@pytest.mark.parametrize("rows", [5, 23])
def test_plain_folds_are_scikit_learns(rows):
    folds = Targets(np.zeros(rows)).units.folds(5, seed=3)
    theirs = [test.tolist() for _, test in KFold(5, shuffle=True, random_state=3).split(folds)]
    assert [np.flatnonzero(folds == fold).tolist() for fold in range(5)] == theirs
