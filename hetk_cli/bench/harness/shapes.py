"""The shapes of random tables on which Gram matrices are measured."""

from collections.abc import Iterator
from itertools import product
from typing import Annotated, Self

from pydantic import Field, model_validator

from hetk_cli.bench.harness.cases import Case
from hetk_cli.bench.harness.clock import Row
from hetk_cli.bench.routes.grams import GramKernel, RouteName, Sample
from hetk_cli.config.base import Many
from hetk_cli.errors import InputError

AXES = ("rows", "columns", "cardinality")
Width = Annotated[int, Field(ge=1, le=10_000)]
Levels = Annotated[int, Field(ge=1, le=10**9)]


class GramCase(Case):
    """`columns` of one `cardinality`, or else a column for each of `levels`."""

    rows: Many[Annotated[int, Field(ge=1, le=10**6)]]
    columns: Many[Width] = [10]
    cardinality: Many[Levels] = [100]
    levels: Many[Levels] | None = None
    numeric: int = Field(0, ge=0, le=10_000)
    kernels: Many[GramKernel] = ["linear"]
    routes: Many[RouteName] = ["hetero", "dense", "sparse", "row-loop"]

    @model_validator(mode="after")
    def _one_sweep(self) -> Self:
        if self.levels and {"columns", "cardinality"} & self.model_fields_set:
            raise InputError("Give levels, or columns and cardinality, but not both.")
        if sum(len(getattr(self, axis)) > 1 for axis in AXES) > 1:
            raise InputError(f"Only one of {', '.join(AXES)} may be a list. Make two cases.")
        return self

    @property
    def size(self) -> int:
        """How many measurements it takes."""
        lists = self.rows, self.columns, self.cardinality, self.kernels, self.routes
        return len(list(product(*lists)))

    def samples(self, seed: int) -> Iterator[tuple[Row, Sample]]:
        """Each with the columns that describe it; a sweep goes from small to large."""
        axes = (sorted(getattr(self, axis)) for axis in AXES)
        for kernel, rows, columns, cardinality in product(self.kernels, *axes):
            levels = self.levels or [cardinality] * columns
            about = {"case": self.name, "kernel": kernel, "rows": rows, "numeric": self.numeric}
            about |= {"columns": len(levels), "cardinality": round(sum(levels) / len(levels), 2)}
            yield about, Sample.draw(rows, self.numeric, levels, kernel, seed)
