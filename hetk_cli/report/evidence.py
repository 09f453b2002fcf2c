"""Is a difference more than noise? Within one table, and across tables."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

LEVEL = 0.05
TIE_DECIMALS = 6


@dataclass(frozen=True)
class Difference:
    """A mean of `pairs` paired differences, and its 95% interval."""

    mean: float
    low: float
    high: float
    pairs: int

    @property
    def within_noise(self) -> bool:
        return self.low <= 0 <= self.high


def paired_difference(differences: ArrayLike, test_to_train: float) -> Difference | None:
    """Nadeau and Bengio's interval: mean ± t·√((1/n + test rows / training rows)·variance).

    The splits share training rows, so the plain 1/n would promise far too much. A split with no
    score is left out, and with fewer than two there is no interval.
    """
    values = np.asarray(differences, float).round(TIE_DECIMALS)
    values = values[np.isfinite(values)]
    if (n := len(values)) < 2:
        return None
    error = np.sqrt((1 / n + test_to_train) * values.var(ddof=1))
    mean, reach = values.mean(), stats.t.isf(LEVEL / 2, n - 1) * error
    return Difference(mean, mean - reach, mean + reach, n)


@dataclass(frozen=True, eq=False)
class Ranking:
    """Mean ranks over `tables`, best first; the p of `test`; Nemenyi's critical difference."""

    mean_ranks: pd.Series
    tables: list[str]
    p_value: float
    critical_difference: float

    @property
    def test(self) -> str:
        return "The sign test" if len(self.mean_ranks) == 2 else "Friedman's test"

    @property
    def reach(self) -> float:
        """Mean ranks closer than this are within noise. Of two methods, the test alone decides."""
        if self.p_value >= LEVEL:
            return np.inf
        return 0.0 if len(self.mean_ranks) == 2 else self.critical_difference

    @property
    def cliques(self) -> list[list[str]]:
        """The longest runs of methods that cannot be told apart: just one, if p is too large."""
        ranks = self.mean_ranks
        runs: list[list[str]] = []
        for start, rank in enumerate(ranks):
            run = list(ranks.index[start : ranks.searchsorted(rank + self.reach)])
            if len(run) > 1 and not (runs and run[-1] in runs[-1]):
                runs.append(run)
        return runs


def rank_methods(scores: pd.DataFrame) -> Ranking | None:
    """Rank the columns within each row, highest score first. Needs two rows and two columns."""
    block = _fullest_block(scores)
    tables, methods = block.shape
    if min(tables, methods) < 2:
        return None
    ranks = block.round(TIE_DECIMALS).rank(axis=1, ascending=False)
    q = stats.studentized_range.isf(LEVEL, methods, np.inf) / np.sqrt(2)
    critical = q * np.sqrt(methods * (methods + 1) / (6 * tables))
    mean_ranks = ranks.mean().sort_values(kind="stable")
    return Ranking(mean_ranks, list(block.index), _p_value(ranks), critical)


def _p_value(ranks: pd.DataFrame) -> float:
    decided = ranks[ranks.nunique(axis=1) > 1].to_numpy()
    if not len(decided):
        return 1.0
    if ranks.shape[1] == 2:  # Friedman's test is then the sign test, which has an exact form
        return stats.binomtest(int((decided[:, 0] == 1).sum()), len(decided)).pvalue
    return stats.friedmanchisquare(*ranks.to_numpy().T).pvalue


def _fullest_block(scores: pd.DataFrame) -> pd.DataFrame:
    """Ranks need every method on every table, but `logistic`, for one, does no regression."""
    present = scores.notna()
    choices = [*present.drop_duplicates().to_numpy(), present.all().to_numpy()]
    blocks = (scores.loc[:, methods].dropna() for methods in choices)
    return max(blocks, key=lambda block: (min(block.shape) > 1, block.size))
