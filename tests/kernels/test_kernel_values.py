import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from references import PRECISION, assert_close, encoded, gram, mixed_frame, one_hot
from scipy.spatial.distance import cdist

import hetk_cli
from hetk_cli import RBF, Delta, Laplace, Linear, Polynomial
from hetk_cli.encoding.rows import Rows
from hetk_cli.errors import InputError
from hetk_cli.kernels.base import Kernel
from hetk_cli.kernels.specs import from_spec, to_spec
from hetk_cli.parts import KERNELS
from hetk_cli.runtime import threads

PARAMETERS = {
    "poly": {"degree": 3, "gamma": 0.5, "coef0": 1.5},
    "rbf": {"gamma": 0.05},
    "laplace": {"gamma": 0.05},
}
ELEMENTARY = {name: {"kernel": name} | PARAMETERS.get(name, {}) for name in KERNELS}
ON_NUMBERS = {"kernel": "rbf", "gamma": 0.3, "columns": ["n0", "n1"]}
ON_LEVELS = {"kernel": "linear", "columns": ["c1", "c2"], "cat_weight": 0.3}
COMBINED = {
    "sum": {"sum": [ON_NUMBERS, ON_LEVELS, ELEMENTARY["poly"]]},
    "product": {"product": [ON_NUMBERS, {"kernel": "delta", "columns": ["c0"]}]},
    "multiple": ON_NUMBERS | {"factor": 2.5},
    "nested": {"sum": [{"product": [ON_NUMBERS, ON_LEVELS], "factor": 0.5}, ELEMENTARY["laplace"]]},
}
SHAPES = {
    "mixed": (3, (2, 5, 9)),
    "no numbers": (0, (2, 3)),
    "no categories": (4, ()),
    "many levels": (1, (3, 150, 150, 150)),
    "wide numbers": (45, (2, 4)),
    "wide numbers and many levels": (45, (150, 150, 150, 150)),
}


def cases(name, table):
    return pytest.mark.parametrize(name, table.values(), ids=table)


def frames(numeric=3, levels=(2, 5, 9), train_rows=130, new_rows=70, seed=0):
    """New rows have unseen levels, and some repeat a training row."""
    train = mixed_frame(train_rows, numeric, levels, seed=seed)
    new = mixed_frame(new_rows, numeric, [count + 2 for count in levels], seed=seed + 1)
    return train, pd.concat([train[: min(9, new_rows)], new])[:new_rows]


def assert_equals_one_hot(spec, train, new, encoding):
    kernel, (b, a) = from_spec(spec), encoded(train, new, name=encoding)
    expected, square = gram(spec, train, new), gram(spec, train)
    assert_close(kernel.diagonal(a), gram(spec, train, new, new).diagonal())
    vectors = np.random.default_rng(0).uniform(-0.5, 1, (len(train), 3))
    for dtype, tolerance in PRECISION.items():
        block = kernel.block(a, b, dtype)
        assert block.dtype == dtype
        assert_close(block, expected, tolerance)
        for v in (vectors[:, 0], vectors[:, :1], vectors):
            error = kernel.product(a, b, v, dtype) - expected @ v
            assert np.abs(error).max() <= tolerance * (np.abs(expected) @ np.abs(v)).max()
            error = kernel.symmetric_product(b, v, dtype) - square @ v
            assert np.abs(error).max() <= tolerance * (np.abs(square) @ np.abs(v)).max()


@pytest.mark.parametrize("encoding", ["hetero", "ohe"])
@cases("shape", SHAPES)
@cases("spec", ELEMENTARY)
def test_kernels_equal_their_one_hot_form(spec, shape, encoding):
    assert_equals_one_hot(spec, *frames(*shape), encoding)


@st.composite
def problems(draw):
    sizes = st.sampled_from([1, 2, 63, 64, 65, 127, 128, 129, 255, 256, 257])
    levels = draw(st.lists(st.sampled_from([1, 2, 7, 400]), max_size=5))
    numeric = draw(st.sampled_from([0, 1, 3, 41] if levels else [1, 3, 41]))
    train, new = frames(numeric, levels, draw(sizes), draw(sizes), draw(st.integers(0, 99)))
    names, weights = st.sampled_from(list(train)), st.sampled_from([0, 0.3, 1, 1.7])
    choices = {
        "columns": st.lists(names, min_size=1, unique=True),
        "weights": st.dictionaries(names, weights, max_size=3),
        "cat_weight": weights,
    }
    return draw(st.fixed_dictionaries({}, optional=choices)), train, new


@cases("spec", ELEMENTARY)
@settings(max_examples=20)
@given(problem=problems(), encoding=st.sampled_from(["hetero", "ohe"]))
def test_any_size_columns_and_weights(spec, problem, encoding):
    choices, train, new = problem
    assert_equals_one_hot(spec | choices, train, new, encoding)


