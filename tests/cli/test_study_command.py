from pathlib import Path

import pandas as pd
import pytest
import yaml

from hetk_cli.bench import study
from hetk_cli.cli.main import hetk as command
from hetk_cli.config.base import find_config, validated
from hetk_cli.config.yaml_file import read_yaml

PUBLISHED = """table,dataset,encoding,kernel,accuracy,kappa,auc,r2
1,loans,hetero,best,,,{inside},
1,loans,hetero,test folds,0.01,,,
2,absent,hetero,rbf,0.5,,,
"""


@pytest.fixture
def steps_run(monkeypatch, hetk):
    """Steps run in this process, which spares each the imports."""
    lines = []
    monkeypatch.setattr(study, "_run", lambda words: lines.append(words) or hetk(words).exit_code)
    return lines


def test_a_study_keeps_its_steps_and_sets_them_beside_published_figures(hetk, search, steps_run):
    scores = search(repeats=3, out="direct").best.holdout_auc
    step = {"run": "gridsearch --config run.yaml --no-plot", "reproduces": ["1"]}
    config = {"out": "kept", "work": "work", "published": "figures.csv", "steps": {"one": step}}
    Path("own.yaml").write_text(yaml.safe_dump(config))
    Path("figures.csv").write_text(PUBLISHED.format(inside=round(scores.median(), 2)))

    assert "1 of 2 inside" in hetk("study --config own.yaml").stdout
    figures = pd.read_csv("kept/reproduction.csv")
    assert figures.splits.tolist() == [3, 3, 0]
    assert figures.low[0] == pytest.approx(scores.min(), abs=1e-4)
    assert figures.grid_low[1] > 0.5

    hetk("study --config own.yaml")
    assert len(steps_run) == 1
    search(repeats=2, out="direct")  # the step's config changes
    hetk("study --config own.yaml")
    assert len(steps_run) == 2


@pytest.mark.slow
def test_a_study_sets_other_encodings_beside_hetero_split_by_split(hetk, search, steps_run):
    plain = search("--no-cross-fit", repeats=3, encodings=["hetero", "target"], out="direct").best
    steps = {
        "plain": {"run": "gridsearch --config run.yaml --no-plot --no-cross-fit"},
        "crossed": {"run": "gridsearch --config run.yaml --no-plot --encoding target"},
    }
    config = {"out": "kept", "work": "work", "contrasts": list(steps), "steps": steps}
    Path("own.yaml").write_text(yaml.safe_dump(config))

    assert "target" not in hetk("study --config own.yaml --step crossed").stdout
    assert "target (crossed)" in hetk("study --config own.yaml").stdout
    leads = pd.read_csv("kept/contrasts.csv").set_index("step")
    scores = plain.pivot(index="repeat", columns="encoding", values="holdout_auc")
    assert leads.lead["plain"] == pytest.approx((scores.target - scores.hetero).mean(), abs=1e-4)
    assert leads.lead["plain"] != leads.lead["crossed"]
    means = pd.read_csv("kept/summary/scores.csv").iloc[0]
    assert means["heterogeneous"] == pytest.approx(scores.hetero.mean())
    crossed = means["target-encoded (crossed)"] - means["heterogeneous"]
    assert crossed == pytest.approx(leads.lead["crossed"], abs=1e-4)
    assert (leads.low < leads.lead).all() and (leads.lead < leads.high).all()

    steps["crossed"]["run"] += " --seed 1"
    Path("own.yaml").write_text(yaml.safe_dump(config))
    assert "held out different rows" in hetk("study --config own.yaml", 2).stderr
    Path("own.yaml").write_text(yaml.safe_dump(config | {"contrasts": ["plain", "crosed"]}))
    assert "Did you mean 'crossed'" in hetk("study --config own.yaml", 2).stderr


def test_a_failed_step_is_named_and_not_kept(hetk):
    Path("own.yaml").write_text(
        "{out: kept, work: work, steps: {bad: {run: gridsearch --folds x}}}"
    )
    assert "These steps failed: bad" in hetk("study --config own.yaml", 1).stderr
    assert not Path("kept/study.json").exists()


def test_every_step_of_the_bundled_study_is_a_valid_command():
    config = validated(study.StudyConfig, read_yaml(find_config(None, "study.yaml")), "study.yaml")
    for step in config.steps.values():
        found, words = command, step.words(Path("somewhere"))
        while hasattr(found, "get_command"):
            found = found.get_command(None, words.pop(0))
        assert found.make_context("hetk", words).params["out"].parts[0] == "somewhere"
        assert step.digest
