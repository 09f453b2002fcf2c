"""What `auto` and the `learnt` encoding promise their users."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.model_selection import cross_val_predict

from hetk_cli import AutoKernelClassifier, AutoKernelRegressor, KernelRidge, load_model, save_model
from hetk_cli.errors import InputError
from hetk_cli.runtime.limits import Deadline


def table(rows, seed, noise_columns=0):
    """Features, and a target without noise: a step, a wave and a level's effect."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"step": rng.normal(size=rows), "wave": rng.random(rows)})
    frame["level"] = rng.choice(list("abcd"), rows)
    truth = 2.0 * (frame.step > 0.3) + np.sin(6 * frame.wave) + (frame.level == "a") - 1
    noise = pd.DataFrame(rng.normal(size=(rows, noise_columns))).add_prefix("noise")
    return frame.join(noise), truth.to_numpy()


def noisy(truth, deviation=0.3):
    return truth + np.random.default_rng(9).normal(0, deviation, len(truth))


def quick(kind, **parameters):
    return kind(metric_steps=10, **parameters)


def learnt_ridge():
    return KernelRidge(kernel="laplace", encoding="learnt", alpha=0.2)


def test_fifty_noise_columns_cost_little_and_get_little_weight():
    (X, truth), (new, wanted) = table(300, 0, 50), table(500, 1, 50)
    clean = learnt_ridge().fit(X.iloc[:, :3], noisy(truth)).score(new.iloc[:, :3], wanted)
    model = learnt_ridge().fit(X, noisy(truth))
    assert model.score(new, wanted) > clean - 0.03 > 0.9
    assert KernelRidge(kernel="laplace", alpha=0.2).fit(X, noisy(truth)).score(new, wanted) < 0.7
    warps = model.fitted_.encoder.warps(model.kernel_)
    reach = {name: heights[-1] for name, (_, heights) in warps.items()}
    assert np.median(list(reach.values())) < 0.05 * min(reach["step"], reach["wave"])


def test_random_labels_score_at_chance_and_get_no_confidence():
    X, y = table(240, 0, 20)[0], np.arange(240) % 2
    chances = cross_val_predict(quick(AutoKernelClassifier), X, y, cv=3, method="predict_proba")
    assert abs(roc_auc_score(y, chances[:, 1]) - 0.5) < 0.1
    assert chances[:, 1].std() < 0.1


def test_probabilities_are_near_the_true_ones():
    (X, truth), (new, wanted) = table(1300, 0), table(1000, 1)
    y = noisy(truth, 0) > np.random.default_rng(0).logistic(size=len(X))
    chances = quick(AutoKernelClassifier).fit(X, y).predict_proba(new)[:, 1]
    assert np.abs(chances - expit(wanted)).mean() < 0.07
    assert np.polyfit(chances, expit(wanted), 1)[0] == pytest.approx(1, abs=0.15)


@pytest.mark.filterwarnings("ignore:.*outlier")
def test_an_outlier_of_1e12_changes_almost_nothing():
    (X, truth), (new, _) = table(200, 0), table(200, 1)
    spoilt = X.assign(step=X.step.mask(X.step == X.step.max(), 1e12))
    models = [quick(AutoKernelRegressor).fit(each, noisy(truth)) for each in (X, spoilt)]
    assert r2_score(*(model.predict(new) for model in models)) > 0.999
    with pytest.warns(UserWarning, match="far from its training values"):
        far = models[0].predict(new.assign(step=1e12))
    np.testing.assert_array_equal(far, models[0].predict(new.assign(step=X.step.max())))


def test_a_skewed_target_is_fitted_on_its_logarithm_too():
    (X, truth), (new, wanted) = table(300, 0), table(300, 1)
    model = quick(AutoKernelRegressor).fit(X, np.exp(noisy(truth, 0.1)))
    assert model.fitted_.predictor.predictor.members[0].link.origin is not None
    assert model.score(new, np.exp(wanted)) > 0.85


def test_a_fit_depends_on_its_seed_and_not_on_its_threads():
    X, truth = table(200, 0)
    first, again, other = (
        quick(AutoKernelRegressor, n_jobs=jobs, random_state=seed).fit(X, truth).predict(X[:20])
        for jobs, seed in [(1, 0), (2, 0), (1, 1)]
    )
    np.testing.assert_allclose(first, again, atol=1e-9)
    assert np.abs(first - other).max() > 1e-4


@pytest.mark.parametrize("likelihood", ["poisson", "student"])
def test_the_cells_of_a_long_table_give_one_answer_on_any_threads(likelihood):
    X, truth = table(5200, 0)
    y = np.random.default_rng(0).poisson(np.exp(truth / truth.std() / 2))
    alone, shared = (
        quick(AutoKernelRegressor, n_jobs=jobs, likelihood=likelihood).fit(X, y).predict(X[:20])
        for jobs in (1, 4)
    )
    np.testing.assert_allclose(alone, shared, atol=1e-9)


