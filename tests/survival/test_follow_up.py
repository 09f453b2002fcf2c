"""The metrics, against their definitions and against scikit-survival."""

import numpy as np
import pytest
from lifetimes import customers, true_survival

from hetk_cli.targets.follow_up import brier_times, concordance, integrated_brier, kaplan_meier
from hetk_cli.targets.survival import TimeToEvent
from hetk_cli.targets.targets import Targets

FRAME = customers(200).assign(days=lambda frame: frame.days // 10)  # with ties and zeros
TARGETS = Targets(FRAME.days.to_numpy(), TimeToEvent(), events=FRAME.left.to_numpy() == 1)
RISKS = FRAME.fee.round(1).to_numpy()
TIMES = brier_times(TARGETS.values)
CURVES = true_survival(FRAME, 10 * TIMES)


def test_concordance_is_the_share_of_comparable_pairs_that_agree():
    time, seen = TARGETS.values, TARGETS.seen
    comes_first = seen[:, None] & ((time[:, None] < time) | ((time[:, None] == time) & ~seen))
    agreement = (RISKS[:, None] > RISKS) + (RISKS[:, None] == RISKS) / 2
    assert concordance(TARGETS, RISKS) == pytest.approx(agreement[comes_first].mean())


def test_the_metrics_are_those_of_scikit_survival():
    metrics = pytest.importorskip("sksurv.metrics", reason="scikit-survival is not installed")
    y = np.rec.fromarrays([TARGETS.seen, TARGETS.values], names="event,time")
    theirs = metrics.concordance_index_censored(y.event, y.time, RISKS)[0]
    assert concordance(TARGETS, RISKS) == pytest.approx(theirs)
    theirs = metrics.integrated_brier_score(y, y, CURVES, TIMES)
    assert integrated_brier(TARGETS, CURVES, TIMES) == pytest.approx(theirs)


def test_the_brier_score_under_censoring_is_near_that_without():
    rng = np.random.default_rng(0)
    lives, watched = rng.exponential(1, 20_000), rng.exponential(2, 20_000)
    censored = Targets(np.minimum(lives, watched), TimeToEvent(), events=lives <= watched)
    times = brier_times(censored.values)
    curves = np.tile(np.exp(-times), (len(lives), 1))
    whole = np.square((lives[:, None] > times) - curves).mean()
    assert integrated_brier(censored, curves, times) == pytest.approx(whole, rel=0.02)


def test_a_weight_counts_as_so_many_rows():
    counts = np.random.default_rng(0).integers(1, 4, len(TARGETS))
    rows = np.arange(len(TARGETS)).repeat(counts)
    weighted = Targets(TARGETS.values, TimeToEvent(), events=TARGETS.seen, weights=counts * 1.0)
    assert concordance(weighted, RISKS) == pytest.approx(concordance(TARGETS[rows], RISKS[rows]))
    repeated = integrated_brier(TARGETS[rows], CURVES[rows], TIMES)
    assert integrated_brier(weighted, CURVES, TIMES) == pytest.approx(repeated)
    assert kaplan_meier(weighted).chances == pytest.approx(kaplan_meier(TARGETS[rows]).chances)
