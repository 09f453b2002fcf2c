import numpy as np
import pandas as pd
import pytest

from hetk_cli.report.evidence import Ranking, paired_difference, rank_methods


def test_interval_equals_one_worked_on_paper():
    # Mean 0.03, variance 0.00025, (1/5 + 1/4)·0.00025 = 0.0001125, t(4) = 2.7764.
    found = paired_difference([0.01, 0.02, 0.03, np.nan, 0.04, 0.05], test_to_train=1 / 4)
    assert (found.mean, found.low, found.high) == pytest.approx(
        (0.03, 0.000551, 0.059449), abs=1e-6
    )
    assert found.pairs == 5 and not found.within_noise


def test_correction_keeps_the_coverage_that_overlapping_splits_lose():
    """Two equal methods, scored on 20 random fifths of the same 100 rows."""
    rng = np.random.default_rng(0)
    alarms = {0: 0, 20 / 80: 0}
    for row_differences in rng.normal(size=(400, 100)):
        splits = rng.permuted(np.tile(row_differences, (20, 1)), axis=1)[:, :20].mean(axis=1)
        for ratio in alarms:
            alarms[ratio] += not paired_difference(splits, ratio).within_noise
    assert 0.02 < alarms[20 / 80] / 400 < 0.08
    assert alarms[0] / 400 > 0.3


def test_rounding_is_no_difference_and_one_pair_is_no_evidence():
    assert paired_difference([1e-9] * 5, 0.25).within_noise
    assert paired_difference([0.2, np.nan], 0.25) is None


def test_friedman_equals_the_textbook_formula():
    scores = pd.DataFrame([[9, 5, 1], [8, 7, 2], [3, 4, 1], [6, 2, 4]], columns=list("abc"))
    ranking = rank_methods(scores)
    assert ranking.test == "Friedman's test"
    assert ranking.mean_ranks.to_dict() == {"a": 1.25, "b": 2, "c": 2.75}
    statistic = 12 * 4 / (3 * 4) * (1.25**2 + 2**2 + 2.75**2 - 3 * 4**2 / 4)
    assert ranking.p_value == pytest.approx(np.exp(-statistic / 2))  # χ² with 2 degrees of freedom


def test_two_methods_get_the_exact_sign_test():
    ranking = rank_methods(pd.DataFrame({"a": [2] * 6 + [1], "b": [1] * 7}))
    assert (ranking.test, ranking.p_value) == ("The sign test", pytest.approx(2 / 2**6))
    assert ranking.critical_difference == pytest.approx(1.959964 / np.sqrt(7))


def test_equal_methods_exceed_the_critical_difference_one_time_in_twenty():
    rng = np.random.default_rng(0)
    critical = rank_methods(pd.DataFrame(rng.random((40, 5)))).critical_difference
    mean_ranks = rng.random((10_000, 40, 5)).argsort().mean(axis=1)
    assert (np.ptp(mean_ranks, axis=1) > critical).mean() == pytest.approx(0.05, abs=0.01)


def test_all_ties_prove_nothing():
    ranking = rank_methods(pd.DataFrame({"a": [1, 1], "b": [1, 1 - 1e-9], "c": [1, 1]}))
    assert ranking.p_value == 1 and ranking.cliques == [["a", "b", "c"]]


def test_cliques_are_the_longest_runs_and_wait_for_friedman():
    ranks = pd.Series({"a": 1.0, "b": 1.8, "c": 2.4, "d": 2.6, "e": 5.0})
    assert Ranking(ranks, [], 0.01, 1).cliques == [["a", "b"], ["b", "c", "d"]]
    assert Ranking(ranks, [], 0.2, 1).cliques == [list("abcde")]


def test_gaps_cost_as_few_scores_as_they_can():
    scores = pd.DataFrame(np.arange(15.0).reshape(5, 3), columns=list("abc"))
    scores.loc[0, "c"] = np.nan
    assert rank_methods(scores).tables == [1, 2, 3, 4]
    scores.loc[1:2, "c"] = np.nan
    assert list(rank_methods(scores).mean_ranks.index) == ["b", "a"]
    assert rank_methods(scores[:1]) is None
