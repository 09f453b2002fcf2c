"""One table's search, laid out: its splits, and the task and point that answer each candidate."""

import hashlib
import json
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from hetk_cli.config.search import SearchConfig
from hetk_cli.data.table import Table
from hetk_cli.encoding.encoder import Encoding
from hetk_cli.encoding.rows import Rows
from hetk_cli.encoding.schema import Schema
from hetk_cli.errors import InputError
from hetk_cli.kernels.base import Kernel
from hetk_cli.kernels.elementary import Linear, Polynomial, Radial
from hetk_cli.kernels.specs import KERNELS, from_spec, to_spec
from hetk_cli.models.footprint import least_memory
from hetk_cli.models.learners import LEARNERS
from hetk_cli.models.learning import Options, weights_by_class
from hetk_cli.search.grid import KERNEL_PARAMETERS, candidates, metric_for
from hetk_cli.search.splits import HELD_OUT, repeat_seed, split, targets_of
from hetk_cli.search.task import Material, Setup, Task

MOST_FITS = 5_000_000


class Slot(NamedTuple):
    """A candidate in one repeat: its parameters with gamma settled, and where it is solved."""

    parameters: dict[str, Any]
    setup: Setup
    point: float


def kernel_of(parameters: dict[str, Any]) -> Kernel:
    """The kernel that a candidate, or a row of a result table, describes."""
    name = parameters.get("kernel", "linear")
    if name not in KERNELS:
        return from_spec(json.loads(name))
    given = {key: value for key, value in parameters.items() if key in KERNEL_PARAMETERS}
    decoded = {key: json.loads(v) if isinstance(v, str) else v for key, v in given.items()}
    return KERNELS[name](**decoded)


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
        self._class_weight = table.classes and weights_by_class(config.class_weight, table.classes)
        seeds = [repeat_seed(config.seed, repeat) for repeat in range(config.repeats)]
        folds = np.array([split(table, config.folds, config.holdout, seed) for seed in seeds])
        raw = Schema.of(table.features).rows(table.features)
        self.material = Material(raw, targets_of(table), folds)
        self._split_keys = [
            hashlib.sha256(table.checksum.encode() + each.astype("<i4").tobytes()).hexdigest()[:24]
            for each in folds
        ]
        self.row_bytes = raw.nbytes
        self.slots = [list(self._slots(repeat, seed)) for repeat, seed in enumerate(seeds)]

    def key(self, repeat: int, fold: int, setup: Setup) -> str:
        return f"{self._split_keys[repeat]}/{fold}/{setup.digest}"

    def tasks(self, repeat: int, folds: Iterable[int], slots: Iterable[Slot]) -> Iterator[Task]:
        paths: dict[str, set[float]] = defaultdict(set)
        setups = {}
        for _, setup, point in slots:
            setups[setup.digest] = setup
            paths[setup.digest].add(point)
        for fold in folds:
            rows = int(np.isin(self.material.folds[repeat], (fold, HELD_OUT), invert=True).sum())
            for digest, setup in setups.items():
                path, key = tuple(sorted(paths[digest])), self.key(repeat, fold, setup)
                yield Task(self.table.name, repeat, fold, setup, path, key, rows)

    def least_memory(self, task: Task) -> float:
        return least_memory(
            self.row_bytes, self.material.targets, len(task.path), task.setup.options
        )

    def _slots(self, repeat: int, seed: int) -> Iterator[Slot]:
        searched = np.flatnonzero(self.material.folds[repeat] != HELD_OUT)
        encoded: dict[Encoding, Rows] = {}
        settled: dict[Any, tuple[dict[str, Any], Setup, float]] = {}
        for candidate in self.candidates:
            shared = dict(candidate)
            point = shared.pop(LEARNERS[shared["model"]].path)
            if (key := tuple(shared.items())) not in settled:
                setup = self._setup(shared, seed)
                if (encoding := setup.encoding) and encoding not in encoded:
                    raw, targets = self.material.raw[searched], self.material.targets[searched]
                    encoded[encoding] = encoding.fit(raw, targets)[1]
                    self.row_bytes = max(self.row_bytes, encoded[encoding].nbytes)
                settled[key] = (
                    _settle(shared, setup, encoded[encoding]) if encoding else ({}, setup, 1)
                )
            widths, setup, factor = settled[key]
            point = math.inf if point == "all" else point * factor
            yield Slot(candidate | widths, setup, float(point))

    def _setup(self, parameters: dict[str, Any], seed: int) -> Setup:
        config, model, name = self.config, parameters["model"], parameters["encoding"]
        known: dict[str, Any] = vars(config) | {"class_weight": self._class_weight} | parameters
        names = LEARNERS[model].options(bool(self.table.classes))
        options = Options(**{key: known[key] for key in names if key in known}, seed=seed)
        encoding = None if name == "native" else Encoding(name, config.scaling)
        if name == "target":
            encoding = Encoding(
                name, config.scaling, parameters["smoothing"], config.cross_fit, seed
            )
        return Setup(encoding, model, kernel_of(parameters), options)


def _settle(
    parameters: dict[str, Any], setup: Setup, rows: Rows
) -> tuple[dict[str, Any], Setup, float]:
    """Fix any open gamma, and put the setup in the form that its equivalents share.

    Returns the parameters that were settled, the setup, and a factor for its path.
    """
    kernel = setup.kernel.scaled_to(rows, parameters.get("gamma_scale", 1.0))
    kernel.block(rows[:1], rows[:1])  # a column that it names in error shows now, not in each fit
    settled: dict[str, Any] = {}
    if parameters["kernel"] not in KERNELS:
        settled["kernel"] = json.dumps(to_spec(kernel))
    elif isinstance(kernel, Radial) and "gamma" not in parameters:
        settled["gamma"] = float(f"{kernel.gamma:.3g}")
        kernel = replace(kernel, gamma=settled["gamma"])
    has_free_bias = setup.model in ("svm", "logistic") and not setup.options.centres
    if isinstance(kernel, Polynomial) and kernel.degree == 1 and has_free_bias:
        linear: Linear = kernel.dot  # the bias absorbs coef0, and C absorbs gamma
        return settled, replace(setup, kernel=linear), kernel.gamma
    return settled, replace(setup, kernel=kernel), 1.0