def test_with_groups_a_subjects_own_rows_do_not_flatter_it():
    rng, subjects = np.random.default_rng(0), np.arange(300) // 3
    X, y = rng.normal(size=(100, 3))[subjects], (np.arange(100) % 2)[subjects]
    X = X + rng.normal(0, 0.001, X.shape)  # or they would be found as copies
    leaky, fair = (quick(AutoKernelClassifier).fit(X, y, groups=g) for g in (None, subjects))
    assert roc_auc_score(y, leaky.fitted_.held_out) > 0.95
    assert roc_auc_score(y, fair.fitted_.held_out) < 0.7


def test_weights_decide_between_rows_that_disagree():
    X = pd.concat([table(80, 0)[0]] * 2)
    y, weights = np.repeat([0.0, 10.0], 80), np.repeat([0.9, 0.1], 80)
    model = quick(AutoKernelRegressor).fit(X, y, sample_weight=weights)
    np.testing.assert_allclose(model.predict(X), 1, atol=0.2)


def fitted_on_first_column(rows, columns):
    X = np.random.default_rng(0).normal(size=(rows, columns))
    y = X[:, 0] > np.median(X[:, 0])
    return AutoKernelClassifier(metric_steps=2, memory="100MB").fit(X, y), X, y


@pytest.mark.parametrize(("rows", "columns"), [(2, 1), (30, 2000)])
def test_odd_shapes_get_probabilities(rows, columns):
    model, X, _ = fitted_on_first_column(rows, columns)
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)


@pytest.mark.parametrize(("rows", "columns"), [(20, 3), (60, 1)])
def test_a_few_rows_of_a_few_columns_are_learnt(rows, columns):
    model, X, y = fitted_on_first_column(rows, columns)
    assert model.score(X, y) > 0.8


def test_a_constant_target_and_constant_columns_get_a_model():
    X, truth = table(30, 0)
    np.testing.assert_allclose(quick(AutoKernelRegressor).fit(X, np.full(30, 7.0)).predict(X), 7)
    flat = X.assign(step=1.0, wave=np.nan, level="a")
    assert quick(AutoKernelRegressor).fit(flat, truth).predict(flat) == pytest.approx(
        truth.mean(), abs=0.1
    )


def test_a_hundred_classes_get_a_model():
    rng, y = np.random.default_rng(0), np.arange(400) % 100
    X = rng.normal(size=(100, 6))[y] + rng.normal(0, 0.1, (400, 6))
    model = AutoKernelClassifier(metric_steps=3, memory="100MB").fit(X[:300], y[:300])
    assert model.score(X[300:], y[300:]) > 0.9


def test_too_little_memory_is_a_clear_error():
    with pytest.raises(InputError, match="Raise --memory"):
        AutoKernelRegressor(memory="1MB").fit(*table(500, 0))


def test_a_time_limit_cuts_the_fit_short_and_leaves_a_model(monkeypatch):
    monkeypatch.setattr(Deadline, "used", 2.0)  # the worst case, on any machine
    X, truth = table(1500, 0)
    model = AutoKernelRegressor(time_limit=1e-3, metric_steps=10**6).fit(X, truth)
    assert model.approximate_ and not model.converged_
    assert model.score(*table(200, 1)) > 0.3


def test_a_saved_model_predicts_the_same(tmp_path):
    X, truth = table(120, 0)
    X = X.assign(day=pd.date_range("2024", periods=120), name=[f"shop no {k}" for k in range(120)])
    model = quick(AutoKernelClassifier).fit(X[:100], np.digitize(truth, [0, 1])[:100])
    save_model(model, tmp_path / "model.hetk")
    loaded = load_model(tmp_path / "model.hetk")
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))


def test_the_command_line_fits_and_gives_scores_and_probabilities(hetk, loans):
    hetk("fit loans.csv --target default --model auto --param metric_steps=5 --out model.hetk")
    hetk("predict model.hetk loans.csv --out scored.csv")
    scored = pd.read_csv("scored.csv")
    np.testing.assert_allclose(expit(scored.score), scored.probability_yes)
    assert roc_auc_score(loans.default == "yes", scored.score) > 0.85


def test_a_held_out_target_changes_nothing_in_the_folds(search, loans):
    grid = [{"model": "auto", "metric_steps": 2}, {"model": "ridge", "kernel": "laplace"}]
    keys = {"grid": grid, "encodings": ["learnt"], "models": ["auto", "ridge"], "folds": 2}
    before = search(table={"target": "debt"}, **keys)
    loans.loc[(before.splits.fold == -1).idxmax(), "debt"] += 20
    loans.to_csv("loans.csv", index=False)
    after = search(table={"target": "debt"}, out="after", **keys)
    assert set(after.cv.model) == {"auto", "ridge"} and set(after.cv.encoding) == {"learnt"}
    np.testing.assert_array_equal(after.cv.test_rmse, before.cv.test_rmse)
    assert (after.best.holdout_rmse != before.best.holdout_rmse).all()


def test_the_memory_that_text_needs_counts_against_the_budget():
    X, truth = table(1000, 0)
    notes = [f"note {k} " + "of many words " * 150 for k in range(len(X))]
    quick(AutoKernelRegressor, memory="60MB").fit(X, truth)
    with pytest.raises(InputError, match="Raise --memory"):
        quick(AutoKernelRegressor, memory="60MB").fit(X.assign(a=notes, b=notes, c=notes), truth)
