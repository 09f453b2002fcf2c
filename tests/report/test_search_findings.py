"""What the report concludes, against the same sums done straight from the run's files."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import auc

from hetk_cli.report import tables, wording
from hetk_cli.report.plots.grid import grid_scores
from hetk_cli.report.plots.holdout import mean_roc
from hetk_cli.report.run import Run
from hetk_cli.report.search import Search
from hetk_cli.report.sheets import Sheet
from hetk_cli.runs.tables import BEST_COLUMNS, read_result


def made_up(**methods):
    """A search of three repeats, from each method's columns of best.csv."""
    parts = [
        pd.DataFrame({"repeat": range(3), "model": name, "encoding": "hetero", "C": 1.0} | columns)
        for name, columns in methods.items()
    ]
    best = pd.concat(parts, ignore_index=True).reindex(columns=BEST_COLUMNS)
    config = {"holdout": 0.2, "folds": 5, "datasets": [{"path": "my rows.csv"}]}
    return Search("my rows", {"config": config, "tables": {}}, best, pd.DataFrame(), pd.DataFrame())


def widened_t_interval(first, second, ratio):
    plain = stats.ttest_rel(first, second).confidence_interval()
    middle, reach = np.mean(plain), np.ptp(plain) / 2 * np.sqrt(1 + len(first) * ratio)
    return pytest.approx((middle - reach, middle + reach), abs=1e-4)


@pytest.mark.parametrize(
    ("held_out", "expected"),
    [
        ([0.7, 0.71, 0.7], "svm · hetero wins"),
        ([0.7, 0.9, 0.75], "svm · hetero leads, but within noise"),
        ([0.9, 0.91, 0.9], "svm · hetero leads in cross-validation only"),
    ],
)
def test_held_out_rows_judge_the_winner_but_never_choose_it(held_out, expected):
    search = made_up(
        ridge={"cv_auc": 0.8, "holdout_auc": held_out}, svm={"cv_auc": 0.85, "holdout_auc": 0.8}
    )
    assert wording.headline(search) == expected


def test_sound_fits_and_then_grid_order_break_ties():
    search = made_up(
        svm={"cv_auc": 0.99, "status": "not-converged"},
        ridge={"cv_auc": 0.8},
        knn={"cv_auc": 0.8 + 1e-7},
    )
    assert [entry.model for entry in search.entries] == ["ridge", "knn", "svm"]
    assert "svm · hetero (not-converged)" in tables.standings(search, "").markdown()


def test_an_exact_tie_is_no_win(three_tables):
    level = made_up(svm={"cv_auc": 1.0}, ridge={"cv_auc": 1.0})
    assert wording.headline(level) == "svm · hetero ties with ridge · hetero"
    run = Run(three_tables)
    run.searches = [level, level, made_up(svm={"cv_auc": 0.7}, ridge={"cv_auc": 0.8})]
    assert wording.overall_headline(run) == (
        "ridge · hetero has the best cross-validated score on 1 of 3 tables, with ties on 2"
    )


def test_boosting_can_win_but_the_command_fits_a_kernel_model():
    search = made_up(svm={"cv_auc": 0.8}, boosting={"cv_auc": 0.9, "encoding": "native"})
    lead_in, command = wording.fit_command(search, "run")
    assert search.winner.name == "boosting" and "cannot be saved" in lead_in
    assert command == (
        "hetk fit 'my rows.csv' --from-run run --encoding hetero --model svm --out model.hetk"
    )


def test_one_repeat_pairs_the_folds(one_table):
    (search,) = Run(one_table).searches
    cv = pd.read_csv(one_table / "cv.csv")
    folds = cv.pivot(index=["encoding", "candidate"], columns="fold", values="test_auc")
    bests = [
        folds.loc[name].loc[lambda f: f.mean(axis=1).idxmax()] for name in ("hetero", "target")
    ]
    lead = search.lead_over(search.contenders[1])
    assert (lead.low, lead.high) == widened_t_interval(*sorted(bests, key=np.mean)[::-1], 1 / 3)


def test_repeats_pair_the_held_out_rows_and_less_error_is_better(three_tables):
    search = Run(three_tables).searches[2]
    best = pd.read_csv(three_tables / "best.csv").query("dataset == '$a_$' and encoding != 'ohe'")
    winner, rival = best.groupby("encoding").cv_rmse.mean().sort_values().index
    errors = best.pivot(index="repeat", columns="encoding", values="holdout_rmse")
    lead = search.lead_over(search.contenders[1])
    assert search.winner.encoding == winner
    assert (lead.low, lead.high) == widened_t_interval(errors[rival], errors[winner], 0.25 / 0.75)


def test_hetero_and_ohe_count_once(one_table, three_tables):
    (search,) = Run(one_table).searches
    assert {entry.encoding for entry in search.contenders} == {"hetero", "target"}
    scores = Run(three_tables).scores(held_out=True)
    assert list(scores.index) == ["=1+1", "NA", "$a_$"]
    assert set(scores) == {"ridge · hetero/ohe (approximate)", "ridge · target (approximate)"}


def test_heat_map_holds_the_mean_of_each_c_and_gamma(one_table):
    (search,) = Run(one_table).searches
    own = pd.read_csv(one_table / "cv.csv").query("encoding == @search.winner.encoding")
    expected = own.pivot_table("test_auc", "C", "gamma").to_numpy()
    assert grid_scores(search, search.winner)[0].to_numpy() == pytest.approx(expected)


def test_area_under_the_mean_curve_is_the_mean_auc(three_tables):
    own = "dataset == '=1+1' and encoding == 'target'"
    rows, best = (read_result(three_tables / f).query(own) for f in ("holdout.csv", "best.csv"))
    positive = Run(three_tables).searches[0].about["classes"][1]
    assert auc(*mean_roc(rows, positive)) == pytest.approx(best.holdout_auc.mean())


def test_exports_escape_what_their_readers_would_run():
    sheet = Sheet.of("t", "", [{"a|b": r"[<b>$a_$ 5% \x", "R²": "0.5 ± 0.1", "none": None}])
    assert sheet.markdown().split()[:5] == ["|", r"a\|b", "|", "R²", "|"]
    assert r"| \[\<b\>\$a\_\$ 5% \\x | 0.5 ± 0.1 |" in sheet.markdown()
    assert r"{[}$<$b$>$\$a\_\$ 5\% \textbackslash{}x & 0.5 $\pm$ 0.1 \\" in sheet.latex()
    assert sheet.latex().isascii()
    assert "a-1 ($-$0.5 to 1e-3)" in Sheet.of("t", "", [{"x": "a-1 (-0.5 to 1e-3)"}]).latex()


def test_in_time_order_early_folds_train_on_less(search_odd_file):
    keys = {"encodings": ["hetero", "target"], "models": ["ridge"], "folds": 3}
    folder = search_odd_file({"dated": "two"}, time="day", **keys)
    (search,), cv = Run(folder).searches, pd.read_csv(folder / "cv.csv")
    folds = cv.pivot(index=["encoding", "candidate"], columns="fold", values="test_auc")
    bests = [folds.loc[name].loc[lambda f: f.mean(axis=1).idxmax()] for name in keys["encodings"]]
    lead, ratio = search.lead_over(search.contenders[1]), (1 + 1 / 2 + 1 / 3) / 3
    assert lead.high - lead.low > 0.01
    assert (lead.low, lead.high) == widened_t_interval(*sorted(bests, key=np.mean)[::-1], ratio)
