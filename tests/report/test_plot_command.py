from xml.etree import ElementTree

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from sklearn.svm import SVC

from hetk_cli import KernelRidge, KernelSVC
from hetk_cli.estimators.saving import save_model
from hetk_cli.report.plots.examples import EXAMPLES
from hetk_cli.report.plots.model import Sweep, model_figure, partial_dependence
from hetk_cli.report.plots.style import literal, new_figure, save


@pytest.mark.parametrize("suffix", ["png", "svg", "pdf"])
def test_saving_is_reproducible_and_changes_no_setting(tmp_path, suffix):
    before = dict(mpl.rcParams.copy().find_all("^(axes|svg|grid|xtick)"))
    for name in "ab":
        figure, axes = new_figure()
        axes[0, 0].plot([1, 2], marker="o")
        axes[0, 0].set_title(literal("$a_$"))
        save(figure, tmp_path / f"{name}.{suffix}")
    assert (tmp_path / f"a.{suffix}").read_bytes() == (tmp_path / f"b.{suffix}").read_bytes()
    assert dict(mpl.rcParams.find_all("^(axes|svg|grid|xtick)")) == before


def test_an_example_is_written_as_png_and_svg(hetk, tmp_path):
    png, svg = (tmp_path / line for line in hetk("plot poly").stdout.splitlines())
    assert png == tmp_path / "results/runs/plot/poly.png" and png.read_bytes()[1:4] == b"PNG"
    assert ElementTree.parse(svg).getroot().tag.endswith("svg")


@pytest.mark.parametrize(
    ("name", "panel", "settings"),
    [
        ("margin", 4, {"kernel": "linear", "C": 3}),
        ("xor", 1, {"gamma": 1, "C": 10}),
        ("disc", 1, {"gamma": 3, "C": 10}),
    ],
)
def test_the_ringed_points_are_the_support_vectors_of_libsvm(name, panel, settings):
    ax = EXAMPLES[name](np.random.default_rng(0)).axes[panel]
    scatters = [each for each in ax.collections if type(each).__name__ == "PathCollection"]
    first, second, ringed = (np.asarray(each.get_offsets()) for each in scatters)
    X, y = np.vstack([first, second]), [0] * len(first) + [1] * len(second)
    expected = SVC(tol=1e-6, **settings).fit(X, y).support_vectors_
    assert set(map(tuple, ringed)) == set(map(tuple, expected))


@pytest.mark.parametrize("name", ["step", "line"])
def test_curves_hug_their_points_as_gamma_grows(name):
    errors = []
    for ax in EXAMPLES[name](np.random.default_rng(0)).axes:
        x, y = ax.collections[0].get_offsets().T
        errors.append(np.square(np.interp(x, *ax.lines[1].get_data()) - y).mean())
    assert (np.diff(np.reshape(errors, (2, 4))) < 0).all()


@pytest.mark.filterwarnings("ignore:.b. is empty")
def test_surface_is_the_mean_prediction_with_the_two_columns_set():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"a": rng.normal(size=9), "b": ["10", "9", None] * 3, "c": rng.random(9)})
    model = KernelRidge().fit(rows, rng.normal(size=9))
    across, up = Sweep.of(rows.a, rng), Sweep.of(rows.b, rng)
    surface = partial_dependence(model, rows, across, up)
    for at, level in enumerate(["9", "10", None]):
        expected = model.predict(rows.assign(a=across.values[7], b=level)).mean()
        assert surface[at, 7, 0] == pytest.approx(expected)


def test_a_wide_column_shows_its_commonest_levels():
    rows = pd.DataFrame({"a": [f"L{k}" for k in range(50)] + ["L49"] * 10, "b": np.arange(60.0)})
    model = KernelRidge(centres=10).fit(rows, rows.b)
    figure = model_figure(model, rows, None, "a", "b")
    assert "20 commonest of 50" in figure.axes[0].get_xlabel()
    assert "L49" in [tick.get_text() for tick in figure.axes[0].get_xticklabels()]
    assert "approximate" in figure.get_suptitle()


@pytest.mark.parametrize(
    ("target", "x", "y", "coloured"),
    [
        ("three", "$a_$", "<b>x</b>", True),
        ("$y_$", "day", "$a_$", True),
        ("two", "<b>x</b>", "day", False),
    ],
)
def test_a_saved_model_is_drawn_over_any_two_columns(
    hetk, odd_file, tmp_path, target, x, y, coloured
):
    drops = [f"--drop={name}" for name in {"two", "three", "$y_$"} - {target}]
    hetk(["fit", str(odd_file), "--target", target, *drops, "--out", "m.hetk"])
    flags = ["--dataset", str(odd_file), "--x", x, "--y", y] + ["--target", target] * coloured
    _, svg = hetk(["plot", "m.hetk", *flags]).stdout.splitlines()
    drawn = (tmp_path / svg).read_text(encoding="utf-8")
    assert ">$a_$</text>" in drawn


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("plot xorr", "Did you mean 'xor'?"),
        ("plot xor --x a", "makes its own points"),
        ("plot rows.csv", "not a hetk model"),
        ("plot m.hetk", "Its columns: age, size"),
        ("plot m.hetk --dataset rows.csv --x age --y sise", "Did you mean 'size'?"),
        ("plot m.hetk --dataset rows.csv --x age --y age", "two different columns"),
        ("plot m.hetk --dataset rows.csv --x age --y size --target z", "none of the model's"),
        ("plot m.hetk --dataset demo --x age --y size", "size"),
    ],
)
def test_mistakes_are_named(hetk, line, complaint):
    rows = pd.DataFrame({"age": np.arange(20.0), "size": np.arange(20.0) % 7})
    save_model(KernelSVC().fit(rows, list("ab") * 10), "m.hetk")
    rows.assign(z=list("cd") * 10).to_csv("rows.csv", index=False)
    assert complaint in hetk(line, status=2).output
