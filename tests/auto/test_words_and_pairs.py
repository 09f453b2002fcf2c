"""Whole texts are read by their words, and telling ratios of columns are found."""

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

import hetk_cli
from hetk_cli import AutoKernelClassifier, AutoKernelRegressor
from hetk_cli.auto.features.pairs import ColumnPair
from hetk_cli.auto.features.phrases import Phrases, words_of
from hetk_cli.encoding.schema import Schema
from hetk_cli.errors import DataWarning
from hetk_cli.models.recipe import Recipe

pytestmark = pytest.mark.filterwarnings("ignore::hetk_cli.errors.DataWarning")
FILLERS = [f"{a}{b}ly" for a in ("bar", "cor") for b in "aeiou"]


def reviews(rows, seed=0, fillers=90):
    """Only the last words, far past the 400th character, tell the class."""
    rng = np.random.default_rng(seed)
    is_good = rng.random(rows) < 0.5
    verdicts = np.where(is_good, "Superb, superb, superb!", "Awful. Awful. Awful.")
    texts = [" ".join([*rng.choice(FILLERS, fillers), verdict]) for verdict in verdicts]
    return pd.DataFrame({"review": texts}), np.where(is_good, "yes", "no")


@pytest.fixture(scope="module")
def reader():
    return AutoKernelClassifier(metric_steps=2).fit(*reviews(200))


def test_phrases_give_the_cosines_of_scikit_learns_tf_idf():
    texts = reviews(40, fillers=12)[0].review.to_numpy(object)
    ours = Phrases.fit(0, texts).transform(texts).vectors
    theirs = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True).fit_transform(texts)
    np.testing.assert_allclose((ours @ ours.T).toarray(), (theirs @ theirs.T).toarray(), atol=1e-5)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Très BON, non?", ["très", "bon", "non"]),
        ("очень  хорошо", ["очень", "хорошо"]),
        ("很好吃 ok", ["很", "好", "吃", "ok"]),
        ("बहुत अच्छा👍", ["बहुत", "अच्छा", "👍"]),
        ("", [""]),
    ],
)
def test_words_are_found_in_any_script(text, words):
    assert words_of([text]).to_pylist() == [words]


def test_the_end_of_a_long_text_counts_also_in_a_saved_model(reader, tmp_path):
    hetk_cli.save_model(reader, tmp_path / "m.hetk")
    X, y = reviews(100, seed=1)
    assert X.review.str.len().min() > 450
    for model in reader, hetk_cli.load_model(tmp_path / "m.hetk"):
        assert model.score(X, y) > 0.95
        assert model.predict(X.iloc[0].to_dict())[0] == y[0]
        assert np.isfinite(model.predict_proba(pd.DataFrame({"review": [None, "", "new"]}))).all()


def test_it_counts_on_a_few_dozen_rows_too():
    model = AutoKernelClassifier(metric_steps=2).fit(*reviews(50))
    assert model.score(*reviews(100, seed=1)) > 0.8


def test_explain_names_the_words_that_mattered(reader, tmp_path):
    X, y = reviews(30, seed=2)
    found = hetk_cli.explain(reader, X, rows=[0])
    overall = found.words[found.words.row.isna()].set_index("word").effect
    assert set(overall.index[:2]) == {"superb", "awful"}
    assert overall["superb"] > 0 > overall["awful"]
    of_row = found.words[found.words.row == 0]
    assert of_row.word.iloc[0] == ("superb" if y[0] == "yes" else "awful")
    assert "superb" in repr(found)


def test_a_saved_model_of_texts_takes_its_baseline_from_real_texts(reader, tmp_path):
    hetk_cli.save_model(reader, tmp_path / "m.hetk")
    X, y = reviews(120, seed=2)
    X = X[y == "yes"][:25]
    found = hetk_cli.explain(hetk_cli.load_model(tmp_path / "m.hetk"), X, rows=[0])
    assert found.baselines.baseline[0] == pytest.approx(reader.predict_proba(X)[:, 1].mean(), 1e-3)
    assert max(map(len, repr(found).splitlines())) < 200


@pytest.mark.parametrize(("fillers", "is_warned"), [(30, False), (0, True)])
def test_a_repeated_review_is_no_leak_and_a_repeated_label_is(hetk, fillers, is_warned):
    X, y = reviews(100, fillers=fillers)
    table = pd.concat([X.assign(y=y)] * 3).assign(x=np.random.default_rng(0).normal(size=300))
    table.to_csv("t.csv", index=False)
    said = hetk("inspect t.csv --target y")
    assert ("--drop review" in said.output) == is_warned


def amounts(rows):
    rng = np.random.default_rng(0)
    size = np.exp(2 * rng.normal(size=(rows, 1)))
    return size * rng.uniform(0.5, 1.5, (rows, 6)), rng.normal(size=rows)


def test_a_telling_ratio_is_found_and_saved(tmp_path):
    X, noise = amounts(1500)
    y = (X[:, 1] / X[:, 4] > 1) + 0.1 * noise
    model = AutoKernelRegressor(metric_steps=10).fit(X[:1000], y[:1000])
    assert model.fitted_.encoder.pairs[0] == ColumnPair(first=1, second=4, is_ratio=True)
    hetk_cli.save_model(model, tmp_path / "m.hetk")
    assert hetk_cli.load_model(tmp_path / "m.hetk").score(X[1000:], y[1000:]) > 0.85


def test_a_student_learns_the_ratio_too_and_is_exported_with_it(tmp_path):
    X, noise = amounts(1100)
    frame = pd.DataFrame(X[:, :3], columns=list("abc"))
    y = (frame.a / frame.c > 1) + 0.1 * noise
    model = AutoKernelRegressor(metric_steps=5, compact=True, intervals=False)
    assert model.fit(frame[:800], y[:800]).score(frame[800:], y[800:]) > 0.8

    new = pd.DataFrame({"a": [1, 0, 2, np.nan], "b": 1.0, "c": [0, 0, 2.5, 1]})
    hetk_cli.export_model(model, tmp_path / "m.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    (found,) = session.run(["prediction"], {name: new[name].to_numpy() for name in new})
    np.testing.assert_allclose(found, model.predict(new), atol=1e-4)


@pytest.mark.parametrize("slope", [0, 1])
def test_no_pair_is_taken_where_single_columns_say_all(slope):
    rng = np.random.default_rng(0)
    X = np.exp(rng.normal(size=(1000, 6)))
    y = slope * (np.log(X[:, 0]) + np.log(X[:, 1]) ** 2) + rng.normal(size=1000)
    assert AutoKernelRegressor(metric_steps=10).fit(X, y).fitted_.encoder.pairs == ()


def test_a_text_that_is_not_read_to_its_end_is_named():
    X, y = reviews(40)
    raw = Schema.of(X).rows(X)
    assert not Recipe.of({"model": "auto"}).cautions(raw)
    assert not Recipe.of({"encoding": "learnt"}).cautions(
        Schema.of(X).rows(X.map(lambda text: text[:400]))
    )
    (of_encoding,) = Recipe.of({"encoding": "learnt"}).cautions(raw)
    assert "first 400 characters of 'review'" in of_encoding

    unspaced = X.map(lambda text: "".join(filter(str.isalpha, text)))
    with pytest.warns(DataWarning, match="put spaces between"):
        AutoKernelClassifier(metric_steps=1, text="review").fit(unspaced, y)
    with pytest.warns(DataWarning, match="without kernels_only"):
        AutoKernelClassifier(metric_steps=1, kernels_only=True).fit(X, y)
