"""A run's folder as a report reads it."""

from functools import cached_property
from pathlib import Path

import pandas as pd

from hetk_cli.errors import InputError
from hetk_cli.report.search import Entry, Search, method_name
from hetk_cli.runs.folder import read_record
from hetk_cli.runs.tables import BEST_COLUMNS, HOLDOUT_COLUMNS, read_result, read_whole_cv
from hetk_cli.targets.registry import METRICS

_KEYS = ["dataset", "repeat", "encoding", "model"]
_PREDICTED = [*_KEYS, "truth", "prediction", "score"]


class Run:
    def __init__(self, folder: Path) -> None:
        self.folder, self.record = folder, read_record(folder)
        self.command: str = self.record["command"]

    @property
    def is_search(self) -> bool:
        return self.command.split()[0] not in ("compare", "bench")

    @cached_property
    def searches(self) -> list[Search]:
        """One for each table that has a winner."""
        best = self._read("best.csv", _KEYS).reindex(columns=BEST_COLUMNS).copy()  # in one block
        if best.empty:
            raise InputError(f"No fit in {self.folder} has a score. cv.csv gives the reasons.")
        holdout = pd.DataFrame(columns=_PREDICTED)
        if (self.folder / "holdout.csv").exists():
            holdout = self._read("holdout.csv", _PREDICTED)
        holdout = holdout.reindex(columns=HOLDOUT_COLUMNS)
        cv = self.cv
        return [
            Search(name, self.record, own, cv[cv.dataset == name], holdout[holdout.dataset == name])
            for name, own in best.groupby("dataset", sort=False)
        ]

    @cached_property
    def cv(self) -> pd.DataFrame:
        if not (self.folder / "cv.csv").exists():
            return pd.DataFrame(columns=["dataset", "status"])
        best = self._read("best.csv", _KEYS)
        others = set(METRICS) - set(best.get("metric", METRICS))  # a study's file has 150 MB
        unused = [f"{side}_{metric}" for side in ("train", "test") for metric in others]
        return read_whole_cv(self.folder, self.record, best, [*unused, "solver", "fit_seconds"])

    @cached_property
    def has_holdout(self) -> bool:
        return bool(self.scores(held_out=True).notna().any(axis=None))

    def scores(self, held_out: bool) -> pd.DataFrame:
        """Tables by methods, signed so that more is better. A family of encodings counts once."""
        score = Search.holdout_score if held_out else Search.cv_score
        by_table = {
            search.name: {self.method(e): search.sign * score(search, e) for e in search.contenders}
            for search in self.searches
        }
        return pd.DataFrame(by_table).T

    def method(self, entry: Entry) -> str:
        """The name that `entry` and its twin go by on every table."""
        return entry.given_name or self._methods[entry.family]

    @cached_property
    def _methods(self) -> dict[tuple[str, str], str]:
        # With one model a table, such as svm to classify and ridge to regress, encodings compete.
        unnamed = [[e for e in search.entries if not e.given_name] for search in self.searches]
        one_each = all(len({entry.model for entry in own}) == 1 for own in unnamed)
        groups: dict[tuple[str, ...], list[Entry]] = {}
        for entry in (entry for own in unnamed for entry in own):
            groups.setdefault(entry.family[1:] if one_each else entry.family, []).append(entry)
        names: dict[tuple[str, str], str] = {}
        for kin in groups.values():
            models = "/".join(dict.fromkeys(entry.model for entry in kin))
            encodings = "/".join(sorted({entry.encoding for entry in kin}))
            name = method_name(models, encodings, any(entry.approximate for entry in kin))
            names |= {entry.family: name for entry in kin}
        return names

    def _read(self, name: str, needed: list[str]) -> pd.DataFrame:
        table = read_result(path := self.folder / name)
        if absent := [column for column in needed if column not in table]:
            raise InputError(f"{path} lacks the column '{absent[0]}'. Repeat the run's command.")
        return table