@pytest.mark.parametrize("encoding", ["hetero", "ohe"])
@cases("spec", ELEMENTARY)
def test_each_weight_stays_with_its_column(spec, encoding):
    assert_equals_one_hot(spec | {"weights": {"c0": 0.1, "c1": 3, "n2": 2}}, *frames(), encoding)


@pytest.mark.parametrize("levels", [(2,) * 7, (150,) * 7], ids=["few levels", "many levels"])
def test_delta_finds_equal_rows_whatever_the_weights_of_one_hot_columns(levels):
    weights = {f"c{k}": 0.1 + 0.37 * k for k in range(7)}
    assert_equals_one_hot({"kernel": "delta", "weights": weights}, *frames(0, levels), "ohe")


@pytest.mark.parametrize("encoding", ["hetero", "ohe"])
@cases("spec", COMBINED)
def test_combinations_equal_their_one_hot_form(spec, encoding):
    assert_equals_one_hot(spec, *frames(), encoding)


def test_operators_build_the_kernels_that_specs_describe():
    numbers, levels = from_spec(ON_NUMBERS), from_spec(ON_LEVELS)
    built = np.float64(0.5) * (numbers * levels) + Laplace(gamma=0.05)
    assert built == from_spec(COMBINED["nested"])
    assert to_spec(2 * (numbers * 3))["factor"] == 6
    with pytest.raises(TypeError):
        numbers + 1


@cases("spec", ELEMENTARY | COMBINED)
def test_kernels_are_positive_semi_definite(spec):
    _, rows = encoded(*frames())
    kernel = from_spec(spec)
    matrix = kernel.block(rows, rows)
    assert_close(matrix, matrix.T)
    values = np.linalg.eigvalsh(matrix)
    assert values[0] > -PRECISION[np.float64] * values[-1]
    assert from_spec(json.loads(json.dumps(to_spec(kernel)))) == kernel


@pytest.mark.parametrize("encoding", ["hetero", "ohe"])
@cases("shape", SHAPES)
def test_feature_maps_give_back_the_kernel(shape, encoding):
    train, _ = frames(*shape)
    (rows,) = encoded(train, name=encoding)
    weighted = {"kernel": "linear", "cat_weight": 0.3, "weights": {train.columns[0]: 2}}
    for spec in (ELEMENTARY["linear"], weighted, ELEMENTARY["poly"] | {"degree": 1}):
        features = from_spec(spec).features(rows)
        assert_close((features @ features.T).toarray(), gram(spec, train))


@pytest.mark.parametrize("encoding", ["hetero", "ohe"])
@pytest.mark.parametrize(("kind", "metric"), [(RBF, "sqeuclidean"), (Laplace, "cityblock")])
@cases("shape", SHAPES)
def test_open_gamma_is_one_over_the_mean_distance(kind, metric, shape, encoding):
    train, _ = frames(*shape)
    (rows,) = encoded(train, name=encoding)
    distances = cdist(one_hot(train), one_hot(train), metric)
    assert_close(kind().distance(rows, rows), distances)
    assert_close(kind().scaled_to(rows, 3).gamma, 3 / distances.mean())
    assert kind(gamma=7).scaled_to(rows).gamma == 7
    assert (2 * kind() + Linear()).scaled_to(rows) == 2 * kind().scaled_to(rows) + Linear()


@pytest.mark.parametrize("encoding", ["hetero", "ohe"])
def test_no_code_wraps_around_with_70_000_levels(encoding):
    train = pd.DataFrame({"id": [f"{k:05}" for k in range(70_000)]})
    picks = [0, 1, 4463, 65_533, 65_534, 65_535, 65_536, 69_999]
    new = pd.DataFrame({"id": [*train["id"][picks], "unseen", None]})
    b, a = encoded(train, new, name=encoding)
    expected = np.zeros((len(new), len(train)))
    expected[range(len(picks)), picks] = 1
    np.testing.assert_array_equal(Linear().block(b, a), expected.T)
    np.testing.assert_array_equal(Linear().product(b, a, np.arange(10.0)), np.arange(10) @ expected)


def test_more_categorical_columns_than_16_bits_count():
    codes = np.array([[0], [1]]).repeat(66_000, axis=1)
    rows = Rows.of(np.empty((2, 0)), codes)
    np.testing.assert_array_equal(Linear().block(rows, rows), 66_000 * np.eye(2))


def test_wide_rows_far_from_the_origin_keep_their_digits():
    numbers = 1e6 + np.random.default_rng(0).normal(size=(70, 50))
    rows = Rows.of(numbers)
    expected = np.exp(-0.01 * cdist(numbers, numbers, "sqeuclidean"))
    assert_close(RBF(gamma=0.01).block(rows, rows), expected)


