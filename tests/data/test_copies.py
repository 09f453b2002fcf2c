"""Copies stay in one fold, and rows that are equal by chance are left alone."""

import numpy as np
import pandas as pd
import pytest

from hetk_cli.data.build import build_table
from hetk_cli.data.readers import RawTable
from hetk_cli.data.spec import TableSpec
from hetk_cli.search.splits import split
from hetk_cli.targets.units import HELD_OUT


def table(frame, **flags):
    cells = frame.reset_index(drop=True)
    return build_table(RawTable(cells), TableSpec(path="t", target="y", **flags))


def measured(rows, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 3)).round(3), columns=list("abc"))
    return frame.assign(y=(frame.a + np.sin(2 * frame.b) + rng.normal(size=rows)).round(3))


def answers(rows, columns, levels=2, seed=0, p=None):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.choice(levels, (rows, columns), p=p)).add_prefix("q")
    return frame.assign(y=frame.q0 + frame.q1 + rng.logistic(size=rows) > levels - 1)


def one_hot(frame):
    return pd.get_dummies(frame.drop(columns="y").astype(str)).assign(y=frame.y)


def with_blank_rows(frame, rows):
    blank = measured(rows, seed=5).assign(a=0.0, b=0.0, c=0.0, y=np.linspace(-2, 2, rows))
    return pd.concat([frame, blank])


def rare_class(rows):
    return measured(rows).assign(y=np.where(np.arange(rows) < 10, "rare", "usual"))


COPIED = {
    "thrice": lambda: pd.concat([measured(100)] * 3),
    "a few": lambda: pd.concat([measured(300), measured(300)[:8]]),
    "small": lambda: pd.concat([measured(25)] * 2),
    "drawn with replacement": lambda: measured(200).sample(frac=1, replace=True, random_state=0),
    "with gaps": lambda: pd.concat([measured(100).assign(c=[np.nan, 1] * 50)] * 2),
    "oversampled": lambda: pd.concat([rare_class(3000), *[rare_class(3000)[:10]] * 2]),
    "of few levels": lambda: pd.concat([answers(300, 6, levels=4)] * 3),
    "beside blank rows": lambda: with_blank_rows(pd.concat([measured(100)] * 2), 150),
}


@pytest.mark.parametrize("kind", COPIED)
def test_copies_share_a_fold_and_no_group_fills_one(kind):
    frame = COPIED[kind]().sample(frac=1, random_state=0).reset_index(drop=True)
    built = table(frame.assign(id=frame.index))
    folds = frame.assign(fold=split(built, folds=5, holdout=0.15, seed=0))
    assert folds.groupby(list(frame), dropna=False).fold.nunique().max() == 1
    assert np.bincount(built.groups).max() <= 0.1 * len(frame)
    assert "--no-group-copies" in built.notes[-2]
    assert table(frame, group_copies=False).groups is None


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "make",
    [
        lambda seed: measured(300, seed),
        lambda seed: answers(400, 4, seed=seed),
        lambda seed: answers(400, 8, seed=seed),
        lambda seed: answers(1000, 12, seed=seed),
        lambda seed: answers(600, 4, levels=5, seed=seed),
        lambda seed: answers(1000, 20, seed=seed, p=[0.92, 0.08]),
        lambda seed: answers(400, 7, seed=seed).pipe(lambda f: f.assign(y=f.q0 ^ f.q1)),
        lambda seed: one_hot(answers(500, 3, levels=4, seed=seed)),
        lambda seed: pd.concat([measured(8, seed)] * 40),  # a handful of kinds
        lambda seed: pd.concat([measured(100)] * 3).assign(y=measured(300, seed).y.to_numpy()),
    ],
)
def test_rows_that_are_equal_by_chance_or_by_design_get_no_groups(make, seed):
    frame = make(seed)
    assert table(frame).groups is None
    assert table(frame).checksum == table(frame, group_copies=False).checksum


def test_held_out_classes_stay_in_proportion():
    built = table(pd.concat([rare_class(200)] * 2))
    for seed in range(10):
        assert built.target[split(built, 5, 0.2, seed) == HELD_OUT].sum() == 4


def test_copies_join_groups_unless_that_would_leave_too_few():
    frame = measured(200).assign(shop=np.arange(200) // 5)
    moved = frame[:10].assign(shop=frame.shop[:10] + 2)
    groups = table(pd.concat([frame, moved]), group="shop").groups
    assert len(set(groups)) == 38 and (groups[:10] == groups[200:]).all()

    scattered = frame.assign(shop=np.random.default_rng(0).permutation(frame.shop))
    assert len(set(table(pd.concat([frame, scattered]), group="shop").groups)) == 40


def test_folds_in_time_order_part_no_copies():
    frame = pd.concat([measured(100).assign(day=np.arange(100) // 2)] * 3, ignore_index=True)
    folds = split(table(frame, time="day"), folds=3, holdout=0.15, seed=0)
    assert (folds.reshape(3, 100) == folds[:100]).all()


def test_intervals_hold_for_new_rows_although_the_table_has_copies(hetk):
    pd.concat([measured(150)] * 3).to_csv("t.csv", index=False)
    new = measured(1000, seed=1)
    new.to_csv("new.csv", index=False)

    def coverage(flags):
        hetk(f"fit t.csv --target y --model knn --param k=3 --out m.hetk {flags}")
        hetk("predict m.hetk new.csv --interval 0.9 --out p.csv")
        predicted = pd.read_csv("p.csv")
        return new.y.between(predicted.lower, predicted.upper).mean()

    assert 0.84 < coverage("") < 0.96
    assert coverage("--no-group-copies") < 0.8
