"""What a search knows about one of its tables, for `fit --from-run`."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from hetk_cli.data.columns.names import Names
from hetk_cli.data.load import load_table, table_name
from hetk_cli.data.roles.settled import Settled
from hetk_cli.data.spec import TableSpec
from hetk_cli.data.table import Table
from hetk_cli.errors import InputError, suggestion
from hetk_cli.models.recipe import Recipe
from hetk_cli.runs.folder import read_record
from hetk_cli.runs.recipes import read_recipe
from hetk_cli.runs.tables import read_result, read_whole_cv
from hetk_cli.search.winner import can_be_saved, standings

log = logging.getLogger(__name__)


class EarlierRun:
    def __init__(self, folder: Path, spec: TableSpec) -> None:
        self.folder, record = folder, read_record(folder)
        if record["command"] != "gridsearch":
            raise InputError(
                f"{folder} holds a {record['command']} run. Give that of a gridsearch."
            )
        self._record, tables = record, record["tables"]
        specs = {
            table_name(each := TableSpec(**entry)): each for entry in record["config"]["datasets"]
        }
        names = [
            name for name in tables if name == table_name(spec) or specs[name].path == spec.path
        ]
        names = [
            name for name in names if tables[name]["target"] == ", ".join(spec.targets)
        ] or names
        if len(names) > 1:
            raise InputError(
                f"{folder} has {spec.path} more than once: as {' and '.join(names)}. "
                "Pass --target to choose."
            )
        if not names and len(tables) > 1:
            hint = suggestion(table_name(spec), tables)
            raise InputError(f"{folder} has several tables, and none is '{spec.path}'. {hint}")
        self.name = (names or list(tables))[0]
        self._about, self._spec, self._given = tables[self.name], specs[self.name], spec

    def _merged_spec(self) -> TableSpec:
        """The run's target, dropped columns and types, under whatever the user gave now."""
        given = self._given.model_dump(exclude_defaults=True)
        retyping = ("categorical", "numeric", "date", "drop")
        retyped = {name for key in retyping for name in given.get(key, ())}
        kinds = {name: kind for name, kind in self._about["columns"].items() if name not in retyped}
        lists = {
            key: (*(name for name, kind in kinds.items() if kind == key), *given.get(key, ()))
            for key in ("categorical", "numeric")
        }
        # --numeric on the target confirms that its far-off values are real.
        confirmed = Names(self._spec.numeric)
        targets = self._spec.targets or (self._about["target"],)
        targets = tuple(name for name in targets if name not in retyped)
        lists["numeric"] += tuple(name for name in targets if name in confirmed)
        if len(self._spec.targets) > 1:  # no one task says what each of them is
            lists["categorical"] += tuple(
                name for name in targets if name in Names(self._spec.categorical)
            )
        task: str | None = "classification" if self._about["classes"] else "regression"
        task = self._spec.task if len(self._spec.targets) > 1 else task
        drop = (*self._spec.drop, *given.get("drop", ()))
        return self._spec.model_copy(update={"task": task} | given | lists | {"drop": drop})

    def _changed_flags(self) -> list[str]:
        given = self._given.model_dump(
            include={"weight", "positive", "log_target", "likelihood", "exposure"},
            exclude_none=True,
        )
        changed = (key for key, value in given.items() if value != getattr(self._spec, key))
        return [f"--{key.replace('_', '-')}" for key in changed]

    def _parted_related_rows(self, table: Table) -> bool:
        """Whether the table has groups that no flag asked for, and that the run never sought."""
        has_subjects = table.group_name is not None and not (self._spec.group or self._given.group)
        has_found_groups = table.copies is not None or has_subjects
        return has_found_groups and not Settled.from_record(self._about).finds_groups

    def table(self) -> Table:
        """The user's table, typed as the run's was, without the columns that the run never saw."""
        # Copies stay together even if the run parted them, or the intervals would be too narrow.
        settled = replace(Settled.from_record(self._about), finds_groups=True, checksum=None)
        table = load_table(self._merged_spec(), settled)
        kept = tuple(column for column in table.columns if column.name in self._about["columns"])
        if extra := [column.name for column in table.columns if column not in kept]:
            log.warning(f"Leaving out columns that the run did not use: {', '.join(extra)}.")
        # Only what the user declared keeps a student from reading a column as text.
        declared = Names([*self._spec.categorical, *self._given.categorical])
        kept = tuple(
            replace(c, reason="as in the run")
            if c.reason == "--categorical" and c.name not in declared
            else c
            for c in kept
        )
        return replace(table, columns=kept, features=table.features.drop(columns=extra))

    def winner(self, narrowed: Mapping[str, str], table: Table) -> dict[str, Any]:
        """The parameters of the best candidate that has the `narrowed` values and can be saved."""
        best = read_result(self.folder / "best.csv")
        cv = can_be_saved(read_whole_cv(self.folder, self._record, best))
        cv, metrics = cv[cv.dataset == self.name], best.metric[best.dataset == self.name]
        for key, value in narrowed.items():
            if value not in set(cv[key]):
                hint = suggestion(value, cv[key].dropna().unique())
                raise InputError(f"The run has no {key} '{value}' that can be saved. {hint}")
            cv = cv[cv[key] == value]
        if metrics.empty or (ranked := standings(cv, metric := metrics.iloc[0])).empty:
            raise InputError(
                f"{self.folder} has no scored kernel model for {self.name}. Search again."
            )
        winner = ranked.iloc[0]
        parameters = read_recipe(self.folder, self._record, winner)
        recipe = Recipe.of(parameters)
        if self._record.get("revisions", {}).get(recipe.method, 0) != recipe.revision:
            log.warning(
                f"The run scored another revision of {recipe.method}, so its scores do not "
                "describe this model. Repeat the search for scores that do."
            )
        elif self._parted_related_rows(table):
            log.warning(
                "The run's folds parted rows that belong together, so its scores are flattered. "
                "Search again, with another --out, for scores that hold."
            )
        elif table.checksum == self._about["checksum"]:
            log.info(f"The winner's cross-validated {metric} is {winner.score:.4g}.")
        elif changed := self._changed_flags():
            log.warning(f"The run had another {changed[0]}, so its scores may not hold now.")
        else:
            log.warning(
                f"The table has changed since the run searched it ({self._about['rows']:,} rows "
                f"then, {len(table.target):,} now), so the run's scores may not hold for it. "
                "Search again for scores that do."
            )
        return parameters
