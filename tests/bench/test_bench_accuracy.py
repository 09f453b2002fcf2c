from contextlib import nullcontext
from dataclasses import replace
from importlib import metadata

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from hetk_cli import AutoKernelClassifier
from hetk_cli.bench.accuracy import contest
from hetk_cli.bench.accuracy.generated import generated_rows
from hetk_cli.bench.accuracy.libraries import LIBRARIES, FitInput
from hetk_cli.bench.accuracy.splits import class_loss, regression_loss, shuffled_split
from hetk_cli.bench.report import accuracy
from hetk_cli.data.load import load_tables
from hetk_cli.data.spec import TableSpec


@pytest.fixture
def table(loans):
    return load_tables([TableSpec(**loans)])[0][0]


def test_a_split_is_the_documented_shuffle(table):
    order = np.random.RandomState(4).permutation(240)
    for most, end in ((None, 168), (100, 100)):
        train, test = shuffled_split(table, 4, 0.3, most, 50)
        assert train.features.equals(table.features.iloc[order[:end]])
        assert test.features.equals(table.features.iloc[order[end : end + 50]])


def test_no_group_is_on_both_sides(table):
    grouped = replace(table, groups=np.arange(240) // 11)
    train, test = (
        set(part.features.index // 11) for part in shuffled_split(grouped, 0, 0.3, 100, 999)
    )
    assert len(train) + len(test) == 22 and not train & test


def test_losses_are_scikit_learns_and_a_constant_has_one():
    rng = np.random.default_rng(0)
    truth, probabilities = rng.integers(3, size=60), rng.dirichlet([1, 1, 1], 60)
    expected = 1 - roc_auc_score(truth, probabilities, multi_class="ovr")
    assert class_loss(truth, probabilities, np.arange(3)) == pytest.approx(expected)
    assert regression_loss(truth, np.full(60, truth.mean())) == pytest.approx(1)


def test_generated_rows_repeat_and_their_streams_differ():
    first, again, other = (generated_rows(50, 0, stream)[0] for stream in (0, 0, 1))
    assert first.equals(again) and not first.equals(other) and first.dtypes.equals(other.dtypes)


@pytest.mark.parametrize(
    ("peer", "classes"),
    [("catboost", 0), ("lightgbm", 2), ("lightgbm", 3), ("skrub", 2), ("scikit-learn", 2)],
)
def test_a_peer_learns_from_a_category(peer, classes):
    pytest.importorskip(peer.replace("scikit-", "sk"))
    target = np.arange(200) % (classes or 2)
    levels = pd.Categorical(np.array(["a", None, "c"])[target])
    features = pd.DataFrame({"level": levels, "day": pd.date_range("2020", periods=200)})
    predicted = LIBRARIES[peer](FitInput(features, target, classes, 1, 0)).predict(features)
    assert (predicted.argmax(axis=1) if classes else predicted.round()).tolist() == list(target)


def test_the_command_scores_auto_and_skips_an_absent_peer(
    configured, hetk, loans, table, worker, monkeypatch
):
    def version(name, installed=metadata.version):
        return installed("no such package" if name == "catboost" else name)

    monkeypatch.setattr(metadata, "version", version)
    monkeypatch.setattr(contest, "Worker", lambda: nullcontext(worker))
    run = configured("bench accuracy --splits 1 --peer catboost", datasets=[loans])
    assert "Skipping catboost, which is not installed" in run.stderr

    train, test = shuffled_split(table, 0, 0.3, None, 999)
    probabilities = AutoKernelClassifier(random_state=0).fit(*train).predict_proba(test.features)
    (row,) = run.table("accuracy.csv").itertuples()
    assert row.loss == pytest.approx(1 - roc_auc_score(test.target, probabilities[:, 1]), abs=1e-3)
    assert f"{row.loss:.4f}" in (run.folder / "accuracy.md").read_text(encoding="utf-8")
    hetk("report run")


def test_a_slow_peer_is_stopped_only_after_auto_and_ends_its_tables_splits(monkeypatch):
    class Clock:
        def measure(self, _, config, arena, library, split, cap):
            needed = {"hetk": 50, "catboost": 99}[library]
            return {"status": "ok" if needed < cap else "capped", "seconds": min(needed, cap)}

    monkeypatch.setattr(contest, "Worker", lambda: nullcontext(Clock()))
    config = contest.AccuracyConfig(cap=10, patience=40, generated=[50])
    (arena,) = contest.arenas_for(config, [])
    ours, peer = contest._contest(config, arena, ["hetk", "catboost"])
    assert ours["status"] == "ok" and peer["seconds"] == pytest.approx(55)


def test_findings_name_each_defeat_and_count_only_whole_means():
    losses = {
        ("a", "hetk"): 0.1,
        ("a", "catboost"): 0.2,
        ("b", "hetk"): 0.33,
        ("b", "catboost"): 0.3,
    }
    losses |= {("c", "hetk"): 0.1, ("c", "catboost"): 0.9}
    frame = pd.DataFrame(
        [(*key, split, loss, "ok") for key, loss in losses.items() for split in (0, 1)],
        columns=["dataset", "library", "split", "loss", "status"],
    ).assign(seconds=2.0, cpu_seconds=4.0, peak_mb=1.0, train_rows=50, approximate=False)
    frame.loc[11, ["loss", "status", "seconds"]] = np.nan, "capped", 60
    standing, stopped = accuracy.sentences(frame)
    assert "on 1 of 2 tables" in standing and "has 0.800 of" in standing
    assert "behind on b by 0.0300 (10.0%)" in standing
    assert stopped.startswith("On c, CatBoost was stopped after 60 s")
    ((_, draw),) = accuracy.plots(frame)
    assert draw().axes[0].lines[0].get_xdata() == pytest.approx([0.5, 1.1])


@pytest.mark.parametrize(
    ("job", "flags", "peer"),
    [
        ("deviance", "--likelihood poisson", "glm"),
        ("forecast", "--time day", "linear"),
        ("quantiles", "", "hetk"),
        ("trials", "", "gaussian-process"),
    ],
)
@pytest.mark.slow
def test_each_job_is_measured_beside_its_peers(hetk, job, flags, peer):
    day = np.arange(60)
    y = np.random.default_rng(0).poisson(np.exp(day / 15))
    pd.DataFrame({"day": day, "y": y}).to_csv("t.csv", index=False)
    line = f"bench accuracy --dataset t.csv --target y --splits 1 --out run --job {job}"
    hetk(f"{line} {flags}")
    losses = pd.read_csv("run/jobs-tables.csv", index_col="library").loss
    assert 0 < losses["hetk"] < 3 * losses[peer] < np.inf


@pytest.mark.parametrize(("job", "flag"), [("deviance", "--likelihood"), ("forecast", "--time")])
def test_a_job_names_the_flag_that_it_needs(hetk, job, flag):
    pd.DataFrame({"day": np.arange(60), "y": np.arange(60) ** 2}).to_csv("t.csv", index=False)
    said = hetk(f"bench accuracy --dataset t.csv --target y --out run --job {job}", 2)
    assert flag in said.stderr


def test_a_widened_table_keeps_its_columns_and_gains_shuffled_copies(table):
    config = contest.AccuracyConfig(widen=3)
    plain, wide = contest.arenas_for(config, [table])
    assert wide.name == f"{plain.name}-x3"
    for own, widened in zip(plain.split(0), wide.split(0), strict=True):
        width = own.features.shape[1]
        assert widened.features.shape[1] == 3 * width
        assert widened.features.iloc[:, :width].equals(own.features.reset_index(drop=True))
        first, copy = widened.features.iloc[:, 0], widened.features.iloc[:, width]
        assert (
            not first.equals(copy)
            and first.value_counts().to_dict() == copy.value_counts().to_dict()
        )
