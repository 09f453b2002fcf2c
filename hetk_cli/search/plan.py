"""One table's search, laid out: its splits, and the task and point that answer each candidate."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from hetk_cli.config.grid import as_plain_data
from hetk_cli.config.search import SearchConfig
from hetk_cli.data.checks.scales import about_skew
from hetk_cli.data.table import Table
from hetk_cli.errors import InputError
from hetk_cli.fitting.training import TrainingSet
from hetk_cli.fitting.validation.columns import InputValidator
from hetk_cli.kernels.elementary import Polynomial, Radial
from hetk_cli.kernels.specs import to_spec
from hetk_cli.models.recipe import Recipe
from hetk_cli.search.grid import Candidate, candidates, identity, metric_for, path_of
from hetk_cli.search.keys import recipe_key, split_key
from hetk_cli.search.own_code import is_own, recipe_of
from hetk_cli.search.splits import holdout_warnings, repeat_seed, split
from hetk_cli.search.task import SplitTable, Task
from hetk_cli.targets.units import HELD_OUT

MOST_FITS = 5_000_000


class Slot(NamedTuple):
    """A candidate in one repeat, with its gamma settled. Equivalent ones share a `recipe`."""

    cells: Candidate  # as the result tables show it
    parameters: dict[str, Any]  # all that `Recipe.of` needs to make it
    recipe: Recipe
    key: str
    point: float  # on that recipe's path
    candidate: int = 0  # its place in the grid


class Plan:
    def __init__(self, config: SearchConfig, table: Table) -> None:
        self.config, self.table = config, table
        self.metric = metric_for(config, table)
        self.candidates = candidates(config, table)
        if (fits := len(self.candidates) * config.folds * config.repeats) > MOST_FITS:
            raise InputError(
                f"The search has {fits:,} fits; the limit for a table is {MOST_FITS:,}. "
                "Use a smaller grid, or fewer folds or repeats."
            )
        if table.times is not None and config.repeats > 1:
            raise InputError("Rows have one order in time, so --time allows no --repeats.")
        seeds = [repeat_seed(config.seed, repeat) for repeat in range(config.repeats)]
        share = 0 if table.test else config.holdout
        folds = np.array([split(table, config.folds, share, seed) for seed in seeds])
        self.warnings = list(holdout_warnings(table, folds, share))
        if all(candidate["model"] != "auto" for candidate in self.candidates):
            self.warnings += about_skew(table)  # auto takes logarithms itself, and better
        training = TrainingSet.of(table)
        test = self._test(training, table.test) if table.test else None
        self.split_table = SplitTable(training, folds, test)
        self._split_keys = [split_key(table.checksum, each) for each in folds]
        self._size = training.raw.size
        self.slots = [list(self._slots(repeat, seed)) for repeat, seed in enumerate(seeds)]
        recipes = {(s.recipe.encoding, repr(s.recipe.learner)): s.recipe for s in self.slots[0]}
        cautions = (text for recipe in recipes.values() for text in recipe.cautions(training.raw))
        self.warnings += dict.fromkeys(cautions)

    @property
    def has_holdout(self) -> bool:
        return bool(self.table.test or self.config.holdout)

    def key(self, repeat: int, fold: int, recipe_key: str) -> str:
        scored = self.table.test.checksum if self.table.test and fold == HELD_OUT else fold
        return f"{self._split_keys[repeat]}/{scored}/{recipe_key}"

    def tasks(self, repeat: int, folds: Iterable[int], slots: Iterable[Slot]) -> Iterator[Task]:
        paths: dict[str, set[float]] = defaultdict(set)
        firsts: dict[str, Slot] = {}
        for slot in slots:
            firsts.setdefault(slot.key, slot)
            paths[slot.key].add(slot.point)
        for fold in folds:
            size = self._size.part(len(self.split_table.sides(repeat, fold)[0]))
            for name, slot in firsts.items():
                path, key = tuple(sorted(paths[name])), self.key(repeat, fold, name)
                yield Task(
                    self.table.name, repeat, fold, slot.recipe, path, key, size, slot.candidate
                )

    def least_memory(self, task: Task) -> float:
        targets = self.split_table.training.targets
        return task.recipe.learner.least_memory(self._size, targets, len(task.path))

    def _test(self, training: TrainingSet, test: Table) -> TrainingSet:
        validator = InputValidator(training.inputs)
        _, raw = validator.from_file(test.features)
        self.warnings += [f"Among the test rows: {message}" for message in validator.warnings()]
        return replace(training, raw=raw, targets=test.targets)

    def _slots(self, repeat: int, seed: int) -> Iterator[Slot]:
        searched = self.split_table.training[self.split_table.sides(repeat, HELD_OUT)[0]]
        settings = self.config.settings | {"seed": seed}
        shared: dict[str, Slot] = {}
        for place, candidate in enumerate(self.candidates):
            path = path_of(candidate["model"])
            rest = {key: value for key, value in candidate.items() if key != path}
            if (name := identity(rest)) not in shared:
                shared[name] = self._slot(rest, settings, searched)
            slot, own = shared[name], {path: candidate[path]} if path else {}
            value = candidate[path] if path else 1
            point = math.inf if value == "all" else float(value * slot.point)
            yield Slot(slot.cells | own, slot.parameters | own, slot.recipe, slot.key, point, place)

    def _slot(self, cells: Candidate, settings: dict[str, Any], searched: TrainingSet) -> Slot:
        """For a candidate without its path's parameter. `point` is a factor for that."""
        recipe = recipe_of(settings | cells, self.table.kind.has_classes, searched.inputs.schema)
        if is_own(recipe):  # its code runs in isolation only, so each fit settles its own gamma
            plain = as_plain_data(cells)
            return Slot(plain, plain, recipe, recipe_key(recipe, searched), point=1.0)
        factor = 1.0
        if not recipe.learner.own_encoding and recipe.encoding.shares_gamma:
            rows = searched.encoded(recipe.encoding, recipe.seed)[1]
            self._size = self._size._replace(nbytes=max(self._size.nbytes, rows.nbytes))
            recipe = recipe.settled(rows, searched.targets.weights)
            kernel = recipe.kernel
            kernel.block(rows[:1], rows[:1])  # a column named in error shows now, not in each fit
            if not isinstance(cells["kernel"], str):
                cells = cells | {"kernel": to_spec(kernel)}
            elif isinstance(kernel, Radial) and "gamma" not in cells:
                cells = cells | {"gamma": float(f"{kernel.gamma:.3g}")}
                recipe = replace(recipe, kernel=replace(kernel, gamma=cells["gamma"]))
            elif cells.get("gamma") == "scale":
                cells = cells | {"gamma": to_spec(kernel)["gamma"]}
        parameters, kernel = recipe.parameters, recipe.kernel
        absorbs = recipe.learner.absorbs_constants
        if absorbs and isinstance(kernel, Polynomial) and kernel.degree == 1:
            recipe, factor = replace(recipe, kernel=kernel.dot), kernel.form.gamma
        return Slot(as_plain_data(cells), parameters, recipe, recipe_key(recipe, searched), factor)
