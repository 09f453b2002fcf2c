"""The search of one table as a report sees it: its methods in order, and the winner's lead."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from hetk_cli.data.load import table_name
from hetk_cli.data.spec import TableSpec
from hetk_cli.errors import InputError
from hetk_cli.report.evidence import Difference, paired_difference
from hetk_cli.runs.tables import PARAMETERS, STATUSES
from hetk_cli.search.winner import methods, standings
from hetk_cli.targets.metrics import sign_of
from hetk_cli.targets.registry import METRICS

_RANKED_BY = ("name", "encoding", "model", "candidate", "repeat", "fold", "status")


@dataclass(frozen=True, eq=False)
class Entry:
    """One method on one table: its best row in each repeat.

    A method is all that has one name in the grid; or else one model under one encoding.
    """

    model: str
    encoding: str
    rows: pd.DataFrame
    standing: pd.Series  # its row in `winner.standings`

    @cached_property
    def approximate(self) -> bool:
        return bool(self.rows.approximate.eq(True).any() or self.rows.centres.notna().any())

    @property
    def given_name(self) -> str:
        """The name that the grid gave it, or an empty one."""
        return self.standing["name"] if pd.notna(self.standing["name"]) else ""

    @property
    def name(self) -> str:
        return self.given_name or method_name(self.model, self.encoding, self.approximate)

    @property
    def family(self) -> tuple[str, str]:
        """`hetero` and `ohe` are one model, computed in two ways."""
        if self.given_name:
            return "", self.given_name
        return self.model, "hetero" if self.encoding == "ohe" else self.encoding

    @cached_property
    def status(self) -> str:
        return max(self.rows.status.dropna(), key=STATUSES.index, default="ok")

    def mean(self, column: str) -> float:
        return float(self.rows[column].mean())

    def among(self, table: pd.DataFrame) -> pd.DataFrame:
        if self.given_name:
            return table[table["name"] == self.given_name]
        is_alike = (table.model == self.model) & (table.encoding == self.encoding)
        return table[is_alike & table["name"].isna()]


def method_name(model: str, encoding: str, approximate: bool = False) -> str:
    name = model if encoding == "native" or model == "auto" else f"{model} · {encoding}"
    return f"{name} (approximate)" if approximate else name


class Search:
    """The search of one table. `cv` and `holdout` are empty where their files are absent.

    Of `cv` it keeps small digests, so that it is cheap to send to a process that draws.
    """

    def __init__(
        self,
        name: str,
        record: dict[str, Any],
        best: pd.DataFrame,
        cv: pd.DataFrame,
        holdout: pd.DataFrame,
    ) -> None:
        self.name, self.best, self.holdout = name, best, holdout
        self.config, self.about = record["config"], record["tables"].get(name, {})
        scored = [metric for metric in ("auc", "r2", *METRICS) if best[f"cv_{metric}"].count()]
        if not scored:
            raise InputError(f"best.csv has no score for {name}. Repeat the run's command.")
        self.metric: str = next(iter(best.metric.dropna()), scored[0])
        self.candidates = self.winning_folds = pd.DataFrame()
        scores = _as_cv(best, self.metric) if cv.empty else cv
        scores = scores.filter([*_RANKED_BY, f"test_{self.metric}"])
        self._standings = standings(scores, self.metric)
        self.unconverged = self.skipped = 0
        if not cv.empty:
            self.unconverged = int(cv.status.eq("not-converged").sum())
            self.skipped = cv.candidate[cv.status == "skipped"].nunique()
            self.candidates = _candidates(cv, self.metric, self._standings.candidate)
            self.winning_folds = scores.merge(best[["repeat", "candidate"]].dropna())

    @property
    def sign(self) -> int:
        return sign_of(self.metric)

    @property
    def has_units(self) -> bool:
        """An error has its target's units, so only a ratio of two compares across tables."""
        return self.metric in ("rmse", "mae")

    @property
    def spec(self) -> TableSpec | None:
        specs = (TableSpec(**spec) for spec in self.config["datasets"])
        return next((spec for spec in specs if table_name(spec) == self.name), None)

    @property
    def is_weighted(self) -> bool:
        return bool(self.spec and self.spec.weight)

    @property
    def leaks_targets(self) -> bool:
        """Whether some training rows were encoded with their own targets."""
        has_levels = "categorical" in self.about.get("columns", {}).values()
        is_plain = not self.config.get("cross_fit", True)
        return has_levels and is_plain and bool(self.best.encoding.eq("target").any())

    @property
    def repeats(self) -> int:
        return self.best.repeat.nunique()

    @cached_property
    def entries(self) -> list[Entry]:
        """Best first, by the search's own rule."""
        keys = methods(self.best)
        rows = zip(methods(self._standings), self._standings.iterrows(), strict=True)
        return [
            Entry(row.model, row.encoding, self.best[keys == key], row) for key, (_, row) in rows
        ]

    @cached_property
    def contenders(self) -> list[Entry]:
        """`entries` with `hetero` and `ohe` as one."""
        return [entry for entry in self.entries if not entry.standing.is_twin]

    @property
    def winner(self) -> Entry:
        return self.contenders[0]

    def setting(self, entry: Entry) -> pd.Series:
        """A row of the candidate that `hetk fit --from-run` takes: the best over all repeats."""
        if len(self.candidates) and len(own := entry.among(self.candidates[self.candidates.won])):
            return own.iloc[0]
        return entry.rows.loc[(self.sign * entry.rows[f"cv_{self.metric}"]).idxmax()]

    def cv_score(self, entry: Entry) -> float:
        return entry.standing.score

    def holdout_score(self, entry: Entry) -> float:
        return entry.mean(f"holdout_{self.metric}")

    def holdout_interval(self, entry: Entry) -> tuple[float, float] | None:
        """For a lone split. Over repeats, the spread of their scores says more."""
        low, high = (entry.mean(f"holdout_{self.metric}_{end}") for end in ("low", "high"))
        return (low, high) if self.repeats == 1 and np.isfinite(low) else None

    def spread(self, entry: Entry, side: str) -> tuple[float, float]:
        """The mean `cv` or `holdout` score, and its deviation over repeats, or else over folds."""
        if side == "cv" and len(self.candidates):
            return entry.standing.score, entry.standing.deviation
        scores = entry.rows[f"{side}_{self.metric}"]
        over_folds = entry.mean(f"cv_{self.metric}_std") if side == "cv" else np.nan
        return scores.mean(), scores.std() if self.repeats > 1 else over_folds

    @property
    def pairs_holdouts(self) -> bool:
        """Whether intervals come from held-out rows over repeats, and not from folds."""
        is_fresh = not self.about.get("test_rows")  # a test file is the same in every repeat
        return is_fresh and self.winner.rows[f"holdout_{self.metric}"].count() > 1

    def lead_over(self, rival: Entry) -> Difference | None:
        """How much better the winner is: positive whichever way the metric runs."""
        if self.pairs_holdouts:
            test_to_train = self.config["holdout"] / (1 - self.config["holdout"])
        elif self.winning_folds.empty:
            return None
        elif self.spec and self.spec.time:  # the k-th fold trains on k periods
            test_to_train = np.mean(1 / np.arange(1, self.config["folds"] + 1))
        else:
            test_to_train = 1 / (self.config["folds"] - 1)
        leads = self.sign * (self._split_scores(self.winner) - self._split_scores(rival))
        return paired_difference(leads, test_to_train)

    def _split_scores(self, entry: Entry) -> pd.Series:
        if self.pairs_holdouts:
            return entry.rows.set_index("repeat")[f"holdout_{self.metric}"]
        folds = entry.among(self.winning_folds)
        return folds.set_index(["repeat", "fold"])[f"test_{self.metric}"]


def _as_cv(best: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Where only `best.csv` was kept, each method stands as one candidate."""
    candidate = best.groupby(methods(best), sort=False).ngroup()
    scores = {
        f"test_{metric}": best[f"cv_{metric}"],
        "status": best.status.astype(object).fillna("ok"),
    }
    return best.assign(candidate=candidate, **scores)


def _candidates(cv: pd.DataFrame, metric: str, winners: pd.Series) -> pd.DataFrame:
    """Each one's parameters, mean `train` and `test` score, and whether it was `ok` and `won`."""
    means = cv.reindex(columns=[f"train_{metric}", f"test_{metric}"]).groupby(cv.candidate).mean()
    table = cv.drop_duplicates("candidate").set_index("candidate")[list(PARAMETERS)]
    table[["train", "test"]] = means
    all_ok = cv.status.eq("ok").groupby(cv.candidate).all()
    return table.assign(ok=all_ok, won=table.index.isin(winners))