@pytest.mark.parametrize("offset", [0, 3, 1e4])
@pytest.mark.parametrize(("kind", "metric"), [(RBF, "sqeuclidean"), (Laplace, "cityblock")])
def test_products_keep_their_digits_at_any_distance_from_the_origin(kind, metric, offset):
    numbers = offset + np.random.default_rng(0).normal(size=(200, 5))
    expected, rows = np.exp(-cdist(numbers, numbers, metric)), Rows.of(numbers)
    assert_close(kind(gamma=1).product(rows, rows, np.eye(200)[:, :9]), expected[:, :9])


def test_the_exponential_is_accurate_down_to_underflow():
    x = np.append(np.linspace(0, 680, 5000), [800, 1e30, 1e300])
    values = Laplace(gamma=1).block(Rows.of(np.zeros((1, 1))), Rows.of(x[:, None]))[0]
    np.testing.assert_allclose(values, np.exp(-x), rtol=PRECISION[np.float64])


def test_a_new_kernel_needs_only_a_block():
    class Dot(Kernel):
        def block(self, a, b, dtype=np.float64):
            return a.numbers @ b.numbers.T

    rng = np.random.default_rng(0)
    a, b, v = rng.normal(size=(2200, 2)), rng.normal(size=(4700, 2)), rng.normal(size=4700)
    assert_close(Dot().product(Rows.of(a), Rows.of(b), v), a @ (b.T @ v))
    assert_close(Dot().diagonal(Rows.of(b)), np.square(b).sum(axis=1))
    with pytest.raises(InputError, match="Dot cannot be saved"):
        to_spec(Dot())


@pytest.mark.parametrize("encoding", ["hetero", "ohe"])
def test_wide_rows_spread_over_threads_equal_their_one_hot_form(encoding):
    with threads.limit_threads(3):
        assert_equals_one_hot(ELEMENTARY["rbf"], *frames(45, (2, 150), 700, 1301), encoding)


@pytest.mark.parametrize("encoding", ["hetero", "ohe"])
@cases("spec", ELEMENTARY)
def test_the_number_of_threads_changes_no_bit(spec, encoding):
    kernel, (rows,) = from_spec(spec), encoded(mixed_frame(1301), name=encoding)
    v, results = np.random.default_rng(0).normal(size=len(rows)), set()
    for count in (1, 2, 5):
        with threads.limit_threads(count):
            products = kernel.product(rows, rows, v), kernel.symmetric_product(rows, v)
            results.add(kernel.block(rows, rows).tobytes() + np.array(products).tobytes())
    assert len(results) == 1


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("rfb", "Unknown kernel 'rfb'"),
        ({"gamma": 1}, "names no kernel"),
        ({"kernel": "rbf", "gama": 1}, "Did you mean 'gamma'"),
        ({"kernel": "rbf", "gamma": 0}, "'gamma' .* greater than 0"),
        ({"kernel": "rbf", "gamma": [1, 2]}, "'gamma' .* a valid number"),
        ({"kernel": "poly", "degree": 1.5}, "'degree' .* a valid integer"),
        ({"kernel": "poly", "degree": 10**12}, "'degree' .* equal to 100"),
        ({"kernel": "poly", "coef0": -1}, "'coef0' .* equal to 0"),
        ({"kernel": "linear", "cat_weight": -1}, "'cat_weight' .* equal to 0"),
        ({"kernel": "linear", "weights": {"n0": np.nan}}, "finite"),
        ({"kernel": "linear", "factor": 0}, "factor must be above zero"),
        ({"sum": []}, "takes a list of kernels"),
        ({"sum": ["rbf"], "gamma": 1}, "only 'factor' beside"),
        ({"product": [3]}, "Expected a kernel"),
    ],
)
def test_bad_specs_are_refused(spec, message):
    with pytest.raises(InputError, match=message):
        from_spec(spec)


@pytest.mark.parametrize("kernel", [Delta(columns="c00"), Polynomial(weights={"c00": 2})])
def test_an_unknown_column_is_named(kernel):
    (rows,) = encoded(mixed_frame(5))
    with pytest.raises(InputError, match=r"'c00'.*Did you mean 'c0'"):
        kernel.block(rows, rows)


def test_compiled_code_is_cached_where_the_install_is_read_only(tmp_path):
    (tmp_path / "install").mkdir()
    (tmp_path / "install" / "__pycache__").touch()  # a file in the way stops even root
    shutil.copy(Path(hetk_cli.__file__).parent / "kernels/cpu/simd.py", tmp_path / "install")
    script = tmp_path / "install" / "loop.py"
    script.write_text(
        "from simd import compiled\n"
        "def double(x): return 2 * x\n"
        "first, second = compiled(double), compiled(double)\n"
        "print(first(1), second(2), len(first.stats.cache_hits), len(second.stats.cache_hits))\n"
    )
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    done = subprocess.run([sys.executable, script], env=environment, capture_output=True, text=True)
    assert done.stdout.split() == ["2", "4", "0", "1"], done.stderr
    assert list(Path.home().rglob("loop.double*.nbi"))
