import json

import numpy as np
import onnxruntime
import pandas as pd
import pytest

import hetk_cli
from hetk_cli import AutoKernelClassifier, KernelRidge, KernelSVC

pytestmark = pytest.mark.filterwarnings("ignore::hetk_cli.errors.DataWarning")


def run(path, frame):
    def raw(column):
        if column.dtype.kind == "M":
            return ((column - pd.Timestamp(0)) / pd.Timedelta(days=1)).to_numpy(float)
        is_number = column.dtype.kind in "fi"
        return column.to_numpy(float) if is_number else column.fillna("").to_numpy(object)

    session = onnxruntime.InferenceSession(path)
    outputs = session.run(None, {each.name: raw(frame[each.name]) for each in session.get_inputs()})
    found = dict(zip([each.name for each in session.get_outputs()], outputs, strict=True))
    return found | session.get_modelmeta().custom_metadata_map


def words(y):
    return np.where(y > 9.8, "stay", "leave")


@pytest.mark.parametrize(
    ("model", "target"),
    [
        (KernelRidge(), np.asarray),
        (KernelRidge(log_target=True, monotone={"joined": "up"}), np.exp),
        (KernelSVC(), words),
        (KernelSVC(threshold=0.3, positive="leave"), words),
        (KernelSVC(calibrate=True), lambda y: 5 * np.digitize(y, [9.3, 10.3])),
        (
            AutoKernelClassifier(metric_steps=2, class_weight={0: 3}),
            lambda y: np.digitize(y, [9, 10]),
        ),
    ],
    ids=["number", "logarithm", "scores", "threshold", "calibrated", "softmax"],
)
def test_onnxruntime_agrees(hetk, customers, model, target):
    (X, y), (new, _) = customers(120), customers(2000, 1)
    new.loc[:20, "plan"], new.loc[21:40, "tenure"] = "unseen", np.nan
    new.loc[41:60, "income"] = np.geomspace(1e-300, 1e300, 20)
    new.loc[1000:, "joined"] = pd.date_range("1890-02-27", "2110-03-02", 1000).floor("h")
    model.set_params(compact=True)
    hetk_cli.save_model(model.fit(X, target(y)), "m")
    hetk("export m --out m.onnx")
    found, expected = run("m.onnx", new), model.predict(new)
    if not hasattr(model, "classes_"):
        assert found["prediction"] == pytest.approx(expected, rel=1e-5)
        return
    assert found["prediction"].tolist() == expected.tolist()
    assert json.loads(found["classes"]) == model.classes_.tolist()
    if hasattr(model, "predict_proba"):
        assert found["probabilities"] == pytest.approx(model.predict_proba(new), abs=1e-5)
    else:
        assert found["scores"][:, 1] == pytest.approx(model.decision_function(new), abs=1e-5)


def test_marks_for_missing_and_a_table_of_categories_alone_are_exported(hetk, loans):
    marked = loans.fillna({"income": -999, "region": "none"})
    marked.to_csv("marked.csv", index=False)
    for flags in "--missing -999 --missing none", "--drop income --drop debt":
        hetk(f"fit marked.csv --target default --model logistic --compact --out m {flags}")
        hetk("export m --out m.onnx")
        expected = hetk_cli.load_model("m").predict_proba(marked)
        assert run("m.onnx", marked)["probabilities"] == pytest.approx(expected, abs=1e-5)


def test_what_cannot_be_exported_is_refused_by_name_and_the_advice_works(hetk, loans):
    loans = loans[:80].assign(remark=[f"called about loan {k}" for k in range(80)])
    loans.to_csv("t.csv", index=False)
    loans.rename(columns={"debt": "prediction"}).to_csv("clash.csv", index=False)
    for flags, message in [
        ("t.csv", "--compact"),
        ("t.csv --compact --text remark", "'remark'. Fit it again without --text"),
        ("clash.csv --compact --drop remark", "called 'prediction'"),
    ]:
        hetk(f"fit {flags} --target default --model svm --out m")
        assert message in hetk("export m --out m.onnx", 2).stderr
    hetk("fit t.csv --compact --model svm --target default --out m")
    assert "is there already" in hetk("export m --out t.csv", 2).stderr
    hetk("export m --out m.onnx")
    assert set(run("m.onnx", loans)["prediction"]) == {"yes", "no"}
