from pathlib import Path

import pandas as pd
import pytest

from hetk_cli import KernelLogisticRegression, save_model

PREDICT = "predict m.hetk new.csv --keep id --out s.csv"


@pytest.fixture
def chances(loans):
    X = loans.drop(columns="default")
    model = KernelLogisticRegression().fit(X, loans.default.map({"no": "<=50K", "yes": ">50K"}))
    save_model(model, "m.hetk")
    X.assign(id=[f"{k:04}" for k in range(300)]).to_csv("new.csv", index=False)
    return model.predict_proba(X)


def test_a_submission_takes_one_command(hetk, chances):
    hetk(f"{PREDICT} --column rich=probability_>50K --column probability_<=50K")
    written = pd.read_csv("s.csv", dtype={"id": str})
    assert list(written) == ["id", "rich", "probability_<=50K"] and written.id[7] == "0007"
    assert written.iloc[:, 1:].to_numpy() == pytest.approx(chances[:, ::-1])


def test_it_replaces_its_own_file_and_no_other(hetk, chances):
    for flags in "", "--column y=prediction", "--column y=probability_<=50K":
        hetk(f"{PREDICT} {flags}")
    assert pd.read_csv("s.csv").y.to_numpy() == pytest.approx(chances[:, 0])
    Path("s.csv").write_text("id,y\n1,mine\n")
    assert "is there already" in hetk(f"{PREDICT} --column y=prediction", 2).stderr
    assert Path("s.csv").read_text() == "id,y\n1,mine\n"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--column y=predicton", "Did you mean 'prediction'?"),
        ("--column income", "use --keep"),
        ("--column =prediction", "needs a name of its own"),
        ("--column y=prediction --column y=probability_>50K", "needs a name of its own"),
        ("--column id=prediction", "another name in --column"),
    ],
)
def test_a_wrong_choice_is_named_and_nothing_is_written(hetk, chances, flags, message):
    assert message in hetk(f"{PREDICT} {flags}", 2).stderr
    assert not Path("s.csv").exists()
